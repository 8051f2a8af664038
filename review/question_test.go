package review_test

import (
	"fmt"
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

func TestRequestsAreRefusedWithTheirCause(t *testing.T) {
	r := newRig(t)
	long := func(n int) string { return strings.Repeat("𝒳", n) }
	for words, q := range map[string]review.Request{
		"question is empty":            {Question: " \u200b\n"},
		"question has 2001 characters": {Question: long(2001)},
		"context has 2001 characters":  {Question: "q", Context: long(2001)},
		"choices has 1 label":          {Question: "q", Choices: []string{"a"}},
		"choices has 0 labels":         {Question: "q", Choices: []string{}},
		"choices has 11 labels":        {Question: "q", Choices: strings.Split("abcdefghijk", "")},
		"choices[1] has 121":           {Question: "q", Choices: []string{"a", long(121)}},
		`offers "a " twice`:            {Question: "q", Choices: []string{"a", "a "}},
		`choice_notes["yes"] has 201`:  {Question: "q", ChoiceNotes: map[string]string{"yes": long(201)}},
		`choice_outcomes["yes"] is`:    {Question: "q", ChoiceOutcomes: map[string]review.Outcome{"yes": "maybe"}},
		"linked_id is empty":           {Question: "q", LinkedType: "note"},
		"linked_type is":               {Question: "q", LinkedID: "x"},
		`team "legal" has no members`:  {Question: "q", Team: "Legal"},
		"expires_in is negative":       {Question: "q", ExpiresIn: -1},
		"allows no callback host":      {Question: "q", CallbackURL: "https://hooks.example.com"},
		`kind is "action"`:             {Question: "q", Kind: review.KindAction},
		"takes no choices":             {Question: "q", Kind: review.KindClarification, Choices: []string{"a", "b"}},
		"plan.steps is empty":          {Kind: review.KindPlan},
		"session.id holds a control":   {Question: "q", Session: review.SessionInfo{ID: "a\x00"}},
	} {
		refused(t, errOf(r.Ask(t.Context(), r.hermes, q)), refuse.CodeInvalidRequest, words)
	}
	err := errOf(r.Ask(t.Context(), r.hermes, review.Request{Question: "q", ChoiceNotes: map[string]string{"Yes": "x", "no": "y"}}))
	refused(t, err, refuse.CodeInvalidChoiceNotes, `Sent: "Yes", "no". Offered: "yes", "no"`)
	equal(t, "what was stored", len(must(r.List(t.Context(), r.ana, review.Filter{})).Items), 0)
}

func TestPlainLabelsHaveOutcomesUnlessToldOtherwise(t *testing.T) {
	asked := newRig(t).ask(review.Request{
		Question: "q", Choices: []string{"APPROVE", " Send_Back", "request-changes", "Reject", "hold", "yes", "ship", "yes please"},
		ChoiceOutcomes: map[string]review.Outcome{"yes": "none", "ship": review.Approved},
	})
	for i, want := range []review.Outcome{review.Approved, review.ChangesRequested, review.ChangesRequested, review.Denied, "", "", review.Approved, ""} {
		equal(t, asked.Choices[i].Label, asked.Choices[i].Outcome, want)
	}
}

func TestAnAnswerIsCheckedAndFinal(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		text := "a\x00b " + strings.Repeat("𝒳", 1996)
		id := r.ask(review.Request{Question: text, Choices: []string{"yes", "revise"}}).ID
		refused(t, r.try(r.hermes, id, "yes"), refuse.CodeNotEligible, "can never answer")
		refused(t, r.try(r.ben, id, "YES"), refuse.CodeInvalidChoice, `"yes", "revise"`)
		refused(t, errOf(r.Answer(t.Context(), r.ben, id, review.Ballot{Choice: "revise", Comment: " \u200b"})),
			refuse.CodeCommentRequired, `The "revise" answer requires a comment — say why, so the agent can act on it`)
		refused(t, errOf(r.Answer(t.Context(), r.ben, id, review.Ballot{Choice: "yes", Version: 2})), refuse.CodeStale, "version 2")
		r.vote(r.ben, id, review.Ballot{Choice: "revise", Comment: "shorter"})

		standing, err := r.Answer(t.Context(), r.ana, id, review.Ballot{Choice: "yes"})
		refused(t, err, refuse.CodeNotOpen, `ben already answered "revise"`)
		equal(t, "the standing answer", *standing.Answer, review.Answer{Choice: "revise", Outcome: review.ChangesRequested, Comment: "shorter", By: "ben"})
		refused(t, errOf(r.Withdraw(t.Context(), r.hermes, id)), refuse.CodeNotOpen, "final")
		equal(t, "the question", r.get(id).Question, text)
		equal(t, "refusals on record", r.count(id, ledger.EventRefused), 3)
	})
}

