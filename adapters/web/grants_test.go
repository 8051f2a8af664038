package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTheExactScopeIsTheDefaultAndAScopeAloneGrantsNothing(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	id := w.submit(shell("tracker list")).ReviewID
	h := w.review(id).Held
	ana.get(reviewPath(id)).in("grant").shows(h.Scope.String(), h.WideScope.String()).press("For 1 hour").shows("Its exact scope").lacks(h.WideScope.String())

	other := w.submit(shell("tracker show 1")).ReviewID
	ana.get(reviewPath(other)).press("Approve", "scope", "wide").shows("Approved by Ana").lacks("A grant is live")
}

func TestAStandingGrantIsGivenListedAndRevoked(t *testing.T) {
	w := newWorld(t)
	ana, ben := w.as("Ana"), w.as("Ben")
	id, waiting := w.submit(shell("tracker list")).ReviewID, w.submit(shell("tracker show 1")).ReviewID
	wide := w.review(id).Held.WideScope.String()
	ben.get(reviewPath(id)).lacks("Approve and grant", "Always")
	ana.get(reviewPath(id)).in("grant").shows("every session of this agent", "30 days unused", "names no device").press("Always", "scope", "wide").
		shows("The grant also released 1 waiting action.", "Its wide scope", wide, "A grant is live", "Always · Wide")
	ana.get(reviewPath(waiting)).in("decision").shows("Covered by a grant", "Ana granted for all sessions", wide).lacks("Approved").
		follow("That grant was given").shows("tracker list")

	w.Clock.Advance(3 * time.Hour)
	later := review.ActionRequest{Action: shell("tracker close 7"), Session: review.SessionInfo{ID: "s2", Workspace: testSession.Workspace}}
	w.Expect(w.hermes.Actor, later, review.Allow, "standing grant")
	ana.get("/activity").shows("A grant from Ana released", "Covered by a standing grant from Ana", "1 waiting action released by a grant")
	ana.get(sessionPath("hermes", "s2")).in("rail").shows("Live grants", wide)
	ana.get("/grants?q=always").shows(wide)
	ben.get("/grants?q=ledger").shows("Nothing matches")
	ben.get("/").follow("Grants").shows("hermes", "/srv/app", wide, "given by Ana", "2 uses, the last just now", "if unused, lapses").
		press("Revoke").expect(http.StatusOK, "The grant has ended.", "No grant is live")
	w.Hold(w.hermes.Actor, later)
}

func TestAlwaysIsNotOfferedWhereThePolicyForbidsIt(t *testing.T) {
	w := newWorld(t)
	w.UsePolicy(testPolicy + "standing_grants: false\n")
	w.as("Ana").get(reviewPath(w.submit(shell("tracker list")).ReviewID)).in("grant").shows("For the whole thread").lacks("Always", "always")
}

func TestWhatTheHostReportedIsShownAsNoVote(t *testing.T) {
	w := newWorld(t)
	ana, host := w.as("Ana"), w.Key(identity.KeySpec{Agent: "hermes", Ownership: identity.Ownership{Owner: "Ana"}, Harness: true})
	id := w.submit(shell("tracker list")).ReviewID
	testkit.Must(w.AnswerAtHost(t.Context(), host.Actor, id, review.HostAnswer{Session: testSession.ID, Choice: review.ChoiceDeny}))(t)
	ana.get(reviewPath(id)).in("decision").shows("Denied at the agent's terminal", "host reported this. It is no vote").lacks("Ana")
	ana.get("/activity").shows("Ana's terminal denied", "as the agent's host reported")

	call := review.ActionRequest{Action: shell("ledger sync"), Session: testSession, CallID: "c1"}
	id = w.Hold(host.Actor, call)
	w.Approve(id, w.ana.Actor)
	w.Expect(host.Actor, call, review.Allow, "Approved")
	w.OK(w.ReportCall(t.Context(), host.Actor, review.CallReport{Action: call.Action, Session: testSession, CallID: "c1", Outcome: ledger.CallDenied}))
	ana.get(reviewPath(id)).shows("Refused by the host", "Approved by Ana", "it refused to run this").lacks("used this approval")
}
