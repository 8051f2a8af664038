package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAnOlderPageThatEmptiesLeadsToTheRest(t *testing.T) {
	w := newWorld(t)
	oldest := w.ask(review.Request{Question: "The oldest?"})
	for i := range review.DefaultPageSize {
		w.Clock.Advance(time.Second)
		w.ask(review.Request{Question: fmt.Sprintf("Question %d?", i)})
	}
	ana := w.as("Ana")
	var older []string
	for _, first := range []string{"/", "/?tab=everyone", "/?agent=hermes"} {
		older = append(older, ana.get(first).follow("Older").shows("The oldest?").Request.URL.RequestURI())
	}
	ana.get(reviewPath(oldest)).press("yes")
	for _, path := range older {
		ana.get(path).in("queue").lacks("caught up", "Nothing matches").follow("See the rest").shows("Question 49?")
	}
}

func TestNoEmptyOlderPageSpeaksForItsList(t *testing.T) {
	w := newWorld(t)
	testkit.Must(w.PutArtifact(t.Context(), w.hermes.Actor, "note", "n", review.ArtifactContent{Title: "Notes"}))(t)
	w.ask(review.Request{Question: "Go on?", Session: testSession})
	const beforeEverything = "cursor=MSAx"
	ana := w.as("Ana")
	for _, list := range []string{"/decided?", "/activity?", "/notifications?", "/artifacts?", "/artifacts/note/n?", sessionPath("hermes", testSession.ID) + "&"} {
		rest := ana.get(list+beforeEverything).expect(http.StatusOK, "Nothing older is left").follow("See the rest")
		if strings.Contains(rest.Request.URL.RawQuery, "cursor") {
			t.Errorf("%s leads to %s", list, rest.Request.URL)
		}
	}
}
