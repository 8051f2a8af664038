package review

import (
	"encoding/json"
	"iter"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/refuse"
)

// briefLimit bounds each part of an action, and each reason, that a Brief keeps.
const briefLimit = 512

// Brief is a copy of a review without what can be bulky: file contents, plans, diffs, previews, comments and intent.
// It keeps all that a list draws, and all that says who may answer. Nobody decides on a Brief.
//
// It is stored beside each large review, and `audit verify` compares the two. A change to what it keeps needs a migration.
func (r *Review) Brief() *Review {
	b := *r
	b.Context, b.Plan, b.PlanDiff, b.Session.Intent, b.Session.StartedAs = "", nil, "", "", ""
	b.Choices, b.Votes, b.Form = nil, nil, nil
	for _, choice := range r.Choices {
		b.Choices = append(b.Choices, Choice{Label: choice.Label, Outcome: choice.Outcome})
	}
	for _, vote := range r.Votes {
		vote.Comment, vote.Values = "", nil
		b.Votes = append(b.Votes, vote)
	}
	if r.Link != nil {
		b.Link = new(*r.Link)
		b.Link.Kept, b.Link.Body = "", ""
	}
	if r.Change != nil {
		b.Change = &AdminChange{Summary: r.Change.Summary, Join: r.Change.Join}
	}
	if r.Held != nil {
		b.Held = r.Held.brief()
	}
	b.Reason = clip.Line(r.Reason, briefLimit)
	return &b
}

func (h *Held) brief() *Held {
	b := *h
	if len(h.Action.Input) > 0 {
		// Outline drops a large input. Encode it as the store does, so that it has the same size before and after storing.
		b.Action.Input, _ = json.Marshal(h.Action.Input) // It was validated as JSON.
	}
	b.Action.Params = nil
	b.Action, b.Needs, b.Scope, b.Waiters = b.Action.Outline(briefLimit), nil, nil, nil
	b.WideScope, b.Uncovered, b.ReleasedBy = nil, nil, nil
	for _, g := range h.ReleasedBy {
		g.Scope = clip.Line(g.Scope, briefLimit)
		b.ReleasedBy = append(b.ReleasedBy, g)
	}
	if b.Editable = nil; h.Edit != nil {
		b.Edit = &Edit{By: h.Edit.By, At: h.Edit.At}
		for _, change := range h.Edit.Changes {
			b.Edit.Changes = append(b.Edit.Changes, action.Change{Field: change.Field})
		}
	}
	for _, reason := range []*string{&b.Reason, &b.Boundary, &b.ReturnedBecause, &b.Why, &b.Void} {
		*reason = clip.Line(*reason, briefLimit)
	}
	for _, w := range h.Waiters {
		b.Waiters = append(b.Waiters, Waiter{Session: w.Session, Since: w.Since, Left: w.Left, Released: w.Released})
	}
	return &b
}

// Whole reads the rest of a review that a list gave as its Brief.
func Whole(store Lister, r *Review) (*Review, error) {
	if r.Omitted == 0 {
		return r, nil
	}
	read, err := store.Get(r.ID)
	return read, reviewNotFound(err, r.ID)
}

// allowance is how many more bytes of large reviews one request may read.
type allowance int

// take deducts a large review's size, and reports whether it still fits. After one does not, no later large one does.
func (a *allowance) take(r *Review) bool {
	*a -= allowance(r.Omitted)
	return *a >= 0 || r.Omitted == 0
}

// NewestWhole is AllReviews with the newest large actions whole, up to MaxPageBytes of them.
func NewestWhole(store Lister, q Query) iter.Seq2[*Review, error] {
	return func(yield func(*Review, error) bool) {
		room := allowance(MaxPageBytes)
		for r, err := range AllReviews(store, q) {
			if err == nil && r.Held != nil && room.take(r) {
				r, err = Whole(store, r)
			}
			// Retention may have removed it after it was listed.
			if refuse.CodeOf(err) != refuse.CodeNotFound && !yield(r, err) {
				return
			}
		}
	}
}
