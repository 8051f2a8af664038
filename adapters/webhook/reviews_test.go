package webhook_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAQuestionHasTheDocumentedShape(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		s := siteOn(t, kit)
		const question = `{"question": "Ship 4.2?", "context": "CI is green.", "choices": ["ship", "hold", "revise"],
			"choice_notes": {"ship": "Goes live."}, "choice_outcomes": {"ship": "approved"}, "linked_type": "note", "linked_id": "n1",
			"team": "finance", "expires_in": "24h", "session": {"id": "s1", "turn": "3", "forked_from": null}}`
		s.conforms(*s.doc.Paths["/api/v1/reviews"]["post"].RequestBody, "application/json", []byte(question))
		asked := s.send(s.hermes, "POST reviews", question).is(http.StatusCreated,
			"kind", `"question"`, "status", `"open"`, "agent", `"hermes"`, "question", `"Ship 4.2?"`, "context", `"CI is green."`,
			"choices", `["ship","hold","revise"]`, "choice_notes", `{"ship":"Goes live."}`,
			"choice_outcomes", `{"revise":"changes_requested","ship":"approved"}`,
			"linked_type", `"note"`, "linked_id", `"n1"`, "team", `"finance"`, "expires_in", `"24h"`, "session", `{"id":"s1","turn":"3"}`,
			"outcome", "null", "answer_choice", "null", "answer_comment", "null", "answered_by", "null", "answered_at", "null", "votes", "[]")
		id := asked.text("id")
		equal(t, "url", asked.text("url"), "https://countersign.example/reviews/"+id)

		answer := "POST reviews/" + id + "/answer"
		s.send(s.hermes, answer, `{"choice": "ship"}`).refused(http.StatusForbidden, "NOT_ELIGIBLE")
		s.send(s.ada, answer, `{"choice": "ship"}`).refused(http.StatusForbidden, "NOT_ELIGIBLE", "finance")
		s.send(s.bob, answer, `{"choice": "maybe"}`).refused(http.StatusUnprocessableEntity, "INVALID_CHOICE")
		s.send(s.bob, answer, `{"choice": "revise", "comment": " "}`).refused(http.StatusUnprocessableEntity, "COMMENT_REQUIRED", `The "revise" answer requires a comment`)
		s.send(s.bob, answer, `{"choice": "ship", "version": 7}`).refused(http.StatusConflict, "STALE")
		s.send(s.bob, answer, `{"choice": "revise", "comment": "Add notes.", "version": 1}`).is(http.StatusOK, "status", `"answered"`)
		s.send(s.cy, answer, `{"choice": "ship"}`).refused(http.StatusConflict, "NOT_OPEN", "bob")
		s.send(s.hermes, "POST reviews/"+id+"/withdraw", "").refused(http.StatusConflict, "NOT_OPEN")

		read := s.send(s.hermes, "GET reviews/"+id+"?wait=30s", "").is(http.StatusOK,
			"outcome", `"changes_requested"`, "answer_choice", `"revise"`, "answer_comment", `"Add notes."`, "answered_by", `"bob"`)
		at := testkit.Must(time.Parse(time.RFC3339, read.text("answered_at")))(t)
		equal(t, "the zone of answered_at", at.Location(), time.UTC)
		s.send(kit.Agent("other", ""), "GET reviews/"+id, "").refused(http.StatusNotFound, "NOT_FOUND")

		stored := testkit.Must(kit.Get(t.Context(), identity.Operator(), id))(t)
		equal(t, "a callback's payload", string(testkit.Must(webhook.EncodeReview(kit.Engine, stored))(t))+"\n", read.Body.String())
	})
}

func TestTheEngineWordsRefusalsOfContent(t *testing.T) {
	s := newSite(t)
	for body, field := range map[string]string{
		`{}`: "question", `null`: "question", `{"question": "q", "kind": "action"}`: "kind",
		`{"question": "` + strings.Repeat("é", 2001) + `"}`: "question",
		`{"question": "q", "choices": []}`:                  "choices",
		`{"question": "q", "choices": ["a", null]}`:         "choices",
		`{"question": "q", "expires_in": "1d"}`:             "expires_in",
		`{"question": "q", "expires_in": "0s"}`:             "expires_in",
		`{"question": "q", "expires_in": "-1h"}`:            "expires_in",
		`{"question": "q", "session": {"mode": "fast"}}`:    "session.mode",
	} {
		s.send(s.hermes, "POST reviews", body).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", field)
	}
	s.send(s.hermes, "POST reviews", `{"question": "q", "choice_notes": {"maybe": "x"}}`).
		refused(http.StatusUnprocessableEntity, "INVALID_CHOICE_NOTES").is(http.StatusUnprocessableEntity, "sent", `["maybe"]`, "offered", `["yes","no"]`)
	s.send(s.hermes, "GET reviews", "").is(http.StatusOK, "items", "[]", "next_cursor", "null")
}

