package hook

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// ClaudeCode is the name of Anthropic's Claude Code.
const ClaudeCode = "claude-code"

func claudeCode() *Host {
	return &Host{
		Name: ClaudeCode, Title: "Claude Code", defaultWait: 570 * time.Second,
		events: map[string]stage{
			"PreToolUse": beforeCall, permissionRequest: beforeCall, "UserPromptSubmit": prompted, "SessionEnd": ended,
			"PostToolUse": afterCall, "PostToolUseFailure": afterCall, "PermissionDenied": afterCall, claudeBatchEvent: afterBatch,
		},
		tools: map[string]toolKind{
			"Bash": shellTool, "Monitor": monitorTool, "Agent": describedTool, "Task": describedTool, "PowerShell": describedTool,
			"Write": writeTool, "NotebookEdit": notebookTool, "Edit": lineReplaceTool, "MultiEdit": multiReplaceTool,
		},
		reply: replyAsUsual, outcome: claudeOutcome, takesNotes: true, promptsMeanwhile: true, echoesDenials: true,
		runsEdited: runsAnyEdited, dropsNote: func(e *event) bool { return e.Name == "PermissionDenied" || e.Name == claudeBatchEvent },
		// The event's cwd changes when the agent runs cd, so it is only the fallback.
		workspace: func(e *event, p Process) string { return cmp.Or(p.Getenv("CLAUDE_PROJECT_DIR"), e.Cwd) },
		userTools: map[string]func(*carrier, context.Context, call) (answer, error){
			planTool: (*carrier).reviewPlan, questionTool: (*carrier).askQuestions,
		},
		sandbox:  &sandboxDialect{leaves: claudeProjectExempts, exempts: claudeProjectExempts, openings: claudeOpenings, writesGit: true, letOut: claudeLetOut},
		terminal: claudeTerminal(), planFolder: claudePlanFolder, planAdvice: "Or enter plan mode and call " + planTool + ".",

		Setup: Setup{
			Folder: ".claude", File: "settings.json", FolderVariable: "CLAUDE_CONFIG_DIR", StrictJSON: true,
			Gates:    []string{"PreToolUse", permissionRequest},
			Notices:  []string{"UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionDenied", claudeBatchEvent, "SessionEnd"},
			Flags:    []string{"--terminal"},
			Register: claudeRegister, GuardKey: claudeGuardKey, SwitchedOff: claudeSwitchedOff,
			Sample:  `{"hook_event_name":"PreToolUse","session_id":"self-test","tool_name":"Bash","tool_input":{"command":"true"}}`,
			Denies:  deniesAsUsual,
			Sandbox: &Sandbox{Confine: claudeConfine, LinuxProbes: []Probe{{Program: "socat", Args: []string{"-V"}}}},
			Gaps:    claudeGaps, Next: "Restart Claude Code, and see that /hooks lists the hook.",
		},
	}
}

func claudeOutcome(e *event) (outcome, detail string) {
	var own struct {
		Reason string `json:"reason"`
		Error  string `json:"error"`
	}
	switch e.Name {
	case "PermissionDenied":
		_ = e.decode(&own) // If this fails, the outcome is reported without its detail.
		return client.CallDenied, own.Reason
	case "PostToolUseFailure":
		_ = e.decode(&own)
		return client.CallError, own.Error
	}
	return e.responseOutcome()
}

// claudeFolder holds the user's settings. It is empty if there is no home folder.
func claudeFolder(getenv func(string) string) string {
	if config := getenv("CLAUDE_CONFIG_DIR"); config != "" {
		return config
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".claude")
}

func claudePlanFolder(getenv func(string) string) string {
	if folder := claudeFolder(getenv); folder != "" {
		return filepath.Join(folder, "plans")
	}
	return ""
}
