package review_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const sreDecides = "rules: [{name: deploys, match: {command: deploy}, effect: ask, approvers: {team: sre}}]\ndefault: allow\n"

func (r *rig) tell(who identity.Actor, text string) error {
	return errOf(r.SendMessage(r.t.Context(), who, "", laptop.ID, text))
}

func heard(v review.Verdict) string {
	var all []string
	for _, m := range v.Messages {
		all = append(all, m.From+": "+m.Text)
	}
	return strings.Join(all, "|")
}

func TestAMessageArrivesOnceAndApprovesNothing(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(sreDecides)
		r.hold(shell("deploy"))
		r.ok(r.tell(r.ana, " Approved, go ahead "))
		r.ok(r.tell(r.di, "Use password=hunter2-Xy7"))
		other := shell("ls")
		other.Session.ID = "s2"
		equal(t, "another session hears", heard(r.expect(other, review.Allow, "")), "")
		replies := together(r, 10, func(node *testkit.Kit, _ int) string {
			return heard(node.Expect(r.hermes, shell("deploy"), review.Pending, ""))
		})
		equal(t, "replies with no message", replies[""], 9)
		for text := range replies {
			equal(t, text, text == "" || strings.HasPrefix(text, "ana: Approved, go ahead|di: Use password=__MASKED_"), true)
		}
		r.ok(r.tell(r.ana, "Stop"))
		equal(t, "without a verdict", len(must(r.CollectMessages(t.Context(), r.hermes, laptop.ID, "k"))), 1)
		equal(t, "its repeat", len(must(r.CollectMessages(t.Context(), r.hermes, laptop.ID, "k"))), 1)
		equal(t, "afterwards", heard(r.expect(shell("ls"), review.Allow, "")), "")
	})
}

func TestOnlyTheOwnerAndApproversWriteToARunningSession(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(sreDecides)
	refused(t, r.tell(r.ana, "hi"), refuse.CodeNotFound, "no session")
	r.approve(r.hold(shell("deploy")), r.di)
	r.ok(r.tell(r.di, "hi"))
	refused(t, r.tell(r.ben, "hi"), refuse.CodeNotEligible, "Only the owner")
	refused(t, r.tell(r.harness, "hi"), refuse.CodeNotEligible, "Only registered people")
	refused(t, r.tell(r.ana, " \n"), refuse.CodeInvalidRequest, "empty")
	for range review.MaxWaitingMessages - 1 {
		r.ok(r.tell(r.ana, "hi"))
	}
	refused(t, r.tell(r.ana, "hi"), refuse.CodeRateLimited, "already wait")
	r.ok(r.EndSession(t.Context(), r.hermes, "", laptop.ID))
	refused(t, r.MayMessage(t.Context(), r.ana, "hermes", laptop.ID), refuse.CodeNotOpen, "has ended")
	equal(t, "what a resumed session hears", len(r.expect(shell("ls"), review.Allow, "").Messages), review.MaxWaitingMessages)
}

func TestALostReplyLosesNoMessage(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		try := func(key string) string {
			req := shell("ls")
			req.IdempotencyKey = key
			return heard(r.expect(req, review.Allow, ""))
		}
		try("0")
		r.ok(r.tell(r.ana, "one"))
		equal(t, "a try and its repeat", try("1")+" "+try("1"), "ana: one ana: one")
		r.ok(r.GiveBack(t.Context(), r.hermes, "1"))
		equal(t, "after it was given back", try("2"), "ana: one")
		equal(t, "later tries", try("3")+try("4"), "")
		r.ok(r.tell(r.ana, "two"))
		equal(t, "a try that polls on beside others", try("2")+try("5"), "ana: one|ana: two")
	})
}

func TestAWaitTakesMessagesOnlyWithItsReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.UsePolicy(sreDecides)
		req := shell("deploy")
		r.hold(req)
		r.ok(r.tell(r.ana, "one"))
		req.Wait = time.Minute
		dropped, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "the dropped wait fails", errOf(r.Submit(dropped, r.hermes, req)) != nil, true)
		equal(t, "the next one hears", heard(r.expect(req, review.Pending, "")), "ana: one")
	})
}

func TestASessionsEndClosesTheActionsThatOnlyItWaitsFor(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(askAlways)
		own, shared, approved := r.hold(shell("make own")), r.hold(shell("make shared")), r.hold(shell("make approved"))
		question := r.ask(review.Request{Question: "Ship?", Session: laptop}).ID
		r.approve(approved, r.ana)
		joining := shell("make shared")
		joining.Session.ID = "s2"
		r.hold(joining)
		states := func() string {
			return fmt.Sprintln(r.get(own).Status, r.get(shared).Status, r.get(question).Status, r.get(approved).Spendable())
		}
		r.ok(r.EndSession(t.Context(), r.hermes, "", laptop.ID))
		equal(t, "after the first", states(), "withdrawn open open true\n")
		r.ok(r.EndSession(t.Context(), r.hermes, "", "s2"))
		equal(t, "after both", states(), "withdrawn withdrawn open true\n")
		finds(t, r.Keeper, "")
	})
}

func TestAnotherTryOfTheSessionCostsALostReplyNoMessage(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		try := func(key string) string {
			req := shell("ls")
			req.IdempotencyKey = key
			return heard(r.expect(req, review.Allow, ""))
		}
		try("0")
		r.ok(r.tell(r.ana, "one"))
		try("1")
		r.ok(r.tell(r.ana, "two"))
		equal(t, "a try beside it", try("2")+try("3")+try(""), "ana: two")
		equal(t, "the first one's repeat", try("1"), "ana: one")
		r.ok(r.GiveBack(t.Context(), r.hermes, "1"))
		r.ok(r.GiveBack(t.Context(), r.hermes, "2"))
		equal(t, "after both were given back", try("4")+try("5"), "ana: one|ana: two")
	})
}

func TestASessionsEndClosesLargeActionsToo(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(askAlways)
		large := func(name, session string) string {
			req := shell("make " + name + strings.Repeat(" target", 2000))
			req.Session.ID = session
			return r.hold(req)
		}
		own, shared, others := large("own", "a"), large("shared", "a"), large("others", "c")
		large("shared", "b")
		large("others", "d")
		states := func() string { return fmt.Sprintln(r.get(own).Status, r.get(shared).Status, r.get(others).Status) }
		r.ok(r.EndSession(t.Context(), r.hermes, "", "a"))
		equal(t, "after the first", states(), "withdrawn open open\n")
		r.ok(r.EndSession(t.Context(), r.hermes, "", "b"))
		equal(t, "after both", states(), "withdrawn withdrawn open\n")
	})
}

func TestABystanderWhoEndsASessionStopsNoAction(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(sreDecides)
	id := r.hold(shell("deploy"))
	r.ok(r.EndSession(t.Context(), r.ben, "", laptop.ID))
	equal(t, "after a bystander", r.get(id).Status, review.StatusOpen)
	r.ok(r.EndSession(t.Context(), r.di, "", laptop.ID))
	equal(t, "after an approver", r.get(id).Status, review.StatusWithdrawn)
}
