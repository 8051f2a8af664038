// Package queue takes a person through what waits for them: which review comes next, how far they are, and which
// rows can be approved together. It stores nothing, and reads only through the engine, under that person's name.
package queue

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// Queue is the open reviews that one person can answer, in the order of the list that they came from.
type Queue struct {
	engine   *review.Engine
	actor    identity.Actor
	sections []review.Filter
}

// Of is the queue that a list shows. Each filter is a section of it, newest first. No kind may be in two sections.
func Of(engine *review.Engine, actor identity.Actor, sections ...review.Filter) Queue {
	q := Queue{engine: engine, actor: actor}
	for _, section := range sections {
		section.ForMe, section.Paging = true, review.Paging{}
		q.sections = append(q.sections, section)
	}
	return q
}

// Step finds the review that follows last, which need not wait any more, and its place. With no last, it finds the first.
// It finds none at the end: the queue never wraps around, so what a person skipped does not come straight back.
func (q Queue) Step(ctx context.Context, last *review.Review) (*review.Review, Place, error) {
	next, err := q.after(ctx, last)
	if err != nil {
		return nil, Place{}, err
	}
	var id string
	if next != nil {
		id = next.ID
	}
	place, err := q.Place(ctx, id)
	return next, place, err
}

// CursorAt starts a list at a review, or where it stood.
func CursorAt(r *review.Review) string {
	return review.Position{At: r.CreatedAt, ID: r.ID + "0"}.Cursor() // That ID sorts just after its own.
}

func (q Queue) after(ctx context.Context, last *review.Review) (*review.Review, error) {
	sections, cursor := q.sections, ""
	if last != nil {
		holdsLast := func(f review.Filter) bool { return f.Kinds == nil || slices.Contains(f.Kinds, last.Kind) }
		sections, cursor = sections[max(slices.IndexFunc(sections, holdsLast), 0):], review.Position{At: last.CreatedAt, ID: last.ID}.Cursor()
	}
	for _, section := range sections {
		section.Paging, cursor = review.Paging{Cursor: cursor, Limit: 1}, ""
		page, err := q.engine.List(ctx, q.actor, section)
		if err != nil {
			return nil, err
		}
		if len(page.Items) > 0 {
			return page.Items[0], nil
		}
	}
	return nil, nil
}

// Place is where a review stands in a queue.
type Place struct {
	// Position counts from 1. It is 0 for a review that is not among those counted.
	Position int
	// Waiting counts a page's worth of each section at most, and More says that there are others.
	Waiting int
	More    bool
}

// Place counts the queue, and finds a review in it.
func (q Queue) Place(ctx context.Context, id string) (Place, error) {
	var p Place
	for _, section := range q.sections {
		section.Limit = review.MaxPageSize
		page, err := q.engine.List(ctx, q.actor, section)
		if err != nil {
			return Place{}, err
		}
		if i := slices.IndexFunc(page.Items, func(r *review.Review) bool { return r.ID == id }); i >= 0 {
			p.Position = p.Waiting + i + 1
		}
		p.Waiting, p.More = p.Waiting+len(page.Items), p.More || page.Next != ""
	}
	return p, nil
}

// Progress reads "3 of 21". It counts in those that were cleared on the way here, so that the total holds still.
// It is empty for a review with no position.
func (p Place) Progress(cleared int) string {
	if p.Position == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d%s", cleared+p.Position, cleared+p.Waiting, p.plus())
}

// Remainder is what to say at the end of the queue.
func (p Place) Remainder() string {
	switch p.Waiting {
	case 0:
		return "That was the last one."
	case 1:
		return "That was the end of the queue. 1 skipped or newer review still waits for you."
	}
	return fmt.Sprintf("That was the end of the queue. %d%s skipped or newer reviews still wait for you.", p.Waiting, p.plus())
}

func (p Place) plus() string {
	if p.More {
		return "+"
	}
	return ""
}
