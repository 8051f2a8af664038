package review_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func refundRule(more string) string {
	return "rules:\n  - {name: refunds, match: {command: 'refund *'}, " + more + "}\n"
}

var (
	twoOfFinance = refundRule("effect: ask, approvers: {team: finance, count: 2}")
	oneOfFinance = refundRule("effect: ask, approvers: {team: finance}")
	refund       = shell("refund 12345678901234567890")
)

func TestAQuorumReleasesAnActionOnce(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(twoOfFinance)
		id := r.hold(refund)
		refused(t, r.try(r.ana, id, "approve"), refuse.CodeNotEligible, "You started this agent")
		refused(t, r.try(r.di, id, "approve"), refuse.CodeNotEligible, "not on the team")
		refused(t, r.try(r.di, id, "deny"), refuse.CodeNotEligible, "not on the team")
		r.approve(id, r.chat("slack", "U0BEN"))
		refused(t, r.try(r.chat("discord", "2"), id, "approve"), refuse.CodeNotEligible, "already voted")
		equal(t, "the review that a retry joins", r.expect(refund, review.Pending, "1 approval").ReviewID, id)
		r.approve(id, r.cy)
		r.hold(shell("refund 12345678901234567891"))

		type reply struct {
			Decision         review.Decision
			ReviewID, Permit string
		}
		verdicts := together(r, 50, func(node *testkit.Kit, _ int) reply {
			v := must(node.Submit(t.Context(), r.hermes, refund))
			return reply{v.Decision, v.ReviewID, v.Permit}
		})
		equal(t, "distinct replies", len(verdicts), 2)
		for v, n := range verdicts {
			if v.Decision != review.Allow {
				equal(t, "retries that wait on one new review", n, 49)
				continue
			}
			digest := permit.Digest("hermes", laptop.Device, laptop.Workspace, refund.Action)
			equal(t, "the approvers", fmt.Sprint(must(permit.Verify(v.Permit, r.JWKS(), "hermes", digest, r.Now())).Approvers), "[ben cy]")
		}
	})
}

func TestADroppedReplyBurnsNoPermit(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		req := shell("terraform apply")
		req.IdempotencyKey = "try-1"
		r.approve(r.hold(req), r.ana)
		won := r.expect(req, review.Allow, "Approved by ana")
		r.hold(shell("terraform apply"))
		equal(t, "the repeat", fmt.Sprint(r.expect(req, review.Allow, "")), fmt.Sprint(won))

		other := shell("terraform plan")
		other.IdempotencyKey = req.IdempotencyKey
		refused(t, errOf(r.Submit(t.Context(), r.hermes, other)), refuse.CodeIdempotencyConflict, "")
		r.Clock.Advance(15 * time.Minute)
		r.expect(req, review.Deny, "has expired")
	})
}

func TestAPermitLosesTo(t *testing.T) {
	none := []string{}
	for name, c := range map[string]struct {
		change func(*rig)
		want   review.Decision
	}{
		"nothing":       {func(*rig) {}, review.Allow},
		"time":          {func(r *rig) { r.Clock.Advance(15 * time.Minute) }, review.Pending},
		"a deny":        {func(r *rig) { r.UsePolicy(refundRule("effect: deny")) }, review.Deny},
		"a larger vote": {func(r *rig) { r.UsePolicy(twoOfFinance) }, review.Pending},
		"web only":      {func(r *rig) { r.UsePolicy(refundRule("effect: ask, web_only: true, approvers: {team: finance}")) }, review.Pending},
		"a lost team":   {func(r *rig) { must(r.EditPerson(r.t.Context(), r.ana, "ben", identity.PersonEdit{Teams: &none})) }, review.Pending},
		"a removal":     {func(r *rig) { must(r.RemovePerson(r.t.Context(), r.ana, "ben")) }, review.Pending},
		"a new owner": {func(r *rig) {
			r.hermes = r.Key(identity.KeySpec{Agent: "hermes", Replace: true, Ownership: identity.Ownership{Owner: "ben"}}).Actor
		}, review.Pending},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.UsePolicy(oneOfFinance)
			r.approve(r.hold(refund), r.ben)
			c.change(r)
			r.expect(refund, c.want, "")
			r.UsePolicy(oneOfFinance)
			r.hold(refund)
		})
	}
}

func TestAnApprovalIsForOneAgentDeviceAndWorkspace(t *testing.T) {
	r := newRig(t)
	req := shell("terraform apply")
	r.approve(r.hold(req), r.ana)
	device, workspace, sameAction := req, req, req
	device.Session.Device, workspace.Session.Workspace = "desktop", "/srv/other"
	r.hold(device)
	r.hold(workspace)
	equal(t, "another agent's", must(r.Submit(t.Context(), r.Agent("other", "ana").Actor, req)).Decision, review.Pending)
	sameAction.Session.ID, sameAction.Session.Turn, sameAction.Action.Explanation = "s2", "9", "once more"
	r.expect(sameAction, review.Allow, "")
}

