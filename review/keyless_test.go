package review_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// backlog is all that an agent can have going: open reviews of each kind, an approval, a permit to replay, a plan and a grant.
type backlog struct {
	open     []string
	approved string
	replayed review.ActionRequest
}

// backlog gives it to scout, which ben owns and which takes the place of hermes.
func (r *rig) backlog(held int) backlog {
	r.UsePolicy("planning: review_required\ndefault: ask")
	r.hermes = r.Agent("scout", "ben").Actor
	r.approve(r.plan(laptop.ID, "", "go").ID, r.ben)
	b := backlog{replayed: shell("make replayed"), open: []string{
		r.ask(review.Request{Question: "q"}).ID, r.ask(review.Request{Kind: review.KindClarification, Question: "q"}).ID,
		r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"go"}}, Team: "sre"}).ID,
	}}
	for i := range held {
		b.open = append(b.open, r.hold(shell(fmt.Sprint("make ", i))))
	}
	b.approved, b.replayed.IdempotencyKey = r.hold(refund), "try-1"
	r.approve(b.approved, r.ben)
	r.approve(r.hold(b.replayed), r.ben)
	r.expect(b.replayed, review.Allow, "")
	r.vote(r.ben, r.hold(fetch("a")), review.Ballot{Choice: "approve", Grant: review.GrantThread})
	return b
}

func (r *rig) hasEnded(b backlog) {
	r.t.Helper()
	for _, id := range b.open {
		refused(r.t, r.try(r.cy, id, "approve"), refuse.CodeStale, "no key left")
	}
	equal(r.t, "the approval can be spent", r.get(b.approved).Spendable(), false)
	equal(r.t, "grants", len(must(r.Grants(r.t.Context(), r.ana, "scout", ""))), 0)
	equal(r.t, "the plan holds", must(r.Session(r.t.Context(), r.ana, "scout", laptop.ID)).Plan != nil, false)
}

func (r *rig) newKeyInheritsNothing(b backlog) {
	r.t.Helper()
	r.hermes = r.Agent("scout", "cy").Actor
	r.hasEnded(b)
	r.expect(refund, review.Deny, "submit a plan first")
	r.approve(r.plan(laptop.ID, "", "again").ID, r.cy)
	for _, req := range []review.ActionRequest{refund, b.replayed, fetch("b")} {
		r.hold(req)
	}
	finds(r.t, r.Keeper, "")
}

func TestAnAgentsLastKeyTakesAllWithIt(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"revoked":       func(r *rig) { r.ok(r.RevokeKey(r.t.Context(), r.ana, "Scout", false)) },
		"owner removed": func(r *rig) { must(r.RemovePerson(r.t.Context(), r.ana, "ben")) },
		"owner removed by two admins": func(r *rig) {
			eve := r.Person(identity.Person{Name: "eve", Admin: true}).Actor
			r.approve(must(r.RemovePerson(r.t.Context(), r.ana, "ben")).Pending.ID, eve)
		},
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				others := r.hold(refund)
				b := r.backlog(20)
				waited := make(chan error)
				go func(agent identity.Actor) { waited <- errOf(r.Wait(t.Context(), agent, b.open[0], "", time.Minute)) }(r.hermes)
				lose(r)
				refused(t, <-waited, refuse.CodeUnauthorized, "revoked")
				refused(t, errOf(r.Ask(t.Context(), r.hermes, review.Request{Question: "late"})), refuse.CodeUnauthorized, "revoked")
				r.hasEnded(b)
				equal(t, "another agent's review is open", r.get(others).Open(), true)
				r.newKeyInheritsNothing(b)
			})
		})
	}
}

func TestARevokedAgentsLongQueueEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.backlog(review.MaxPageSize + 5)
	r.ok(r.RevokeKey(t.Context(), operator, "scout", false))
	equal(t, "open reviews", len(must(r.List(t.Context(), r.ana, review.Filter{Status: review.StatusOpen})).Items), 0)
}

