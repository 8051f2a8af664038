package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

// followPeople has the waiting reviews and the unspent approvals meet a change to people, once it has committed.
func (c *commit) followPeople() {
	c.afterwards(func(ctx context.Context) error {
		people, err := c.engine.identity.SettleAbsences(ctx)
		if err != nil {
			return err
		}
		return c.engine.putToPeople(ctx, people)
	})
}

// sweepPeople is followPeople for what a crash lost, or a request that was under way missed. Once for each state of people and policy is enough.
func (e *Engine) sweepPeople(ctx context.Context) error {
	people, peopleErr := e.identity.SettleAbsences(ctx)
	version, policyErr := e.store.Reader(ctx).Policies().Newest()
	if err := errors.Join(peopleErr, policyErr); err != nil {
		return err
	}
	var state strings.Builder
	for _, p := range people {
		fmt.Fprintln(&state, p.ID, p.Admin, p.Teams, p.Away, p.Accounts, p.SignOn, p.Unconfirmed() != nil)
	}
	digest := ledger.Digest(fmt.Sprint(version, state.String()))
	if swept := e.peopleSwept.Load(); swept != nil && *swept == digest {
		return nil
	}
	err := e.putToPeople(ctx, people)
	if err == nil {
		e.peopleSwept.Store(&digest)
	}
	return err
}

// putToPeople works on the lists, and takes a transaction only for a review that changes.
func (e *Engine) putToPeople(ctx context.Context, people identity.Roster) (failures error) {
	tx := e.store.Reader(ctx)
	rules, err := e.rulebook.inForce(tx)
	if err != nil {
		return err
	}
	for _, q := range []Query{{Status: StatusOpen}, e.recentApprovals(Query{})} {
		for r, err := range AllReviews(tx.Reviews(), q) {
			if err != nil {
				return errors.Join(failures, err)
			}
			if e.outdatedBy(*r, people, rules) {
				failures = errors.Join(failures, e.write(ctx, server, func(c *commit) error { return c.reviewVotes(r.ID) }))
			}
			if e.lacksCards(r, people, rules) {
				failures = errors.Join(failures, e.write(ctx, server, func(c *commit) error { return c.ifOpen(r.ID, c.revise) }))
			}
		}
	}
	return failures
}

// outdatedBy reports whether a review would change if it were checked against these people.
func (e *Engine) outdatedBy(r Review, people identity.Roster, rules *policyInForce) bool {
	before, standIn, now := r.reach(), r.StandIn, e.Now()
	if r.followAbsence(people, now); !r.Open() {
		return r.Spendable() && r.StandIn != standIn && r.votedBy(standIn.ID)
	}
	everyone := func() (identity.Roster, error) { return people, nil }
	r.Shortfall, _ = e.shortfallAmong(&r, people, everyone, rules, now) // Only everyone could fail.
	// Two who counted as one may have been told apart.
	return !before.equal(r.reach()) || slices.ContainsFunc(r.StandingVotes(), func(v Vote) bool { return v.CountsOnce != "" })
}
