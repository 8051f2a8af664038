package wrap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// noteOn is what the model has to know of an allowed call.
func noteOn(v *client.Verdict) string { return paragraphs(v.EditNote(), v.CommentNote()) }

// keepUntold holds a note for the next reply that a model reads.
func (r *relay) keepUntold(note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if note != "" {
		r.untold = append(r.untold, note)
	}
}

func (r *relay) takeUntold() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	untold := r.untold
	r.untold = nil
	return paragraphs(untold...)
}

// refuse answers a call in the server's place.
func (r *relay) refuse(call *openCall, reason string) {
	if call.method == methodCall {
		reason = paragraphs(reason, r.takeUntold())
	}
	send(r.toClient, notRun(call, visible.Text(reason)))
}

// finish closes a call, and adds what waits for the model to the server's reply. If the reply has no place for that, it waits for the next.
func (r *relay) finish(call *openCall, line []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, key(call.id))
	if call.note == "" && len(r.untold) == 0 {
		return line
	}
	if call.method == methodCall && !call.canceled {
		note := visible.Text(paragraphs(slices.Concat([]string{call.note}, r.untold)...))
		if noted := addNote(objectOf(line), note, r.takesNote[call.request.Action.Tool]); noted != nil {
			r.untold = nil
			return noted
		}
	}
	if call.note != "" {
		r.untold = append(r.untold, "About your earlier call of "+call.request.Action.Tool+":\n"+call.note)
	}
	return line
}

// addNote is nil for a reply that is neither an error nor a finished result.
func addNote(reply object, note string, inStructure bool) jsontext.Value {
	if failure := objectOf(reply.get("error")); failure != nil {
		var message string
		_ = loose(failure.get("message"), &message) // Without one, the note stands alone.
		return reply.with("error", failure.with("message", quote(paragraphs(message, note))).encode()).encode()
	}
	var parts struct {
		Content []jsontext.Value `json:"content"`
		Type    string           `json:"resultType"`
		Task    jsontext.Value   `json:"task"`
	}
	result := objectOf(reply.get("result"))
	if result == nil || loose(reply.get("result"), &parts) != nil || parts.Task != nil || cmp.Or(parts.Type, "complete") != "complete" {
		return nil
	}
	result = result.with("content", list(append(parts.Content, object{{"type", quote("text")}, {"text", quote(note)}}.encode())))
	if structured := objectOf(result.get("structuredContent")); structured != nil && inStructure {
		result = result.with("structuredContent", structured.with(noteField, quote(note)).encode())
	}
	return reply.with("result", result.encode()).encode()
}

// reportUntold leaves in the log what no reply could carry.
func (r *relay) reportUntold() {
	if untold := r.takeUntold(); untold != "" {
		_, _ = fmt.Fprintln(r.options.Stderr, "countersign: the session ended before its model could be told this:\n"+visible.Text(untold))
	}
}
