package stories

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	labelGrant = "Approve for a while"
	labelWide  = "See the wide grant"
)

func grantStories() []story {
	return []story{
		{name: "a wide grant releases what waits", tell: wideGrantReleasesWhatWaits},
		{name: "always holds across sessions until it is revoked", tell: alwaysHoldsAcrossSessions},
		{name: "always is offered only where it may be given", tell: alwaysIsOfferedOnlyWhereItMayBeGiven},
		{name: "a changed offer grants nothing", tell: changedOfferGrantsNothing},
		{name: "many long grants are listed and revoked", tell: manyLongGrantsAreListedAndRevoked},
		{name: "an answer at the terminal closes the card", tell: answerAtTheTerminalClosesTheCard},
	}
}

func (w *world) grantOffer(userID, command string) message {
	w.Helper()
	return w.private(w.press(userID, w.cardWith(command), labelGrant))
}

func (w *world) wideOffer(userID, command string) message {
	w.Helper()
	return w.private(w.press(userID, w.grantOffer(userID, command), labelWide))
}

func (w *world) saysNot(text string, unwanted ...string) {
	w.Helper()
	for _, phrase := range unwanted {
		if strings.Contains(text, phrase) {
			w.Errorf("want no %q in:\n%s", phrase, text)
		}
	}
}

func wideGrantReleasesWhatWaits(w *world) {
	w.kit.UsePolicy(askAlways)
	first := w.try(shell("tracker list"), review.Pending)
	for _, command := range []string{"tracker show 1", "tracker show 2", "ledger sync"} {
		w.try(shell(command), review.Pending)
	}
	h := w.get(first.ReviewID).Held
	exact := w.grantOffer(w.ada.id, "tracker list")
	w.says(exact.text, h.Scope.String())
	w.saysNot(exact.text, h.WideScope.String())
	wide := w.private(w.press(w.ada.id, exact, labelWide))
	w.says(wide.text, h.WideScope.String(), "hermes", "laptop", "/srv/app", "s1")
	if slices.ContainsFunc(wide.buttons, func(b button) bool { return !b.inMenu }) {
		w.Errorf("a double tap on %q could press one of %q", labelWide, wide.labels())
	}
	w.says(w.private(w.press(w.ada.id, wide, "Back to the exact grant")).text, h.Scope.String())
	w.undecided(first.ReviewID)

	w.says(w.private(w.press(w.ada.id, w.wideOffer(w.ada.id, "tracker list"), "For 8 hours")).text, "The grant also released 2 waiting actions.")
	w.says(w.cardWith("tracker list").text, "Approved by Ada", "for 8 hours", "Its wide scope", h.WideScope.String())
	released := w.cardWith("tracker show 1")
	w.says(released.text, "Covered by a grant from Ada", "Ada granted for 8 hours", h.WideScope.String())
	w.saysNot(released.text, "Approved")
	w.same("buttons once released", released.labels(), fullView)
	w.try(shell("tracker show 1"), review.Allow)
	w.try(shell("ledger sync"), review.Pending)

	w.press(w.ada.id, w.cardWith("tracker list"), "Revoke the grant")
	w.says(w.cardWith("tracker list").text, "Revoked by Ada", "Its wide scope, given for 8 hours")
	w.says(w.cardWith("tracker show 2").text, "Approval void", "Revoked by Ada")
}

func alwaysHoldsAcrossSessions(w *world) {
	w.kit.UsePolicy(askAlways)
	w.says(w.private(w.command(w.ada.id, "grants")).text, "No grant is live")
	held := w.try(shell("tracker list"), review.Pending)
	offer := w.wideOffer(w.ada.id, "tracker list")
	w.says(offer.text, "every session of this agent, on this device and in this workspace", "lapses after 30 days unused")
	w.press(w.ada.id, offer, "Always")
	w.says(w.card().text, "Granted by Ada for all sessions")

	w.restart()
	w.pass(48 * time.Hour)
	later := review.ActionRequest{Action: shell("tracker close 7"), Session: session()}
	later.Session.ID = "s2"
	w.send(later, review.Allow)
	w.saysNot(w.private(w.command(w.addUser("Sam", true), "grants")).text, "tracker")
	ben := w.register(identity.Person{Name: "Ben"})
	list := w.private(w.command(ben.id, "grants"))
	w.says(list.text, "1 live grant", "Always · Wide", w.get(held.ReviewID).Held.WideScope.String(), "hermes on laptop in /srv/app", "given by Ada", "1 use, the last", "if unused, lapses")

	w.says(w.private(w.press(ben.id, list, "Revoke 1")).text, "That grant has ended. No grant is live.")
	w.says(w.cardWith("tracker list").text, "Revoked by Ben")
	w.send(later, review.Pending)
}

func alwaysIsOfferedOnlyWhereItMayBeGiven(w *world) {
	w.kit.UsePolicy(askAlways)
	ownerless := w.kit.Agent("cron", "")
	w.kit.Hold(ownerless.Actor, review.ActionRequest{Action: shell("ledger sync"), Session: session()})
	offers := []message{w.grantOffer(w.ada.id, "ledger sync"), w.wideOffer(w.ada.id, "ledger sync")}

	w.kit.UsePolicy(askAlways + "standing_grants: false\n")
	w.try(shell("tracker list"), review.Pending)
	for _, offer := range append(offers, w.grantOffer(w.ada.id, "tracker list"), w.wideOffer(w.ada.id, "tracker list")) {
		w.saysNot(offer.text+strings.Join(offer.labels(), " "), "Always")
	}
	ben := w.register(identity.Person{Name: "Ben"})
	w.says(w.grantOffer(ben.id, "tracker list").text, "This is for Ada to decide")
}

