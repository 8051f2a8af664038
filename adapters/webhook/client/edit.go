package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/visible"
)

// EditableAll offers every field that can be edited, in ActionRequest.Editable.
const EditableAll = "*"

// Values are JSON values by the names of their fields. Numbers are kept digit for digit.
type Values map[string]json.RawMessage

// All gives the values that a pointer stands for. A nil pointer has none.
func (v *Values) All() Values {
	if v == nil {
		return nil
	}
	return *v
}

// Edit is how people changed a held action.
type Edit struct {
	Original Action        `json:"original" doc:"The action as its agent sent it, with secrets masked."`
	Changes  []FieldChange `json:"changes" doc:"From the original to the action as it stands."`
	By       string        `json:"by" doc:"Who made the last edit."`
	At       time.Time     `json:"at"`
}

// FieldChange is one field that a person edited.
type FieldChange struct {
	Field string          `json:"field" doc:"A top-level field of a tool's input, or command."`
	From  json.RawMessage `json:"from"`
	To    json.RawMessage `json:"to"`
}

// EditProposal is an edit that a person would like to see before they make it.
type EditProposal struct {
	Edits   Values `json:"edits" doc:"New values for fields that hold.editable names."`
	Version int    `json:"version,omitzero" doc:"The version that was seen."`
}

// PreviewEdit returns the review as an edit would leave it, before the editor's own vote.
// It refuses what Answer would, and stores nothing.
func (c *Client) PreviewEdit(ctx context.Context, id string, p EditProposal) (*Review, error) {
	return post[Review](ctx, c, v1("reviews", id, "preview-edit"), p)
}

// ToRun is the action that an allow is for: the edited one, or else the one that was sent.
func (v *Verdict) ToRun(sent Action) Action { return *cmp.Or(v.Action, &sent) }

// EditNote tells an agent who edited its allowed call, and how. It is empty if nobody did.
func (v *Verdict) EditNote() string {
	if !v.Allowed() || v.Action == nil {
		return ""
	}
	return v.Editor() + " edited this call in Countersign. It is approved only with these changes, so don't try again with the old values:\n" + v.ChangeList()
}

// Editor names who made the last edit, on one line.
func (v *Verdict) Editor() string { return visible.Line(cmp.Or(v.EditedBy, "An approver")) }

// ChangeList has a line for each field that was edited.
func (v *Verdict) ChangeList() string {
	// The agent knows what it sent, so the old value can be cut short sooner than the new one.
	const oldRunes, newRunes = 200, 4000
	var lines []string
	for _, change := range v.Changes.All() {
		lines = append(lines, fmt.Sprintf("- %s: from %s to %s", visible.Line(change.Field), shown(change.From, oldRunes), shown(change.To, newRunes)))
	}
	return strings.Join(lines, "\n")
}

func shown(value json.RawMessage, limit int) string {
	head, rest := clip.Split(visible.CompactJSON(value), limit, clip.InRunes)
	if rest != "" {
		head += clip.Mark
	}
	return visible.Line(head)
}
