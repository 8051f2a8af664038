package hook

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// openCallLife is longer than any wait. Only a host that crashed leaves a note for so long.
const openCallLife = 8 * 24 * time.Hour

// openCall is a call that we have left to the host, and whose end is not on record yet. It holds none of the call's input.
type openCall struct {
	ID, Tool string
	// Shown is the name by which the host's prompt is matched to it, since that event has no ID.
	Shown string
	Since time.Time
	// LetOut says that the request to leave the sandbox is ours, and not the model's.
	LetOut bool

	// Reviews wait while the host prompts. Questions are the notes in memory by which a retry would join them.
	Reviews, Questions []string
	// Claimed says that a hook waits beside that prompt, and Denied that it has answered with a no.
	Claimed, Denied bool
	// Approval is the review that approved the call. With Pass, the hook says yes if the host asks about it again.
	Approval string
	Pass     bool
	// Unsent are answers from the terminal that the server could not be told of. A note with these has no other use.
	Unsent []terminalAnswer
}

// prompted reports whether the host asks its user about this call in our place.
func (call *openCall) prompted() bool { return call != nil && len(call.Reviews) > 0 }

// openCalls is the folder of a session's open calls. A note in it can lead to an allow, so it lies beside the
// key and has the key's name in its own: whatever keeps the agent from the one keeps it from the other.
// The zero value keeps nothing.
type openCalls string

func (c *carrier) calls() openCalls {
	if c.options.keyFile == "" || c.session.ID == "" {
		return ""
	}
	return openCalls(filepath.Join(c.options.keyFile+".calls", digest(c.session.ID)))
}

// openCall describes the event's call, as this answer leaves it to the host.
func (c *carrier) openCall(a answer) *openCall {
	e := c.event
	tool, _ := c.toolCall() // It has been read before.
	shown := e.Input
	if a.input != nil {
		shown = a.input
	}
	return &openCall{
		ID: c.callID(tool), Tool: e.Tool, Shown: c.shownName(shown), Since: time.Now(), LetOut: asksToLeave(shown) && !asksToLeave(e.Input),
	}
}

// shownName names the event's call with this input. Unlike a fingerprint, it tells a command that leaves the sandbox from one that stays.
func (c *carrier) shownName(input jsontext.Value) string {
	tool, _ := c.toolCall() // A call that can't be read is refused elsewhere.
	tool.input = input
	return digest(c.event.AgentID, c.event.Cwd, c.event.Tool, c.fingerprint(tool), strconv.FormatBool(asksToLeave(input)))
}

func asksToLeave(input jsontext.Value) bool {
	var shell shellInput
	return json.Unmarshal(input, &shell) == nil && shell.leavesSandbox()
}

// resume makes the event of a prompt that of its call, without what we added for the prompt.
func (c *carrier) resume(call *openCall) (err error) {
	c.event.ToolUseID = call.ID
	if c.event.toolKind() == shellTool {
		c.event.Input, err = withField(c.event.Input, leaveField, asksToLeave(c.event.Input) && !call.LetOut, "description")
	}
	return err
}

func (folder openCalls) path(id string) string { return filepath.Join(string(folder), digest(id)) }

// keep renames the note into place, so that a hook that runs beside this one never reads half of it.
func (folder openCalls) keep(call *openCall) (kept bool) {
	data, err := json.Marshal(call, jsontext.AllowInvalidUTF8(true))
	if folder == "" || err != nil || os.MkdirAll(string(folder), 0o700) != nil {
		return false
	}
	draft := filepath.Join(filepath.Dir(string(folder)), rand.Text())
	return os.WriteFile(draft, data, 0o600) == nil && os.Rename(draft, folder.path(call.ID)) == nil
}

// update does not bring back a call that has ended meanwhile.
func (folder openCalls) update(call *openCall) (kept bool) {
	return folder.has(call.ID) && folder.keep(call)
}

func (folder openCalls) has(id string) bool { return folder != "" && exists(folder.path(id)) }

// take gives a call to one caller alone. It is nil if there is no such call.
func (folder openCalls) take(id string) *openCall {
	if folder == "" {
		return nil
	}
	if call := readOpenCall(folder.path(id)); call != nil && os.Remove(folder.path(id)) == nil {
		return call
	}
	return nil
}

// all lists the calls, the newest first.
func (folder openCalls) all() (calls []*openCall) {
	files, _ := os.ReadDir(string(folder)) // There is none until the first call.
	for _, file := range files {
		if call := readOpenCall(filepath.Join(string(folder), file.Name())); call != nil {
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, func(a, b *openCall) int { return b.Since.Compare(a.Since) })
	return calls
}

// shownAs finds the call that a prompt is about. The model may have made the same call twice at once. The one that
// waits for an answer then comes first: the other may be running with no prompt, and its approval must not pass both.
func (folder openCalls) shownAs(name string) *openCall {
	calls := slices.DeleteFunc(folder.all(), func(call *openCall) bool { return call.Shown != name || call.Claimed })
	if len(calls) == 0 {
		return nil
	}
	return calls[max(0, slices.IndexFunc(calls, (*openCall).prompted))]
}

func readOpenCall(path string) *openCall {
	var call openCall
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &call, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	return &call
}

// remove drops this session's notes, and those of sessions that never ended.
func (folder openCalls) remove() {
	if folder == "" {
		return
	}
	_ = os.RemoveAll(string(folder))
	root := filepath.Dir(string(folder))
	others, _ := os.ReadDir(root)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > openCallLife {
			_ = os.RemoveAll(filepath.Join(root, other.Name()))
		}
	}
}
