package review_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// overtaken is a store whose transactions let another commit just before they lock a review, as PostgreSQL may.
type overtaken struct {
	review.Store
	overtake func()
}

func (s overtaken) Write(ctx context.Context, fn func(review.Tx) error) error {
	return s.Store.Write(ctx, func(tx review.Tx) error { return fn(overtakenTx{tx, s.overtake}) })
}

type overtakenTx struct {
	review.Tx
	overtake func()
}

func (t overtakenTx) Reviews() review.Reviews { return overtakenReviews{t.Tx.Reviews(), t.overtake} }

type overtakenReviews struct {
	review.Reviews
	overtake func()
}

func (r overtakenReviews) GetLocked(id string) (*review.Review, error) {
	r.overtake()
	return r.Reviews.GetLocked(id)
}

// overtakenBy is a second node, whose first transaction on a review is overtaken by fn.
func (r *rig) overtakenBy(fn func()) *review.Engine {
	store := overtaken{storagetest.Open(r.t, r.Database), sync.OnceFunc(fn)}
	return must(review.Open(r.t.Context(), store, review.Config{Secret: testkit.Secret, Now: r.Clock.Now}))
}

func TestARetryMeetsThePolicyThatOvertookIt(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testkit.On(t, storagetest.Postgres(t)))
	r.UsePolicy(oneOfFinance)
	id := r.hold(refund)
	must(r.overtakenBy(func() { r.UsePolicy(twoOfFinance) }).Submit(t.Context(), r.hermes, refund))
	equal(t, "approvals needed under the stricter rule", r.get(id).Held.StillNeeded, 2)

	r.approve(id, r.ben)
	verdict := must(r.overtakenBy(func() { r.UsePolicy(oneOfFinance) }).Submit(t.Context(), r.hermes, refund))
	equal(t, "the decision under the laxer rule", verdict.Decision, review.Allow)
}

func TestAPlanCountsThoughItsNodesClockIsBehind(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("planning: review_required\ndefault: allow")
	r.expect(shell("make"), review.Deny, "submit a plan first")
	r.Clock.Advance(-time.Minute)
	r.approve(r.plan(laptop.ID, "", "build").ID, r.ana)
	r.expect(shell("make"), review.Allow, "")
}

func TestAGrantIsWorthItsGiversStanding(t *testing.T) {
	r := newRig(t)
	r.vote(r.ana, r.hold(fetch("a")), review.Ballot{Choice: "approve", Grant: "1h"})
	// The grant outlives its giver's ownership, as one does that commits while the agent changes hands.
	tamper(t, r.Database, `UPDATE agent_keys SET doc = replace(doc, '`+r.ana.Person.ID+`', '`+r.ben.Person.ID+`')`)
	r.hermes = must(r.Reauthenticate(t.Context(), r.hermes))
	r.hold(fetch("a"))
	r.hold(fetch("b"))
}
