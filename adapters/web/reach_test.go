package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
)

func TestTheAccountPageStartsAndEndsAnAbsence(t *testing.T) {
	w := newWorld(t)
	w.UsePolicy("default: ask\n")
	held := reviewPath(w.submit(shell("make")).ReviewID)
	day := w.Now().AddDate(0, 0, 7).Format(time.DateOnly)
	refused := w.as("Ana").get(accountPath).press("Set me as away", "until", day, "stand-in", "Zed").expect(http.StatusUnprocessableEntity, "Nobody named")
	away := refused.press("Set me as away", "stand-in", "ben").shows("You are away until", "Ben stands in")
	w.as("Ben").get(held).shows("stands in for the agent's owner", "Approve").lacks("for a while")
	away.press("I am back").shows("Welcome back").lacks("You are away")
	w.as("Ben").get(held).shows("for Ana to decide").lacks("stands in")
}

func TestTheLastMemberLeavesOnlyAfterAWarning(t *testing.T) {
	w := newWorld(t)
	w.Person(identity.Person{Name: "Abe", Teams: []string{"sre"}})
	w.UsePolicy("rules: [{name: deploys, match: {command: deploy}, effect: ask, approvers: {team: sre}}]")
	ana := w.as("Ana")
	const gap = `needs 1 to approve, but team "sre" has nobody registered`
	ana.get(peoplePath).press("Remove", "name", "Abe").shows("Remove Abe", "Nothing has changed yet", gap).follow("Leave it as it is").shows("Abe").lacks(gap)
	ana.get(peoplePath).press("Save", "teams", "ops").shows(gap).press("Go ahead anyway").shows("Saved", "ops")
	ana.get(policyPath).shows("The rule deploys "+gap).press("Send a test").shows("can't be approved", "nobody can answer").lacks("went to the rule's approvers")
}