func TestTheLargestQuestionFitsWithEveryCharacterEscaped(t *testing.T) {
	s := newSite(t)
	text := func(n int) string { return strings.Repeat(`\ud83d\ude00`, n) }
	var choices, notes []string
	for i := range review.MaxChoices {
		label := fmt.Sprintf(`"%d%s"`, i, text(review.MaxLabel-1))
		choices, notes = append(choices, label), append(notes, label+`:"`+text(review.MaxNote)+`"`)
	}
	asked := s.send(s.hermes, "POST reviews", fmt.Sprintf(`{"question":"%s","context":"%[1]s","choices":[%s],"choice_notes":{%s}}`,
		text(review.MaxQuestion), strings.Join(choices, ","), strings.Join(notes, ","))).is(http.StatusCreated)
	equal(t, "the question", asked.text("question"), strings.Repeat("😀", review.MaxQuestion))
}

func TestAnIdempotencyKeyReturnsTheFirstReview(t *testing.T) {
	s := newSite(t)
	first := s.send(s.hermes, "POST reviews", `{"question": "a", "context": "b"}`, "Idempotency-Key", "k").is(http.StatusCreated)
	s.send(s.hermes, "POST reviews", `{"context":"b","question":"a"}`, "Idempotency-Key", "k").is(http.StatusCreated, "id", string(first.fields["id"]))
	s.send(s.hermes, "POST reviews", `{"question": "c"}`, "Idempotency-Key", "k").refused(http.StatusConflict, "IDEMPOTENCY_CONFLICT")
}

func TestAWaitEndsWithTheAnswerOrItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		id := s.send(s.hermes, "POST reviews", `{"question": "q"}`).text("id")
		began := time.Now()
		s.send(s.hermes, "GET reviews/"+id+"?wait=3s", "").is(http.StatusOK, "status", `"open"`)
		equal(t, "the wait", time.Since(began), 3*time.Second)

		time.AfterFunc(time.Second, func() { s.send(s.ada, "POST reviews/"+id+"/answer", `{"choice": "yes"}`) })
		s.send(s.hermes, "GET reviews/"+id+"?wait=1h", "").is(http.StatusOK, "outcome", `"approved"`)
		equal(t, "both waits", time.Since(began), 4*time.Second)
		synctest.Wait()
	})
}

func TestListsFilterAndPage(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent := s.as(s.hermes)
	var ids []string
	for _, q := range []client.ReviewRequest{
		{Question: "one"}, {Question: "two", Team: "finance"}, {Question: "three", Kind: client.KindClarification}, {Question: "four"},
	} {
		s.Clock.Advance(time.Second)
		ids = append(ids, testkit.Must(agent.Ask(ctx, q))(t).ID)
	}
	equal(t, "the status", testkit.Must(agent.Withdraw(ctx, ids[3]))(t).Status, client.StatusWithdrawn)
	s.Clock.Advance(time.Second)
	testkit.Must(s.as(s.Agent("other", "")).Ask(ctx, client.ReviewRequest{Question: "five", Team: "finance"}))(t)

	for _, c := range []struct {
		who    testkit.Caller
		filter client.ReviewFilter
		want   string
	}{
		{s.hermes, client.ReviewFilter{}, "four three two one"},
		{s.hermes, client.ReviewFilter{Agent: "other", Status: "open"}, "three two one"},
		{s.ada, client.ReviewFilter{Status: "open"}, "five three two one"},
		{s.ada, client.ReviewFilter{ForMe: true}, "three one"},
		{s.ada, client.ReviewFilter{Status: "closed"}, "four"},
		{s.ada, client.ReviewFilter{Kind: client.KindClarification}, "three"},
		{s.ada, client.ReviewFilter{Agent: "other"}, "five"},
		{s.ada, client.ReviewFilter{Text: "TWO"}, "two"},
	} {
		var got []string
		for c.filter.Limit = 2; ; {
			page := testkit.Must(s.as(c.who).Reviews(ctx, c.filter))(t)
			for _, r := range page.Items {
				got = append(got, r.Question)
			}
			if c.filter.Cursor = page.Next(); c.filter.Cursor == "" {
				break
			}
		}
		equal(t, fmt.Sprintf("%+v", c.filter), strings.Join(got, " "), c.want)
	}
}

