package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// MaxApproveAll is the most actions that one approve-all covers.
const MaxApproveAll = 50

// maxCompatibleBytes is the size of the largest review that is offered beside another. A larger one is read by itself.
const maxCompatibleBytes = 256 << 10

// Seen is a review as a person was shown it. Version 0 means unknown.
type Seen struct {
	ID      string
	Version int
}

// Compatible lists, oldest first, the waiting actions that approve-all would cover from the review id:
// those of its session, turn and rule, itself included, that the person could approve singly and that
// are neither on the boundary nor very large. It is empty when the review itself is not among them.
func (e *Engine) Compatible(ctx context.Context, actor identity.Actor, id string) ([]*Review, error) {
	anchor, err := e.read(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	tx := e.store.Reader(ctx)
	v, err := e.voterOf(tx, actor)
	if err == nil {
		v, err = e.withTwins(tx, anchor, v)
	}
	if err != nil {
		return nil, err
	}
	covers := func(r *Review) bool {
		return compatible(anchor, r) && r.seenBy(v.viewer()) && !r.overdue(e.Now()) && r.barredVia(v, actor.Via, true, "") == nil
	}
	if !anchor.Open() || !covers(anchor) {
		return nil, nil
	}
	covered := []*Review{anchor}
	for r, err := range AllReviews(tx.Reviews(), Query{Status: StatusOpen, Agent: anchor.Agent, Session: anchor.Session.ID}) {
		if err != nil {
			return nil, err
		}
		if r.ID == anchor.ID || r.Omitted > maxCompatibleBytes || !covers(r) {
			continue
		}
		if r, err = Whole(tx.Reviews(), r); err != nil {
			return nil, err
		}
		if covered = append(covered, r); len(covered) == MaxApproveAll {
			break
		}
	}
	slices.SortFunc(covered, func(a, b *Review) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return covered, nil
}

// Batch is what actions have in common if they can be approved together.
type Batch struct{ agent, session, turn, rules string }

// Batch is zero for a review that has to be decided by itself.
func (r *Review) Batch() Batch {
	if r.Held == nil || r.Held.Boundary != "" {
		return Batch{}
	}
	return r.turnAndRules()
}

func (r *Review) turnAndRules() Batch {
	if r.Held == nil || r.Session.ID == "" || r.Session.Turn == "" {
		return Batch{}
	}
	return Batch{r.Agent, r.Session.ID, r.Session.Turn, strings.Join(r.Held.Rules, "\n")}
}

func compatible(anchor, r *Review) bool {
	return r.Batch() != Batch{} && r.Batch() == anchor.turnAndRules()
}

// ApproveAll records a vote on each action that the person saw listed, and returns those it voted on.
// One that closed or changed meanwhile is passed over. One that was never compatible refuses the whole.
func (e *Engine) ApproveAll(ctx context.Context, actor identity.Actor, id string, seen []Seen, comment string) ([]*Review, error) {
	ballot, err := Ballot{Choice: ChoiceApprove, Comment: comment}.cleaned()
	if err != nil {
		return nil, err
	}
	if len(seen) == 0 || len(seen) > MaxApproveAll {
		return nil, refuse.Invalid("Approve-all covers 1 to %d actions. List the compatible ones first, and send those that you read.", MaxApproveAll)
	}
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	if err := e.checkSizes(ctx, actor, id, seen); err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) ([]*Review, error) {
		anchor, err := c.lockToAnswer(id)
		if err != nil {
			return nil, err
		}
		var voted []*Review
		var firstRefusal error
		for i, one := range seen {
			if slices.ContainsFunc(seen[:i], func(earlier Seen) bool { return earlier.ID == one.ID }) {
				continue
			}
			ballot.Version = one.Version
			r, err := c.approveCompatible(anchor, one.ID, ballot)
			switch {
			case errors.As(err, new(recorded)):
				firstRefusal = cmp.Or(firstRefusal, err)
			case err != nil:
				return nil, err
			default:
				voted = append(voted, r)
			}
		}
		if len(voted) == 0 {
			return nil, firstRefusal
		}
		return voted, nil
	})
}

// checkSizes refuses, from their rows alone, the reviews that Compatible leaves out as too large.
func (e *Engine) checkSizes(ctx context.Context, actor identity.Actor, anchorID string, seen []Seen) error {
	ids := make([]string, len(seen))
	for i, one := range seen {
		ids[i] = one.ID
	}
	viewer, err := e.Viewer(ctx, actor)
	if err != nil {
		return err
	}
	listed, err := e.store.Reader(ctx).Reviews().List(Query{For: &viewer, IDs: ids, Limit: len(ids)})
	for _, r := range listed {
		if r.ID != anchorID && r.Omitted > maxCompatibleBytes {
			return refuse.With(refuse.CodeNotEligible, "Approve-all can't cover %s: it is larger than %d KB. Leave it out, and decide it by itself.", r.ID, maxCompatibleBytes>>10)
		}
	}
	return err
}

func (c *commit) approveCompatible(anchor *Review, id string, b Ballot) (*Review, error) {
	r, err := c.lockToAnswer(id)
	if err != nil {
		return nil, err
	}
	if err := c.refresh(r); err != nil {
		return nil, err
	}
	if !compatible(anchor, r) {
		return nil, refuse.With(refuse.CodeNotEligible, "Approve-all can't cover %s: it is of another session, turn or rule, or it is destructive, private or uncertain. Decide it by itself.", r.ID)
	}
	return r, c.vote(r, b)
}
