package review_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTenNotificationsMeansTenAcrossNodes(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		notify := func(node *testkit.Kit, _ int) refuse.Code {
			return refuse.CodeOf(errOf(node.Notify(t.Context(), r.hermes, review.Notice{Title: "t"})))
		}
		equal(t, "results", fmt.Sprint(together(r, 30, notify)), "map[:10 RATE_LIMITED:20]")
		digest := must(r.Notify(t.Context(), r.hermes, review.Notice{Title: "done", Digest: true}))
		r.Clock.Advance(time.Minute)
		equal(t, "a minute later", notify(r.Kit, 0), "")
		r.ok(r.MarkRead(t.Context(), r.ben, digest.CreatedAt))
		equal(t, "unread", must(r.Unread(t.Context(), r.chat("slack", "U0BEN"))), 1)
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
		refused(t, errOf(r.Answer(t.Context(), r.ben, id, review.Ballot{Choice: "approve", Version: 1})), refuse.CodeStale, "")
		r.vote(r.ben, id, review.Ballot{Choice: "approve", Version: 2})
		is(review.ArtifactApproved)
		equal(t, "after a further edit", put("v4").State, "")
		r.vote(r.ben, r.ask(q).ID, review.Ballot{Choice: "revise", Comment: "more"})
		other := r.Agent("other", "").Actor
		r.approve(must(r.Ask(t.Context(), other, q)).ID, r.ben)
		is(review.ArtifactChangesRequested)
		refused(t, errOf(r.Artifact(t.Context(), other, "note", "n/1")), refuse.CodeNotFound, "")
		refused(t, errOf(r.PutArtifact(t.Context(), other, "note", "n/1", review.ArtifactContent{Title: "Mine"})), refuse.CodeNotEligible, "")
		refused(t, errOf(r.PutArtifact(t.Context(), other, "note", "..", review.ArtifactContent{Title: "t"})), refuse.CodeInvalidRequest, "another ID")
		refused(t, errOf(r.PutArtifact(t.Context(), other, "note", "2", review.ArtifactContent{Title: "t", URL: "javascript:x"})), refuse.CodeInvalidRequest, "url")
	})
}
