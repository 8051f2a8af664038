package bot_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func queueOfAda(r *bottest.Rig) *card.Card {
	return r.Bot.Command(r.Context(), bottest.ChatUser(bottest.AdaID), "queue").Card
}

func openFirst(r *bottest.Rig) *card.Card {
	return r.Bot.Click(r.Context(), bottest.ChatUser(bottest.AdaID), queueOfAda(r).Items[0].Button.Control).Card
}

func TestADoubleTapInTheQueueDecidesOneReview(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Ask(bottest.Question("Third?"))
		second := r.Ask(bottest.Question("Second?"))
		r.Ask(bottest.Question("First?"))
		first := openFirst(r)
		r.Press(first, "yes")
		// The second tap may reach either card.
		next := r.Press(first, "yes").Card
		r.Says(next, "Second?", "You answered")
		for range 3 {
			bottest.Elapse(time.Second)
			next = r.Press(next, "yes").Card
			r.Says(next, "Second?", "nothing was decided", "2 of 3")
		}
		if !r.Get(second.ID).Open() {
			r.Fatal("it was answered unseen")
		}
		bottest.Elapse(2 * time.Second)
		r.Says(r.Press(next, "no").Card, "Third?", "3 of 3", "You chose “no”")
	})
}

func TestTheQueueMarksItsRowsAndGoesOnAfterApprovingTogether(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask")
		r.Ask(bottest.Question("Last?"))
		left := r.Submit("make a", "s1")
		r.Submit("make b", "s1")
		if _, err := r.Kit.StopWaiting(r.Context(), r.Hermes.Actor, left.ReviewID, "s1"); err != nil {
			r.Fatal(err)
		}
		r.Says(queueOfAda(r), "No longer waits", "One of 2 to approve together")
		r.Says(new(r.Bot.Home(r.Context(), bottest.ChatUser(bottest.AdaID))), "No longer waits", "One of 2 to approve together")
		list := r.Press(openFirst(r), "Approve all for this turn").Card
		r.Says(r.Press(list, "Approve 2 actions").Card, "Last?", "3 of 3", "You approved 2 actions")
	})
}

func TestBackToTheListKeepsThePlace(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		for _, question := range strings.Fields("H G F E D C B A") {
			r.Ask(bottest.Question(question))
		}
		shown := openFirst(r)
		for range 6 {
			shown = r.Press(shown, card.LabelSkip).Card
		}
		if list := r.Press(shown, "Back to the list").Card; len(list.Items) != 2 || list.Items[0].Label.String() != "G" {
			r.Errorf("the list is %+v", list.Items)
		}
	})
}

func TestAFullViewOffersNoChoiceThatItsReaderCannotMake(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.Person(identity.Person{Name: "Ben", Teams: []string{"ops"}})
		r.Kit.UsePolicy("default: ask\nrules: [{name: all, match: {kind: shell}, effect: ask, approvers: {team: ops}}]")
		question := r.Ask(review.Request{Question: "Ship?", Team: "ops", ChoiceNotes: map[string]string{"yes": "It ships."}})
		view := func(id string) *card.Card {
			return r.Bot.Click(r.Context(), bottest.ChatUser(bottest.AdaID), card.Control{Verb: card.VerbView, ID: id, Version: 1}.String()).Card
		}
		if r.Says(view(question.ID), "It ships."); len(bottest.Controls(view(question.ID))) > 0 {
			r.Errorf("an outsider gets %v", bottest.Controls(view(question.ID)))
		}
		if own := bottest.Controls(view(r.Submit("make a", "s1").ReviewID)); own["Approve"] != "" || own["Deny"] == "" {
			r.Errorf("the agent's owner gets %v", own)
		}
	})
}
