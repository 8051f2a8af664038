package stories

import (
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func queueStories() []story {
	return []story{
		{name: "an answer from the queue leads to the next", tell: answerFromTheQueueLeadsToTheNext},
		{name: "a long review in the queue is read before it is approved", tell: longReviewInTheQueueIsReadFirst},
		{name: "a card in the queue has one row of buttons", tell: cardInTheQueueHasOneRowOfButtons},
	}
}

const (
	readingTime = 5 * time.Second
	skip        = "Skip to the next"
)

func answerFromTheQueueLeadsToTheNext(w *world) {
	ben := w.kit.Person(identity.Person{Name: "Ben"})
	last := w.ask(review.Request{Kind: review.KindClarification, Question: "Which region?"})
	w.ask(review.Request{Question: "Skipped?"})
	taken := w.ask(review.Request{Question: "Taken by Ben?"})
	first := w.ask(review.Request{Question: "First?"})
	step := func(m message, label string) message {
		w.Helper()
		w.kit.Clock.Advance(readingTime)
		return w.private(w.press(w.ada.id, m, label))
	}

	shown := step(step(w.private(w.command(w.ada.id, "queue")), "Open"), "yes")
	w.answered(first.ID, "Ada", "yes", "")
	w.says(shown.text, "Taken by Ben?", "2 of 4", "You answered", "First?")

	w.kit.Vote(ben.Actor, taken.ID, review.Ballot{Choice: "no"})
	shown = step(shown, "yes")
	w.says(shown.text, "Skipped?", "3 of 4", "came too late", "Answered by Ben")

	shown = step(shown, skip)
	w.kit.Clock.Advance(readingTime)
	end := w.private(w.submit(w.ada.id, w.form(w.press(w.ada.id, shown, "Type an answer")), "", "eu-west-1"))
	w.answered(last.ID, "Ada", "", "eu-west-1")
	w.says(end.text, "end of the queue", "1 skipped or newer review still waits")
	w.says(step(end, "Back to the list").text, "Waiting for you", "Skipped?")
}

func longReviewInTheQueueIsReadFirst(w *world) {
	long := w.try(shell("deploy "+strings.Repeat("--region eu-west-1 ", 300)+"--and-the-end"), review.Pending)
	w.ask(review.Request{Question: "First?"})
	start := w.private(w.press(w.ada.id, w.private(w.press(w.ada.id, w.private(w.command(w.ada.id, "queue")), "Open")), "no"))
	if slices.Contains(start.labels(), "Approve") {
		w.Fatalf("it can be approved from its start: %q", start.labels())
	}
	w.kit.Clock.Advance(readingTime)
	pages, last := w.readThrough(w.ada.id, start)
	w.says(textOf(pages), "--and-the-end", "2 of 2")
	w.says(w.private(w.press(w.ada.id, last, "Approve")).text, "That was the last one", "You approved")
	w.answered(long.ReviewID, "Ada", "approve", "")
}

func cardInTheQueueHasOneRowOfButtons(w *world) {
	held := w.try(shell("make deploy"), review.Pending)
	w.ask(review.Request{Question: "First?"})
	shown := w.private(w.press(w.ada.id, w.private(w.press(w.ada.id, w.private(w.command(w.ada.id, "queue")), "Open")), "no"))
	w.kit.Clock.Advance(readingTime)
	if labels := shown.labels(); strings.HasPrefix(w.Name(), "TestDiscord") {
		if len(labels) > 5 {
			w.Errorf("it has more than a row: %q", labels)
		}
		shown = w.private(w.press(w.ada.id, shown, "More choices"))
	}
	w.says(strings.Join(shown.labels(), ", "), "Approve for a while", "Message the agent", skip)
	w.says(w.private(w.press(w.ada.id, shown, "Approve")).text, "That was the last one", "You approved")
	w.answered(held.ReviewID, "Ada", "approve", "")
}
