package history

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/review/replay"
)

// claudeRecord is a line of Claude Code's transcript. A subagent's lines have the ID of the session that started it.
type claudeRecord struct {
	SessionID      string         `json:"sessionId"`
	Cwd            string         `json:"cwd"`
	PermissionMode string         `json:"permissionMode"`
	Message        jsontext.Value `json:"message"`
	Data           jsontext.Value `json:"data"`
}

func (f *file) readClaude(kind string, r claudeRecord) {
	f.enter(r.SessionID, r.Cwd)
	if r.PermissionMode != "" {
		f.planning = r.PermissionMode == "plan"
	}
	// Some releases copy each line of a subagent into the session's own transcript, as progress.
	if kind == "progress" {
		var progress struct {
			Line record `json:"message"`
		}
		_ = json.Unmarshal(r.Data, &progress, lenient) // Other kinds of progress have other shapes.
		kind, r = progress.Line.Type, progress.Line.claudeRecord
	}
	if kind != "assistant" {
		return
	}
	var message struct {
		Content []struct {
			Type  string         `json:"type"`
			ID    string         `json:"id"`
			Name  string         `json:"name"`
			Input jsontext.Value `json:"input"`
		} `json:"content"`
	}
	if json.Unmarshal(r.Message, &message, lenient) != nil {
		f.leaveOut(replay.ForeignLine, nil)
		return
	}
	for _, block := range message.Content {
		if block.Type != "tool_use" {
			continue
		}
		f.planning = f.planning || block.Name == "EnterPlanMode"
		if !f.isRepeat(block.ID, block.Input) {
			f.translate(hook.ClaudeCode, hook.RecordedCall{Tool: block.Name, Input: block.Input, Planning: f.planning})
		}
	}
}
