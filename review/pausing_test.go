package review_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) pause(who identity.Actor, agent, reason string) pause.Change {
	r.t.Helper()
	return testkit.Must(r.Pause(r.t.Context(), who, agent, reason))(r.t)
}

func (r *rig) resume(who identity.Actor, agent string) pause.Change {
	r.t.Helper()
	return testkit.Must(r.Resume(r.t.Context(), who, agent, ""))(r.t)
}

func (r *rig) expectPaused(agent identity.Actor, req review.ActionRequest) {
	r.t.Helper()
	v := r.Expect(agent, req, review.Deny, "don't retry")
	equal(r.t, "code and permit", string(v.Code)+v.Permit, "PAUSED")
}

func TestAPauseStopsEveryWayToAnAllow(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy("default: ask\nrules: [{name: fine, match: {command: [ls, make]}, effect: allow}]")
		granted, approved, spent, waiting := shell("tracker show 1"), shell("deploy one"), shell("deploy two"), shell("deploy three")
		spent.IdempotencyKey = "won"
		r.vote(r.ana, r.hold(granted), review.Ballot{Choice: "approve", Grant: "1h"})
		r.approve(r.hold(approved), r.ana)
		r.approve(r.hold(spent), r.ana)
		r.expect(granted, review.Allow, "")
		r.expect(spent, review.Allow, "Approved")
		open := r.hold(waiting)

		r.pause(r.ana, " Hermes ", "It loops.\r\nIts key is ghp_"+strings.Repeat("aB3dE6", 6))
		other := r.on(r.Node())
		for _, req := range []review.ActionRequest{shell("ls"), shell("make"), granted, approved, spent, waiting, shell("new")} {
			other.expectPaused(r.hermes, req)
			other.expectPaused(r.harness, req)
		}
		reason := r.expect(shell("ls"), review.Deny, "ana paused hermes: “It loops. Its key is ").Reason
		equal(t, "the secret is in the reason", strings.Contains(reason, "aB3dE6aB3dE6"), false)
		r.Expect(r.Agent("other", "ana").Actor, shell("ls"), review.Allow, "")
		r.approve(open, r.ana)
		r.expectPaused(r.hermes, waiting)

		other.resume(r.ana, "hermes")
		for _, req := range []review.ActionRequest{shell("ls"), granted, approved, spent, waiting} {
			r.expect(req, review.Allow, "")
		}
		equal(t, "still marked", r.get(open).Paused, nil)
		equal(t, "findings", must(r.Verify(t.Context(), operator, nil)).Found, 0)
	})
}

func TestAPauseOvertakesAutoReview(t *testing.T) {
	var r *rig
	r = newRig(t, withModel(func(ctx context.Context, c review.Case) (review.Assessment, error) {
		r.pause(r.ana, "", "")
		return approvesAll(ctx, c)
	}))
	r.UsePolicy("permission: auto_review")
	r.vouch(laptop.ID, "build it", "")
	r.expectPaused(r.hermes, shell("mkdir out"))
}

