package stories

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const askAlways = "default: ask\n"

// finance gives that team a channel and a group, and has two of it approve refunds.
func (w *world) finance(channel, group string) {
	w.kit.UsePolicy(fmt.Sprintf(`default: ask
teams:
  finance: {%s: %q, %s: %q}
rules:
  - name: big-refunds
    match: {kind: http, method: POST, host: api.example.com}
    effect: ask
    approvers: {team: finance, count: 2}
`, w.platform().ChannelKey(), channel, w.platform().GroupKey(), group))
}

func refundWaitsForTwoOfTheTeam(w *world) {
	route, group := review.Route{Channel: w.addChannel("finance")}, w.addGroup("finance")
	ben := w.register(identity.Person{Name: "Ben", Teams: []string{"finance"}})
	cy := w.register(identity.Person{Name: "Cy"}, group)
	dee := w.register(identity.Person{Name: "Dee"})
	w.finance(route.Channel, group)
	secret := "hunter2" + "-0123456789abcdef"
	refund := action.Action{
		Kind: action.HTTP, Method: "POST", URL: "https://api.example.com/v1/refunds",
		Headers: map[string]string{"Authorization": "Bearer " + secret}, Body: `{"amount":25000}`,
	}
	w.try(refund, review.Pending)

	card := w.only(w.settled(route))
	w.says(card.text, "POST https://api.example.com/v1/refunds", "Authorization:", "25000", "big-refunds", "2 people of finance", "Expires")
	pages, _ := w.readThrough(ben.id, w.private(w.press(ben.id, card, fullView)))
	w.says(textOf(pages), "Started by Ada", "deploy", "claude --resume", refund.Body)
	if strings.Contains(card.text, secret) || len(w.channel()) > 0 {
		w.Errorf("the secret is shown, or the card went to the default channel too:\n%s", card.text)
	}
	w.pinged(card, group, ben.id)

	w.says(w.private(w.press(w.ada.id, card, "Approve")).text, "You can't")
	w.says(w.private(w.press(dee.id, card, "Approve")).text, "not on the team")
	reply := w.submit(ben.id, w.form(w.press(ben.id, card, withComment)), "Approve", "I checked the order.")
	w.says(w.private(reply).text, "You approved. It still waits for more people.")
	card = w.only(w.settled(route))
	w.says(card.text, "Ben approved", "I checked the order.", "1 more approval")
	w.says(w.private(w.press(ben.id, card, "Approve")).text, "already voted")
	w.try(refund, review.Pending)

	w.press(cy.id, card, "Approve")
	w.try(refund, review.Allow)
	w.says(w.only(w.settled(route)).text, "Approved by Cy and Ben")
}

func cutCommandIsApprovedInTheFullView(w *world) {
	w.kit.UsePolicy(askAlways)
	long := shell("echo " + strings.Repeat("Ж", 5000) + " && shutdown now")
	held := w.try(long, review.Pending)
	card := w.card()
	w.says(card.text, "This card leaves out 3,521 characters")
	w.same("buttons", card.labels(), "Read it all first", "Deny", "Submit feedback", withComment, labelMessage, fullView)

	pages, last := w.readThrough(w.ada.id, w.private(w.press(w.ada.id, card, "Read it all first")))
	w.undecided(held.ReviewID)
	w.says(textOf(pages), "shutdown now")
	if got := strings.Count(textOf(pages), "Ж"); got != 5000 || slices.Contains(pages[0].labels(), "Approve") {
		w.Errorf("the pages hold %d of 5000 letters, and the first offers %q", got, pages[0].labels())
	}
	w.press(w.ada.id, last, "Approve")
	w.try(long, review.Allow)
	w.same("buttons once approved", w.card().labels(), "Full view")
}

func changedFileMakesItsDiffStale(w *world) {
	w.kit.UsePolicy(askAlways)
	edit := action.Action{
		Kind: action.Edit, Path: "/srv/app/limits.txt", Current: "max = 1\n", Proposed: "max = 9\n",
		CurrentProperties: map[string]string{"mode": "0644"}, ProposedProperties: map[string]string{"mode": "0755"},
	}
	held := w.try(edit, review.Pending)
	card := w.card()
	w.says(card.text, "/srv/app/limits.txt", "-max = 1", "+max = 9", "-mode: 0644", "+mode: 0755")

	w.fail(outage) // The card keeps its buttons meanwhile.
	edit.Current = "max = 2\n"
	w.try(edit, review.Pending)
	w.says(w.private(w.press(w.ada.id, card, "Approve")).text, "stale", "The target changed")
	w.heal()
	w.says(w.cardWith("Superseded").text, "/srv/app/limits.txt", "The target changed")
	if votes := w.get(held.ReviewID).Votes; len(votes) > 0 {
		w.Errorf("a stale click voted: %+v", votes)
	}
}

