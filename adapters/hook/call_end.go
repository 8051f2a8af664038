package hook

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
)

// ending is how an open call ended.
type ending struct {
	Outcome, Detail string
	// Refused says that the user said no at the host's prompt, and Words are what they added.
	Refused bool
	Words   string
	// Response is the result of a question or a plan.
	Response jsontext.Value `json:",omitzero"`
}

// answered reports whether the user answered the prompt. A call may also be stopped by the host's own rules.
func (e ending) answered() bool { return e.Refused || e.Outcome != client.CallDenied }

// closeBatch records the calls of a batch for which no other event came: the host never ran those.
func (c *carrier) closeBatch(ctx context.Context) error {
	if !c.tracksCalls() {
		return nil
	}
	endings := c.host.terminal.batch(c.event)
	return c.closeCalls(ctx, func(call *openCall) *ending {
		if end, ok := endings[call.ID]; ok {
			return &end
		}
		return nil
	})
}

// closeLeftovers records the calls that the user refused in a way that ended the turn, where no hook was waiting.
func (c *carrier) closeLeftovers(ctx context.Context) error {
	if !c.tracksCalls() {
		return nil
	}
	return c.closeCalls(ctx, func(call *openCall) *ending { return c.host.terminal.ending(c.about(call).event) })
}

// closeCalls closes each call whose ending is known, with those that the server could not be told of before.
func (c *carrier) closeCalls(ctx context.Context, endingOf func(*openCall) *ending) (err error) {
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	defer func(own *event) { c.event = own }(c.event)
	for _, call := range c.calls().all() {
		end := call.Ending
		if end == nil {
			end = endingOf(call)
		}
		if end != nil && c.calls().take(call.ID) != nil && (!call.Denied || end.Outcome != client.CallDenied) {
			err = errors.Join(err, c.about(call).closeCall(ctx, call, *end))
		}
	}
	return err
}

// closeCall tells the server how a call ended that has been taken from the open ones.
func (c *carrier) closeCall(ctx context.Context, call *openCall, end ending) error {
	tool, err := c.toolCall()
	switch {
	case err != nil:
	case c.userTool(tool) == nil:
		err = c.closeAction(ctx, call, tool, end)
	case !call.prompted():
	case tool.tool == planTool:
		err = c.closePlan(ctx, call.Reviews[0], tool, end)
	default:
		err = c.closeQuestions(ctx, call.Reviews, tool, end)
	}
	for _, question := range call.Questions {
		c.memory.forget(question)
	}
	c.retryLater(call, end, err)
	return err
}

// retryLater keeps an answer from the terminal through an outage of the server.
func (c *carrier) retryLater(call *openCall, end ending, err error) {
	if call.prompted() && (outage(err) || errors.Is(err, context.DeadlineExceeded)) {
		call.Ending, call.Questions = &end, nil
		c.calls().keep(call)
	}
}

func (c *carrier) closeAction(ctx context.Context, call *openCall, tool call, end ending) error {
	report, err := c.callReport(tool, end)
	report.Prompted = call.prompted() && end.answered()
	switch {
	case err != nil || !call.prompted():
	case end.Refused:
		err = c.answerAtHost(ctx, call.Reviews[0], client.HostAnswer{Choice: review.ChoiceDeny, Comment: end.Words})
	case !end.answered():
		err = c.withdraw(ctx, call.Reviews...)
	}
	if err != nil {
		return err
	}
	c.forgetCall(tool)
	return c.api.ReportCall(ctx, report)
}