func TestWhoMayPauseAndResume(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx, support := t.Context(), r.Agent("support", "ben").Actor
		refused(t, errOf(r.Pause(ctx, r.ana, "helpdesk", "")), refuse.CodeNotFound, "hermes, support")
		refused(t, errOf(r.Pause(ctx, r.ana, " ", "")), refuse.CodeInvalidRequest, "blank")
		refused(t, errOf(r.Pause(ctx, r.ana, "", strings.Repeat("x", 501))), refuse.CodeInvalidRequest, "limit is 500")
		refused(t, errOf(r.Pause(ctx, r.ben, "", "")), refuse.CodeNotEligible, "Only an admin")
		refused(t, errOf(r.Pause(ctx, r.cy, "support", "")), refuse.CodeNotEligible, "owner or an admin")
		refused(t, errOf(r.Pause(ctx, support, "support", "")), refuse.CodeNotEligible, "never a key")
		equal(t, "pauses", len(must(r.Pauses(ctx, r.ana))), 0)

		r.pause(r.ana, "support", "audit")
		r.pause(r.ben, "support", "mine")
		equal(t, "repeated", r.pause(r.ben, "support", "").Repeated, true)
		r.pause(operator, "", "")
		refused(t, errOf(r.Resume(ctx, support, "support", "")), refuse.CodeNotEligible, "never a key")
		equal(t, "the owner's reply", r.resume(r.ben, "support").String(),
			"Lifted a pause of support, but it stays paused. Still in force: operator paused all agents. ana paused support: “audit”.")
		refused(t, errOf(r.Resume(ctx, r.ben, "support", "")), refuse.CodeNotEligible, "Only an admin")
		r.expectPaused(r.Agent("newcomer", "").Actor, shell("ls"))
		equal(t, "what hermes is told of", len(must(r.Pauses(ctx, r.hermes))), 1)

		equal(t, "the admin's reply", r.resume(r.ana, "").String(), "Lifted the pause of all agents. Still in force: ana paused support: “audit”.")
		r.expect(shell("ls"), review.Allow, "")
		support = r.Key(identity.KeySpec{Agent: "support", Replace: true, Ownership: identity.Ownership{Owner: "cy"}}).Actor
		r.expectPaused(support, shell("ls"))
		refused(t, errOf(r.Resume(ctx, r.cy, "support", "")), refuse.CodeNotEligible, "Only an admin")
		r.pause(r.cy, "support", "")
		equal(t, "an admin lifts both", r.resume(r.ana, "support").String(), "Resumed support.")
		r.Expect(support, shell("ls"), review.Allow, "")

		var record []string
		for _, event := range must(r.Activity(ctx, r.ana, feed.ActivityFilter{})).Items {
			if event.Type == ledger.EventPaused || event.Type == ledger.EventResumed {
				record = append(record, event.Actor)
			}
		}
		equal(t, "on record", strings.Join(record, " "), "ana cy ana ben operator ben ana")
	})
}

func TestAWaitEndsWithThePauseOnAnyNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.UsePolicy(askAlways)
		req, started := shell("deploy"), time.Now()
		id := r.hold(req)
		req.Wait = time.Minute
		var waits sync.WaitGroup
		waits.Go(func() { r.expectPaused(r.hermes, req) })
		waits.Go(func() {
			equal(t, "paused", must(r.Wait(t.Context(), r.hermes, id, "", time.Minute)).Paused != nil, true)
		})
		synctest.Wait()
		r.on(r.Node()).pause(r.ana, "", "")
		waits.Wait()
		must(r.Wait(t.Context(), r.hermes, id, laptop.ID, time.Minute))
		equal(t, "within a second", time.Since(started) < time.Second, true)

		must(r.Wait(t.Context(), r.hermes, id, "", time.Minute))
		equal(t, "a wait that knew of the pause lasts", time.Since(started) >= time.Minute, true)
		equal(t, "denying still works", r.vote(r.ana, id, review.Ballot{Choice: "deny"}).Outcome(), review.Denied)
	})
}

func TestOnlyARefusalReachesAPausedAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c *review.Config) { c.CheckCallback = func(string) error { return nil } })
		ctx := t.Context()
		q := review.Request{Question: "Ship?", IdempotencyKey: "once", CallbackURL: "https://ci.example/hook", ExpiresIn: time.Minute, Session: laptop}
		yes := r.ask(q)
		r.pause(r.ana, "hermes", "")
		no, plan := r.ask(review.Request{Question: "Drop it?"}), r.plan(laptop.ID, "", "ship")
		r.ok(r.try(r.ana, yes.ID, "yes"))
		r.ok(r.try(r.ana, no.ID, "no"))
		r.approve(plan.ID, r.ana)

		equal(t, "the refusal", must(r.Get(ctx, r.hermes, no.ID)).Outcome(), review.Denied)
		equal(t, "for people", r.get(yes.ID).Outcome(), review.Approved)
		equal(t, "callbacks", len(r.get(yes.ID).Deliveries), 0)
		for _, seen := range []*review.Review{
			must(r.Get(ctx, r.hermes, yes.ID)), must(r.Wait(ctx, r.hermes, yes.ID, "", 2*time.Minute)), r.ask(q),
			must(r.StopWaiting(ctx, r.hermes, yes.ID, "")), must(r.List(ctx, r.hermes, review.Filter{Text: "ship?"})).Items[0],
		} {
			equal(t, "open and unanswered", seen.Open() && seen.Answer == nil && seen.Votes == nil, true)
		}
		equal(t, "listed as approved", len(must(r.List(ctx, r.hermes, review.Filter{Outcome: review.Approved})).Items), 0)
		session := must(r.Session(ctx, r.hermes, "", laptop.ID))
		equal(t, "the session tells", session.Paused != nil && session.Plan == nil && len(session.Decided) == 0, true)
		refused(t, errOf(r.Withdraw(ctx, r.hermes, yes.ID)), refuse.CodeNotOpen, "no longer paused")

		var waits sync.WaitGroup
		waits.Go(func() {
			equal(t, "after the resume", must(r.Wait(ctx, r.hermes, yes.ID, "", time.Minute)).Outcome(), review.Approved)
		})
		synctest.Wait()
		r.resume(r.ana, "hermes")
		waits.Wait()
		equal(t, "callbacks", len(r.get(yes.ID).Deliveries), 1)
		r.pause(r.ana, "hermes", "")
		equal(t, "in a later pause", must(r.Get(ctx, r.hermes, yes.ID)).Outcome(), review.Approved)
	})
}

