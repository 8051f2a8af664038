package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const toManagers = "escalate: [{after: 15m, team: managers}]"

// asking is a policy with a rule r1, r2 and so on for each set of keys. All match the command deploy.
func asking(keys ...string) string {
	source := "default: ask\nrules:\n"
	for i, own := range keys {
		source += fmt.Sprintf("  - {name: r%d, match: {command: 'deploy *'}, effect: ask, %s}\n", i+1, own)
	}
	return source
}

func (r *rig) member(name string, teams ...string) identity.Actor {
	return r.Person(identity.Person{Name: name, Teams: teams}).Actor
}

func (r *rig) sweepAfter(d time.Duration) {
	r.t.Helper()
	r.Clock.Advance(d)
	r.ok(r.Sweep(r.t.Context()))
}

func (r *rig) inQueueOf(who identity.Actor, id string) bool {
	return slices.ContainsFunc(must(r.List(r.t.Context(), who, review.Filter{ForMe: true})).Items, func(listed *review.Review) bool { return listed.ID == id })
}

func TestAnyOfTakesTheCountFromItsTeamsInAnyMix(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		lea := r.member("lea", "leads")
		r.setTeams("ana", "leads")
		r.UsePolicy("teams: {sre: {slack_channel: C0SRE00001}, leads: {slack_channel: C0LEADS001}}\n" + asking("approvers: {any_of: [SRE, leads], count: 2}", "approvers: {team: finance}"))
		id := r.hold(shell("deploy prod"))
		held := r.get(id)
		equal(t, "whom it waits for", sheet.WaitsFor(held), "2 people of sre or leads and 1 person of finance")
		for _, channel := range []string{"C0SRE00001", "C0LEADS001"} {
			equal(t, "a card in "+channel, slices.Contains(held.Cards, review.Route{Surface: "slack", Channel: channel}), true)
		}
		equal(t, "the queues of lea, di and the owner", fmt.Sprint(r.inQueueOf(lea, id), r.inQueueOf(r.di, id), r.inQueueOf(r.ana, id)), "true true false")
		refused(t, r.try(r.ana, id, "approve"), refuse.CodeNotEligible, "You started this agent")
		r.approve(id, lea, r.cy)
		equal(t, "cy, on two teams, counts once", r.get(id).Held.StillNeeded, 1)
		r.approve(id, r.di)
		r.expect(shell("deploy prod"), review.Allow, "lea, cy and di")
		finds(t, r.Keeper, "")
	}, withChat)
}

func TestAFurtherTeamMayAnswerOnTimeWithNoSweep(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		mo := r.member("mo", "managers")
		r.setTeams("ana", "managers")
		r.UsePolicy(asking("approvers: {team: sre, count: 2}, " + toManagers))
		id := r.hold(shell("deploy prod"))
		r.approve(id, r.di)
		r.sweepAfter(14 * time.Minute)
		refused(t, r.try(mo, id, "approve"), refuse.CodeNotEligible, "it needs sre")
		refused(t, r.try(mo, id, "deny"), refuse.CodeNotEligible, "it needs sre")
		r.Clock.Advance(time.Minute)
		refused(t, r.try(r.ana, id, "approve"), refuse.CodeNotEligible, "You started this agent")
		got := r.get(id)
		equal(t, "the votes and the count", fmt.Sprint(got.Approvers(), got.Held.StillNeeded, got.Version), "[di] 1 1")
		equal(t, "in mo's queue", r.inQueueOf(mo, id), true)
		r.approve(id, mo)
		r.expect(shell("deploy prod"), review.Allow, "di and mo")
		finds(t, r.Keeper, "")
	})
}

func TestATeamIsAddedOnceAcrossNodesRetriesAndPolicies(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.member("mo", "managers")
		r.UsePolicy(asking("approvers: {team: sre}, " + toManagers))
		id := r.hold(shell("deploy prod"))
		r.Clock.Advance(10 * time.Minute)
		equal(t, "the retry", r.hold(shell("deploy prod")), id)
		r.Clock.Advance(5 * time.Minute)
		equal(t, "the sweeps that went well", together(r, 6, func(node *testkit.Kit, _ int) bool { return node.Sweep(t.Context()) == nil })[true], 6)
		equal(t, "added by the sweep", r.count(id, ledger.EventTeamAdded), 1)
		r.UsePolicy(strings.ReplaceAll(asking("approvers: {team: sre}, "+toManagers), "r1", "renamed"))
		r.hold(shell("deploy prod"))
		r.on(r.Node()).sweepAfter(time.Minute)
		equal(t, "added in all", r.count(id, ledger.EventTeamAdded), 1)
		equal(t, "whom it waits for", sheet.WaitsFor(r.get(id)), "1 person of sre or managers")
	}, withChat)
}

