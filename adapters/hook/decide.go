package hook

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// steers reports whether the call is Claude Code's own way to ask its user.
func (c *carrier) steers(tool call) bool {
	return c.dialect.name == ClaudeCode && tool.server == "" && (tool.tool == planTool || tool.tool == questionTool)
}

func (c *carrier) translator() translator {
	return translator{cwd: cmp.Or(c.event.Cwd, c.session.Workspace), workspace: c.session.Workspace, disk: c.disk}
}

// decide answers the host's question whether a tool call may run.
func (c *carrier) decide(ctx context.Context) (answer, error) {
	if c.sandboxed() {
		if c.event.Name == permissionRequest {
			return c.answerPrompt(), nil
		}
		if err := c.declareExit(); err != nil {
			return answer{}, err
		}
	}
	tool, err := c.toolCall()
	if err == nil && c.dialect.name == Gemini && tool.server == "" {
		err = tool.checkGeminiPaths()
	}
	switch {
	case err != nil:
		return answer{}, err
	case c.options.splitMCP && c.event.Name == "preToolUse" && tool.server != "":
		return allow("This call is checked in " + cursorMCP + "."), nil
	case c.steers(tool) && tool.tool == planTool:
		return c.reviewPlan(ctx, tool)
	case c.steers(tool):
		return c.askQuestions(ctx, tool)
	}
	action, err := c.action(ctx, tool)
	switch {
	case err != nil:
		return answer{}, err
	case c.touchesKey(action):
		return answer{reason: (&client.Verdict{Reason: "It names the hook's key, which is not for the agent."}).Denial()}, nil
	case c.draftsPlan(action):
		return answer{allow: true, abstain: true}, nil
	}
	authorize := c.authorize
	if c.sandboxed() && c.event.command() != "" {
		authorize = c.authorizeSandboxed
	}
	a, err := authorize(ctx, tool, action)
	if err != nil || !a.allow {
		return a, err
	}
	// An explicit allow would lift the host's plan mode.
	a.abstain = c.event.PermissionMode == "plan" && !fitsPlanMode(tool)
	if a.input == nil {
		a.input, err = c.inSession(tool)
	}
	return a, err
}

func fitsPlanMode(tool call) bool {
	return tool.server == ownServer || tool.server == "" && slices.Contains([]string{"Read", "Glob", "Grep"}, tool.tool)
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

func planFolder(d *dialect, getenv func(string) string) string {
	if d.name != ClaudeCode {
		return ""
	}
	if config := getenv("CLAUDE_CONFIG_DIR"); config != "" {
		return filepath.Join(config, "plans")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".claude", "plans")
}

// draftsPlan reports whether the model is writing the file that ExitPlanMode will submit.
// That has to be possible before any plan is approved.
func (c *carrier) draftsPlan(a client.Action) bool {
	if c.plans == "" || c.event.PermissionMode != "plan" || a.Kind != client.ActionEdit || filepath.Ext(a.Path) != ".md" {
		return false
	}
	config, err := resolve(filepath.Dir(c.plans))
	folder := filepath.Dir(a.Path)
	return folder == c.plans || err == nil && folder == filepath.Join(config, filepath.Base(c.plans))
}
