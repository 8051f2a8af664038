package stories

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (w *world) writeLaunch(body string) {
	w.Helper()
	testkit.Must(w.kit.PutArtifact(w.Context(), w.hermes.Actor, "document", "launch", review.ArtifactContent{Title: "Launch", Body: body}))(w)
}

func (w *world) askAboutLaunch() *review.Review {
	w.Helper()
	return w.ask(review.Request{Question: "Publish?", LinkedType: "document", LinkedID: "launch"})
}

func editedDocumentIsApprovedFromItsText(w *world) {
	w.writeLaunch("We launch in May.")
	r := w.askAboutLaunch()
	w.writeLaunch("We launch in June.")
	read := w.private(w.press(w.ada.id, w.card(), "Read it all first"))
	w.says(read.text, "We launch in June.", "was edited after this was asked")

	w.writeLaunch("We launch today.")
	w.same("buttons", w.card().labels(), "Read it all first", "no", withComment, "Full view")
	again := w.private(w.press(w.ada.id, read, "yes"))
	w.undecided(r.ID)
	w.says(again.text, "We launch today.")
	w.press(w.ada.id, again, "yes")
	w.writeLaunch("We never launch.")
	w.says(w.private(w.press(w.ada.id, w.card(), fullView)).text, "Ada answered yes", "version 3", "We launch today.")
}

func editBetweenTwoPagesStartsTheTextAgain(w *world) {
	rest := strings.Repeat("\nThe rest stays the same.", 120)
	r := w.askAboutLaunch()
	w.pass(time.Minute)
	w.writeLaunch("We launch in May." + rest)
	first := w.private(w.press(w.ada.id, w.cardWith("Open in the inbox"), "Read it all first"))
	w.says(first.text, "was registered after this was asked", "We launch in May.")

	w.writeLaunch("We launch today." + rest)
	again := w.private(w.press(w.ada.id, first, "Next page"))
	w.says(again.text, "changed while you were reading", "We launch today.")
	_, last := w.readThrough(w.ada.id, again)
	w.press(w.ada.id, last, "yes")
	w.answered(r.ID, "Ada", "yes", "")
}

func lateCommentIsHandedBack(w *world) {
	w.writeLaunch("We launch in May.")
	w.askAboutLaunch()
	stale := w.form(w.press(w.ada.id, w.card(), withComment))
	w.writeLaunch("We launch today.")
	w.says(w.private(w.submit(w.ada.id, stale, "yes", "May suits us.")).text, "Nothing is decided", "May suits us.")

	late := func(question, comment string) response {
		r := w.ask(review.Request{Question: question})
		f := w.form(w.press(w.ada.id, w.cardWith(question), withComment))
		testkit.Must(w.kit.Answer(w.Context(), w.ada.Actor, r.ID, review.Ballot{Choice: "no"}))(w)
		return w.submit(w.ada.id, f, "yes", comment)
	}
	w.says(w.private(late("Short?", "June too.")).text, "already answered", "June too.")
	if reply := late("Long?", strings.Repeat("?", review.MaxComment)); w.keepsFormsOpen() {
		w.says(reply.fieldError, "Copy what you typed")
	} else {
		w.says(w.private(reply).text, "already answered")
	}
}
