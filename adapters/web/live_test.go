package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAPageIsWokenOnlyForWhatItShows(t *testing.T) {
	w := newWorld(t)
	id := w.submit(shell("kubectl apply")).ReviewID
	testkit.Must(w.PutArtifact(t.Context(), w.hermes.Actor, "note", "n", review.ArtifactContent{Title: "Note"}))(t)
	call := ledger.Event{Type: ledger.EventCallAllowed, Agent: "hermes", Session: testSession.ID}
	othersCall := ledger.Event{Type: ledger.EventCallAllowed, Agent: "other", Session: "other"}
	othersAsk := ledger.Event{Type: ledger.EventAsked, Agent: "other", ReviewID: "rev_other"}
	answer := ledger.Event{Type: ledger.EventAnswered, Agent: "hermes", ReviewID: id}
	notice := ledger.Event{Type: ledger.EventNotified, Agent: "other"}
	edit := ledger.Event{Type: ledger.EventArtifactEdited, Agent: "hermes", Subject: "note/n"}
	ana := w.as("Ana")
	// One letter for each event: ! wakes the page at once, ~ at its pace, and . never.
	for path, want := range map[string]string{
		"/":                                   "~~~~~~",
		"/decided":                            "...~~.",
		"/activity?agent=hermes":              "~..~~~",
		"/activity?kind=answer":               "...~~.",
		reviewPath(id):                        "...!~.",
		sessionPath("hermes", testSession.ID): "!..~~.",
		"/notifications":                      "....!.",
		"/artifacts":                          "..~~~~",
		"/artifacts/note/n":                   "...!~!",
		"/insights":                           "....~.",
		"/settings":                           "....~.",
	} {
		address := testkit.Must(url.Parse(value(elements(ana.get(path).root, "body")[0], "data-events")))(t)
		got := ""
		for _, event := range []ledger.Event{call, othersCall, othersAsk, answer, notice, edit} {
			a := newAlarm(address.Query())
			a.hear(event, false)
			got += string(".~!"[len(a.paced)+2*len(a.urgent)])
			if a.hear(event, true); len(a.urgent) == 0 {
				t.Errorf("%s is not woken by the reader's own %s", path, event.Type)
			}
		}
		if got != want {
			t.Errorf("%s is woken as %q, want %q", path, got, want)
		}
	}
}

func TestOtherPeoplesWorkIsPacedAndOnesOwnIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t)
		kit.Person(identity.Person{Name: "Ana"})
		kit.UsePolicy("default: allow\n")
		agent := kit.Agent("hermes", "").Actor
		handler := testkit.Must(New(Options{Engine: kit.Engine, Feed: kit.Feed}))(t)
		signIn := httptest.NewRecorder()
		handler.ServeHTTP(signIn, httptest.NewRequest(http.MethodPost, testkit.Must(kit.IssueLink(t.Context(), identity.Operator(), "Ana"))(t), nil))
		time.Sleep(time.Second)
		wakesDuring := func(work func()) int {
			ctx, leave := context.WithCancel(t.Context())
			request, stream := httptest.NewRequestWithContext(ctx, http.MethodGet, interest{paced: topicActivity("", "")}.Address(), nil), httptest.NewRecorder()
			for _, cookie := range signIn.Result().Cookies() {
				request.AddCookie(cookie)
			}
			var serving sync.WaitGroup
			serving.Go(func() { handler.ServeHTTP(stream, request) })
			for range 12 {
				time.Sleep(time.Second)
				work()
			}
			time.Sleep(time.Second)
			leave()
			serving.Wait()
			return strings.Count(stream.Body.String(), changed) - 1
		}
		calls := wakesDuring(func() { testkit.Must(kit.Submit(t.Context(), agent, review.ActionRequest{Action: shell("ls")}))(t) })
		questions := wakesDuring(func() { testkit.Must(kit.Ask(t.Context(), agent, review.Request{Question: "Ship it?"}))(t) })
		if calls != 3 || questions != 12 {
			t.Errorf("in 12 seconds, 12 calls woke the page %d times and 12 questions %d times, want 3 and 12", calls, questions)
		}
	})
}
