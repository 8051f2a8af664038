package review_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// anyStep does one thing that an agent, a person, an admin or time may do.
func (r *rig) anyStep(node *testkit.Kit, random *rand.Rand) error {
	ctx, session := r.t.Context(), laptop
	session.ID = pick(random, "s1", "s2")
	id := "none"
	if open := must(node.List(ctx, r.ana, review.Filter{Status: review.StatusOpen})).Items; len(open) > 0 {
		id = pick(random, open...).ID
	}
	submit := func() error {
		edit := action.Action{Kind: action.Edit, Path: "/etc/app.conf", Current: pick(random, "v1", "v2"), Proposed: "v3"}
		return errOf(node.Submit(ctx, r.hermes, review.ActionRequest{Action: pick(random, refund.Action, fetch("a").Action, fetch("b").Action, edit), Session: session}))
	}
	answer := func() error {
		return errOf(node.Answer(ctx, pick(random, r.ana, r.ana, r.ben, r.cy), id, review.Ballot{
			Choice: pick(random, "approve", "approve", "approve", "deny", "feedback"), Comment: "why", Grant: pick[review.GrantSpan](random, "", "", "8h", "thread"),
		}))
	}
	return pick(random, submit, submit, submit, submit, answer, answer, answer, answer, answer,
		func() error {
			return errOf(node.Ask(ctx, r.hermes, review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{id}}, Session: session,
				LinkedType: "note", LinkedID: "n", ExpiresIn: 30 * time.Hour}))
		},
		func() error {
			return errOf(node.PutArtifact(ctx, r.hermes, "note", "n", review.ArtifactContent{Title: id}))
		},
		func() error { return errOf(node.Withdraw(ctx, r.hermes, id)) },
		func() error { return pick(random, node.EndSession, node.DeleteSession)(ctx, r.hermes, "", session.ID) },
		func() error {
			return errOf(node.ApplyPolicy(ctx, operator, []byte(pick(random, oneOfFinance, twoOfFinance, askAlways))))
		},
		func() error {
			r.Clock.Advance(13 * time.Hour)
			return node.Sweep(ctx)
		},
		func() error { return errOf(node.Prune(ctx, upkeep.MinRetention)) },
	)()
}

func TestAnyMixOfWorkLeavesARecordThatVerifies(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		failures := together(r, 4, func(node *testkit.Kit, seed int) string {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for step := range 100 {
				if err := r.anyStep(node, random); refuse.CodeOf(err) == refuse.CodeUnavailable {
					return fmt.Sprintf("step %d of seed %d: %v", step, seed, err)
				}
				if step%50 == 0 {
					if v := must(node.Verify(t.Context(), operator, nil)); v.Found > 0 {
						return fmt.Sprint(v.Findings)
					}
				}
			}
			return ""
		})
		equal(t, "the failures", fmt.Sprint(failures), "map[:4]")
		r.Clock.Advance(month)
		r.ok(r.Sweep(t.Context()))
		must(r.Prune(t.Context(), upkeep.MinRetention))
		v := must(r.Verify(t.Context(), operator, nil))
		equal(t, "the findings, and whether retention removed events", fmt.Sprint(v.Findings, v.Pruned > 0), "[] true")
	})
}

func TestAListPassesOverAReviewThatRetentionRemovesMeanwhile(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		gone := r.ask(review.Request{Question: "Now?", ExpiresIn: time.Hour})
		kept := r.ask(review.Request{Question: "Whenever?"})
		// A list reads its rows and then the clock, so this node's clock is where the other node cuts in.
		meanwhile := func() {}
		slow := must(review.Open(t.Context(), storagetest.Open(t, r.Database), review.Config{Secret: testkit.Secret, Now: func() time.Time {
			meanwhile()
			return r.Clock.Now()
		}}))
		meanwhile = sync.OnceFunc(func() {
			for range 2 {
				r.Clock.Advance(month)
				r.ok(r.Sweep(t.Context()))
			}
			must(r.Prune(t.Context(), upkeep.MinRetention))
		})
		open := testkit.Must(slow.List(t.Context(), r.ana, review.Filter{Status: review.StatusOpen}))(t).Items
		equal(t, "the number of open reviews", len(open), 1)
		equal(t, "the open review", open[0].ID, kept.ID)
		refused(t, errOf(r.Get(t.Context(), r.ana, gone.ID)), refuse.CodeNotFound, "There is no review")
	})
}