func TestPlansAndClarifications(t *testing.T) {
	s := newSite(t)
	first := s.send(s.hermes, "POST reviews", `{"kind": "plan", "plan": {"targets": ["db"], "steps": ["drop"]}, "session": {"id": "s1"}}`).
		is(http.StatusCreated, "plan", `{"targets":["db"],"steps":["drop"]}`, "choices", `["approve","feedback","reject"]`).text("id")
	s.send(s.hermes, "GET sessions/s1", "").is(http.StatusOK, "state", `"ACTION_REQUIRED"`)
	s.send(s.ada, "POST reviews/"+first+"/answer", `{"choice": "feedback", "comment": "Back up first."}`).is(http.StatusOK)
	second := s.send(s.hermes, "POST reviews", `{"kind": "plan", "plan": {"steps": ["back up", "drop"]}, "session": {"id": "s1"}, "revises": "`+first+`"}`)
	if !strings.Contains(second.text("plan_diff"), "+1. back up") {
		t.Errorf("the revision shows no change: %s", second.Body)
	}
	s.send(s.ada, "POST reviews/"+second.text("id")+"/answer", `{"choice": "approve"}`).is(http.StatusOK)
	s.send(s.ada, "GET sessions/s1", "").is(http.StatusOK, "state", `"RUNNING"`, "pending", "[]", "plan_id", string(second.fields["id"]))

	id := s.send(s.hermes, "POST reviews", `{"kind": "clarification", "question": "Which region?"}`).is(http.StatusCreated, "choices", "[]").text("id")
	s.send(s.ada, "POST reviews/"+id+"/answer", `{"comment": "eu-west-1"}`).is(http.StatusOK, "answer_comment", `"eu-west-1"`, "outcome", "null")
}

func TestAnAgentSeesThatItsCardIsUndelivered(t *testing.T) {
	s := newSite(t, func(c *review.Config) { c.Surfaces = []identity.Via{"slack"} })
	ctx, agent := t.Context(), s.as(s.hermes)
	id := testkit.Must(agent.Ask(ctx, client.ReviewRequest{Question: "q"}))(t).ID
	attempt := func(result func(*review.Delivery)) *client.Review {
		d := testkit.Must(s.Outbox().Claim(ctx, review.Lane{Surface: "slack"}, s.Now(), s.Now().Add(time.Minute)))(t)
		result(d)
		if _, err := s.Outbox().Release(ctx, d); err != nil {
			t.Fatal(err)
		}
		return testkit.Must(agent.Get(ctx, id, 0))(t)
	}
	failed := attempt(func(d *review.Delivery) { d.Attempts, d.Error, d.Lasting = 1, "Invite the bot.", true })
	if f := failed.DeliveryFailures; !failed.Open() || len(f) != 1 || f[0].Surface != "slack" || f[0].Error != "Invite the bot." || !f[0].Lasting {
		t.Errorf("after a failure: %+v", failed)
	}
	equal(t, "the failures once it is shown", len(attempt(func(d *review.Delivery) { d.Shown = d.Wanted }).DeliveryFailures), 0)
}

func TestRepliesWithLargeReviewsAreBounded(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	file := strings.Repeat("a plain line of a large file\n", 30_000)
	for n := range 3 {
		edit := client.Action{Kind: "edit", Path: fmt.Sprint("/srv/", n), Current: file, Proposed: file + "more\n"}
		testkit.Must(s.as(s.hermes).Act(ctx, client.ActionRequest{Action: edit, Session: client.SessionInfo{ID: "s1"}}, 0))(t)
	}
	// Each review is W if it is whole, and a if it is marked as abridged and shows no part of its action.
	forms := func(reviews []client.Review) (letters string) {
		for _, r := range reviews {
			if r.Abridged && r.Action == nil {
				letters += "a"
			} else if !r.Abridged && r.Action.Current == file {
				letters += "W"
			}
		}
		return letters
	}
	first := testkit.Must(s.as(s.ada).Reviews(ctx, client.ReviewFilter{}))(t)
	second := testkit.Must(s.as(s.ada).Reviews(ctx, client.ReviewFilter{Paging: client.Paging{Cursor: first.Next()}}))(t)
	equal(t, "the pages", forms(first.Items)+" "+forms(second.Items)+second.Next(), "WW W")
	equal(t, "the brief page", forms(testkit.Must(s.as(s.ada).Reviews(ctx, client.ReviewFilter{Brief: true}))(t).Items), "aaa")
	equal(t, "the session", forms(as[client.Session](s.send(s.hermes, "GET sessions/s1", "")).Pending), "WWa")
}