func TestReplacingAKeyKeepsAll(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		b := r.backlog(1)
		r.hermes = r.Key(identity.KeySpec{Agent: "scout", Replace: true}).Actor
		r.ok(r.Sweep(t.Context()))
		for _, id := range b.open {
			equal(t, "it is open", r.get(id).Open(), true)
		}
		r.expect(refund, review.Allow, "Approved by ben")
		r.expect(b.replayed, review.Allow, "Approved by ben")
		r.expect(fetch("b"), review.Allow, "grant")
	})
}

func TestEitherSortOfKeyKeepsAnAgentsReviews(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		id := r.hold(refund)
		r.ok(r.RevokeKey(t.Context(), r.ana, "hermes", true))
		r.approve(id, r.ana)
		r.expect(refund, review.Allow, "")

		id = must(r.Submit(t.Context(), r.Key(identity.KeySpec{Agent: "hook", Harness: true}).Actor, refund)).ReviewID
		r.ok(r.RevokeKey(t.Context(), r.ana, "hook", true))
		equal(t, "the review of an agent whose only key it was", r.get(id).Status, review.StatusSuperseded)
	})
}

func TestWhatAnEarlierRevocationLeftEnds(t *testing.T) {
	for _, swept := range []bool{true, false} {
		t.Run(fmt.Sprint("swept ", swept), func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				b := r.backlog(2)
				tamper(t, r.Database, `UPDATE agent_keys SET doc = replace(doc, '"created_at"', '"revoked_at":"2020-01-01T00:00:00Z","created_at"') WHERE agent = 'scout'`)
				if swept {
					r.ok(r.Sweep(t.Context()))
					r.hasEnded(b)
				}
				r.newKeyInheritsNothing(b)
			})
		})
	}
}

// keyReads is a store that counts how often all keys, one agent's keys or the events are read outside a transaction.
type keyReads struct {
	review.Store
	all, ofAgent, events *atomic.Int64
}

func (s keyReads) Reader(ctx context.Context) review.Reader {
	return countingReader{s.Store.Reader(ctx), s}
}

type countingReader struct {
	review.Reader
	counts keyReads
}

func (r countingReader) Keys() identity.KeyReader { return countingKeys{r.Reader.Keys(), r.counts} }

func (r countingReader) Events() ledger.EventReader {
	r.counts.events.Add(1)
	return r.Reader.Events()
}

type countingKeys struct {
	identity.KeyReader
	counts keyReads
}

func (k countingKeys) All() ([]*identity.Key, error) {
	k.counts.all.Add(1)
	return k.KeyReader.All()
}

func (k countingKeys) OfAgent(agent string) ([]*identity.Key, error) {
	k.counts.ofAgent.Add(1)
	return k.KeyReader.OfAgent(agent)
}

func TestASweepReadsOnlyTheKeysThatConcernIt(t *testing.T) {
	r := newRig(t)
	// These two keys are as a release before makers were stored left them.
	tamper(t, r.Database, `UPDATE agent_keys SET doc = replace(doc, '"no_maker"', '"unknown"')`)
	r.Agent("scout", "")
	store := keyReads{storagetest.Open(t, r.Database), new(atomic.Int64), new(atomic.Int64), new(atomic.Int64)}
	start := func() *review.Engine {
		return must(review.Open(t.Context(), store, review.Config{Secret: testkit.Secret, Now: r.Clock.Now}))
	}
	reads := func(node *review.Engine) string {
		for _, count := range []*atomic.Int64{store.all, store.ofAgent, store.events} {
			count.Store(0)
		}
		r.ok(node.Sweep(t.Context()))
		return fmt.Sprintf("all %d, agents %d, events %d", store.all.Load(), store.ofAgent.Load(), store.events.Load())
	}
	equal(t, "the first start", reads(start()), "all 1, agents 0, events 2")
	node := start()
	equal(t, "a later start", reads(node), "all 1, agents 0, events 0")
	equal(t, "a later sweep", reads(node), "all 0, agents 0, events 0")
	r.ok(node.RevokeKey(t.Context(), operator, "scout", false))
	equal(t, "a sweep after a revocation", reads(node), "all 0, agents 1, events 0")
	r.Clock.Advance(time.Hour)
	equal(t, "the last sweep to look at it", reads(node), "all 0, agents 1, events 0")
	equal(t, "the sweep after that", reads(node), "all 0, agents 0, events 0")
}
