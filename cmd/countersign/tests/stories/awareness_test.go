package stories

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func escalationsReplyUnderTheCard(w *world) {
	ben := w.register(identity.Person{Name: "Ben"})
	r := w.ask(shipIt())
	card := w.card()
	for _, step := range []time.Duration{25 * time.Hour, time.Hour, 47 * time.Hour, 100 * time.Hour} {
		w.restart()
		w.pass(step)
		w.channel()
	}
	messages := w.channel()
	if len(messages) != 3 {
		w.Fatalf("want the card and two warnings, got:\n%s", textOf(messages))
	}
	for i, age := range []string{"24 hours", "72 hours"} {
		warning := messages[i+1]
		w.says(warning.text, age, "Ship release 4.2?")
		w.same("the warning's place", []string{warning.replyTo}, card.id)
		w.pinged(warning, w.ada.id, ben.id)
	}
	w.undecided(r.ID)
	w.press(ben.id, w.private(w.press(ben.id, messages[2], "Open")), "yes")
	w.answered(r.ID, "Ben", "yes", "")
}

func notificationsAndDigestsArrive(w *world) {
	testkit.Must(w.kit.Notify(w.Context(), w.hermes.Actor, review.Notice{Title: "Disk at 90% @everyone", Level: review.LevelWarning}))(w)
	digest := review.Notice{Title: "Today's work", Body: strings.Repeat("ЖЖЖЖЖ ", 1000), Digest: true}
	testkit.Must(w.kit.Notify(w.Context(), w.hermes.Actor, digest))(w)

	notice := w.cardWith("Disk at 90%")
	w.says(notice.text, "hermes warns")
	w.pinged(notice)
	card := w.cardWith("Today's work")
	w.says(card.text, "more characters are in the full view")
	pages, _ := w.readThrough(w.ada.id, w.private(w.press(w.ada.id, card, "Full view")))
	if got := strings.Count(textOf(pages), "Ж"); got != 5000 {
		w.Errorf("the full view holds %d of 5000 letters", got)
	}
}

func commandListsMyQueue(w *world) {
	w.says(w.private(w.command(w.ada.id, "")).text, "Nothing waits for you")
	w.register(identity.Person{Name: "Ben", Teams: []string{"legal"}})
	oldest := w.ask(review.Request{Question: "The oldest?"})
	for i := range 5 {
		w.ask(review.Request{Question: fmt.Sprintf("Number %d?", i)})
	}
	w.ask(review.Request{Question: "Not for Ada?", Team: "legal"})

	queue := w.private(w.command(w.ada.id, ""))
	w.says(queue.text, "Number 0?", "Number 4?")
	if strings.Contains(queue.text, "Not for Ada?") {
		w.Errorf("the queue holds another team's question:\n%s", queue.text)
	}
	older := w.private(w.press(w.ada.id, queue, "Show older ones"))
	f := w.form(w.press(w.ada.id, w.private(w.press(w.ada.id, older, "Open")), withComment))
	w.submit(w.ada.id, f, "yes", "At last.")
	w.answered(oldest.ID, "Ada", "yes", "At last.")
}

func commandSignsMeIn(w *world) {
	links := w.private(w.command(w.ada.id, "login")).links
	if len(links) != 1 || len(w.channel()) > 0 {
		w.Fatalf("want one link and nothing public, got %q and %q", links, textOf(w.channel()))
	}
	w.same("who is signed in", []string{testkit.Must(w.kit.PeekLink(w.Context(), path.Base(links[0])))(w)}, "Ada")
	w.same("a stranger's links", w.private(w.command(w.addUser("Sam", true), "login")).links)
}

func myCardsComeByDirectMessage(w *world) {
	w.says(w.private(w.command(w.ada.id, "dm on")).text, "by direct message")
	r := w.ask(shipIt())
	direct := review.Route{User: w.ada.id}
	w.press(w.ada.id, w.only(w.settled(direct)), "yes")
	w.answered(r.ID, "Ada", "yes", "")
	w.says(w.only(w.settled(direct)).text, "Ada answered yes")

	w.command(w.ada.id, "dm off")
	w.ask(review.Request{Question: "In the open again?"})
	w.says(w.card().text, "In the open again?")
}
