package hook

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"os"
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
		Status   string `json:"status"`
		ExitCode *int   `json:"exit_code"`
	} `json:"item"`

	// Claude Code marks the result of a call that was denied or stopped.
	DenialKind string `json:"toolDenialKind"`
	CallEnded  string `json:"toolCallEnded"`

	// Codex logs a tool call with its arguments as JSON in a string, or as a script.
	Name      string         `json:"name"`
	CallID    string         `json:"call_id"`
	Arguments string         `json:"arguments"`
	Script    string         `json:"input"`
	Output    jsontext.Value `json:"output"`

	// Gemini CLI logs calls with their results.
	ToolCalls []struct {
		Name   string         `json:"name"`
		Args   jsontext.Value `json:"args"`
		Status string         `json:"status"`
		Result jsontext.Value `json:"result"`
	} `json:"toolCalls"`
}

func (e *entry) inner() *entry { return cmp.Or(e.Message, e.Payload, e) }

func (e *entry) speaker() string { return cmp.Or(e.inner().Role, e.Role, e.Type) }

func (e *entry) text() string { return textOf(e.inner().Content) }

func (e *entry) turn() string { return cmp.Or(e.PromptID, cmp.Or(e.Payload, e).TurnID) }

// startsTurn reports whether this is a prompt, which may be a picture alone, or Codex's mark of a new task.
func (e *entry) startsTurn() bool {
	if e.speaker() != "user" {
		return e.inner().Type == "task_started"
	}
	if e.text() != "" {
		return true
	}
	type block struct {
		Type string `json:"type"`
	}
	var blocks []block
	_ = json.Unmarshal(e.inner().Content, &blocks, jsontext.AllowInvalidUTF8(true))
	return slices.ContainsFunc(blocks, func(b block) bool { return b.Type != "" && b.Type != "tool_result" })
}

// textOf reads a string, or a list of blocks of which some hold text.
func textOf(content jsontext.Value) string {
	lenient := jsontext.AllowInvalidUTF8(true)
	var text string
	if content.Kind() == '"' && json.Unmarshal(content, &text, lenient) == nil {
		return strings.TrimSpace(text)
	}
	var blocks []struct {
		Text string `json:"text"`
	}
	if content.Kind() != '[' || json.Unmarshal(content, &blocks, lenient) != nil {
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
		for line := range lastLines(file) {
			var e entry
			if len(line) > 0 && json.Unmarshal(line, &e, jsontext.AllowInvalidUTF8(true)) == nil && !yield(&e) {
				return
			}
		}
	}
}

// lastLines yields the lines in a file's last transcriptTail bytes, the last one first. It reads a
// block at a time, since the caller mostly needs no more than a line or two.
func lastLines(file *os.File) iter.Seq[[]byte] {
	const block = 8 << 10
	return func(yield func([]byte) bool) {
		size, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return
		}
		tail := make([]byte, min(size, transcriptTail))
		offset := size - int64(len(tail))
		for unread := len(tail); unread > 0; {
			from := max(0, unread-block)
			if _, err := file.ReadAt(tail[from:unread], offset+int64(from)); err != nil {
				return
			}
			for {
				at := bytes.LastIndexByte(tail[from:min(unread, len(tail))], '\n')
				if at < 0 {
					break
				}
				if !yield(tail[from+at+1:]) {
					return
				}
				tail = tail[:from+at]
			}
			unread = from
		}
		yield(tail)
	}
}
