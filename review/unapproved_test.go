package review_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const overruledRules = `
default: ask
rules:
  - {name: lists, match: {kind: shell, command: "ls *"}, effect: allow}
  - {name: no-wipes, match: {kind: shell, command: "rm *"}, effect: deny, reason: Never.}
`

func callNamed(command, id string) review.ActionRequest {
	req := shell(command)
	req.CallID = id
	return req
}

// reported tells how a call ended, and returns the event that this led to.
func (r *rig) reported(req review.ActionRequest, outcome ledger.CallOutcome) ledger.Event {
	r.t.Helper()
	r.ok(r.ReportCall(r.t.Context(), r.harness, review.CallReport{Action: req.Action, Session: req.Session, CallID: req.CallID, Outcome: outcome}))
	return must(r.Activity(r.t.Context(), r.ana, feed.ActivityFilter{Kind: ledger.EventsToolCall})).Items[0]
}

func (r *rig) alarms() []*review.Notification {
	return must(r.Notifications(r.t.Context(), r.ana, "", review.Paging{})).Items
}

func (r *rig) recordIsSound() {
	r.t.Helper()
	if v := must(r.Verify(r.t.Context(), identity.Operator(), nil)); v.Found > 0 {
		r.t.Fatal(v.Findings)
	}
}

func TestACallThatRanWithoutAnAllowIsFlagged(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(overruledRules)
		for i, c := range []struct {
			says   string
			then   func(id string)
			status review.Status
		}{
			{"still waiting", func(string) {}, review.StatusSuperseded},
			{"ana had denied", func(id string) { r.ok(r.try(r.ana, id, review.ChoiceDeny)) }, review.StatusAnswered},
			{"never collected", func(id string) { r.approve(id, r.ana) }, review.StatusAnswered},
			{"expired", func(string) { r.Clock.Advance(25 * time.Hour) }, review.StatusExpired},
			{"withdrawn", func(id string) { must(r.Withdraw(t.Context(), r.hermes, id)) }, review.StatusWithdrawn},
		} {
			for j, ids := range [][2]string{{"a", "a"}, {"", ""}, {"b", ""}, {"c", "d"}} {
				req := shell("deploy " + c.says + strings.Repeat("!", j))
				req.CallID = strings.Repeat(ids[0], i+1)
				id := r.hold(req)
				c.then(id)
				req.CallID = strings.Repeat(ids[1], i+1)
				event := r.reported(req, []ledger.CallOutcome{ledger.CallOK, ledger.CallError}[j%2])
				held, alarm := r.get(id), r.alarms()[0]
				if event.Outcome != "unapproved" || event.ReviewID != id || !strings.Contains(event.Detail, c.says) {
					t.Fatalf("%s %q: the record has %+v", c.says, ids, event)
				}
				if !held.RanUnapproved() || held.Status != c.status || held.Spendable() || alarm.ReviewID != id || alarm.Kind != review.NotificationUnapproved {
					t.Fatalf("%s %q: %+v, and people heard %+v", c.says, ids, held, alarm)
				}
			}
		}
		r.recordIsSound()
	}, withChat)
}

func TestACallThatARuleDeniedIsFlaggedOnce(t *testing.T) {
	r := newRig(t, withChat)
	r.UsePolicy(overruledRules)
	wipe := callNamed("rm x", "a")
	r.expect(wipe, review.Deny, "Never.")
	for range 2 {
		equal(t, "the outcome", r.reported(wipe, ledger.CallOK).Outcome, "unapproved")
	}
	if alarms := r.alarms(); len(alarms) != 1 || !strings.Contains(alarms[0].Body, "Never.") {
		t.Errorf("people heard %+v", alarms)
	}
	refused(t, r.ReportCall(t.Context(), r.harness, review.CallReport{Action: wipe.Action, Outcome: ledger.CallUnapproved}), refuse.CodeInvalidRequest, "ok, error or denied")
}

