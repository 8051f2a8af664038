package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTenNotificationsMeansTenAcrossNodes(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		notify := func(node *testkit.Kit, _ int) review.Code {
			return review.CodeOf(errOf(node.Notify(t.Context(), r.hermes, review.Notice{Title: "t"})))
		}
		equal(t, "results", fmt.Sprint(together(r, 30, notify)), "map[:10 RATE_LIMITED:20]")
		digest := must(r.Notify(t.Context(), r.hermes, review.Notice{Title: "done", Digest: true}))
		r.Clock.Advance(time.Minute)
		equal(t, "a minute later", notify(r.Kit, 0), "")
		r.ok(r.MarkRead(t.Context(), r.ben, digest.CreatedAt))
		equal(t, "unread", must(r.Unread(t.Context(), r.chat(review.ViaSlack, "U0BEN"))), 1)
	})
}

func TestAnArtifactsApprovalIsForOneVersion(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		put := func(body string) *review.Artifact {
			return must(r.PutArtifact(t.Context(), r.hermes, "note", "n/1", review.ArtifactContent{Title: "Notes", Body: body}))
		}
		q := review.Request{Question: "q", LinkedType: "note", LinkedID: "n/1", Choices: []string{"approve", "revise"}}
		id := r.ask(q).ID
		badge := put("v1").BadgeToken
		is := func(want review.ArtifactState) {
			t.Helper()
			equal(t, "the state", must(r.Badge(t.Context(), badge)), want)
		}
		is(review.ArtifactUnderReview)
		r.approve(id, r.ben)
		equal(t, "after the same content again", put("v1").State, review.ArtifactApproved)
		equal(t, "after an edit", put("v2").State, "")

		id = r.ask(q).ID
		put("v3")
		refused(t, errOf(r.Answer(t.Context(), r.ben, id, review.Ballot{Choice: "approve", Version: 1})), review.CodeStale, "")
		r.vote(r.ben, id, review.Ballot{Choice: "approve", Version: 2})
		is(review.ArtifactApproved)
		equal(t, "after a further edit", put("v4").State, "")
		r.vote(r.ben, r.ask(q).ID, review.Ballot{Choice: "revise", Comment: "more"})
		other := r.Agent("other", "").Actor
		r.approve(must(r.Ask(t.Context(), other, q)).ID, r.ben)
		is(review.ArtifactChangesRequested)
		refused(t, errOf(r.Artifact(t.Context(), other, "note", "n/1")), review.CodeNotFound, "")
		refused(t, errOf(r.PutArtifact(t.Context(), other, "note", "n/1", review.ArtifactContent{Title: "Mine"})), review.CodeNotEligible, "")
		refused(t, errOf(r.PutArtifact(t.Context(), other, "note", "..", review.ArtifactContent{Title: "t"})), review.CodeInvalidRequest, "another ID")
		refused(t, errOf(r.PutArtifact(t.Context(), other, "note", "2", review.ArtifactContent{Title: "t", URL: "javascript:x"})), review.CodeInvalidRequest, "url")
	})
}

func TestTheSummaryCoversTheWholeWindow(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.ask(review.Request{Question: "old"})
		r.Clock.Advance(8 * 24 * time.Hour)
		for _, id := range []string{"a", "b"} {
			must(r.PutArtifact(t.Context(), r.hermes, "note", id, review.ArtifactContent{Title: id}))
		}
		r.ask(review.Request{Question: "new"})
		for want, f := range map[string]feed.ActivityFilter{
			"hermes wrote 2 notes and asked 1 question in the last 7 days":   {Paging: review.Paging{Limit: 1}},
			"hermes wrote 2 notes and asked 2 questions in the last 30 days": {Window: 30 * 24 * time.Hour},
			"hermes asked 1 question in the last hour":                       {Window: time.Hour, Kind: review.EventsQuestion},
			"hermes asked 1 question between":                                {Until: r.Now().Add(-48 * time.Hour)},
			"Nothing from scout in the last 7 days":                          {Agent: "scout"},
		} {
			if got := must(r.Activity(t.Context(), r.ben, f)).Summary; !strings.HasPrefix(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestCursorsNeitherSkipNorRepeatUnderConcurrentWrites(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		walk := func(node *testkit.Kit) (seqs []int64) {
			for f := (feed.ActivityFilter{Paging: review.Paging{Limit: 7}}); ; {
				page := must(node.Activity(t.Context(), r.ana, f))
				for _, event := range page.Items {
					seqs = append(seqs, event.Seq)
				}
				if f.Cursor = page.Next; page.Next == "" {
					return seqs
				}
			}
		}
		agents, walks := []review.Actor{r.hermes, r.Agent("b", "").Actor, r.Agent("c", "").Actor}, make([][]int64, 12)
		together(r, len(walks), func(node *testkit.Kit, i int) bool {
			for range 10 {
				must(node.Ask(t.Context(), agents[i%3], review.Request{Question: "q"}))
			}
			walks[i] = walk(node)
			return true
		})
		final := walk(r.Kit)
		equal(t, "events", len(final), 120)
		for _, seen := range walks {
			if !slices.Equal(seen, final[len(final)-len(seen):]) {
				t.Fatalf("a reader saw %v of %v", seen, final)
			}
		}
	})
}

func TestInsightsSuggestOnlyWhatPeopleAlwaysApprove(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask")
	for range 5 {
		for _, command := range []string{"make docs", "rm -rf build", "make a*"} {
			id := r.hold(shell(command))
			r.Clock.Advance(time.Minute)
			r.approve(id, r.ana)
			r.expect(shell(command), review.Allow, "")
		}
	}
	insights := must(r.Insights(t.Context(), r.ben))
	equal(t, "the median", insights.Median.Round(time.Minute), time.Minute)
	equal(t, "asked and suggested", fmt.Sprint(insights.Rules[0].Asked, len(insights.Rules[0].Suggestions)), "15 1")
	r.UsePolicy("rules:\n" + insights.Rules[0].Suggestions[0])
	r.expect(shell("make docs"), review.Allow, "")
	r.hold(shell("make deploy"))
}
