package client

import (
	"context"
	"encoding/json"
	"time"
)

// Sheet is a review as people are shown it. Its sentences are for reading, and may be reworded.
type Sheet struct {
	ID       string        `json:"id"`
	URL      string        `json:"url" doc:"The review's page."`
	Version  int           `json:"version" doc:"Send it with an answer."`
	Headline string        `json:"headline" doc:"Who wants what."`
	State    string        `json:"state" doc:"How the review stands, in a word or two."`
	Entries  []SheetEntry  `json:"entries" doc:"Its facts and warnings, in order."`
	Choices  []SheetChoice `json:"choices"`
	// Grants is nil unless an approval can come with a grant.
	Grants     *SheetGrants `json:"grants,omitzero" doc:"Every grant on offer to you, in parts."`
	FormFields []SheetField `json:"form_fields,omitempty" doc:"What there is to fill in while it is open."`
	Editable   []SheetField `json:"editable,omitempty" doc:"What an approver can change while it is open."`
	Edited     bool         `json:"edited,omitzero" doc:"Someone has edited the action, so an approval has to name the version."`
}

// SheetGrants is what someone reads before giving a grant: one scope, the bounds, and the terms of the span that they pick.
type SheetGrants struct {
	Exact  []SheetEntry `json:"exact" doc:"The exact scope."`
	Wide   []SheetEntry `json:"wide,omitempty" doc:"The wide scope. Absent if none is on offer."`
	Bounds []SheetEntry `json:"bounds" doc:"What holds for each of these grants."`
	Timed  []SheetEntry `json:"timed" doc:"The terms of a grant for a while, or for the thread."`
	Always []SheetEntry `json:"always,omitempty" doc:"The terms of a standing grant. Absent unless you may give one."`
}

// SheetField is a value that a person can give: a field of a form, or an editable one of an action.
type SheetField struct {
	Name  string          `json:"name"`
	Type  string          `json:"type" enum:"text,number,integer,boolean,date,one,several,json"`
	Rules string          `json:"rules,omitempty" doc:"What fits, in a few words."`
	Value json.RawMessage `json:"value,omitzero" doc:"The default, or the action's value as it stands."`
}

// SheetEntry is one fact or warning, which reads as Name, Label, Text and At. Escape Name and Text for wherever you show them.
type SheetEntry struct {
	Part  string    `json:"part" enum:"subject,background,reasons,answers,outcome,aftermath,details" doc:"Show all of the subject to whoever approves."`
	Form  string    `json:"form" enum:"fact,field,note,prose,code,diff,markdown,steps" doc:"A field is a value under a name that an agent chose. Set fields off, so that none can pass for a fact."`
	Tone  string    `json:"tone,omitempty" enum:"good,bad,warning"`
	Name  string    `json:"name,omitempty" doc:"Whom or what the label speaks of."`
	Label string    `json:"label"`
	Text  string    `json:"text,omitempty"`
	At    time.Time `json:"at,omitzero"`
	URL   string    `json:"url,omitempty" doc:"The page of another review that the entry speaks of, or the route of an attachment."`
}

// SheetChoice is an answer on offer.
type SheetChoice struct {
	Label   string `json:"label"`
	Note    string `json:"note,omitempty" doc:"Its consequence."`
	Outcome string `json:"outcome,omitempty" enum:"approved,denied,changes_requested"`
}

// Sheet reads a review as people are shown it.
func (c *Client) Sheet(ctx context.Context, id string) (*Sheet, error) {
	return get[Sheet](ctx, c, v1("reviews", id, "sheet"), nil)
}
