package hook

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

// answer is what the host should hear, in no host's dialect. The zero value denies.
type answer struct {
	// verdict is the server's, where it allowed the call.
	verdict *client.Verdict
	allow   bool
	// abstain, with allow, says that we don't object. The host's own permissions then decide, as if it had no hook.
	abstain bool
	// ask, without allow, has the host prompt its user.
	ask    bool
	reason string
	// notice is for the user, with a deny.
	notice string
	// note is for the model, on a call that goes ahead.
	note string
	// input replaces the tool's input.
	input jsontext.Value
	// warning is for the user, on an event that can't be denied.
	warning string
}

func allow(reason string) answer { return answer{allow: true, reason: reason} }

func deny(format string, args ...any) answer { return answer{reason: fmt.Sprintf(format, args...)} }

func failure(err error) answer { return answer{reason: client.FailureAdvice(err)} }

func (a answer) decision() string {
	if a.allow {
		return "allow"
	}
	if a.ask {
		return "ask"
	}
	return "deny"
}

// write prints an answer. If the event could not be read, it answers the host's usual question about a tool call.
func (h *Host) write(stdout io.Writer, e *event, a answer) error {
	if e == nil {
		e = &event{Name: h.Setup.Gates[0], stage: beforeCall}
	}
	a.reason, a.note, a.warning = visible.Text(a.reason), visible.Text(a.note), visible.Text(a.warning)
	a.notice = visible.Text(a.notice)
	line, err := h.reply(e, a)
	if line == nil || err != nil {
		return err
	}
	_, err = stdout.Write(append(line, '\n'))
	return err
}