// closePlan records the plan that the user approved. They may have edited it at the prompt, and it is then another plan.
func (c *carrier) closePlan(ctx context.Context, id string, tool call, end ending) error {
	var asked, approved planInput
	_ = tool.decode(&asked)
	_ = json.Unmarshal(end.Response, &approved, jsontext.AllowInvalidUTF8(true)) // Without a plan, nothing is approved.
	switch {
	case end.Refused && end.Words != "":
		return c.answerAtHost(ctx, id, client.HostAnswer{Choice: review.ChoiceFeedback, Comment: end.Words})
	case end.Outcome != client.CallOK || strings.TrimSpace(approved.Plan) == "":
		return c.withdraw(ctx, id)
	case approved != asked:
		request := approved.request()
		request.Session, request.IdempotencyKey = c.session, "edited-"+id
		request.Session.Turn = ""
		if err := c.withdraw(ctx, id); err != nil {
			return err
		}
		edited, err := c.api.Ask(ctx, request)
		if err != nil {
			return err
		}
		id = edited.ID
	}
	return c.answerAtHost(ctx, id, client.HostAnswer{Choice: review.ChoiceApprove})
}

// closeQuestions records the user's answers, and takes back the questions that they passed over.
func (c *carrier) closeQuestions(ctx context.Context, ids []string, tool call, end ending) error {
	var (
		asked  questionsInput
		result struct {
			Answers     map[string]string `json:"answers"`
			Annotations map[string]struct {
				Notes      string `json:"notes"`
				Unanswered string `json:"unanswered"`
			} `json:"annotations"`
			// IdleMillis is set where the host went on because nobody was there.
			IdleMillis float64 `json:"afkTimeoutMs"`
		}
	)
	_ = tool.decode(&asked)
	_ = json.Unmarshal(end.Response, &result, jsontext.AllowInvalidUTF8(true)) // What can't be read is no answer.
	for i, q := range asked.Questions[:min(len(ids), len(asked.Questions))] {
		var err error
		picked, extra := strings.TrimSpace(result.Answers[q.Question]), result.Annotations[q.Question]
		if picked == "" || extra.Unanswered != "" || result.IdleMillis > 0 {
			err = c.withdraw(ctx, ids[i])
		} else {
			err = c.answerAtHost(ctx, ids[i], q.hostAnswer(picked, extra.Notes))
		}
		if err = cmp.Or(err, c.tellOfOtherAnswer(ctx, ids[i], q)); err != nil {
			return err
		}
	}
	return nil
}

// hostAnswer is the answer to a question's review, from what the host says was picked or typed.
func (q question) hostAnswer(picked, notes string) client.HostAnswer {
	request, _ := q.request() // It has been made before.
	switch {
	case request.Kind == client.KindClarification:
		return client.HostAnswer{Comment: paragraphs(picked, notes)}
	case picked != otherChoice && slices.Contains(request.Choices, picked):
		return client.HostAnswer{Choice: picked, Comment: notes}
	}
	return client.HostAnswer{Choice: otherChoice, Comment: paragraphs(picked, notes)}
}

// tellOfOtherAnswer passes on an answer from elsewhere that could not close the prompt, as when that had further questions.
func (c *carrier) tellOfOtherAnswer(ctx context.Context, id string, q question) error {
	r, err := c.api.Get(ctx, id, 0)
	if err != nil || r.Status != client.StatusAnswered || r.HostReported {
		return err
	}
	picked, err := pickedIn(r)
	c.keepUntold(r.AnsweredBy + " had already answered \"" + q.Question + "\" through Countersign: " +
		client.Quoted(cmp.Or(paragraphs(picked, r.AnswerComment), nonePicked)))
	return err
}

// answerAtHost is content if people were first. The server then voids an approval that the host has not waited for.
func (c *carrier) answerAtHost(ctx context.Context, id string, a client.HostAnswer) error {
	a.Session, a.Comment = c.session, clip.Prose(a.Comment, review.MaxComment)
	_, err := c.api.AnswerAtHost(ctx, id, a)
	return unlessClosed(err)
}

func (c *carrier) withdraw(ctx context.Context, ids ...string) error {
	for _, id := range ids {
		if _, err := c.api.Withdraw(ctx, id); unlessClosed(err) != nil {
			return err
		}
	}
	return nil
}

func unlessClosed(err error) error {
	if client.CodeOf(err) == client.CodeNotOpen {
		return nil
	}
	return err
}
