package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/refuse"
)

const financeGroup = "teams: {finance: {slack_group: S0FINANCE}}\n"

func (r *rig) setTeams(name string, teams ...string) {
	must(r.EditPerson(r.t.Context(), operator, name, identity.PersonEdit{Teams: &teams}))
}

// voids checks that a review's first vote is void for a reason, and is on record as that.
func (r *rig) voids(id, words string) *review.Review {
	r.t.Helper()
	got := r.get(id)
	if vote := got.Votes[0]; vote.Void == "" || !strings.Contains(vote.Void, words) {
		r.t.Fatalf("the vote of %s is void for %q, want %q", vote.By.Name, vote.Void, words)
	}
	voidings := 0
	for _, event := range must(r.Activity(r.t.Context(), r.ana, feed.ActivityFilter{ReviewID: id})).Items {
		if event.Subject == got.Votes[0].By.ID && strings.Contains(event.Detail, "is void") {
			voidings++
		}
	}
	equal(r.t, "voidings on record", voidings, 1)
	return got
}

func TestAVoteIsVoidFromTheMomentItsStandingEnds(t *testing.T) {
	for name, c := range map[string]struct {
		group, why string
		change     func(*rig)
	}{
		"left the team": {"", "needs finance", func(r *rig) { r.setTeams("ben") }},
		"removed":       {"", "no longer registered", func(r *rig) { must(r.RemovePerson(r.t.Context(), r.ana, "ben")) }},
		"another team":  {"", "needs sre", func(r *rig) { r.UsePolicy(refundRule("effect: ask, approvers: {team: sre, count: 2}")) }},
		"the web page": {"", "web page", func(r *rig) {
			r.UsePolicy(refundRule("effect: ask, web_only: true, approvers: {team: finance, count: 2}"))
		}},
		"group unmapped": {"S0FINANCE", "needs finance", func(r *rig) { r.UsePolicy(twoOfFinance) }},
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				r.UsePolicy(financeGroup + twoOfFinance)
				if c.group != "" {
					r.setTeams("ben")
				}
				ben := r.chat("slack", "U0BEN", c.group)
				open, unspent, spent := r.hold(shell("refund 1")), r.hold(shell("refund 2")), r.hold(shell("refund 3"))
				r.approve(open, ben)
				r.approve(unspent, ben, r.cy)
				r.approve(spent, ben, r.cy)
				r.expect(shell("refund 3"), review.Allow, "ben and cy")
				before := r.get(open).Revision

				c.change(r)
				got := r.voids(open, c.why)
				equal(t, "still needed, and the approvers", fmt.Sprint(got.Held.StillNeeded, got.Approvers()), "2 []")
				equal(t, "the card is to be drawn again", got.Revision > before && got.Deliveries[0].Wanted == got.Revision, true)
				got = r.voids(unspent, c.why)
				equal(t, "the approval is void, and short of votes", !got.Spendable() && got.Held.StillNeeded > 0, true)
				equal(t, "the approvers of what ran", fmt.Sprint(r.get(spent).Approvers()), "[ben cy]")
				r.hold(shell("refund 2"))
				finds(t, r.Keeper, "")
			}, withChat)
		})
	}
}

func TestAVoidVoterIsNotNamedToTheAgent(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(twoOfFinance)
		r.setTeams("di", "finance")
		id := r.hold(refund)
		r.vote(r.ben, id, review.Ballot{Choice: "approve", Comment: "fine by ben"})
		r.setTeams("ben")
		r.approve(id, r.cy, r.di)
		v := r.expect(refund, review.Allow, "")
		claims := must(permit.Verify(v.Permit, r.JWKS(), "hermes", permit.Digest("hermes", laptop.Device, laptop.Workspace, refund.Action), r.Now()))
		equal(t, "the verdict", fmt.Sprint(v.Reason, v.Comment, claims.Approvers), "Approved by cy and di[cy di]")
	})
}

func TestAVoidVoteIsNeverTheAnswer(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRule("effect: ask, approvers: {count: 3}"))
		open, approved := r.hold(shell("refund 1")), r.hold(shell("refund 2"))
		r.approve(open, r.di, r.ben)
		r.approve(approved, r.di, r.cy, r.ben)
		r.UsePolicy(refundRule("effect: ask, approvers: {team: sre}"))
		equal(t, "who decided the open one", r.get(open).Answer.By, "di")
		equal(t, "who is named for the approved one", r.get(approved).StandingAnswer().By, "cy")
		equal(t, "the reason", r.expect(shell("refund 2"), review.Allow, "").Reason, "Approved by di and cy")
		finds(t, r.Keeper, "")
	})
}

func TestSomeoneWhoRejoinsVotesAnew(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(twoOfFinance)
		id := r.hold(refund)
		r.approve(id, r.ben)
		r.setTeams("ben")
		refused(t, r.try(r.ben, id, "approve"), refuse.CodeNotEligible, "not on the team")
		r.approve(id, r.cy)
		r.setTeams("ben", "finance")
		equal(t, "still needed", r.voids(id, "finance").Held.StillNeeded, 1)
		r.approve(id, r.ben)
		r.expect(refund, review.Allow, "Approved by cy and ben")
		finds(t, r.Keeper, "")
	})
}

func TestAVoterWhoJoinsTheMissingTeamCompletesTheQuorum(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(oneOfFinance + "  - {name: all, match: {kind: shell}, effect: ask, approvers: {team: sre}}\n")
	r.setTeams("cy", "finance")
	r.approve(r.hold(refund), r.ben, r.cy)
	r.setTeams("cy", "finance", "sre")
	r.expect(refund, review.Allow, "ben and cy")
}

func TestTheFirstSweepVoidsVotesThatWentStaleUnnoticed(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(twoOfFinance)
		id := r.hold(refund)
		r.approve(id, r.ben)
		tamper(t, r.Database, `DELETE FROM people WHERE name = 'ben'`)
		r.ok(r.Sweep(t.Context()))
		equal(t, "still needed", r.voids(id, "no longer registered").Held.StillNeeded, 2)
	})
}