func TestAFurtherTeamTakesOnlyTheSeatsOfItsRule(t *testing.T) {
	r := newRig(t)
	mo, mia := r.member("mo", "managers"), r.member("mia", "managers")
	r.UsePolicy(asking("approvers: {team: sre}, "+toManagers, "approvers: {team: finance}"))
	id := r.hold(shell("deploy prod"))
	r.sweepAfter(15 * time.Minute)
	r.approve(id, mo, mia)
	equal(t, "still needed", r.get(id).Held.StillNeeded, 1)
	r.approve(id, r.ben)
	r.expect(shell("deploy prod"), review.Allow, "")

	r.UsePolicy(asking("approvers: {team: sre}, web_only: true, " + toManagers))
	id = r.hold(shell("deploy eu"))
	r.sweepAfter(15 * time.Minute)
	refused(t, r.try(mo, id, "approve"), refuse.CodeNotEligible, "web page")
}

func TestAddingATeamNeverDecides(t *testing.T) {
	r := newRig(t)
	fay, flo := r.member("fay", "finance"), r.member("flo", "finance")
	r.UsePolicy(asking("approvers: {team: finance}", "approvers: {team: sre}, escalate: {after: 15m, team: finance}"))
	id := r.hold(shell("deploy prod"))
	r.approve(id, r.ben, fay)
	r.sweepAfter(15 * time.Minute)
	got := r.get(id)
	equal(t, "open, with both votes", fmt.Sprint(got.Open(), got.Approvers(), got.Held.StillNeeded), "true [ben fay] 1")
	r.approve(id, flo)
	r.expect(shell("deploy prod"), review.Allow, "")
}

func TestAFurtherTeamsApprovalFollowsThePolicy(t *testing.T) {
	for keys, stands := range map[string]bool{
		"approvers: {team: sre}": false,
		"approvers: {team: sre}, escalate: {after: 1h, team: managers}": false,
		"approvers: {team: sre}, escalate: {after: 5m, team: managers}": true,
	} {
		r := newRig(t)
		mo := r.member("mo", "managers")
		r.UsePolicy(asking("approvers: {team: sre}, " + toManagers))
		id := r.hold(shell("deploy prod"))
		r.sweepAfter(15 * time.Minute)
		r.approve(id, mo)
		r.UsePolicy(asking(keys))
		equal(t, keys, r.get(id).Spendable(), stands)
		finds(t, r.Keeper, "")
	}
}

func TestAnEditIntoAnotherRuleStartsItsClock(t *testing.T) {
	r := newRig(t)
	mo := r.member("mo", "managers")
	r.UsePolicy(strings.NewReplacer("{team: sre}", "{team: sre}, "+toManagers, "count: 2}", "count: 2}, "+toManagers).Replace(refundRules))
	id := r.hold(refundOf(20000, "cents"))
	r.sweepAfter(20 * time.Minute)
	r.vote(mo, id, editing("cents", "30000"))
	equal(t, "an edit within the rule", fmt.Sprint(r.get(id).Approvers()), "[mo]")
	larger := editing("cents", "60000")
	larger.Version = r.get(id).Version
	r.vote(r.ben, id, larger)
	r.sweepAfter(14 * time.Minute)
	equal(t, "the teams of the other rule", fmt.Sprint(r.get(id).Teams()), "[sre]")
	r.sweepAfter(time.Minute)
	r.agree(mo, id)
	r.expect(refundOf(20000, "cents"), review.Allow, "mo")
}

