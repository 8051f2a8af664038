package review_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
)

func TestTheSummaryAddsUpToItsListUnderEveryFilter(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(`rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: wipes, match: {command: "rm *"}, effect: deny}
  - {name: pay, match: {command: "pay *"}, effect: ask, approvers: {team: finance, count: 2}}`)
		r.expect(shell("ls"), review.Allow, "")
		r.expect(shell("rm a"), review.Deny, "")
		payment := r.hold(shell("pay 5"))
		refused(t, r.try(r.di, payment, review.ChoiceApprove), review.CodeNotEligible, "")
		r.approve(payment, r.ben, r.cy)
		r.vote(r.ben, r.ask(review.Request{Question: "a"}).ID, review.Ballot{Choice: "no"})
		r.vote(r.ben, r.ask(review.Request{Question: `"outcome":"denied"`}).ID, review.Ballot{Choice: "yes", Comment: `"outcome":"denied"`})
		must(r.Withdraw(t.Context(), r.hermes, r.ask(review.Request{Question: "b"}).ID))
		r.ok(r.try(r.ben, must(r.TestRule(t.Context(), r.ana, "pay")).ID, review.ChoiceDeny))
		lapsing := r.ask(review.Request{Question: "c", ExpiresIn: time.Hour})
		for _, name := range []string{"a", "b", "c", "d"} {
			must(r.Notify(t.Context(), r.Agent(name, "").Actor, review.Notice{Title: "Done"}))
		}
		r.Clock.Advance(2 * time.Hour)
		r.get(lapsing.ID)

		figures := regexp.MustCompile(`\(.*?\)|\d+ other agents?|last \d+|(\d+)`)
		for _, agent := range []string{"", "hermes", "d", "nobody"} {
			for _, kind := range append(review.EventKinds(), "") {
				a := must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{Agent: agent, Kind: kind, Paging: review.Paging{Limit: review.MaxPageSize}}))
				total := 0
				for _, figure := range figures.FindAllStringSubmatch(a.Summary, -1) {
					n, _ := strconv.Atoi(figure[1])
					total += n
				}
				if total != len(a.Items) || strings.HasPrefix(a.Summary, "Nothing") != (total == 0) {
					t.Errorf("agent %q, kind %q: %q above %d rows", agent, kind, a.Summary, len(a.Items))
				}
			}
		}
		for _, agent := range []string{"", "hermes"} {
			summary := must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{Agent: agent})).Summary
			for _, want := range []string{"made 2 tool calls (1 denied)", "got 3 answers (1 denied)", "had 1 expired review"} {
				if !strings.Contains(summary, want) {
					t.Errorf("%q lacks %q", summary, want)
				}
			}
		}
	})
}
