package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAnAgentIsPausedFromItsReviewAndResumed(t *testing.T) {
	w := newWorld(t)
	ana, ben := w.as("Ana"), w.as("Ben")
	id := w.submit(shell("tracker list")).ReviewID
	ben.get(reviewPath(id)).lacks("Pause hermes")
	ana.get(sessionPath("hermes", testSession.ID)).shows("Pause hermes")
	tooLong := strings.Repeat("why ", 150)
	ana.get(reviewPath(id)).follow("Pause hermes").press("Pause hermes", "reason", tooLong).expect(http.StatusUnprocessableEntity, "limit is 500").
		press("Pause hermes", "reason", "<b>It loops</b>").shows("tracker list", "Paused hermes", "approving runs nothing now", "if the agent is resumed").
		lacks("It runs", "Pause hermes")
	w.Expect(w.hermes.Actor, review.ActionRequest{Action: shell("ls")}, review.Deny, "<b>It loops</b>")

	ben.get("/?tab=everyone").shows("Ana paused hermes: “<b>It loops</b>”", "Agent paused").follow("Manage").shows("Only an admin can lift this").lacks("Resume hermes", "All agents")
	ana.get(sessionPath("hermes", testSession.ID)).in("head").shows("Paused")
	ana.get("/activity").shows("Ana set a pause", "by a pause")
	ana.get(pausesPath).press("Pause").shows("Paused all agents").press("Resume hermes").shows("it stays paused").
		press("Resume all agents").shows("Resumed all agents", "No agent is paused")
	ana.get(reviewPath(id)).lacks("approving runs nothing now", "Manage pauses")
}

func TestNoPageOffersToPauseAPausedAgent(t *testing.T) {
	w := newWorld(t)
	id := w.submit(shell("tracker list")).ReviewID
	ana := w.as("Ana")
	ana.get(reviewPath(id)).in("pause-link").shows("Pause hermes")
	for _, agent := range []string{"a", "b", "c"} {
		w.Agent(agent, "")
	}
	for _, agent := range []string{"a", "b", "c", "hermes"} {
		testkit.Must(w.Pause(t.Context(), identity.Operator(), agent, ""))(t)
	}
	ana.get(reviewPath(id)).shows("And 1 more pause").lacks("Pause hermes")
}