func TestRefusalsWaitToBeCollectedAndAreToldApart(t *testing.T) {
	for words, end := range map[string]func(*rig, string){
		"This was denied by ana: too much":           func(r *rig, id string) { r.vote(r.ana, id, review.Ballot{Choice: "deny", Comment: "too much"}) },
		"ben sent this back with feedback: halve it": func(r *rig, id string) { r.vote(r.ben, id, review.Ballot{Choice: "feedback", Comment: "halve it"}) },
		"nobody decided":                             func(*rig, string) {},
	} {
		r := newRig(t)
		r.UsePolicy(twoOfFinance)
		id := r.hold(refund)
		r.approve(id, r.cy)
		end(r, id)
		r.Clock.Advance(100 * time.Hour)
		r.expect(refund, review.Deny, words)
		r.Clock.Advance(14 * time.Minute)
		r.expect(refund, review.Deny, words)
		r.Clock.Advance(time.Minute)
		equal(t, "it is the old review", r.hold(refund) == id, false)
	}
}

func TestAnActionExpiresAfterOneReminder(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRule("effect: ask, expires: 4h"))
	id := r.hold(refund)
	for _, want := range []string{"0 open", "1 open", "1 open", "1 expired"} {
		r.Clock.Advance(time.Hour)
		r.ok(r.Sweep(t.Context()))
		equal(t, "reminders and status", fmt.Sprint(r.count(id, ledger.EventEscalated), " ", r.get(id).Status), want)
	}
}

func TestWaitingActionsFollowThePolicy(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(oneOfFinance)
		id := r.hold(refund)
		r.UsePolicy("teams: {finance: {slack_channel: C0FINANCE}}\n" + twoOfFinance)
		r.approve(id, r.ben)
		equal(t, "still needed", r.get(id).Held.StillNeeded, 1)
		equal(t, "the card added", r.get(id).Cards[2], review.Route{Surface: "slack", Channel: "C0FINANCE"})
		r.UsePolicy(refundRule("effect: deny"))
		refused(t, r.try(r.cy, id, "approve"), refuse.CodeStale, "now denies")
	}, withChat)
}

func TestTheSweepPutsALongQueueToANewPolicy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	waiting := func() int {
		return len(must(r.List(t.Context(), r.ana, review.Filter{Status: review.StatusOpen})).Items)
	}
	oldest := r.hold(refund)
	for i := range review.MaxPageSize + 2 {
		r.hold(shell(fmt.Sprint("refund ", i)))
	}
	r.UsePolicy(refundRule("effect: deny"))
	equal(t, "those left out of the policy's own transaction", waiting(), 3)
	refused(t, r.try(r.ana, oldest, "approve"), refuse.CodeStale, "now denies")
	r.ok(r.Sweep(t.Context()))
	equal(t, "those left after a sweep", waiting(), 0)
}

func TestMaskingTakesNoActionOffTheBoundary(t *testing.T) {
	r := newRig(t)
	id := r.hold(fetch("a -d password=hunter2hunter"))
	r.UsePolicy("default: ask")
	equal(t, "what approve-all covers", len(must(r.Compatible(t.Context(), r.ana, id))), 0)
	refused(t, errOf(r.Answer(t.Context(), r.ana, id, review.Ballot{Choice: "approve", Grant: "1h"})), refuse.CodeInvalidRequest, "grant can't")
}

func TestAVoterWhoLeftTheTeamNoLongerCounts(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(twoOfFinance)
	id := r.hold(refund)
	r.approve(id, r.ben)
	must(r.EditPerson(t.Context(), r.ana, "ben", identity.PersonEdit{Teams: &[]string{}}))
	r.approve(id, r.cy)
	equal(t, "status", r.get(id).Status, review.StatusOpen)
}

func TestATeamWithNobodyLeftAdmitsNobody(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(oneOfFinance)
	id := r.hold(refund)
	for _, p := range must(r.Audience(t.Context(), r.get(id))).Eligible {
		must(r.EditPerson(t.Context(), identity.Operator(), p.Name, identity.PersonEdit{Teams: &[]string{}}))
	}
	for _, who := range []identity.Actor{r.ana, r.ben, r.cy, r.di} {
		refused(t, r.try(who, id, "approve"), refuse.CodeNotEligible, "")
	}
	equal(t, "the review of a retry", r.hold(refund), id)
}

