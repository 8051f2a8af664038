package hook

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// editable names the fields that approvers may change. It names none unless this reply makes the host run other input.
func (c *carrier) editable(tool call) []string {
	switch {
	case c.host.runsEdited == nil || !c.host.runsEdited(c.event, tool) || c.abstains(tool):
		return nil
	case tool.kind == shellTool:
		return []string{"command"}
	case tool.kind == 0 && tool.server != ownServer && tool.input.Kind() == '{':
		return []string{client.EditableAll}
	}
	return nil
}

// runsAnyEdited is for a host that replaces the input of whatever tool it asks about.
func runsAnyEdited(*event, call) bool { return true }

// applyEdit has the host run the action as its approvers changed it.
func (c *carrier) applyEdit(ctx context.Context, tool call, allowed answer) (answer, error) {
	edited, err := editedCall(tool, *allowed.verdict.Action)
	if err == nil {
		err = c.checkEdited(ctx, edited, allowed.verdict)
	}
	if err == nil {
		err = c.rememberEdit(tool, edited)
	}
	if unfit, ok := errors.AsType[*client.UnfitEditError](err); ok {
		return deny("%s", unfit.Advice()), nil
	} else if err != nil {
		return answer{}, err
	}
	allowed.input = edited.input
	return allowed, nil
}

// editedCall puts an edited action back into the host's own form.
func editedCall(tool call, edited client.Action) (_ call, err error) {
	if tool.kind == shellTool {
		tool.input, err = withField(tool.input, "command", edited.Command)
	} else {
		tool.input = jsontext.Value(edited.Input)
	}
	return tool, err
}

// checkEdited puts an edited call through all that the hook itself checks of a call, and that the server can't.
func (c *carrier) checkEdited(ctx context.Context, edited call, v *client.Verdict) error {
	unfit := func(why string) error { return &client.UnfitEditError{Verdict: v, Why: why} }
	if c.host.precheck != nil {
		if _, err := c.host.precheck(c, edited); err != nil {
			return unfit("can't be run as it was shown, since " + err.Error())
		}
	}
	action, err := c.action(ctx, edited)
	if err != nil {
		return err
	}
	if c.touchesKey(action) {
		return unfit("names the hook's key, which is not for the agent")
	}
	if c.sandboxed() && c.host.sandbox.exempts != nil && action.Kind == client.ActionShell && len(action.Needs) == 0 {
		if exempt, err := c.host.sandbox.exempts(c, action.Command); err != nil {
			return err
		} else if exempt {
			return unfit("would run outside the sandbox, which nobody was shown, so it has to be sent as a new call")
		}
	}
	for _, change := range v.Changes.All() {
		if number := roundedNumber(change.To); number != "" {
			return unfit("holds the number " + number + ", which " + c.host.Title + " may round to another")
		}
	}
	if runsUnseenScript(action, v) {
		return unfit("runs a script that nobody was shown, so it has to be sent as a new call")
	}
	return v.CheckEditedDisk(action.Disk)
}

// roundedNumber finds a number that changes on its way through a 64-bit float, which is how hosts read our reply.
func roundedNumber(value []byte) string {
	const precision = 512
	for decoder := jsontext.NewDecoder(bytes.NewReader(value)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return ""
		}
		if token.Kind() != '0' {
			continue
		}
		written := token.String()
		float, floatErr := strconv.ParseFloat(written, 64)
		before, _, beforeErr := big.ParseFloat(written, 10, precision, big.ToNearestEven)
		after, _, afterErr := big.ParseFloat(strconv.FormatFloat(float, 'g', -1, 64), 10, precision, big.ToNearestEven)
		if errors.Join(floatErr, beforeErr, afterErr) != nil || before.Cmp(after) != 0 {
			return written
		}
	}
}
