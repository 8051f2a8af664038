package history

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/replay"
)

// actionRecord is a line of a file of actions: an action by itself, or one with its session and workspace.
type actionRecord struct {
	Kind   string         `json:"kind"`
	Action jsontext.Value `json:"action"`
	// Session is a name, or the object that POST /actions takes.
	Session   jsontext.Value `json:"session"`
	Workspace string         `json:"workspace"`
	Sandboxed bool           `json:"sandboxed"`
}

// readAction takes the lines that name no session as one thread.
func (f *file) readAction(r actionRecord, line jsontext.Value) {
	var session struct {
		ID        string `json:"id"`
		Workspace string `json:"workspace"`
	}
	if json.Unmarshal(r.Session, &session) != nil && json.Unmarshal(r.Session, &session.ID) != nil {
		session.ID = string(r.Session)
	}
	if r.Action.Kind() != '{' {
		r.Action = line
	}
	f.take(replay.Call{Thread: cmp.Or(session.ID, f.path), Workspace: cmp.Or(r.Workspace, session.Workspace), Sandboxed: r.Sandboxed}, r.Action)
}
