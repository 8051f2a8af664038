package stories

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func reachStories() []story {
	return []story{
		{name: "each further team is pinged once", tell: eachFurtherTeamIsPingedOnce},
		{name: "a stand-in is pinged in my place", tell: standInIsPingedInMyPlace},
		{name: "a card says while too few can answer", tell: cardSaysWhileTooFewCanAnswer},
	}
}

// pingsOf counts the messages on some routes that notified someone.
func (w *world) pingsOf(p person, routes ...review.Route) (n int) {
	for _, route := range routes {
		for _, m := range w.settled(route) {
			if slices.Contains(m.pinged, p.id) {
				n++
			}
		}
	}
	return n
}

func eachFurtherTeamIsPingedOnce(w *world) {
	sam := w.register(identity.Person{Name: "Sam", Teams: []string{"sre"}})
	lea := w.register(identity.Person{Name: "Lea", Teams: []string{"leads"}})
	mo := w.register(identity.Person{Name: "Mo", Teams: []string{"managers"}})
	home, managers := review.Route{}, review.Route{Channel: w.addChannel("managers")}
	w.kit.UsePolicy(fmt.Sprintf(`
teams: {managers: {%s: %q}}
rules:
  - {name: deploys, match: {command: deploy}, effect: ask, approvers: {team: sre}, escalate: [{after: 5m, team: leads}, {after: 15m, team: managers}]}
`, w.platform().ChannelKey(), managers.Channel))
	pings := func() string {
		return fmt.Sprint("pings: ", w.pingsOf(sam, home, managers), w.pingsOf(lea, home, managers), w.pingsOf(mo, home, managers))
	}
	w.try(shell("deploy"), review.Pending)
	w.says(w.card().text, "If it still waits, it also goes to the team", "managers")
	w.says(pings(), "1 0 0")
	w.pass(5 * time.Minute)
	w.says(pings(), "1 1 0")
	w.pass(10 * time.Minute)
	w.says(pings(), "1 1 1")
	w.restart()
	w.pass(time.Minute)
	w.says(pings(), "1 1 1")

	w.press(mo.id, w.only(w.settled(managers)), "Approve")
	w.try(shell("deploy"), review.Allow)
	w.says(w.only(w.settled(managers)).text, "Mo")
}

func standInIsPingedInMyPlace(w *world) {
	ben := w.register(identity.Person{Name: "Ben"})
	home, direct := review.Route{}, review.Route{User: w.ada.id}
	w.command(w.ada.id, "dm on")
	open := w.ask(shipIt())
	w.only(w.settled(direct))

	form := "away <@%s> until %s"
	if w.platform().Name == "discord" {
		form = "away stand-in:<@%s> until:%s"
	}
	w.says(w.private(w.command(w.ada.id, fmt.Sprintf(form, ben.id, "friday"))).text, "is no date")
	w.says(w.private(w.command(w.ada.id, fmt.Sprintf(form, ben.id, w.kit.Now().AddDate(0, 0, 7).Format(time.DateOnly)))).text, "You are away", "Ben stands in")
	w.says(w.private(w.command(w.ada.id, "away")).text, "You are away")
	w.says(w.card().text, "Ben stands in for the agent's owner")
	w.pinged(w.card(), ben.id)
	w.pass(24 * time.Hour)
	w.only(w.settled(direct))
	w.says(fmt.Sprint("pings: ", w.pingsOf(w.ada, home), w.pingsOf(ben, home)), "0 2")

	w.press(ben.id, w.channel()[0], "yes")
	w.answered(open.ID, "Ben", "yes", "")
	w.says(w.private(w.command(w.ada.id, "away off")).text, "You are here")
}

func cardSaysWhileTooFewCanAnswer(w *world) {
	w.register(identity.Person{Name: "Sam", Teams: []string{"sre"}})
	w.kit.UsePolicy("rules: [{name: deploys, match: {command: deploy}, effect: ask, approvers: {team: sre, count: 2}}]")
	w.try(shell("deploy"), review.Pending)
	w.says(w.card().text, "Too few people can answer this.", "only 1 can", "An admin can add people to sre")
	w.register(identity.Person{Name: "Sue", Teams: []string{"sre"}})
	if text := w.card().text; strings.Contains(text, "Too few") {
		w.Errorf("the card still says: %s", text)
	}
}
