package hook

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// transcriptTail bounds the cost of a call, however long the session has run.
	transcriptTail = 128 << 10
	// maxAccountRunes bounds what the agent says of itself, and what a tool says of its failure.
	maxAccountRunes = 2000
)

// entry is a line of a transcript. Claude Code and Cursor put what was said under "message",
// Codex under "payload", and Gemini CLI at the top.
type entry struct {
	Type      string         `json:"type"`
	Role      string         `json:"role"`
	Content   jsontext.Value `json:"content"`
	PromptID  string         `json:"promptId"`
	TurnID    string         `json:"turn_id"`
	AgentID   string         `json:"agentId"`
	Sidechain bool           `json:"isSidechain"`
	Message   *entry         `json:"message"`
	Payload   *entry         `json:"payload"`
	Item      struct {
		ID       string `json:"id"`
		ExitCode *int   `json:"exit_code"`
	} `json:"item"`

	// Codex logs a tool call with its arguments as JSON in a string, or as a script.
	Name      string `json:"name"`
	CallID    string `json:"call_id"`
	Arguments string `json:"arguments"`
	Script    string `json:"input"`
}

func (e *entry) said() (speaker, text string) {
	inner := cmp.Or(e.Message, e.Payload, e)
	return cmp.Or(inner.Role, e.Role, e.Type), textOf(inner.Content)
}

func (e *entry) turn() string { return cmp.Or(e.PromptID, cmp.Or(e.Payload, e).TurnID) }

// startsTurn reports whether this is a prompt, which may be a picture alone, or Codex's mark of a new task.
func (e *entry) startsTurn() bool {
	inner := cmp.Or(e.Message, e.Payload, e)
	speaker, text := e.said()
	if speaker != "user" || text != "" {
		return speaker == "user" || inner.Type == "task_started"
	}
	type block struct {
		Type string `json:"type"`
	}
	var blocks []block
	_ = json.Unmarshal(inner.Content, &blocks, jsontext.AllowInvalidUTF8(true))
	return slices.ContainsFunc(blocks, func(b block) bool { return b.Type != "" && b.Type != "tool_result" })
}

// textOf reads a string, or a list of blocks of which some hold text.
func textOf(content jsontext.Value) string {
	lenient := jsontext.AllowInvalidUTF8(true)
	var text string
	if json.Unmarshal(content, &text, lenient) == nil {
		return strings.TrimSpace(text)
	}
	var blocks []struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(content, &blocks, lenient) != nil {
		return ""
	}
	var all strings.Builder
	for _, block := range blocks {
		all.WriteString(block.Text + "\n")
	}
	return strings.TrimSpace(all.String())
}

// entries yields the end of a transcript, the last line first. Transcripts are no stable format,
// and nothing is decided on them, so what can't be read is left out.
func entries(path string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		file, err := openRegular(path)
		if err != nil {
			return
		}
		defer func() { _ = file.Close() }()
		_, _ = file.Seek(-transcriptTail, io.SeekEnd) // A shorter file is read from its start.
		tail, _ := io.ReadAll(io.LimitReader(file, transcriptTail))
		for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
			var e entry
			if json.Unmarshal(line, &e, jsontext.AllowInvalidUTF8(true)) == nil && !yield(&e) {
				return
			}
		}
	}
}
