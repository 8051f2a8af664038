package feed_test

import (
	"regexp"
	"slices"
	"strconv"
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

func TestTheSummaryAddsUpToItsListUnderEveryFilter(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy(`rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: wipes, match: {command: "rm *"}, effect: deny}
  - {name: pay, match: {command: "pay *"}, effect: ask, approvers: {team: finance, count: 2}}`)
		r.Expect(r.Hermes, testkit.Shell("ls"), review.Allow, "")
		r.Expect(r.Hermes, testkit.Shell("rm a"), review.Deny, "")
		payment := r.Hold(r.Hermes, testkit.Shell("pay 5"))
		testkit.Refused(t, r.Try(r.Di, payment, review.ChoiceApprove), refuse.CodeNotEligible, "")
		r.Approve(payment, r.Ben, r.Cy)
		r.Vote(r.Ben, r.Asked(r.Hermes, review.Request{Question: "a"}).ID, review.Ballot{Choice: "no"})
		r.Vote(r.Ben, r.Asked(r.Hermes, review.Request{Question: `"outcome":"denied"`}).ID, review.Ballot{Choice: "yes", Comment: `"outcome":"denied"`})
		testkit.Got(r.Withdraw(t.Context(), r.Hermes, r.Asked(r.Hermes, review.Request{Question: "b"}).ID))
		r.OK(r.Try(r.Ben, testkit.Got(r.TestRule(t.Context(), r.Ana, "pay")).ID, review.ChoiceDeny))
		lapsing := r.Asked(r.Hermes, review.Request{Question: "c", ExpiresIn: time.Hour})
		for _, name := range []string{"a", "b", "c", "d"} {
			testkit.Got(r.Notify(t.Context(), r.Agent(name, "").Actor, review.Notice{Title: "Done"}))
		}
		r.Clock.Advance(2 * time.Hour)
		testkit.Got(r.Get(t.Context(), r.Ana, lapsing.ID))

		figures := regexp.MustCompile(`\(.*?\)|\d+ other agents?|last \d+|(\d+)`)
		for _, agent := range []string{"", "hermes", "d", "nobody"} {
			for _, kind := range append(ledger.EventKinds(), "") {
				a := testkit.Got(r.Activity(t.Context(), r.Ana, feed.ActivityFilter{Agent: agent, Kind: kind, Paging: review.Paging{Limit: review.MaxPageSize}}))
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
			summary := testkit.Got(r.Activity(t.Context(), r.Ana, feed.ActivityFilter{Agent: agent})).Summary
			for _, want := range []string{"made 2 tool calls (1 denied)", "got 3 answers (1 denied)", "had 1 expired review"} {
				if !strings.Contains(summary, want) {
					t.Errorf("%q lacks %q", summary, want)
				}
			}
		}
	})
}

func TestTheSummaryCoversTheWholeWindow(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.Asked(r.Hermes, review.Request{Question: "old"})
		r.Clock.Advance(8 * 24 * time.Hour)
		for _, id := range []string{"a", "b"} {
			testkit.Got(r.PutArtifact(t.Context(), r.Hermes, "note", id, review.ArtifactContent{Title: id}))
		}
		r.Asked(r.Hermes, review.Request{Question: "new"})
		for want, f := range map[string]feed.ActivityFilter{
			"hermes wrote 2 notes and asked 1 question in the last 7 days":   {Paging: review.Paging{Limit: 1}},
			"hermes wrote 2 notes and asked 2 questions in the last 30 days": {Window: 30 * 24 * time.Hour},
			"hermes asked 1 question in the last hour":                       {Window: time.Hour, Kind: ledger.EventsQuestion},
			"hermes asked 1 question between":                                {Until: r.Now().Add(-48 * time.Hour)},
			"Nothing from scout in the last 7 days":                          {Agent: "scout"},
		} {
			if got := testkit.Got(r.Activity(t.Context(), r.Ben, f)).Summary; !strings.HasPrefix(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestALongSummaryHasATotalForItsHeadline(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.Asked(r.Hermes, review.Request{Question: "first"})
		short := testkit.Got(r.Activity(t.Context(), r.Ben, feed.ActivityFilter{}))
		if short.Headline != short.Summary || short.Breakdown != nil {
			t.Errorf("%q is shown as %q over %q", short.Summary, short.Headline, short.Breakdown)
		}
		for _, name := range []string{"a", "b"} {
			r.Asked(r.Agent(strings.Repeat(name, 50), "").Actor, review.Request{Question: "next"})
		}
		long := testkit.Got(r.Activity(t.Context(), r.Ben, feed.ActivityFilter{}))
		if long.Headline != "3 events of 3 agents in the last 7 days" || strings.Join(long.Breakdown, "; ")+" in the last 7 days" != long.Summary {
			t.Errorf("%q is shown as %q over %q", long.Summary, long.Headline, long.Breakdown)
		}
	})
}

func TestCursorsNeitherSkipNorRepeatUnderConcurrentWrites(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		walk := func(node *testkit.Kit) (seqs []int64) {
			for f := (feed.ActivityFilter{Paging: review.Paging{Limit: 7}}); ; {
				page := testkit.Got(node.Activity(t.Context(), r.Ana, f))
				for _, event := range page.Items {
					seqs = append(seqs, event.Seq)
				}
				if f.Cursor = page.Next; page.Next == "" {
					return seqs
				}
			}
		}
		agents, walks := []identity.Actor{r.Hermes, r.Agent("b", "").Actor, r.Agent("c", "").Actor}, make([][]int64, 12)
		testkit.Together(r.Kit, len(walks), func(node *testkit.Kit, i int) bool {
			for range 10 {
				testkit.Got(node.Ask(t.Context(), agents[i%3], review.Request{Question: "q"}))
			}
			walks[i] = walk(node)
			return true
		})
		final := walk(r.Kit)
		testkit.Equal(t, "events", len(final), 120)
		for _, seen := range walks {
			if !slices.Equal(seen, final[len(final)-len(seen):]) {
				t.Fatalf("a reader saw %v of %v", seen, final)
			}
		}
	})
}
