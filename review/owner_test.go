package review_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// crashing is the store of a node that dies after its next change.
type crashing struct {
	review.Store
	armed, dead bool
}

func (s *crashing) Write(ctx context.Context, fn func(review.Tx) error) error {
	if s.dead {
		return errors.New("the node has crashed")
	}
	s.dead = s.armed
	return s.Store.Write(ctx, fn)
}

func TestACrashAfterAChangeOfOwnerLeavesNothingToTheFormerOne(t *testing.T) {
	large := shell("deploy " + strings.Repeat("ab ", 4000))
	for name, next := range map[string]func(r *rig, id string){
		"a vote": func(r *rig, id string) { refused(r.t, r.try(r.ana, id, "deny"), refuse.CodeStale, "owner changed") },
		"a retry": func(r *rig, _ string) {
			former := r.hermes
			r.hermes = must(r.Reauthenticate(r.t.Context(), former))
			id := r.hold(large)
			equal(r.t, "the review that a retry with the key as it was joins", r.Hold(former, large), id)
			r.approve(id, r.ben)
			r.expect(large, review.Allow, "ben")
		},
		"the sweep after a restart":       func(r *rig, _ string) { r.ok(r.Node().Sweep(r.t.Context())) },
		"the sweep of a node that ran on": func(r *rig, _ string) { r.ok(r.Sweep(r.t.Context())) },
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				ctx := t.Context()
				r.UsePolicy("default: ask\nrules: [{name: pay, match: {command: 'pay *'}, effect: ask}]\n")
				r.ok(r.Sweep(ctx))
				id, test := r.hold(large), must(r.TestRule(ctx, r.ana, "pay")).ID
				store := &crashing{Store: storagetest.Open(t, r.Database)}
				node := must(review.Open(ctx, store, review.Config{Secret: testkit.Secret, Now: r.Clock.Now}))
				heard, hear := context.WithCancel(ctx)
				defer hear()
				defer must(r.Watch(ctx, r.ana, func(event ledger.Event, _ bool) {
					if event.Type == ledger.EventKeyChanged {
						hear()
					}
				}))()
				store.armed = true
				must(node.SetKeyOwner(ctx, operator, "hermes", identity.Ownership{Owner: "ben"}))
				<-heard.Done()
				equal(t, "open after the crash", r.get(id).Open(), true)
				next(r, id)
				equal(t, "its status", r.get(id).Status, review.StatusSuperseded)
				equal(t, "its endings", r.count(id, ledger.EventSuperseded), 1)
				r.approve(test, r.ana)
			})
		})
	}
}

func TestARequestUnderWayLeavesNothingToAFormerOwner(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask")
	must(r.SetKeyOwner(t.Context(), r.ana, "hermes", identity.Ownership{Owner: "ben"}))
	// The rig still has the key as it was read before the change.
	for _, id := range []string{r.hold(shell("make")), r.plan("s1", "", "go").ID} {
		refused(t, r.try(r.ana, id, "approve"), refuse.CodeStale, "owner changed")
	}
}
