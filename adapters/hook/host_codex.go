package hook

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Codex is the name of OpenAI's Codex CLI.
const Codex = "codex"

// CodexProfile is the name of the permission profile that the installer gives Codex.
const CodexProfile = "countersign"

func codex() *Host {
	return &Host{
		Name: Codex, Title: "Codex", defaultWait: 570 * time.Second,
		events: map[string]stage{
			"PreToolUse": beforeCall, permissionRequest: beforeCall, "UserPromptSubmit": prompted, "SessionEnd": ended, "PostToolUse": afterCall,
		},
		tools: map[string]toolKind{"Bash": shellTool, "apply_patch": patchTool},
		reply: codexReply, workspace: codexWorkspace, outcome: codexOutcome, runsEdited: codexRunsEdited,
		sandbox:  &sandboxDialect{leaves: codexLeaves, openings: codexOpenings, letOut: codexLetOut, exitPrefix: codexExitPrefix},
		terminal: terminalDialect{watched: codexWatched, hidesExit: true, ending: codexEnding},

		Setup: Setup{
			Folder: ".codex", File: "hooks.json", FolderVariable: "CODEX_HOME", StrictJSON: true,
			Gates: []string{"PreToolUse"}, Notices: []string{"UserPromptSubmit", "PostToolUse", "SessionEnd"},
			PromptEvent: permissionRequest, Flags: []string{"--terminal"},
			Register: codexRegister,
			Sample:   `{"hook_event_name":"PreToolUse","session_id":"self-test","tool_name":"Bash","tool_input":{"command":"true"}}`,
			Denies:   deniesAsUsual,
			Sandbox: &Sandbox{
				Config: "config.toml", ConfigTable: codexProfileTable(), Confine: codexConfine, OwnProbe: codexProbe,
			},
			Gaps: codexGaps,
			Next: "Start Codex and trust the hook in /hooks. Until you do, Codex skips it, and again after each change to it.",
		},
	}
}

// codexReply allows by silence: Codex takes an explicit allow for a broken hook, unless it brings new input.
func codexReply(e *event, a answer) ([]byte, error) {
	if e.stage == beforeCall {
		a.note = ""   // It comes after the call, since a silent allow could not carry it.
		a.notice = "" // The user sees a denial's reason.
	}
	if e.Name == permissionRequest {
		a.input = nil
	} else if e.stage == beforeCall && a.allow && a.input == nil {
		return nil, nil
	}
	return replyAsUsual(e, a)
}

// codexWatched reads from the transcript's first line which of Codex's front ends runs the session.
func codexWatched(e *event, _ func(string) string) bool {
	file, err := openRegular(e.TranscriptPath)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var first struct {
		Payload struct {
			Originator string `json:"originator"`
		} `json:"payload"`
	}
	err = json.UnmarshalDecode(jsontext.NewDecoder(io.LimitReader(file, maxShownBytes)), &first)
	return err == nil && first.Payload.Originator == "codex-tui" && e.PermissionMode == "default" && e.AgentID == ""
}

// codexEnding finds a call that Codex logs as declined or rejected. "Aborted" is not enough: it says that of a running command too.
func codexEnding(c *carrier, callID string) *ending {
	for line := range entries(c.event.TranscriptPath) {
		call := line.inner()
		if call.Item.ID == callID && call.Item.Status == "declined" || call.CallID == callID && strings.Contains(textOf(call.Output), "rejected by user") {
			return &ending{outcome: client.CallDenied, detail: refusedAtTerminal}
		}
	}
	return nil
}

// codexRunsEdited leaves out Codex's other tools, which each have their own way with new input. A PermissionRequest takes none.
func codexRunsEdited(e *event, tool call) bool {
	return e.Name != permissionRequest && (tool.tool == "Bash" || tool.server != "")
}

// codexWorkspace is where Codex started the hook. The event's cwd is whatever folder the model names for that call.
func codexWorkspace(_ *event, p Process) string {
	root, _ := p.Getwd() // With no workspace, nothing counts as inside it.
	return root
}

// codexOutcome takes a command's exit status from the transcript, since the event has its output alone.
func codexOutcome(e *event) (outcome, detail string) {
	if e.Tool != "Bash" {
		return e.responseOutcome()
	}
	for line := range entries(e.TranscriptPath) {
		if line.Payload == nil || line.Payload.Item.ID != e.ToolUseID || line.Payload.Item.ExitCode == nil {
			continue
		}
		if status := *line.Payload.Item.ExitCode; status != 0 {
			return client.CallError, "exit status " + strconv.Itoa(status)
		}
		return client.CallOK, ""
	}
	outcome, detail = e.responseOutcome()
	return outcome, cmp.Or(detail, "It ran. Codex did not give its exit status.")
}
