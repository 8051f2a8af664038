package review_test

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

func TestAWatcherLearnsWhichEventsAreTheirs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRig(t), t.Context()
		const rules = "default: ask\nrules:\n  - {name: reads, match: {read_only: true}, effect: allow}\n  - {name: pay, match: {command: 'pay *'}, effect: ask, approvers: {team: %s}}\n"
		r.UsePolicy(fmt.Sprintf(rules, "finance"))
		other := r.Node()
		var mu sync.Mutex
		woken := map[string]bool{}
		for _, who := range []identity.Actor{r.ana, r.ben, r.di} {
			defer must(other.Watch(ctx, who, func(_ ledger.Event, mine bool) {
				mu.Lock()
				defer mu.Unlock()
				if mine {
					woken[who.Name()] = true
				}
			}))()
		}
		var id string
		for _, step := range []struct {
			what  string
			act   func()
			wakes string
		}{
			{"an allowed call", func() { r.expect(shell("ls"), review.Allow, "") }, "map[]"},
			{"a question for a team", func() { id = r.ask(review.Request{Question: "q", Team: "sre"}).ID }, "map[di:true]"},
			{"its answer", func() { r.ok(r.try(r.cy, id, "yes")) }, "map[di:true]"},
			{"an action for its owner", func() { r.hold(shell("make")) }, "map[ana:true]"},
			{"an action that its owner can't approve", func() { r.hold(shell("pay 1")) }, "map[ben:true]"},
			{"a policy that moves it", func() { r.UsePolicy(fmt.Sprintf(rules, "sre")) }, "map[ana:true ben:true di:true]"},
			{"joining a team", func() { must(r.EditPerson(ctx, r.ana, "ben", identity.PersonEdit{Teams: &[]string{"sre"}})) }, "map[ben:true]"},
			{"an action for that team", func() { r.hold(shell("pay 2")) }, "map[ben:true di:true]"},
		} {
			step.act()
			time.Sleep(time.Second)
			mu.Lock()
			got := fmt.Sprint(woken)
			clear(woken)
			mu.Unlock()
			equal(t, "who is woken by "+step.what, got, step.wakes)
		}
	})
}
