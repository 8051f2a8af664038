package hook

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// The kinds of pass.
const (
	// atPrompt answers the host's own prompt for a command that was let out.
	atPrompt = "prompt"
	// atRetry says that we told Codex's model to ask to leave, so that its asking adds no need. It allows nothing.
	atRetry = "retry"
)

// unruled goes before a command that leaves Codex's sandbox. While it has a path to hide, Codex keeps a command
// that its own rules allow inside. No such rule covers this line, so it asks, and lets out what is approved.
const unruled = "true; "

// sandboxed reports whether the installer has switched on the host's sandbox.
func (c *carrier) sandboxed() bool { return c.options.passes != "" }

func (c *carrier) passes() passes { return passes(c.options.passes) }

// passName binds a pass to a session, a folder, a tool and a command.
func (c *carrier) passName(kind, command string) string {
	return digest(kind, c.session.ID, c.event.Cwd, c.event.Tool, command)
}

// command is the text of a shell command or a patch. Other calls don't meet the sandbox.
func (e *event) command() string {
	var in shellInput
	if !slices.Contains([]string{"Bash", "Monitor", "apply_patch"}, e.Tool) || json.Unmarshal(e.Input, &in, jsontext.AllowInvalidUTF8(true)) != nil {
		return ""
	}
	return in.Command
}

// answerPrompt speaks for the user where the host asks again about a call that was let out.
func (c *carrier) answerPrompt() answer {
	return answer{allow: true, abstain: !c.passes().take(c.passName(atPrompt, c.event.command()))}
}

// declareExit makes a command that would run outside the sandbox say so, where its input does not.
func (c *carrier) declareExit() error {
	command := c.event.command()
	if command == "" || c.event.Tool == "apply_patch" {
		return nil
	}
	excluded, err := c.projectOpensSandbox(command)
	if asked, _ := c.escalation(); err == nil && (excluded || asked && !c.passes().take(c.passName(atRetry, command))) {
		c.event.Input, err = unsandboxed(c.event.Input)
	}
	return err
}

// authorizeSandboxed is authorize, and lets a call out of the sandbox if its allow names needs.
func (c *carrier) authorizeSandboxed(ctx context.Context, tool call, action client.Action) (answer, error) {
	a, err := c.authorize(ctx, tool, action)
	if err != nil || !a.allow || a.verdict == nil || a.verdict.Needs == "" || c.event.PermissionMode == "plan" {
		return a, err
	}
	command := c.event.command()
	asked, known := c.escalation()
	switch {
	case c.event.Tool == "Monitor":
		return c.sendBack(ctx, a, "with the Bash tool, which can leave it"), nil
	case known && !asked:
		return c.sendBack(ctx, a, `with "sandbox_permissions": "require_escalated"`), c.passes().issue(c.passName(atRetry, command))
	case asked:
		command = unruled + command
		a.input, err = json.Marshal(shellInput{Command: command})
	case c.dialect.name == ClaudeCode:
		a.input, err = unsandboxed(c.event.Input)
	}
	return a, errors.Join(err, c.passes().issue(c.passName(atPrompt, command)))
}

// sendBack stops a call that can't leave the sandbox as it was sent, and would fail part of the way.
// The approval goes back to the server, so that the retry meets the rules and the votes as they stand then.
func (c *carrier) sendBack(ctx context.Context, allowed answer, how string) answer {
	c.api.GiveBack(ctx, allowed.verdict)
	return deny("Countersign allowed this command, but it needs more than the sandbox gives, so it has not run. "+
		"Send the same command again %s. An approval of it still holds.", how)
}

// unsandboxed is a command's input with the request to leave the sandbox.
func unsandboxed(input jsontext.Value) (jsontext.Value, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(input, &fields); err != nil {
		return nil, err
	}
	fields["dangerouslyDisableSandbox"] = jsontext.Value("true")
	delete(fields, "allowed_domains") // Claude Code refuses the two together.
	return json.Marshal(fields, json.Deterministic(true))
}

// recallAllowed drops a pass that the host never asked for, and has the outcome reported for the command as it was allowed.
func (c *carrier) recallAllowed() {
	command := c.event.command()
	c.passes().take(c.passName(atPrompt, command))
	if allowed, changed := strings.CutPrefix(command, unruled); changed && c.dialect.name == Codex {
		c.event.Input, _ = json.Marshal(shellInput{Command: allowed}, jsontext.AllowInvalidUTF8(true)) // A string always fits.
	}
}
