package hook

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// userTool returns what has our reviewers answer this call in the user's place. It is nil for any other call.
func (c *carrier) userTool(tool call) func(*carrier, context.Context, call) (answer, error) {
	if tool.server != "" {
		return nil
	}
	return c.host.userTools[tool.tool]
}

func (c *carrier) translator() translator {
	return translator{cwd: cmp.Or(c.event.Cwd, c.session.Workspace), workspace: c.session.Workspace, disk: c.disk}
}

// decide answers the host's question whether a tool call may run.
func (c *carrier) decide(ctx context.Context) (answer, error) {
	if c.event.Name == permissionRequest {
		if a, err := c.answerHostPrompt(ctx); a != nil {
			return *a, err
		}
	}
	a, err := c.judge(ctx)
	if err == nil {
		c.noteAllowed(a)
	}
	return a, err
}

// judge puts the call to the rules, and to people.
func (c *carrier) judge(ctx context.Context) (answer, error) {
	if c.sandboxed() {
		if err := c.declareExit(); err != nil {
			return answer{}, err
		}
	}
	tool, err := c.toolCall()
	if err != nil {
		return answer{}, err
	}
	if c.host.precheck != nil {
		if early, err := c.host.precheck(c, tool); err != nil {
			return answer{}, err
		} else if early != nil {
			return *early, nil
		}
	}
	if ask := c.userTool(tool); ask != nil {
		return ask(c, ctx, tool)
	}
	return c.decideAction(ctx, tool)
}

func (c *carrier) decideAction(ctx context.Context, tool call) (answer, error) {
	action, err := c.action(ctx, tool)
	switch {
	case err != nil:
		return answer{}, err
	case c.touchesKey(action):
		keyDenial := client.Verdict{Reason: "It names the hook's key, which is not for the agent."}
		return answer{reason: keyDenial.Denial()}, nil
	case c.draftsPlan(action):
		return c.unlessPaused(ctx, leaveToHost())
	}
	allowed, err := c.authorize(ctx, tool, action)
	if err != nil || !allowed.allow {
		return allowed, err
	}
	a, err := c.readyToRun(ctx, tool, allowed)
	if err != nil || !a.allow {
		c.giveBack(ctx, allowed.verdict)
		c.forgetCall(tool)
	}
	return a, err
}

// readyToRun turns the server's allow into the host's. Any step may still stop the call.
func (c *carrier) readyToRun(ctx context.Context, tool call, a answer) (_ answer, err error) {
	if a.verdict.Action != nil {
		a, err = c.applyEdit(ctx, tool, a)
	}
	if err == nil && a.allow {
		a = c.passNoteOn(tool, a)
	}
	if err == nil && a.allow && c.sandboxed() {
		a, err = c.placeCommand(ctx, a)
	}
	if err != nil || !a.allow {
		return a, err
	}
	a.abstain = c.abstains(tool)
	if a.input == nil {
		a.input, err = c.inSession(tool)
	}
	return a, err
}

// abstains reports whether an allow has to be silent. In plan mode the host refuses all but reading, and an explicit allow would override that.
func (c *carrier) abstains(tool call) bool {
	reads := tool.server == ownServer || tool.server == "" && slices.Contains([]string{"Read", "Glob", "Grep"}, tool.tool)
	return c.event.PermissionMode == "plan" && !reads
}

// touchesKey catches a call that names the key's file. It does not stop a program that opens it.
func (c *carrier) touchesKey(a client.Action) bool {
	if c.options.keyFile == "" {
		return false
	}
	path, err := filepath.Abs(c.options.keyFile)
	if err != nil {
		path = c.options.keyFile
	}
	// The last folder and the file's name are there however the home folder is spelled.
	tail := filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
	return strings.Contains(a.Command, tail) || strings.Contains(a.Path, tail) || strings.Contains(string(a.Input), tail) || c.reachesKey(a)
}

// draftsPlan reports whether the model is writing the file that ExitPlanMode will submit.
// That has to be possible before any plan is approved.
func (c *carrier) draftsPlan(a client.Action) bool {
	if c.plans == "" || c.event.PermissionMode != "plan" || !isPlanDraft(a) {
		return false
	}
	config, err := realpath.Strict(filepath.Dir(c.plans))
	folder := filepath.Dir(a.Path)
	return folder == c.plans || err == nil && folder == filepath.Join(config, filepath.Base(c.plans))
}