func changedOfferGrantsNothing(w *world) {
	w.kit.UsePolicy(askAlways)
	held := w.try(shell("tracker list"), review.Pending)
	offer := w.wideOffer(w.ada.id, "tracker list")
	w.kit.UsePolicy(askAlways + "rules:\n  - {name: tracker, match: {command: \"tracker *\"}, effect: ask}\n")
	w.says(w.private(w.press(w.ada.id, offer, "Always")).text, "This changed after you saw it")
	w.undecided(held.ReviewID)
}

func manyLongGrantsAreListedAndRevoked(w *world) {
	const count = 13
	w.kit.UsePolicy(askAlways)
	ben := w.register(identity.Person{Name: "Ben"})
	grant := func(agent testkit.Caller, by person, command string, where review.SessionInfo) {
		id := w.kit.Hold(agent.Actor, review.ActionRequest{Action: shell(command), Session: where})
		w.kit.Vote(by.Actor, id, review.Ballot{Choice: review.ChoiceApprove, Grant: "1h"})
	}
	grant(w.kit.Agent("athena", "Ben"), ben, "ledger sync", session())
	awkward := session()
	awkward.Device, awkward.Workspace = "<!channel> @everyone "+strings.Repeat("*_`", 50), "/srv/"+strings.Repeat("&<", 200)+"/the-end"
	for i := range count - 1 {
		grant(w.hermes, w.ada, fmt.Sprintf("tracker note n%d '<!channel> @everyone [a](https://b.example) %s'", i, strings.Repeat("&", 300)), awkward)
	}

	pages, last := w.readThrough(ben.id, w.private(w.command(ben.id, "grants")))
	var revokes []button
	for _, page := range pages {
		w.pinged(page)
		w.same("links", page.links)
		revokes = append(revokes, slices.DeleteFunc(slices.Clone(page.buttons), func(b button) bool { return !strings.HasPrefix(b.label, "Revoke") })...)
	}
	testkit.Equal(w, "revoke buttons", len(revokes), count)
	w.says(revokes[0].beside, "ledger sync", "athena", "not used yet")
	w.says(textOf(pages), "<!channel> @everyone")

	after := w.private(w.press(ben.id, last, fmt.Sprint("Revoke ", count)))
	w.says(after.text, "That grant has ended.", fmt.Sprint(count-1, " live grants"))
	whole, _ := w.readThrough(ben.id, w.private(w.press(ben.id, after, fmt.Sprintf("Read %d in full", count-1))))
	w.says(textOf(whole), "tracker note n1 ", "/the-end", "Its exact scope")
}

func answerAtTheTerminalClosesTheCard(w *world) {
	w.kit.UsePolicy(askAlways)
	host := w.kit.Key(identity.KeySpec{Agent: "hermes", Ownership: identity.Ownership{Owner: "Ada"}, Harness: true})
	answer := func(id string, a review.HostAnswer) {
		a.Session = session().ID
		testkit.Must(w.kit.AnswerAtHost(w.Context(), host.Actor, id, a))(w)
	}
	held := w.try(shell("tracker list"), review.Pending)
	open := w.card()
	w.fail(outage) // The card keeps its buttons meanwhile.
	answer(held.ReviewID, review.HostAnswer{Choice: review.ChoiceApprove})
	w.says(w.private(w.press(w.ada.id, open, "Deny")).text, "already answered", "Approved at the agent's terminal")
	w.heal()
	closed := w.card()
	w.says(closed.text, "Approved at the agent's terminal", "Its host reported this. It is no vote, and gives no permit or grant.")
	w.saysNot(closed.text, "Ada")
	w.same("buttons once answered", closed.labels(), fullView)

	answer(w.ask(review.Request{Question: "Ship it?", Session: session()}).ID, review.HostAnswer{Choice: "no", Comment: "After lunch."})
	w.says(w.cardWith("Ship it?").text, "Answered at the agent's terminal: no", "It is no vote.", "After lunch.")
	form := []byte(`{"type": "object", "properties": {"region": {"type": "string"}}}`)
	answer(w.ask(review.Request{Kind: review.KindClarification, Question: "Where?", Form: form, Session: session()}).ID, review.HostAnswer{Comment: "In Europe."})
	w.says(w.cardWith("Where?").text, "Answered at the agent's terminal", "In Europe.")
}

func (s *scene) granting() {
	for _, command := range []string{"bd list --open", "bd show 41"} {
		s.try(shell(command), review.Pending)
	}
	exact := s.press(s.ada.id, s.cardWith("bd list"), labelGrant)
	s.snapReply(s.ada.id, exact)
	wide := s.press(s.ada.id, s.private(exact), labelWide)
	s.snapReply(s.ada.id, wide)
	s.snapReply(s.ada.id, s.press(s.ada.id, s.private(wide), "Always"))
	s.snapCards()
}

func (s *scene) grants() {
	for i, command := range []string{"bd list --open", "curl https://status.example.com"} {
		ballot := []review.Ballot{{Grant: review.GrantAlways, Wide: true}, {Grant: "1h"}}[i]
		ballot.Choice = review.ChoiceApprove
		s.kit.Vote(s.ada.Actor, s.try(shell(command), review.Pending).ReviewID, ballot)
	}
	s.try(shell("bd show 41"), review.Allow)
	s.snap("# agents", s.private(s.command(s.ada.id, "grants")))
}