func TestNoOtherCallIsFlagged(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(overruledRules)
		plain := func(what string, req review.ActionRequest) {
			t.Helper()
			equal(t, what, r.reported(req, ledger.CallOK).Outcome, "ok")
		}
		plain("a call that never reached us", callNamed("deploy", "z"))

		for _, ids := range [][3]string{{"a", "b", "c"}, {"", "", ""}, {"d", "d", "d"}} {
			command := "deploy " + ids[0]
			r.approve(r.hold(callNamed(command, ids[0])), r.ana)
			r.expect(callNamed(command, ids[1]), review.Allow, "")
			twin := r.hold(callNamed(command, ids[2]))
			plain("an allowed call whose twin is held", callNamed(command, ids[1]))
			equal(t, "the host's own denial", r.reported(callNamed(command, ids[2]), ledger.CallDenied).Outcome, "denied")
			elsewhere := callNamed(command, ids[2])
			elsewhere.Session.ID = "s2"
			plain("another session's call", elsewhere)
			equal(t, "the twin's status", r.get(twin).Status, review.StatusOpen)
		}

		r.expect(callNamed("ls x", "e"), review.Allow, "")
		r.UsePolicy("default: deny\n")
		r.expect(callNamed("ls x", "f"), review.Deny, "")
		plain("a call that the earlier rules allowed", callNamed("ls x", "e"))

		r.Clock.Advance(8 * 24 * time.Hour)
		r.ok(r.Sweep(t.Context()))
		plain("a call that has been forgotten", callNamed("ls x", "f"))
		equal(t, "the number of alarms", len(r.alarms()), 0)
	})
}

func TestAnApprovalThatWasGivenBackIsSpentOnceMore(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(overruledRules)
		keyed := func(key string) review.ActionRequest {
			req := callNamed("deploy", key)
			req.IdempotencyKey = key
			return req
		}
		id := r.hold(keyed("first"))
		r.approve(id, r.ana)

		r.ok(r.GiveBack(t.Context(), r.hermes, "late"))
		refused(t, errOf(r.Submit(t.Context(), r.hermes, keyed("late"))), refuse.CodeIdempotencyConflict, "given back")

		r.expect(keyed("first"), review.Allow, "")
		r.ok(r.GiveBack(t.Context(), r.Agent("stranger", "").Actor, "first"))
		equal(t, "spendable after another agent's word", r.get(id).Spendable(), false)
		r.ok(r.GiveBack(t.Context(), r.hermes, "first"))
		r.recordIsSound()
		refused(t, errOf(r.Submit(t.Context(), r.hermes, keyed("first"))), refuse.CodeIdempotencyConflict, "given back")

		equal(t, "the review that the retry collects", r.expect(keyed("second"), review.Allow, "").ReviewID, id)
		r.ok(r.GiveBack(t.Context(), r.hermes, "first"))
		again := r.hold(keyed("third"))
		r.recordIsSound()

		r.approve(again, r.ana)
		r.expect(keyed("third"), review.Allow, "")
		r.ok(r.GiveBack(t.Context(), r.hermes, "third"))
		equal(t, "the outcome of a call that ran all the same", r.reported(keyed("third"), ledger.CallOK).Outcome, "unapproved")
		r.hold(keyed("fourth"))
		refused(t, r.GiveBack(t.Context(), r.hermes, ""), refuse.CodeInvalidRequest, "Idempotency-Key")
	})
}

func TestAnApprovalThatRanCannotBeGivenBack(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(overruledRules)
	req := callNamed("deploy", "a")
	req.IdempotencyKey = "first"
	id := r.hold(req)
	r.approve(id, r.ana)
	r.expect(req, review.Allow, "")
	r.reported(req, ledger.CallOK)
	r.ok(r.GiveBack(t.Context(), r.hermes, "first"))
	equal(t, "it can be spent again", r.get(id).Spendable(), false)
}

func TestAVerdictIsRememberedThroughARotation(t *testing.T) {
	old := newRig(t)
	old.UsePolicy(overruledRules)
	calls := []review.ActionRequest{callNamed("rm x", "a"), callNamed("rm y", "")}
	for _, call := range calls {
		old.expect(call, review.Deny, "Never.")
	}
	must(old.RotateSecret(t.Context(), operator, otherSecret, false))
	r := old.on(testkit.On(t, old.Database, func(c *review.Config) { c.Secret = otherSecret }))
	for _, call := range calls {
		equal(t, "the outcome", r.reported(call, ledger.CallOK).Outcome, "unapproved")
	}
}
