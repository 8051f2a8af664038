package stories

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const retracted = "This is no longer shown here."

func privateStories() []story {
	return []story{
		{name: "a private card goes to the team's own channel", tell: privateCardGoesToTheTeamsChannel},
		{name: "a private card follows its readers by direct message", tell: privateCardFollowsItsReaders},
		{name: "a card that becomes private is blanked", tell: cardThatBecomesPrivateIsBlanked},
		{name: "a private call that ran unapproved is told to its owner alone", tell: privateAlarmGoesToTheOwner},
	}
}

func (w *world) direct(p person) []message {
	w.Helper()
	return w.settled(review.Route{User: p.id})
}

func (w *world) nothingIn(where string, messages []message) {
	w.Helper()
	if len(messages) > 0 {
		w.Errorf("want nothing in %s, got %q", where, textOf(messages))
	}
}

func privateCardGoesToTheTeamsChannel(w *world) {
	hana, olga, hr := w.register(identity.Person{Name: "Hana", Teams: []string{"hr"}}), w.register(identity.Person{Name: "Olga"}), w.addChannel("hr")
	w.kit.UsePolicy(fmt.Sprintf("teams: {hr: {%s: %q}}", w.platform().ChannelKey(), hr))
	r := w.ask(review.Request{Question: "Extend the leave?", Team: "hr", Private: true, Session: session()})

	posted := w.settled(review.Route{Channel: hr})
	if len(posted) != 1 || posted[0].thread != "" {
		w.Fatalf("want the card alone and in no thread, got %q", textOf(posted))
	}
	w.says(posted[0].text, "Extend the leave?", "Private. Seen only by", "Ada and the team hr")
	// Being in the channel makes nobody a reader.
	for _, outsider := range []string{olga.id, w.addUser("Vic", true)} {
		w.says(w.private(w.press(outsider, posted[0], "yes")).text, "There is no review")
	}
	w.press(hana.id, posted[0], "yes")
	w.answered(r.ID, "Hana", "yes", "")
	w.nothingIn("the default channel", w.channel())
}

func privateCardFollowsItsReaders(w *world) {
	hana, hugo := w.register(identity.Person{Name: "Hana", Teams: []string{"hr"}}), w.register(identity.Person{Name: "Hugo", Teams: []string{"hr"}})
	w.kit.Person(identity.Person{Name: "Hal", Teams: []string{"hr"}})
	shared := w.addChannel("people")
	w.kit.UsePolicy(fmt.Sprintf("teams: {hr: {%[1]s: %[2]q}, sales: {%[1]s: %[2]q}}", w.platform().ChannelKey(), shared))
	r := w.ask(review.Request{Question: "Extend the leave?", Team: "hr", Private: true})
	w.says(w.only(w.direct(hugo)).text, "Extend the leave?")

	testkit.Must(w.kit.EditPerson(w.Context(), identity.Operator(), "Hugo", identity.PersonEdit{Teams: &[]string{}}))(w)
	w.pass(25 * time.Hour)
	hers := w.direct(hana)
	w.says(textOf(hers), "Still waiting")
	w.press(hana.id, hers[0], "no")
	w.answered(r.ID, "Hana", "no", "")
	w.same("what the one who left has", []string{strings.TrimSpace(w.only(w.direct(hugo)).text)}, retracted)
	w.nothingIn("the shared channel", w.settled(review.Route{Channel: shared}))
	w.nothingIn("the default channel", w.channel())
}

func cardThatBecomesPrivateIsBlanked(w *world) {
	w.kit.UsePolicy(askAlways)
	id := w.try(shell("mkdir severance"), review.Pending).ReviewID
	w.says(textOf(w.channel()), "mkdir severance", "1 ask waits")

	w.kit.UsePolicy("rules: [{name: folders, match: {command: mkdir *}, effect: ask, private: true}]")
	w.pass(13 * time.Hour)
	hers := w.direct(w.ada)
	w.says(textOf(hers), "mkdir severance", "Reminder")
	w.press(w.ada.id, hers[0], "Approve")
	w.answered(id, "Ada", review.ChoiceApprove, "")

	left := textOf(w.channel())
	if w.says(left, retracted, "nothing waits"); strings.Contains(left, "severance") || len(w.card().buttons) > 0 {
		w.Errorf("the channel still has %q", left)
	}
}

func privateAlarmGoesToTheOwner(w *world) {
	w.kit.UsePolicy("rules: [{name: files, match: {command: shred *}, effect: deny, private: true}]")
	w.try(shell("shred file"), review.Deny)
	harness := w.kit.Key(identity.KeySpec{Agent: "hermes", Harness: true})
	w.kit.OK(w.kit.ReportCall(w.Context(), harness.Actor, review.CallReport{Action: shell("shred file"), Session: session(), Outcome: ledger.CallOK}))
	w.says(w.only(w.direct(w.ada)).text, "ran without an approval", "shred file")
	w.nothingIn("the default channel", w.channel())
}