func TestATerminalCanOnlyRefuseDuringAPause(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	ran := shell("deploy two")
	id, ranID := r.Hold(r.harness, shell("deploy one")), r.Hold(r.harness, ran)
	r.pause(r.ana, "hermes", "")
	equal(t, "the owner decides", r.get(id).OwnerDecides(), false)
	refused(t, errOf(r.AnswerAtHost(t.Context(), r.harness, id, review.HostAnswer{Session: laptop.ID, Choice: "approve"})), refuse.CodeNotEligible, "paused")
	r.ok(errOf(r.AnswerAtHost(t.Context(), r.harness, id, review.HostAnswer{Session: laptop.ID, Choice: "deny"})))
	r.ok(r.ReportCall(t.Context(), r.harness, review.CallReport{Action: ran.Action, Session: laptop, Outcome: ledger.CallOK, Prompted: true}))
	equal(t, "flagged", r.get(ranID).RanUnapproved(), true)
}

func TestAGrantReleasesNothingDuringAPause(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	first, second := r.hold(shell("tracker show 1")), r.hold(shell("tracker show 2"))
	r.pause(r.ana, "hermes", "")
	r.vote(r.ana, first, review.Ballot{Choice: "approve", Grant: "1h", Wide: true})
	r.ok(r.Sweep(t.Context()))
	equal(t, "open", r.get(second).Open(), true)
	r.resume(r.ana, "hermes")
	r.ok(r.Sweep(t.Context()))
	equal(t, "released", r.get(second).Released(), true)
}

func TestAnApprovalLapsesDuringAPause(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	id := r.hold(shell("deploy"))
	r.approve(id, r.ana)
	r.pause(r.ana, "", "")
	r.Clock.Advance(time.Hour)
	r.resume(r.ana, "")
	equal(t, "asked anew", r.hold(shell("deploy")) != id, true)
}

func TestTheSweepMendsMarksThatACrashLeft(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.pause(r.ana, "", "")
		id := r.ask(review.Request{Question: "Ship?"}).ID
		r.ok(r.try(r.ana, id, "yes"))
		tamper(t, r.Database, `DELETE FROM pauses`)
		r.ok(r.Sweep(t.Context()))
		equal(t, "the answer", must(r.Get(t.Context(), r.hermes, id)).Outcome(), review.Approved)
	})
}

func TestARestoreKeepsAPause(t *testing.T) {
	r := newRig(t)
	r.pause(r.ana, "hermes", "")
	database := storagetest.SQLite(t)
	config := review.Config{Secret: testkit.Secret, Platforms: testkit.Platforms()}
	must(upkeep.Restore(t.Context(), storagetest.Open(t, database).Upkeep(), config, bytes.NewReader(testkit.BackupOf(t, r.Keeper))))
	r.on(testkit.On(t, database)).expectPaused(r.hermes, shell("ls"))
}