func TestFiftyAnswersAtOnceYieldOne(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		id := r.ask(review.Request{Question: "q"}).ID
		codes := together(r, 50, func(node *testkit.Kit, i int) refuse.Code {
			return refuse.CodeOf(errOf(node.Answer(t.Context(), []identity.Actor{r.ana, r.ben, r.cy}[i%3], id, review.Ballot{Choice: "yes"})))
		})
		equal(t, "results", fmt.Sprint(codes), "map[:1 NOT_OPEN:49]")
		equal(t, "answers on record", r.count(id, ledger.EventAnswered), 1)
	})
}

func TestAnAgentSeesOnlyItsOwn(t *testing.T) {
	r := newRig(t)
	id, other := r.ask(review.Request{Question: "q", Session: laptop}).ID, r.Agent("other", "").Actor
	refused(t, errOf(r.Get(t.Context(), other, id)), refuse.CodeNotFound, "")
	refused(t, errOf(r.Wait(t.Context(), other, id, "", time.Minute)), refuse.CodeNotFound, "")
	refused(t, errOf(r.Withdraw(t.Context(), other, id)), refuse.CodeNotFound, "")
	refused(t, errOf(r.Session(t.Context(), other, "hermes", laptop.ID)), refuse.CodeNotFound, "")
	refused(t, errOf(r.Activity(t.Context(), other, feed.ActivityFilter{})), refuse.CodeNotEligible, "")
	equal(t, "its list", len(must(r.List(t.Context(), other, review.Filter{Agent: "hermes"})).Items), 0)
	for _, target := range []string{id, "rev_none"} {
		leaked, err := r.Answer(t.Context(), other, target, review.Ballot{Choice: "yes"})
		refused(t, err, refuse.CodeNotEligible, "can never answer")
		equal(t, "the review", leaked, nil)
	}
	refused(t, errOf(r.Get(t.Context(), identity.Actor{}, id)), refuse.CodeNotFound, "")
}

func TestAnIdempotencyKeyOpensOneReview(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		q := review.Request{Question: "q", IdempotencyKey: "k"}
		ids := together(r, 10, func(node *testkit.Kit, _ int) string { return must(node.Ask(t.Context(), r.hermes, q)).ID })
		equal(t, "reviews", len(ids), 1)
		equal(t, "another agent's shares the ID", ids[must(r.Ask(t.Context(), r.Agent("other", "").Actor, q)).ID], 0)
		q.Context = "changed"
		refused(t, errOf(r.Ask(t.Context(), r.hermes, q)), refuse.CodeIdempotencyConflict, "different request")
	})
}

func TestOnlyTheTeamAnswers(t *testing.T) {
	r := newRig(t)
	asked := r.ask(review.Request{Question: "q", Team: "SRE"})
	refused(t, r.try(r.ana, asked.ID, "yes"), refuse.CodeNotEligible, "not on the team sre")
	equal(t, "people asked", len(must(r.Audience(t.Context(), asked)).Asked), 2)
	equal(t, "for ana", len(must(r.List(t.Context(), r.ana, review.Filter{ForMe: true})).Items), 0)
	equal(t, "for di", len(must(r.List(t.Context(), r.di, review.Filter{ForMe: true})).Items), 1)
	r.ok(r.try(r.di, asked.ID, "no"))
}

func TestALateSweepLetsNoLateAnswerThrough(t *testing.T) {
	r := newRig(t)
	id := r.ask(review.Request{Question: "q", ExpiresIn: time.Hour}).ID
	r.Clock.Advance(time.Hour)
	refused(t, r.try(r.ana, id, "yes"), refuse.CodeNotOpen, "expired")
	equal(t, "outcome", r.get(id).Outcome(), "")
	equal(t, "expiries on record", r.count(id, ledger.EventExpired), 1)
}

