package review_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) away(who identity.Actor, d time.Duration, standIn string) {
	r.t.Helper()
	testkit.Must(r.GoAway(r.t.Context(), who, r.Now().Add(d).Format(time.RFC3339), standIn))(r.t)
}

func (r *rig) pinged(id string) (names []string) {
	for _, p := range must(r.Audience(r.t.Context(), r.get(id))).Asked {
		names = append(names, p.Name)
	}
	return names
}

func TestAStandInAnswersWhatIsPutToTheOwnerAndNothingElse(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		eve := r.member("eve")
		r.UsePolicy(asking("approvers: {team: finance}, self_approval: true"))
		before, forTheTeam := r.hold(shell("make")), r.hold(shell("deploy prod"))
		r.away(r.ana, time.Hour, " EVE ")
		after := r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"a"}}}).ID
		for _, id := range []string{before, after} {
			equal(t, "in the queues of both", r.inQueueOf(eve, id) && r.inQueueOf(r.ana, id), true)
			equal(t, "who is pinged, and who decides", fmt.Sprint(r.pinged(id), sheet.WaitsFor(r.get(id))), "[eve]ana or eve")
		}
		equal(t, "who is pinged of the team", fmt.Sprint(r.pinged(forTheTeam)), "[ben cy]")
		refused(t, r.try(eve, forTheTeam, "approve"), refuse.CodeNotEligible, "not on the team")
		for _, span := range []review.GrantSpan{review.GrantThread, review.GrantAlways} {
			refused(t, errOf(r.Answer(t.Context(), eve, before, review.Ballot{Choice: "approve", Grant: span})), refuse.CodeNotEligible, "Only ana")
		}
		r.approve(before, eve)
		r.approve(after, eve)
		r.expect(shell("make"), review.Allow, "eve")
		finds(t, r.Keeper, "")
	})
}

func TestAStandInsSayEndsWithTheAbsence(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"by the clock, with no sweep": func(r *rig) { r.Clock.Advance(10 * time.Minute) },
		"on return":                   func(r *rig) { r.ok(r.ComeBack(r.t.Context(), r.ana)) },
		"by another stand-in":         func(r *rig) { r.away(r.ana, time.Hour, "cy") },
		"on removal":                  func(r *rig) { must(r.RemovePerson(r.t.Context(), operator, "di")) },
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				r.UsePolicy(askAlways)
				r.away(r.ana, 10*time.Minute, "di")
				open, unspent := r.hold(shell("make a")), r.hold(shell("make b"))
				r.approve(unspent, r.di)
				end(r)
				refused(t, r.try(r.di, open, "approve"), refuse.CodeNotEligible, "")
				equal(t, "di still stands in", r.get(open).StandIn.Name == "di", false)
				equal(t, "the retry is asked anew", r.hold(shell("make b")) != unspent, true)
				equal(t, "the approval can be spent", r.get(unspent).Spendable(), false)
				finds(t, r.Keeper, "")
			})
		})
	}
}

func TestAnAbsenceIsOnRecordAndEndsOnce(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.away(r.ben, time.Hour, "di")
		r.setTeams("ben", "sre")
		must(r.RemovePerson(t.Context(), operator, "di"))
		r.Clock.Advance(time.Hour)
		equal(t, "the sweeps that went well", together(r, 4, func(node *testkit.Kit, _ int) bool { return node.Sweep(t.Context()) == nil })[true], 4)
		var lines []string
		for _, event := range must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{Kind: ledger.EventsAdmin})).Items {
			if event.Type == ledger.EventAbsence {
				lines = append(lines, event.Actor+": "+event.Summary[:14])
			}
		}
		equal(t, "the record", fmt.Sprintf("%q", lines), `["server: The absence of" "server: di was removed" "ben: ben is away un"]`)
	})
}