// The record is in the order of commits, as far as they exclude each other.
func TestNoAllowCommitsAfterAPause(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		const agents, rounds = 4, 5
		nodes := []*testkit.Kit{r.Kit, r.Node()}
		var stop atomic.Bool
		var callers sync.WaitGroup
		allowed := make(chan struct{})
		for i := range 2 * agents {
			key, node := r.Key(identity.KeySpec{Agent: fmt.Sprint("a", i/2), Harness: i%2 == 1}).Bearer, nodes[i%3%2]
			callers.Go(func() {
				for !stop.Load() {
					ctx := node.ForRequest(t.Context(), "")
					if must(node.Submit(ctx, must(node.Authenticate(ctx, key)), shell("ls"))).Decision == review.Allow {
						select {
						case allowed <- struct{}{}:
						default:
						}
					}
				}
			})
		}
		for range rounds {
			for range agents {
				<-allowed
			}
			r.pause(r.ana, "", "")
			r.expectPaused(r.hermes, shell("ls"))
			r.resume(r.ana, "")
		}
		stop.Store(true)
		callers.Wait()

		var events []ledger.Event
		for filter := (feed.ActivityFilter{Paging: review.Paging{Limit: 200}}); ; {
			page := must(r.Activity(t.Context(), r.ana, filter))
			if events, filter.Cursor = append(events, page.Items...), page.Next; page.Next == "" {
				break
			}
		}
		paused, pauses := false, 0
		for _, event := range slices.Backward(events) {
			switch event.Type {
			case ledger.EventPaused:
				paused, pauses = true, pauses+1
			case ledger.EventResumed:
				paused = false
			case ledger.EventCallAllowed:
				equal(t, fmt.Sprint("paused at the allow with the number ", event.Seq), paused, false)
			}
		}
		equal(t, "pauses on record", pauses, rounds)
	})
}

func TestAWithheldAnswerIsNeitherGivenAwayNorLost(t *testing.T) {
	r := newRig(t)
	ctx, note := t.Context(), review.ArtifactContent{Title: "Notes", Body: "Ship it."}
	r.UsePolicy("teams: {managers: {}}")
	r.Person(identity.Person{Name: "meg", Teams: []string{"managers"}})
	must(r.PutArtifact(ctx, r.hermes, "note", "n1", note))
	id := r.ask(review.Request{Question: "Ship?", Session: laptop, LinkedType: "note", LinkedID: "n1", Escalate: []policy.Step{{After: time.Minute, Team: "managers"}}}).ID
	unlinked := r.ask(review.Request{Question: "Tag?"}).ID
	r.pause(r.ana, "hermes", "")
	r.ok(r.try(r.ana, id, "yes"))
	r.ok(r.try(r.ana, unlinked, "yes"))

	r.Clock.Advance(48 * time.Hour)
	equal(t, "open once its escalation is due", must(r.Get(ctx, r.hermes, id)).Open(), true)
	equal(t, "its note", must(r.PutArtifact(ctx, r.hermes, "note", "n1", note)).State, review.ArtifactUnderReview)
	refused(t, errOf(r.AnswerAtHost(ctx, r.harness, id, review.HostAnswer{Session: laptop.ID, Choice: "no"})), refuse.CodeNotOpen, "no longer paused")
	must(r.Prune(ctx, upkeep.MinRetention))

	r.resume(r.ana, "hermes")
	equal(t, "the answer that retention has seen", must(r.Get(ctx, r.hermes, unlinked)).Outcome(), review.Approved)
	equal(t, "its note", must(r.PutArtifact(ctx, r.hermes, "note", "n1", note)).State, review.ArtifactApproved)
	equal(t, "findings", must(r.Verify(ctx, operator, nil)).Found, 0)
}

func TestNobodyNamesTheirAgentAll(t *testing.T) {
	r := newRig(t)
	refused(t, errOf(r.CreateOwnKey(t.Context(), r.ben, identity.KeySpec{Agent: "All"})), refuse.CodeNotEligible, "means every agent")
}

func TestOnlyAPersonLetsAnAgentRunPauseOrResume(t *testing.T) {
	r := newRig(t)
	for _, lenient := range []string{"permission: full_access", "default: allow"} {
		r.UsePolicy(lenient)
		for _, command := range []string{"countersign resume hermes", "countersign --env-file x resume run", "sleep 600 && ./countersign resume", "countersign pause"} {
			r.expect(shell(command), review.Pending, "")
		}
		r.expect(shell("countersign ask resume"), review.Allow, "")
	}
}
