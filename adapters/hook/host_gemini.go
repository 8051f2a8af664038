package hook

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Gemini is the name of Google's Gemini CLI.
const Gemini = "gemini"

// geminiHookName is how Gemini CLI lists the hook and its extension, and switches them off.
const geminiHookName = "countersign"

func gemini() *Host {
	return &Host{
		Name: Gemini, Title: "Gemini CLI", defaultWait: 50 * time.Second,
		events: map[string]stage{"BeforeTool": beforeCall, "AfterTool": afterCall, "BeforeAgent": prompted, "SessionEnd": ended},
		tools:  map[string]toolKind{"run_shell_command": shellTool, "write_file": writeTool, "replace": guessingReplaceTool},
		reply:  geminiReply, read: geminiRead, precheck: geminiCheckPaths, modelRole: "gemini",
		runsEdited: runsAnyEdited, dropsNote: geminiToolFailed,
		terminal: terminalDialect{sharesTerminal: true, ending: geminiEnding},

		Setup: Setup{
			Folder: ".gemini", File: "settings.json", HomeVariable: "GEMINI_CLI_HOME",
			Gates: []string{"BeforeTool"}, Notices: []string{"BeforeAgent", "AfterTool", "SessionEnd"},
			Flags: []string{"--terminal"}, Register: geminiRegister, SwitchedOff: geminiSwitchedOff,
			// In a folder that the user does not trust, Gemini CLI skips the hooks of all settings files, but
			// runs those of extensions. Where it finds the same hook in both, it runs it once.
			Extension: &Extension{
				Folder: "extensions/" + geminiHookName, HooksFile: "hooks/hooks.json", ManifestFile: "gemini-extension.json",
				Manifest: `{"name": "` + geminiHookName + `", "version": "1.0.0", "description": "Puts tool calls to Countersign's rules, in untrusted folders too."}` + "\n",
			},
			Sample:    `{"hook_event_name":"BeforeTool","session_id":"self-test","tool_name":"run_shell_command","tool_input":{"command":"true"}}`,
			Denies:    geminiDenies,
			NoSandbox: "Gemini CLI's sandbox for tools can hide nothing outside the workspace, and its other sandboxes hold the hook and its key too",
			Gaps:      geminiGaps, Next: "Restart Gemini CLI, and see that /hooks lists the hook.",
		},
	}
}

func geminiRead(e *event) error {
	var own struct {
		MCP struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		} `json:"mcp_context"`
	}
	err := e.decode(&own)
	if own.MCP.Server != "" {
		e.server, e.Tool = own.MCP.Server, cmp.Or(own.MCP.Tool, e.Tool)
	}
	return err
}

// geminiToolFailed reports whether the model gets the tool's error in place of its output, to which a note is added.
func geminiToolFailed(e *event) bool {
	var response struct {
		Error jsontext.Value `json:"error"`
	}
	return json.Unmarshal(e.Response, &response, jsontext.AllowInvalidUTF8(true)) == nil && response.Error.Kind() == '{'
}

// geminiEnding finds the latest call with this fingerprint, if the user refused it at Gemini CLI's own prompt.
func geminiEnding(c *carrier, fingerprint string) *ending {
	for line := range entries(c.event.TranscriptPath) {
		for _, made := range line.ToolCalls {
			if c.fingerprint(call{tool: made.Name, kind: c.host.tools[made.Name], input: made.Args}) != fingerprint {
				continue
			}
			if made.Status != "cancelled" || !strings.Contains(string(made.Result), "User denied execution") {
				return nil
			}
			return &ending{outcome: client.CallDenied, detail: refusedAtTerminal}
		}
	}
	return nil
}

// geminiCheckPaths refuses a path that Gemini CLI would read as another: it drops a leading @ and
// any NUL, and decodes %XX. The rules would judge one file, and the tool would open a second.
func geminiCheckPaths(_ *carrier, tool call) (*answer, error) {
	if tool.server != "" {
		return nil, nil
	}
	var in struct {
		File   string `json:"file_path"`
		Folder string `json:"dir_path"`
	}
	if err := tool.decode(&in); err != nil {
		return nil, err
	}
	for _, path := range []string{in.File, in.Folder} {
		decoded, err := url.PathUnescape(path)
		if err == nil && decoded != path || strings.HasPrefix(path, "@") || strings.ContainsRune(path, 0) {
			return nil, fmt.Errorf("the host would read the path %q as another. Give the full path, with no leading @ and no %%XX escape", path)
		}
	}
	return nil, nil
}

type geminiDecision struct {
	Specific struct {
		EventName string         `json:"hookEventName"`
		Input     jsontext.Value `json:"tool_input"`
	} `json:"hookSpecificOutput,omitzero"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason,omitempty"`
	SystemMessage string `json:"systemMessage,omitempty"`
}

func geminiReply(e *event, a answer) ([]byte, error) {
	if e.stage != beforeCall {
		return replyWithoutDecision(e, a)
	}
	r := geminiDecision{Decision: a.decision(), Reason: a.reason, SystemMessage: a.note}
	if a.input != nil {
		r.Specific.EventName, r.Specific.Input = e.Name, a.input
	}
	return json.Marshal(r)
}

func geminiDenies(stdout []byte) bool {
	var r geminiDecision
	return json.Unmarshal(stdout, &r) == nil && r.Decision == "deny"
}

func geminiRegister(s *settings.JSON, r Registration) error {
	return registerInGroup(s, r, struct {
		Name string `json:"name"`
		commandHandler
	}{geminiHookName, r.handler(time.Millisecond)})
}

func geminiSwitchedOff(s *settings.JSON) string {
	switch {
	case slices.Contains(s.Strings("hooksConfig.disabled"), geminiHookName):
		return "hooksConfig.disabled"
	case s.Is("hooksConfig.enabled", "false"):
		return "hooksConfig.enabled"
	}
	return ""
}

func geminiGaps(i Installed) []string {
	const unchecked = "In an untrusted folder Gemini CLI runs no hook from a settings file, so no call there is checked: "
	untrusted := "In an untrusted folder only the extension " + geminiHookName + " runs the hook. Disable it, or leave it out of --extensions, and no call there is checked."
	if !i.ForUser {
		untrusted = unchecked + "trust this project, or install for the user, which adds an extension."
	} else if len(i.Settings.Strings("security.allowedExtensions")) > 0 {
		untrusted = unchecked + "your security.allowedExtensions keeps out the extension that would check them."
	}
	return []string{untrusted, "Gemini CLI runs a call if the hook is still stuck at the host's time-out."}
}