func TestAFurtherTeamAnswersBesideTheOwnerAndGivesNoGrant(t *testing.T) {
	r := newRig(t)
	mo := r.member("mo", "managers")
	r.UsePolicy(asking(toManagers))
	id := r.hold(shell("deploy prod"))
	r.sweepAfter(15 * time.Minute)
	got := r.get(id)
	equal(t, "who decides", fmt.Sprint(sheet.WaitsFor(got), " ", got.OwnerDecides()), "ana or the team managers true")
	equal(t, "the queues of ana, mo and ben", fmt.Sprint(r.inQueueOf(r.ana, id), r.inQueueOf(mo, id), r.inQueueOf(r.ben, id)), "true true false")
	refused(t, errOf(r.Answer(t.Context(), mo, id, review.Ballot{Choice: "approve", Grant: review.GrantThread})), refuse.CodeNotEligible, "Only ana")
	r.approve(id, mo)
	r.expect(shell("deploy prod"), review.Allow, "mo")
}

func TestAQuestionAndAPlanEscalate(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		steps := []policy.Step{{After: time.Hour, Team: " SRE "}}
		question := r.ask(review.Request{Question: "Ship?", Team: "finance", Escalate: steps}).ID
		plan := r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"a"}}, Escalate: steps}).ID
		refused(t, r.try(r.di, question, "yes"), refuse.CodeNotEligible, "not on the team finance")
		refused(t, r.try(r.di, plan, "approve"), refuse.CodeNotEligible, "for ana to decide")
		r.sweepAfter(time.Hour)
		equal(t, "in di's queue", r.inQueueOf(r.di, question) && r.inQueueOf(r.di, plan), true)
		r.ok(r.try(r.di, question, "yes"))
		r.approve(plan, r.di)
		finds(t, r.Keeper, "")
		tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"team":"sre"', '"team":"ops"')`)
		finds(t, r.Keeper, "was edited")
	})
}

func TestStepsThatMakeNoSenseAreRefused(t *testing.T) {
	r := newRig(t)
	sre := policy.Step{After: time.Hour, Team: "sre"}
	for words, q := range map[string]review.Request{
		"has no members": {Escalate: []policy.Step{{After: time.Hour, Team: "nobody"}}},
		"above zero":     {Escalate: []policy.Step{{Team: "sre"}}},
		"asked already":  {Team: "sre", Escalate: []policy.Step{sre}},
		"expires after":  {ExpiresIn: time.Hour, Escalate: []policy.Step{sre}},
		"the limit is 5": {Escalate: slices.Repeat([]policy.Step{sre}, 6)},
	} {
		q.Question = "Ship?"
		refused(t, errOf(r.Ask(t.Context(), r.hermes, q)), refuse.CodeInvalidRequest, words)
	}
	for words, keys := range map[string]string{
		`unknown team "sr"`:         "approvers: {any_of: [finance, sr]}",
		`unknown team "boss"`:       "escalate: {after: 1m, team: boss}",
		"both team and any_of":      "approvers: {team: sre, any_of: [sre, finance]}",
		"any_of is an empty list":   "approvers: {any_of: []}",
		"more than 10 teams":        "approvers: {any_of: [a, b, c, d, e, f, g, h, i, j, k]}",
		"needs both after and team": "escalate: [{team: sre}]",
		`after cannot be "soon"`:    "escalate: [{after: soon, team: sre}]",
		"asked already":             "approvers: {any_of: [sre, finance]}, escalate: {after: 1m, team: sre}",
		"expires after 1 hour":      "expires: 1h, escalate: {after: 1h, team: sre}",
		"takes 1 to 5":              "escalate: []",
	} {
		refused(t, errOf(r.PreviewPolicy(t.Context(), r.ana, []byte(asking(keys)))), refuse.CodeInvalidRequest, words)
	}
	allowing := strings.Replace(asking("escalate: {after: 1h, team: sre}"), "effect: ask", "effect: allow", 1)
	refused(t, errOf(r.PreviewPolicy(t.Context(), r.ana, []byte(allowing))), refuse.CodeInvalidRequest, "its effect is allow")
	for words, keys := range map[string]string{
		"expires after 24 hours":       "escalate: {after: 48h, team: sre}",
		"have only 4 registered. Add ": "approvers: {any_of: [sre, finance], count: 5}",
	} {
		warnings := must(r.PreviewPolicy(t.Context(), r.ana, []byte(asking(keys)))).Warnings
		equal(t, fmt.Sprint(words, " in ", warnings), strings.Contains(fmt.Sprint(warnings), words), true)
	}
}
