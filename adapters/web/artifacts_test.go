package web

import (
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// refresh asks for a page as its script does.
func (p page) refresh() page {
	p.t.Helper()
	return p.send(http.MethodGet, value(elements(p.root, "body")[0], "data-source"), nil, http.Header{liveHeader: {"1"}})
}

func TestANotesStateIsLiveButOnlyForTheTextShown(t *testing.T) {
	w := newWorld(t)
	write := func(body string) {
		testkit.Must(w.PutArtifact(t.Context(), w.hermes.Actor, "note", "n", review.ArtifactContent{Title: "Notes", Body: body}))(t)
	}
	ana := w.as("Ana")
	answer := func(choice string) {
		ana.get(reviewPath(w.ask(review.Request{Question: "Publish?", LinkedType: "note", LinkedID: "n"}))).press(choice)
	}
	write("first draft")
	note, list := ana.get("/artifacts/note/n").shows("Not reviewed"), ana.get("/artifacts")
	answer("no")
	note.refresh().in("state").shows("Denied")
	note.refresh().in("reviews").shows("Publish?")
	list.refresh().in("list").shows("Denied")

	write("second draft")
	answer("yes")
	note.refresh().in("state").lacks("Approved").follow("Load version 2").shows("second draft", "Approved")
}