func TestEachWarningFiresOnceAcrossNodes(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		id := r.ask(review.Request{Question: "Which region?"}).ID
		for _, step := range []struct {
			later    time.Duration
			warnings int
		}{{23 * time.Hour, 0}, {time.Hour, 1}, {47 * time.Hour, 1}, {time.Hour, 2}, {1000 * time.Hour, 2}} {
			r.Clock.Advance(step.later)
			equal(t, "good sweeps", together(r, 4, func(node *testkit.Kit, _ int) error { return node.Sweep(t.Context()) })[nil], 4)
			equal(t, "warnings", r.count(id, ledger.EventEscalated), step.warnings)
		}
		notes := must(r.Notifications(t.Context(), r.ana, "", review.Paging{})).Items
		equal(t, "the last warning", notes[0].Title+": "+notes[0].Body, "Still waiting for an answer after 72 hours: Which region?")
		equal(t, "status", r.get(id).Status, review.StatusOpen)
		equal(t, "cards and replies", len(r.get(id).Deliveries), 6)
	}, withChat)
}

func TestAClarificationTakesTypedText(t *testing.T) {
	r := newRig(t)
	id := r.ask(review.Request{Kind: review.KindClarification, Question: "Which one?"}).ID
	refused(t, r.try(r.ben, id, "yes"), refuse.CodeInvalidChoice, "no choices")
	refused(t, r.try(r.ben, id, ""), refuse.CodeCommentRequired, "")
	equal(t, "the answer", *r.vote(r.ben, id, review.Ballot{Comment: "the blue one"}).Answer, review.Answer{Comment: "the blue one", By: "ben"})
}

func TestOpenReviewsAreLimitedPerAgent(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		codes := together(r, 12, func(node *testkit.Kit, _ int) refuse.Code {
			return refuse.CodeOf(errOf(node.Ask(t.Context(), r.hermes, review.Request{Question: "q"})))
		})
		equal(t, "results", fmt.Sprint(codes), "map[:3 RATE_LIMITED:9]")
		refused(t, errOf(r.Submit(t.Context(), r.hermes, shell("terraform apply"))), refuse.CodeRateLimited, "COUNTERSIGN_MAX_OPEN_REVIEWS")
		r.ok(errOf(r.Ask(t.Context(), r.Agent("other", "").Actor, review.Request{Question: "q"})))
	}, func(c *review.Config) { c.Limits.OpenReviews = 3 })
}

func TestListsPageAndFilter(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		for i := range 7 {
			r.ask(review.Request{Question: fmt.Sprintf("É %d%%", i)})
		}
		var seen string
		for f := (review.Filter{Paging: review.Paging{Limit: 3}}); ; {
			page := must(r.List(t.Context(), r.hermes, f))
			for _, item := range page.Items {
				seen += item.Question[3:4]
			}
			r.ask(review.Request{Question: "newer"})
			if f.Cursor = page.Next; page.Next == "" {
				break
			}
		}
		equal(t, "the pages", seen, "6543210")
		for text, want := range map[string]int{"é 3": 1, "%": 7, "_": 0, "\x00'": 0} {
			equal(t, "matches of "+text, len(must(r.List(t.Context(), r.ana, review.Filter{Text: text})).Items), want)
		}
		for words, f := range map[string]review.Filter{
			"cursor": {Paging: review.Paging{Cursor: "x"}}, "status is": {Status: "x"}, "outcome is": {Outcome: "x"}, "kind is": {Kinds: []review.Kind{"x"}},
		} {
			refused(t, errOf(r.List(t.Context(), r.ana, f)), refuse.CodeInvalidRequest, words)
		}
	})
}

func TestWaitingReviewsGetCardsOnChatThatIsSetUpLater(t *testing.T) {
	r := newRig(t)
	id := r.ask(review.Request{Question: "q"}).ID
	r.ok(testkit.On(t, r.Database, withChat).Sweep(t.Context()))
	equal(t, "cards", len(r.get(id).Deliveries), 2)
}
