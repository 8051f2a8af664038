package hook

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/clip"
)

// reportOutcome records how a call ended, and hands the model the note that came with its approval.
func (c *carrier) reportOutcome(ctx context.Context) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	tool, err := c.toolCall()
	if err != nil {
		return answer{}, err
	}
	open := c.calls().take(c.callID(tool))
	var end ending
	end.outcome, end.detail = c.event.outcome()
	switch {
	case c.isOwnDenial(end.outcome, end.detail):
		return answer{}, nil // Our own denial is on record already.
	case c.userTool(tool) != nil && open != nil:
		defer c.collectMessages(ctx)
		return answer{}, c.closeCall(ctx, open, end)
	case c.userTool(tool) != nil:
		return answer{}, nil
	case open.prompted() && !end.answered():
		return answer{}, c.closeCall(ctx, open, end)
	}
	report, err := c.callReport(tool, end)
	if err != nil {
		return answer{}, err
	}
	report.Prompted = open.prompted()
	ranOriginal := c.traceEdit(&report)
	a := answer{note: cmp.Or(c.memory.take(noteForModel+report.CallID), c.memory.take(noteForModel+report.AskedAs))}
	if ranOriginal {
		a.warning = "Countersign: an approver edited this call, but " + c.host.Title + " ran the original, which nobody approved."
		a.note = a.warning + " Stop, and tell the user."
	}
	c.memory.share(c.api)
	if err := c.api.ReportCall(ctx, report); err != nil {
		c.keepUnsent(actionAnswers(open, end), err)
		a.warning = paragraphs(a.warning, "Countersign could not record this call's outcome: "+err.Error())
	}
	return a, nil
}

// callReport describes a call from its input alone, without reading the disk, since it may have changed its file by now.
func (c *carrier) callReport(tool call, end ending) (client.CallReport, error) {
	t := c.translator()
	t.disk = false
	action, err := t.action(tool)
	return client.CallReport{
		Session: c.session, Action: action, CallID: c.callID(tool), AskedAs: c.fingerprint(tool), Outcome: end.outcome, Detail: clip.Prose(end.detail, maxAccountRunes),
	}, err
}

// isOwnDenial reports whether the host is only handing back a denial that the hook gave in this session.
// An error has to start with it, since a command that did run may print one too.
func (c *carrier) isOwnDenial(outcome, detail string) bool {
	return outcome != client.CallOK && slices.ContainsFunc(c.memory.recallDenials(), func(denial string) bool {
		return strings.HasPrefix(detail, denial) || outcome == client.CallDenied && strings.Contains(detail, denial)
	})
}

func (e *event) outcome() (outcome, detail string) {
	if e.host.outcome != nil {
		return e.host.outcome(e)
	}
	return e.responseOutcome()
}

func (e *event) responseOutcome() (outcome, detail string) {
	if problem := troubleIn(e.Response, e.toolKind()); problem != "" {
		return client.CallError, problem
	}
	return client.CallOK, ""
}

// exitLine is how Codex and Gemini CLI state a command's status among its output.
var exitLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:Exit [Cc]ode:|Process exited with code) (-?[1-9]\d*)$`)
})

// troubleIn finds a failure in a response that the host delivered as if all went well.
func troubleIn(response jsontext.Value, kind toolKind) string {
	var result struct {
		IsError    bool           `json:"isError"`
		ExitCode   int            `json:"exit_code,case:ignore"`
		Error      jsontext.Value `json:"error"`
		LLMContent jsontext.Value `json:"llmContent"`
	}
	text := ""
	if response.Kind() == '"' {
		text = textOf(response)
		response = jsontext.Value(text) // Cursor sends JSON in a string.
	}
	if json.Unmarshal(response, &result, jsontext.AllowInvalidUTF8(true)) == nil {
		text = textOf(result.LLMContent)
	}
	switch {
	case result.ExitCode != 0:
		return "exit status " + strconv.Itoa(result.ExitCode)
	case result.IsError:
		return "The tool reported an error."
	case result.Error.Kind() == '{':
		var failure struct {
			Message string `json:"message"`
		}
		_ = json.Unmarshal(result.Error, &failure)
		return cmp.Or(failure.Message, "The tool reported an error.")
	case textOf(result.Error) != "":
		return textOf(result.Error)
	case text != "" && (kind == shellTool || kind == patchTool):
		if match := exitLine().FindStringSubmatch(text); match != nil {
			return "exit status " + match[1]
		}
	}
	return ""
}
