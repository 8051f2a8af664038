package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// WaitingChanges lists for an admin the changes that wait for a second one, whole and newest first.
func (e *Engine) WaitingChanges(ctx context.Context, actor identity.Actor) ([]*Review, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	return waitingChanges(e.store.Reader(ctx).Reviews())
}

// ActsAlone reports whether an admin's changes take effect at once, with no second admin to wait for.
func (e *Engine) ActsAlone(ctx context.Context, actor identity.Actor) (bool, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return false, err
	}
	people, err := e.store.Reader(ctx).People().All()
	return err == nil && !(&commit{actor: actor}).needsSecondAdmin(people), err
}

func waitingChanges(store Lister) (waiting []*Review, err error) {
	for r, err := range AllReviews(store, Query{Status: StatusOpen, Kinds: []Kind{KindAdminChange}}) {
		if err == nil {
			r, err = Whole(store, r)
		}
		if err == nil {
			waiting = append(waiting, r)
		} else if refuse.CodeOf(err) != refuse.CodeNotFound {
			return nil, err
		}
	}
	return waiting, nil
}

// About reports whether the change would add, edit or remove a person. One who is yet to be added is known by name.
func (c *AdminChange) About(p *identity.Person) bool {
	return c.PersonID == p.ID || slices.ContainsFunc(c.saves(), func(other *identity.Person) bool {
		return other.ID == p.ID || input.FoldName(other.Name) == input.FoldName(p.Name)
	})
}

// rivals reports whether two changes are about the same thing, so that carrying out one makes the other stale.
func (c *AdminChange) rivals(other *AdminChange) bool {
	return c.Policy != "" && other.Policy != "" || c.Key != nil && other.Key != nil && c.Key.Agent == other.Key.Agent ||
		c.PersonID != "" && c.PersonID == other.PersonID || slices.ContainsFunc(c.saves(), other.About)
}

// sameAs reports whether two changes would come to the same. The ID of a new person and the impact may differ.
func (c *AdminChange) sameAs(other *AdminChange) bool {
	sameMessages := (c.DirectMessages == nil) == (other.DirectMessages == nil) && (c.DirectMessages == nil || *c.DirectMessages == *other.DirectMessages)
	return c.Summary == other.Summary && c.Base == other.Base && c.Diff == other.Diff && c.Policy == other.Policy && sameMessages
}

// propose holds a change for a second admin, or joins the same one if that waits. The admin lock lets no twin in between.
func (c *commit) propose(wanted *AdminChange, rivals []*Review) (Applied, error) {
	var r *Review
	if i := slices.IndexFunc(rivals, func(rival *Review) bool { return rival.Change.sameAs(wanted) }); i >= 0 {
		// It may have been withdrawn or denied since it was listed.
		err := c.ifOpen(rivals[i].ID, func(twin *Review) error {
			r = twin
			return c.amend(twin, c.actor.Name()+" saved the same change, which is no approval.")
		})
		if rivals = slices.Delete(rivals, i, i+1); err != nil {
			return Applied{}, err
		}
	}
	warnings := rivalWarnings(rivals, "%s waits too. Whichever is approved first supersedes the other.")
	if r != nil {
		return Applied{Pending: r, Joined: true, Change: r.Change, Warnings: slices.Concat(wanted.Warnings, warnings)}, nil
	}
	r, err := c.newReview(Review{Kind: KindAdminChange, Starter: c.actor.Ref(), Question: wanted.Summary, Change: wanted})
	if err != nil {
		return Applied{}, err
	}
	return Applied{Pending: r, Change: wanted, Warnings: slices.Concat(wanted.Warnings, warnings)}, c.open(r, ledger.EventChangeProposed)
}

// applyAlone carries out a change that needs no second admin, and says what became of its rivals.
func (c *commit) applyAlone(wanted *AdminChange, rivals []*Review) (Applied, error) {
	applied, err := c.apply(wanted, c.actor.Name())
	fate := "%s is superseded by this one."
	if wanted.Diff == "" {
		fate = "%s still waits. Withdraw or deny it if it is not wanted."
	}
	applied.Warnings = slices.Concat(applied.Warnings, rivalWarnings(rivals, fate))
	return applied, err
}

func (c *commit) rivalsOf(wanted *AdminChange) ([]*Review, error) {
	waiting, err := waitingChanges(c.Reviews())
	return slices.DeleteFunc(waiting, func(r *Review) bool { return !wanted.rivals(r.Change) && !wanted.sameAs(r.Change) }), err
}

func rivalWarnings(rivals []*Review, fate string) []string {
	return mapped(rivals[:min(len(rivals), 3)], func(r *Review) string {
		return fmt.Sprintf(fate, fmt.Sprintf("The earlier change by %s (%s)", r.Starter.Name, r.ID))
	})
}
