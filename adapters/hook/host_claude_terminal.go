package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Claude Code documents little of what is read here. Where a later version says it otherwise,
// calls are held, or their cards close only once they have run.

const claudeBatchEvent = "PostToolBatch"

func claudeTerminal() terminalDialect {
	return terminalDialect{watched: claudeWatched, status: claudePromptStatus, ending: claudeEnding, batch: claudeBatch}
}

// claudeWatched leaves out subagents: their messages are not shown, and their prompts only once the hook has ended.
func claudeWatched(e *event, getenv func(string) string) bool {
	return getenv("CLAUDE_CODE_SESSION_ATTENDED") == "1" && getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && e.AgentID == "" &&
		slices.Contains([]string{"default", "acceptEdits", "plan", "auto"}, e.PermissionMode)
}

// claudePromptStatus reads the file in which each running Claude Code says what it is doing.
func claudePromptStatus(e *event, getenv func(string) string) promptStatus {
	var own struct {
		Session    string `json:"sessionId"`
		Status     string `json:"status"`
		WaitingFor string `json:"waitingFor"`
	}
	data, err := os.ReadFile(filepath.Join(claudeFolder(getenv), "sessions", getenv("CLAUDE_PID")+".json"))
	switch {
	case err != nil || json.Unmarshal(data, &own) != nil || own.Session != e.SessionID:
	case own.Status == "waiting" && own.WaitingFor == "permission prompt":
		return promptShown
	case own.Status == "busy":
		return promptAnswered
	}
	return promptUnknown
}

// claudeEnding finds a call in the transcript that was refused, or stopped while it ran.
func claudeEnding(c *carrier, callID string) *ending {
	for line := range entries(c.event.TranscriptPath) {
		var results []struct {
			Call    string         `json:"tool_use_id"`
			Content jsontext.Value `json:"content"`
		}
		if line.DenialKind == "" || json.Unmarshal(line.inner().Content, &results, jsontext.AllowInvalidUTF8(true)) != nil ||
			len(results) != 1 || results[0].Call != callID {
			continue
		}
		if line.CallEnded == "stopped_during_run" {
			return &ending{outcome: client.CallError, detail: "The user stopped it while it ran."}
		}
		return new(claudeNotRun(textOf(results[0].Content)))
	}
	return nil
}

func claudeBatch(e *event) (calls []batchCall) {
	var own struct {
		Calls []struct {
			ID       string         `json:"tool_use_id"`
			Tool     string         `json:"tool_name"`
			Input    jsontext.Value `json:"tool_input"`
			Response jsontext.Value `json:"tool_response"`
		} `json:"tool_calls"`
	}
	_ = e.decode(&own) // If this fails, the calls stay open.
	for _, call := range own.Calls {
		calls = append(calls, batchCall{call.ID, call.Tool, call.Input, claudeNotRun(textOf(call.Response))})
	}
	return calls
}

// claudeNotRun reads what the model is told of a call that did not run.
func claudeNotRun(result string) ending {
	if !strings.HasPrefix(result, "The user doesn't want to proceed with this tool use.") {
		return ending{outcome: client.CallDenied, detail: result}
	}
	_, words, _ := strings.Cut(result, "the user said:\n")
	words = strings.TrimSpace(words)
	return ending{outcome: client.CallDenied, detail: strings.TrimSpace(refusedAtTerminal + " " + words), refused: true, words: words}
}