func grantIsShownGivenAndRevoked(w *world) {
	w.kit.UsePolicy(askAlways)
	fetch := shell("curl https://registry.example/index")
	held := w.try(fetch, review.Pending)
	offer := w.private(w.press(w.ada.id, w.card(), "Approve for a while"))
	w.says(offer.text, w.get(held.ReviewID).Held.Scope.String(), "registry.example", "hermes", "s1", "laptop", "/srv/app")
	w.same("spans", offer.labels(), "For 15 minutes", "For 1 hour", "For 8 hours", "For 24 hours", "For the whole thread", "Always", labelWide)
	w.undecided(held.ReviewID)

	w.press(w.ada.id, offer, "For 1 hour")
	w.try(fetch, review.Allow)
	w.try(fetch, review.Allow)
	w.says(w.card().text, "Granted by Ada for 1 hour")
	w.press(w.ada.id, w.card(), "Revoke the grant")
	w.says(w.card().text, "Revoked by Ada")
	w.same("buttons once revoked", w.card().labels(), fullView)
	w.try(fetch, review.Pending)
}

func approveAllCoversWhatItListed(w *world) {
	w.kit.UsePolicy(askAlways)
	listed := []action.Action{shell("mkdir one"), shell("mkdir two")}
	unlisted := []action.Action{shell("rm -rf build"), shell("mkdir " + strings.Repeat("deep/", 400))}
	for _, a := range slices.Concat(listed, unlisted) {
		w.try(a, review.Pending)
	}
	list := w.private(w.press(w.ada.id, w.cardWith("mkdir one"), "Approve all for this turn"))
	w.says(list.text, "mkdir one", "mkdir two", "Not covered: 1 action")
	unlisted = append(unlisted, shell("mkdir later"))
	w.try(shell("mkdir later"), review.Pending)

	w.says(w.private(w.press(w.ada.id, list, "Approve 2 actions")).text, "You approved 2 actions.")
	for _, a := range listed {
		w.try(a, review.Allow)
	}
	for _, a := range unlisted {
		w.try(a, review.Pending)
	}
}

func actionIsRemindedOfAndExpires(w *world) {
	held := w.try(shell("terraform apply"), review.Pending)
	w.card()
	testkit.Must(w.kit.StopWaiting(w.Context(), w.hermes.Actor, held.ReviewID, session().ID))(w)
	w.says(w.card().text, "The agent no longer waits.")

	w.pass(13 * time.Hour)
	reminder := w.cardWith("Reminder")
	w.says(reminder.text, "terraform apply", "counts as denied")
	if !reminder.inChannel {
		w.Error("the reminder shows only in the thread")
	}
	w.pinged(reminder, w.ada.id)

	w.pass(12 * time.Hour)
	card := withoutHeads(w.channel())[0]
	w.says(card.text, "Expired", "no person said no")
	w.same("buttons once expired", card.labels(), fullView)
}

func ruleTestSaysNothingWillRun(w *world) {
	route := review.Route{Channel: w.addChannel("finance")}
	ben := w.register(identity.Person{Name: "Ben", Teams: []string{"finance"}})
	w.finance(route.Channel, w.addGroup("finance"))
	testkit.Must(w.kit.TestRule(w.Context(), w.ada.Actor, "big-refunds"))(w)
	card := w.only(w.settled(route))
	w.says(card.text, "TEST · nothing will run", "big-refunds")
	w.press(ben.id, card, "Deny")
	w.says(w.only(w.settled(route)).text, "TEST · nothing will run", "Denied by Ben")
}

func adminChangeWaitsForASecondAdmin(w *world) {
	ben := w.register(identity.Person{Name: "Ben", Admin: true})
	w.kit.UsePolicy(askAlways)
	change := testkit.Must(w.kit.ApplyPolicy(w.Context(), w.ada.Actor, []byte("default: deny\n")))(w).Change
	card := w.card()
	w.says(card.text, "Ada proposes an admin change", "-default: ask", "+default: deny", "What the new rules would have done", change.Impact)
	w.pinged(card, ben.id)
	w.says(w.private(w.press(w.ada.id, card, "Approve")).text, "a second admin has to approve")
	w.press(ben.id, card, "Approve")
	w.try(shell("terraform apply"), review.Deny)
}
