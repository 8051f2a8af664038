package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A paused agent's reviews stay as they are, and carry the pause as a mark, which every surface shows.
// No verdict rests on that mark: each reads the pauses for itself.

// markBatch bounds the reviews that one transaction marks. A large one goes alone.
const markBatch = 10

// Withheld reports whether the answer to a question or a plan waits for a pause to end. A script goes on
// as soon as it reads such an answer, with no verdict in between, so only a refusal reaches a paused agent.
func (r *Review) Withheld() bool {
	return r.Paused != nil && r.Held == nil && r.Answer != nil && !r.HostReported() && Choice{Outcome: r.Outcome()}.GoesAhead()
}

func (r *Review) errWithheld() error {
	return refuse.With(refuse.CodeNotOpen, "This has an answer, which its agent gets once it is no longer paused. %s", r.Paused)
}

// knownTo is the review as an actor may know it. To its agent, one with a withheld answer is still open.
func (r *Review) knownTo(actor identity.Actor) *Review {
	if r == nil || actor.Key == nil || !r.Withheld() {
		return r
	}
	open := *r
	open.Status, open.Answer, open.Votes, open.ClosedAt, open.ExpiresAt = StatusOpen, nil, nil, time.Time{}, time.Time{}
	return &open
}

// pausedAction reports whether the review is of an action that can't run for now, whatever people answer.
func (r *Review) pausedAction() bool { return r.Paused != nil && r.Held != nil }

// markFor is the mark that the review should carry, given its agent's pause. A closed one gets none, unless it holds an approval to spend.
func (r *Review) markFor(p *pause.Pause) *pause.Pause {
	if r.Paused == nil && !r.Open() && !r.Spendable() {
		return nil
	}
	return p
}

// denyIfPaused denies every action of a paused agent. It leaves the action's review open, and its approval unspent.
func (c *commit) denyIfPaused(h hearing) (Verdict, error) {
	p, err := c.Pauses().ForemostLocked(h.agent)
	if err != nil {
		return Verdict{}, err
	}
	if err := c.mark(h.prior, p); err != nil || p == nil {
		return Verdict{}, err
	}
	v := Verdict{Reason: p.Denial()}
	if h.prior != nil && (h.prior.Open() || h.prior.Spendable()) {
		v.ReviewID = h.prior.ID
	}
	return c.deny(h.submission, ledger.ByPause, v), nil
}

// markNew marks a review that is about to be opened, if its agent is paused.
func (c *commit) markNew(r *Review) (err error) {
	if r.Paused, err = c.Pauses().Foremost(r.Agent); r.Paused == nil {
		return err
	}
	return c.Pauses().Mark(r.ID)
}

// followPause brings a review's mark in line with the pauses that hold.
func (c *commit) followPause(r *Review) error {
	if r.Agent == "" {
		return nil
	}
	p, err := c.Pauses().Foremost(r.Agent)
	if err != nil {
		return err
	}
	return c.mark(r, p)
}

func (c *commit) mark(r *Review, p *pause.Pause) error {
	if r == nil || pause.Same(r.Paused, r.markFor(p)) {
		return nil
	}
	withheld := r.Withheld()
	r.Paused, c.marked = p, append(c.marked, r.ID)
	if p == nil {
		event := r.Event(ledger.EventReviewResumed)
		event.Detail = "Its agent is no longer paused."
		if err := cmp.Or(c.Pauses().Unmark(r.ID), c.update(r, event)); err != nil || !withheld {
			return err
		}
		return c.wantCallback(r)
	}
	if r.Held != nil {
		for i := range r.Held.Waiters {
			r.Held.Waiters[i].Left = true // Each is told to stop.
		}
	}
	event := r.Event(ledger.EventReviewPaused)
	event.Detail = p.String()
	return cmp.Or(c.Pauses().Mark(r.ID), c.update(r, event))
}

// showPauses marks a page of an agent's reviews, or with no agent of everyone's, and the rest in the background.
func (e *Engine) showPauses(ctx context.Context, agent string) error {
	e.releasesSwept.Store(false) // Grants released nothing during a pause.
	batches, err := e.wronglyMarked(e.store.Reader(ctx), agent)
	first := min(len(batches), MaxPageSize/markBatch)
	if rest := batches[first:]; len(rest) > 0 {
		defer e.background.Go(func() {
			if err := e.markAll(ctx, rest); err != nil {
				e.config.Logger.Warn("some reviews show a pause, or its end, only after the next sweep", "error", err)
			}
		})
	}
	return errors.Join(err, e.markAll(ctx, batches[:first]))
}

// sweepPauses does what a crash, or a request that was under way, has left of showPauses.
func (e *Engine) sweepPauses(ctx context.Context) error {
	batches, err := e.wronglyMarked(e.store.Reader(ctx), "")
	return errors.Join(err, e.markAll(ctx, batches))
}

// wronglyMarked lists, in batches, the IDs of the reviews that lack their agent's pause or show one that has ended.
func (e *Engine) wronglyMarked(tx Reader, agent string) (batches [][]string, err error) {
	pauses, err := tx.Pauses().All()
	if err != nil {
		return nil, err
	}
	marked, err := tx.Pauses().Marked()
	if err != nil {
		return nil, err
	}
	var queries []Query
	if len(pauses) > 0 {
		queries = []Query{{Agent: agent, Status: StatusOpen}, e.recentApprovals(Query{Agent: agent})}
	}
	for ids := range slices.Chunk(marked, MaxPageSize) {
		queries = append(queries, Query{Agent: agent, IDs: ids})
	}
	var small []string
	seen := map[string]bool{}
	for _, q := range queries {
		for r, err := range AllReviews(tx.Reviews(), q) {
			switch {
			case err != nil:
				return nil, err
			case seen[r.ID] || r.Agent == "" || pause.Same(r.Paused, r.markFor(pauses.Foremost(r.Agent))):
			case r.Omitted > 0:
				batches = append(batches, []string{r.ID})
			default:
				small = append(small, r.ID)
			}
			seen[r.ID] = true
		}
	}
	return append(slices.Collect(slices.Chunk(small, markBatch)), batches...), nil
}

func (e *Engine) markAll(ctx context.Context, batches [][]string) error {
	for _, ids := range batches {
		err := e.write(ctx, server, func(c *commit) error {
			// With this, a resume either comes first or finds the marks.
			if _, err := c.Pauses().ForemostLocked(""); err != nil {
				return err
			}
			for _, id := range slices.Sorted(slices.Values(ids)) {
				r, err := c.lockIfKept(id)
				if err == nil && r != nil {
					err = c.followPause(r)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
