package review_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

const terminalRules = `
default: ask
rules:
  - {name: deploys, match: {command: "deploy *"}, effect: ask, approvers: {count: 1}, self_approval: true}
  - {name: payouts, match: {command: "pay *"}, effect: ask, web_only: true}
`

func (r *rig) atTerminal(id, choice string) (*review.Review, error) {
	return r.AnswerAtHost(r.t.Context(), r.harness, id, review.HostAnswer{Session: laptop.ID, Choice: choice})
}

// prompted reports the end of a call about which the host asked its user.
func (r *rig) prompted(req review.ActionRequest, outcome ledger.CallOutcome) ledger.Event {
	r.t.Helper()
	r.ok(r.ReportCall(r.t.Context(), r.harness, review.CallReport{Action: req.Action, Session: req.Session, CallID: req.CallID, Outcome: outcome, Prompted: true}))
	return must(r.Activity(r.t.Context(), r.ana, feed.ActivityFilter{Kind: ledger.EventsToolCall})).Items[0]
}

func TestAnAnswerAtTheTerminalClosesTheReviewWithNoVoteOrPermit(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(terminalRules)
		for choice, outcome := range map[string]ledger.CallOutcome{review.ChoiceApprove: ledger.CallOK, review.ChoiceDeny: ledger.CallDenied} {
			early, late := callNamed("ship early "+choice, "a"+choice), callNamed("ship late "+choice, "b"+choice)
			earlyID, lateID := r.hold(early), r.hold(late)
			must(r.atTerminal(earlyID, choice))
			for id, event := range map[string]ledger.Event{earlyID: r.reported(early, outcome), lateID: r.prompted(late, outcome)} {
				closed := r.get(id)
				if !closed.HostReported() || closed.Answer.Choice != choice || closed.Answer.By != "ana's terminal" || len(closed.Votes) > 0 || closed.Spendable() {
					t.Fatalf("%s: the review is %+v, with %+v", choice, closed, closed.Answer)
				}
				equal(t, "the outcome", event.Outcome, string(outcome))
				equal(t, "the outcome's review", event.ReviewID, id)
				refused(t, r.try(r.ana, id, review.ChoiceApprove), refuse.CodeNotOpen, "terminal")
			}
			if again := r.hold(early); again == earlyID {
				t.Fatalf("%s: the same call was not asked anew", choice)
			}
		}
		equal(t, "alarms", len(r.alarms()), 0)
		equal(t, "grants", len(must(r.Grants(t.Context(), r.ana, "", ""))), 0)
		r.recordIsSound()
	})
}

func TestTheTerminalCannotDecideForOthers(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(terminalRules)
		for _, req := range []review.ActionRequest{callNamed("deploy now", "a"), callNamed("pay now", "b")} {
			id := r.hold(req)
			refused(t, errOf(r.atTerminal(id, review.ChoiceApprove)), refuse.CodeNotEligible, "can't be answered at the agent's terminal")
			equal(t, "refusals on record", r.count(id, ledger.EventRefused), 1)
			equal(t, "a run after a prompt", r.prompted(req, ledger.CallOK).Outcome, "unapproved")
		}
		forTeam := r.ask(review.Request{Question: "Ship?", Team: "finance", Session: laptop})
		refused(t, errOf(r.atTerminal(forTeam.ID, "yes")), refuse.CodeNotEligible, "can't be answered at the agent's terminal")

		own := r.hold(shell("ship it"))
		refused(t, errOf(r.AnswerAtHost(t.Context(), r.hermes, own, review.HostAnswer{Session: laptop.ID, Choice: review.ChoiceApprove})), refuse.CodeNotEligible, "Only people decide")
		refused(t, errOf(r.AnswerAtHost(t.Context(), r.harness, own, review.HostAnswer{Session: "another", Choice: review.ChoiceApprove})), refuse.CodeNotEligible, "a session that asked")
		r.UsePolicy("rules: [{name: all, match: {}, effect: ask, approvers: {team: finance}}]")
		refused(t, errOf(r.atTerminal(own, review.ChoiceApprove)), refuse.CodeNotEligible, "can't be answered at the agent's terminal")
		equal(t, "status", r.get(own).Status, review.StatusOpen)
	})
}

func TestWhenPeopleAndTheTerminalAnswerAtOnce(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(terminalRules)
		told, untold, denied := callNamed("ship a", "a"), callNamed("ship b", "b"), callNamed("ship c", "c")
		toldID, untoldID := r.hold(told), r.hold(untold)
		r.approve(toldID, r.ana)
		r.approve(untoldID, r.ana)
		refused(t, errOf(r.atTerminal(toldID, review.ChoiceApprove)), refuse.CodeNotOpen, "ana already answered")
		equal(t, "the first outcome", r.prompted(told, ledger.CallOK).Outcome, "ok")
		equal(t, "the second outcome", r.prompted(untold, ledger.CallOK).Outcome, "ok")
		if r.get(toldID).Spendable() || r.get(untoldID).Spendable() {
			t.Fatal("a call that ran can run again on the approval from chat")
		}
		r.ok(r.try(r.ana, r.hold(denied), review.ChoiceDeny))
		equal(t, "a run after a denial", r.prompted(denied, ledger.CallOK).Outcome, "unapproved")
		r.recordIsSound()
	})
}

func TestAPlanThatIsApprovedAtTheTerminalLetsTheSessionAct(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: allow\nplanning: review_required\n")
	r.expect(shell("make"), review.Deny, "no approved plan")
	plan := r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Markdown: "Build it."}, Session: laptop})
	must(r.atTerminal(plan.ID, review.ChoiceApprove))
	r.expect(shell("make"), review.Allow, "")
	r.recordIsSound()
}

func TestTheRecordSaysThatAHostRefusedAnApprovedCall(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(terminalRules)
	req := callNamed("ship it", "a")
	id := r.hold(req)
	r.approve(id, r.ana)
	r.expect(req, review.Allow, "ana")
	equal(t, "the outcome", r.reported(req, ledger.CallDenied).Outcome, "denied")
	if r.get(id).Held.HostRefusedAt.IsZero() {
		t.Fatal("the review does not say that the host refused")
	}
	r.recordIsSound()
}