func TestStandInsFormNoChain(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	id := r.hold(shell("make"))
	r.away(r.ana, time.Hour, "ben")
	r.away(r.ben, time.Hour, "cy")
	r.away(r.cy, time.Hour, "ana")
	refused(t, r.try(r.cy, id, "approve"), refuse.CodeNotEligible, "their stand-in ben")
	equal(t, "who is pinged, and why", fmt.Sprint(r.pinged(id), r.get(id).Shortfall.Cause), "[]ana and ben are away.")
	r.approve(id, r.ben)
}

func TestAStandInLiftsNoBar(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(asking("approvers: {team: finance, count: 2}"))
	r.away(r.ben, time.Hour, "ana")
	r.away(r.ana, time.Hour, "cy")
	id := r.hold(shell("deploy prod"))
	refused(t, r.try(r.ana, id, "approve"), refuse.CodeNotEligible, "You started this agent")
	r.approve(id, r.cy)
	equal(t, "still needed", r.get(id).Held.StillNeeded, 1)

	r.UsePolicy(asking("web_only: true"))
	id = r.hold(shell("deploy eu"))
	equal(t, "a stand-in named with a token", r.get(id).StandIn.Name, "cy")
	r.away(r.chat("slack", "U0ANA"), time.Hour, "di")
	equal(t, "a stand-in named in chat", r.get(id).StandIn.Name, "")
}

func TestTheCardsOfSomeoneAwayLeaveTheirDirectMessages(t *testing.T) {
	r := newRig(t, withChat)
	r.ok(r.SetDirectMessages(t.Context(), r.ana, true))
	direct, channel := review.Route{Surface: "slack", User: "U0ANA"}, review.Route{Surface: "slack"}
	open := r.ask(review.Request{Question: "Before?"}).ID
	equal(t, "in the channel at first", slices.Contains(r.get(open).Cards, channel), false)
	r.away(r.ana, time.Hour, "")
	equal(t, "in the channel then", slices.Contains(r.get(open).Cards, channel), true)
	later := r.ask(review.Request{Question: "After?"})
	equal(t, "a later one by direct message", slices.Contains(later.Cards, direct), false)
	r.sweepAfter(time.Hour)
	equal(t, "once she is back", slices.Contains(r.get(later.ID).Cards, direct), true)
}

func TestAPrivateAskWaitsUntilSomeoneIsBack(t *testing.T) {
	for name, standIn := range map[string]string{"the owner": "", "the stand-in": "ben"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, withChat)
			direct := review.Route{Surface: "slack", User: "U0ANA"}
			if r.away(r.ana, time.Hour, ""); standIn != "" {
				r.away(r.ben, time.Hour, "")
				r.away(r.ana, 48*time.Hour, standIn)
				direct.User = "U0BEN"
			}
			id := r.ask(review.Request{Question: "A raise?", Private: true}).ID
			equal(t, "cards", len(r.get(id).Cards), 0)
			equal(t, "in the queue", r.inQueueOf(r.ana, id), true)
			r.sweepAfter(time.Hour)
			equal(t, "once they are back", slices.Contains(r.get(id).Cards, direct), true)
		})
	}
}

func TestAnAbsenceNeedsADateAheadAndARealColleague(t *testing.T) {
	r := newRig(t)
	day := r.Now().AddDate(0, 0, 3).Format(time.DateOnly)
	equal(t, "what a date means", must(r.GoAway(t.Context(), r.ana, " "+day+" ", "")).Until.Format(time.RFC3339), day+"T23:59:59Z")
	r.Person(identity.Person{Name: "Dana Wu"})
	for words, given := range map[string][2]string{
		`such as "Dana Wu"`: {day, "dana"},
		"Say until when":    {"", "ben"}, "is no date": {"10/1/2027", ""}, "has passed": {"2020-01-01", ""}, "more than a year": {"9999-01-01", ""},
		"Nobody named": {day, "zed"}, "yourself": {day, "Ana"},
	} {
		refused(t, errOf(r.GoAway(t.Context(), r.ana, given[0], given[1])), refuse.CodeInvalidRequest, words)
	}
	refused(t, errOf(r.GoAway(t.Context(), r.hermes, day, "ben")), refuse.CodeNotEligible, "")
}
