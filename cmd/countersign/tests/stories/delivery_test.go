package stories

import (
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// heal ends a fault, and skips the backoff that it caused.
func (w *world) heal() {
	w.fail(healthy)
	w.kit.Clock.Advance(2 * time.Minute)
}

func (w *world) untilFailing(deliveries int) {
	w.Helper()
	w.until("deliveries fail", func() bool { return len(w.failing()) == deliveries })
}

func outageLosesNothing(w *world) {
	w.fail(outage)
	open, closed := w.ask(review.Request{Question: "Still open?"}), w.ask(review.Request{Question: "Closed meanwhile?"})
	w.untilFailing(2)
	w.restart()
	testkit.Must(w.kit.Answer(w.Context(), w.ada.Actor, closed.ID, review.Ballot{Choice: "yes"}))(w)
	w.heal()

	if messages := w.channel(); len(messages) != 2 {
		w.Fatalf("want two cards, got:\n%s", textOf(messages))
	}
	w.pinged(w.cardWith("Closed meanwhile?"))
	w.pinged(w.cardWith("Still open?"), w.ada.id)
	w.press(w.ada.id, w.cardWith("Still open?"), "yes")
	w.answered(open.ID, "Ada", "yes", "")
}

func rateLimitIsWaitedOut(w *world) {
	w.fail(rateLimited)
	asked := w.kit.Now()
	w.ask(shipIt())
	w.says(w.card().text, "Ship release 4.2?")
	if waited := w.kit.Now().Sub(asked); waited < retryAfter {
		w.Errorf("the card was posted after %s, within the wait of %s", waited, retryAfter)
	}
}

func lostReplyPostsNoSecondCard(w *world) {
	w.fail(lostReply)
	r := w.ask(shipIt())
	w.until("the post is stored", func() bool { return len(w.messages(review.Route{})) > 0 })
	w.restart()
	testkit.Must(w.kit.Answer(w.Context(), w.ada.Actor, r.ID, review.Ballot{Choice: "yes"}))(w)
	w.says(w.card().text, "Ada answered yes")
	w.same("buttons", w.card().labels(), "Full view")
}

func lastingFailureIsReported(w *world) {
	w.fail(notInChannel)
	r := w.ask(shipIt())
	w.untilFailing(1)
	w.undecided(r.ID)
	if d := w.get(r.ID).Deliveries[0]; !d.Lasting || d.Error == "" {
		w.Errorf("the agent reads %+v, want a lasting failure with its cause", d)
	}
	w.heal()
	w.says(w.card().text, "Ship release 4.2?")
	w.same("the error once mended", []string{w.get(r.ID).Deliveries[0].Error}, "")
}

func deletedOpenCardComesBack(w *world) {
	held := w.try(shell("terraform apply"), review.Pending)
	w.deleteMessage(w.card())
	testkit.Must(w.kit.StopWaiting(w.Context(), w.hermes.Actor, held.ReviewID, session().ID))(w)
	card := w.card()
	w.says(card.text, "terraform apply")

	w.deleteMessage(card)
	testkit.Must(w.kit.Withdraw(w.Context(), w.hermes.Actor, held.ReviewID))(w)
	if messages := withoutHeads(w.channel()); len(messages) > 0 {
		w.Errorf("a closed card came back:\n%s", textOf(messages))
	}
}
