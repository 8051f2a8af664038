package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook/readguard"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// The kinds of pass.
const (
	// atPrompt has the hook say yes when the host asks whether this command may leave the sandbox.
	atPrompt = "prompt"
	// atRetry says that we told the model to send this command again with a request to leave the sandbox.
	// That request then does not make it another action, which would need another approval.
	atRetry = "retry"
)

// leaveField is how Claude Code's model asks to leave the sandbox. We mark any host's call with it.
const leaveField = "dangerouslyDisableSandbox"

// sandboxed reports whether the installer has switched on the host's sandbox.
func (c *carrier) sandboxed() bool { return c.options.passes != "" && c.host.sandbox != nil }

func (c *carrier) issuePass(kind, command string) error {
	return passes(c.options.passes).issue(c.passName(kind, command))
}

func (c *carrier) takePass(kind, command string) bool {
	return passes(c.options.passes).take(c.passName(kind, command))
}

// passName binds a pass to a session, a folder, a tool and a command.
func (c *carrier) passName(kind, command string) string {
	return digest(kind, c.session.ID, c.event.Cwd, c.event.Tool, command)
}

// command is the text of a shell command or a patch. Other calls don't meet the sandbox.
func (e *event) command() string {
	var in shellInput
	if !slices.Contains([]toolKind{shellTool, monitorTool, patchTool}, e.toolKind()) || json.Unmarshal(e.Input, &in, jsontext.AllowInvalidUTF8(true)) != nil {
		return ""
	}
	return in.Command
}

// answerPrompt says yes when the host asks whether a command that we let out may leave. It leaves any other prompt to the user.
func (c *carrier) answerPrompt() answer {
	return answer{allow: true, abstain: !c.takePass(atPrompt, c.event.command())}
}

// declareExit marks the input of a command that would run outside the sandbox, so that the rules see that it needs the host.
func (c *carrier) declareExit() error {
	command := c.event.command()
	if command == "" || c.event.toolKind() == patchTool {
		return nil
	}
	leaves, err := c.host.sandbox.leaves(c, command)
	if err != nil {
		return err
	}
	if leaves {
		if c.event.Input, err = unsandboxed(c.event.Input); err != nil || c.host.sandbox.exempts != nil {
			return err // The project's settings take it outside, whatever we answer.
		}
	}
	// Models ask to leave for whatever needs the network. A status read can go without that, and so with nobody asked.
	var in shellInput
	if json.Unmarshal(c.event.Input, &in) == nil && in.DisableSandbox && c.loneReads() != nil {
		c.askedToLeave = c.event.Input
		c.event.Input, err = withField(c.event.Input, leaveField, false)
	}
	return err
}

// placeCommand lets an allowed command out of the sandbox, or leaves it inside.
func (c *carrier) placeCommand(ctx context.Context, allowed answer) (answer, error) {
	if c.event.command() == "" {
		return allowed, nil
	}
	leaves := c.opensSandbox(allowed.verdict)
	var obstacle error
	if allowed.verdict.StatusRead {
		obstacle = c.guardRead(ctx)
	}
	switch {
	case leaves && obstacle == nil:
		return c.host.sandbox.letOut(c, allowed)
	case c.askedToLeave != nil, leaves && errors.Is(obstacle, readguard.ErrFetchRace): // A fetch would only fail inside.
		return c.askToLeave(ctx, obstacle)
	case obstacle != nil:
		c.keepUntold(fmt.Sprintf("Countersign kept this command inside the sandbox, where it has no network, since %v. "+
			"If it has to run as it is, ask to leave the sandbox, and a person decides.", obstacle))
	}
	return allowed, c.watchRepository()
}

// opensSandbox reports whether an allow lets its command out of the sandbox, which it does if it names needs.
func (c *carrier) opensSandbox(v *client.Verdict) bool {
	return c.sandboxed() && c.event.command() != "" && v.Needs != "" && c.event.PermissionMode != "plan"
}

// toRun is the input and the command that an allow is for. They are the event's, unless people edited them or the command is guarded.
func (c *carrier) toRun(allowed answer) (input jsontext.Value, command string) {
	if allowed.verdict.Action != nil {
		return allowed.input, allowed.verdict.Action.Command
	}
	return c.event.Input, c.readGuard + c.event.command()
}

// sendBack stops a call that can't leave the sandbox as it was sent, and would fail part of the way.
func sendBack(how string) answer {
	return deny("Countersign allowed this command, but it needs more than the sandbox gives, so it has not run. "+
		"Send the same command again %s. An approval of it still holds.", how)
}

// unsandboxed is a command's input with the request to leave the sandbox.
func unsandboxed(input jsontext.Value) (jsontext.Value, error) {
	return withField(input, leaveField, true, "allowed_domains") // Claude Code refuses the two together.
}

// undoLetOut runs after a call. It drops a pass that the host never asked for, and takes our
// prefixes off the command, so that the outcome is reported for the command that was allowed.
func (c *carrier) undoLetOut() {
	command := c.event.command()
	c.takePass(atPrompt, command)
	if allowed := readguard.Strip(strings.TrimPrefix(command, c.host.sandbox.exitPrefix)); allowed != command {
		c.event.Input, _ = json.Marshal(shellInput{Command: allowed}, jsontext.AllowInvalidUTF8(true)) // A string always fits.
	}
}