func TestWhoIsAsked(t *testing.T) {
	r := newRig(t)
	refused(t, r.try(r.ben, r.hold(refund), "approve"), refuse.CodeNotEligible, "for ana to decide")
	r.hermes = r.Agent("unowned", "").Actor
	r.approve(r.hold(refund), r.di)

	r.UsePolicy("teams: {finance: {discord_role: '77'}}\n" + oneOfFinance)
	r.expect(refund, review.Deny, "has no owner")
	r.hermes = r.Key(identity.KeySpec{Agent: "cron", Ownership: identity.Ownership{Service: true}}).Actor
	r.Person(identity.Person{Name: "eve", Accounts: platform.IDs{"discord": "5", "slack": "U0EVE"}})
	id := r.hold(refund)
	refused(t, r.try(r.chat("discord", "5", "78"), id, "approve"), refuse.CodeNotEligible, "not on the team")
	refused(t, r.try(r.chat("slack", "U0EVE", "77"), id, "approve"), refuse.CodeNotEligible, "not on the team")
	r.approve(id, r.chat("discord", "5", "77"))
	r.expect(refund, review.Allow, "eve")
}

func TestARuleCanDemandTheWebPage(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRule("effect: ask, web_only: true"))
	id := r.hold(refund)
	refused(t, r.try(r.ana, id, "approve"), refuse.CodeNotEligible, r.URLs().Review(id))
	refused(t, errOf(r.IssueLink(t.Context(), r.ana, "ana")), refuse.CodeNotEligible, "")
	_, token, _ := strings.Cut(must(r.IssueLink(t.Context(), identity.Operator(), "ana")), "/signin/")
	r.approve(id, must(r.AuthenticateSession(t.Context(), must(r.RedeemLink(t.Context(), token, "")))))
	r.expect(refund, review.Allow, "")
}

func TestRetriesJoinAndSessionsReportIt(t *testing.T) {
	r := newRig(t)
	second := refund
	second.Session.ID = "s2"
	id := r.hold(refund)
	equal(t, "the review", r.hold(second), id)
	equal(t, "s2's state", must(r.Node().Session(t.Context(), r.hermes, "", "s2")).State, review.StateActionRequired)
	equal(t, "s2 left", must(r.StopWaiting(t.Context(), r.hermes, id, "s2")).Held.Waiters[1].Left, true)
	r.hold(second)
	equal(t, "s2 left after its retry", r.get(id).Held.Waiters[1].Left, false)
	r.approve(id, r.ana)
	status := must(r.Session(t.Context(), r.ben, "", "s1"))
	equal(t, "s1's state and history", status.State+" "+status.Decided[0].ID, review.StateRunning+" "+id)
}

func TestAChangedTargetEndsItsProposals(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		edit := func(current, proposed string) review.ActionRequest {
			return review.ActionRequest{Action: action.Action{Kind: action.Edit, Path: "/etc/app.conf", Current: current, Proposed: proposed}, Session: laptop}
		}
		open, approved := r.hold(edit("v1", "a")), r.hold(edit("v1", "b"))
		r.approve(approved, r.ana)
		r.hold(edit("v2", "b"))
		equal(t, "the open one", r.get(open).Status, review.StatusSuperseded)
		refused(t, r.try(r.ana, open, "approve"), refuse.CodeStale, "target changed")
		equal(t, "the approved one's record", r.get(approved).Outcome(), review.Approved)
		r.hold(edit("v1", "b"))
	})
}

func TestApproveAllCoversOnlyCompatibleActions(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(oneOfFinance)
	nextTurn := shell("terraform apply c")
	nextTurn.Session.Turn = "2"
	a, b := r.hold(shell("terraform apply a")), r.hold(shell("terraform apply b"))
	others := []string{r.hold(nextTurn), r.hold(refund), r.hold(shell("rm -rf build"))}
	equal(t, "compatible", len(must(r.Compatible(t.Context(), r.ana, a))), 2)
	equal(t, "compatible for someone who can't approve", len(must(r.Compatible(t.Context(), r.ben, a))), 0)
	refused(t, errOf(r.ApproveAll(t.Context(), r.ben, a, []review.Seen{{ID: a}}, "")), refuse.CodeNotEligible, "for ana")
	for _, id := range others {
		refused(t, errOf(r.ApproveAll(t.Context(), r.ana, a, []review.Seen{{ID: a}, {ID: id}}, "")), refuse.CodeNotEligible, "can't cover")
	}
	unseen := r.hold(shell("terraform apply d"))
	equal(t, "votes", len(must(r.ApproveAll(t.Context(), r.ana, a, []review.Seen{{ID: a, Version: 1}, {ID: b, Version: 1}}, ""))), 2)
	equal(t, "the one that came after the list", r.get(unseen).Status, review.StatusOpen)
}

func TestOnlyTheCarrierReportsOutcomes(t *testing.T) {
	r := newRig(t)
	report := review.CallReport{Action: refund.Action, Outcome: ledger.CallError}
	refused(t, r.ReportCall(t.Context(), r.hermes, report), refuse.CodeNotEligible, "harness key")
	r.ok(r.ReportCall(t.Context(), r.harness, report))
	event := must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{Kind: ledger.EventsToolCall})).Items[0]
	equal(t, "the record", fmt.Sprint(event.Outcome, " ", event.Call.HostReported), "error true")
}
