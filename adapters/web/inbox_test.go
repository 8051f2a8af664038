package web

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTheQueueForMeAndForEveryone(t *testing.T) {
	w := newWorld(t)
	ana, ben := w.as("Ana"), w.as("Ben")
	ana.get("/").shows("No agent has asked anything yet", "Make a key")
	w.submit(shell("kubectl rollout restart app"))
	ben.get("/").lacks("(1) Inbox").in("queue").shows("Nothing waits for you").follow("See what waits").in("queue").shows("kubectl rollout")
	ana.get("/").shows("(1) Inbox", "hermes requested 1 approval in the last 7 days").lacks("Agent requests", "Admin changes kubectl")

	dee := w.Person(identity.Person{Name: "Dee", Admin: true})
	testkit.Must(w.AddPerson(t.Context(), dee.Actor, "Eve", identity.PersonEdit{}))(t)
	ana.get("/").shows("(2) Inbox").in("queue").shows("Agent requests kubectl rollout", "Admin changes Add Eve")
}

func TestListsFilterAndPage(t *testing.T) {
	w := newWorld(t)
	w.submit(shell("kubectl rollout restart app"))
	testkit.Must(w.Ask(t.Context(), w.Agent("iris", "").Actor, review.Request{Question: "From iris?"}))(t)
	for i := range review.DefaultPageSize + 1 {
		w.ask(review.Request{Question: fmt.Sprintf("Question %d?", i)})
	}
	inbox := w.as("Ana").get("/?tab=everyone")
	inbox.press("Filter", "agent", "iris").in("queue").shows("From iris?").lacks("kubectl", "Question 5?")
	inbox.press("Filter", "kind", "action").in("queue").shows("kubectl").lacks("iris")
	inbox.press("Filter", "rule", "deploys").in("queue").shows("kubectl").lacks("iris")
	inbox.press("Filter", "q", "no such words").in("queue").shows("Nothing matches")
	first := inbox.press("Filter", "q", "QUESTION").in("queue").shows("Question 50?", "Question 1?").lacks("Question 0?")
	first.follow("Older").in("queue").shows("Question 0?", "Back to newest").lacks("Question 1?", "kubectl", "Older")
	inbox.get("/?cursor=nonsense").expect(http.StatusUnprocessableEntity, "cursor")
	for _, path := range []string{"/?q=%00", "/?agent=%ff", "/reviews/%00", "/activity?window=soon", "/decided?kind=other"} {
		inbox.get(path).expect(http.StatusUnprocessableEntity)
	}
}

func TestDecidedSaysWhoAndWhen(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	ana.get(reviewPath(w.submit(shell("kubectl apply -f a")).ReviewID)).press("Approve")
	ana.get(reviewPath(w.submit(shell("kubectl apply -f b")).ReviewID)).press("Deny")
	lapsing := w.ask(review.Request{Question: "In time?", ExpiresIn: time.Hour})
	w.Clock.Advance(2 * time.Hour)
	ana.get(reviewPath(lapsing)).shows("Expired")
	all := ana.get("/decided").shows("Approved by Ana", "Denied by Ana", "In time?", "2h ago")
	all.follow("Approved").in("list").shows("-f a").lacks("-f b", "In time?")
	all.follow("Denied").press("Filter", "rule", "deploys").in("list").shows("-f b").lacks("-f a")
	all.follow("Expired").in("list").shows("In time?").lacks("kubectl")
	ana.get("/").in("answered").shows("Recently answered", "Denied by Ana")
}

func TestNotificationsStayUnreadUntilMarked(t *testing.T) {
	w := newWorld(t)
	notify := func(title string) {
		testkit.Must(w.Notify(t.Context(), w.hermes.Actor, review.Notice{Title: title}))(t)
	}
	ana := w.as("Ana")
	notify("Built")
	ana.get("/notifications")
	seen := ana.get("/notifications").shows("Unread: Built", "1 unread")
	notify("Shipped")
	seen.press("Mark all as read").shows("Unread: Shipped", "Built").lacks("Unread: Built")
	w.as("Ben").get("/").in("notices").shows("Unread: Built", "2 unread")
}

func TestASessionsTimeline(t *testing.T) {
	w := newWorld(t)
	harness, ana := w.Key(identity.KeySpec{Agent: "hermes", Harness: true}), w.as("Ana")
	w.submit(shell("cat a.txt"))
	if err := w.ReportCall(t.Context(), harness.Actor, review.CallReport{Action: shell("cat a.txt"), Session: testSession, Outcome: ledger.CallError}); err != nil {
		t.Fatal(err)
	}
	id := w.ask(review.Request{Question: "Go on?", Session: testSession})
	path := sessionPath("hermes", testSession.ID)
	ana.get(path).shows("Action required", "by the rule reads", "finished a call error", "host-reported")
	ana.get(reviewPath(id)).press("yes", "comment", "Do.")
	ana.get(path).shows("Running", "Ana approved", "Do.")
	ana.get("/activity").press("Filter", "kind", "tool_call").shows("hermes made 1 tool call").lacks("Go on?")
	if err := w.DeleteSession(t.Context(), harness.Actor, "", testSession.ID); err != nil {
		t.Fatal(err)
	}
	ana.get(path).expect(http.StatusOK, "Deleted", "Go on?")
	ana.get("/sessions/unknown").expect(http.StatusNotFound)
}

func TestInsightsSuggestARuleWherePeopleAlwaysApprove(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	ana.get("/insights").shows("Nothing to chart yet")
	for i := range 5 {
		id := w.submit(shell(fmt.Sprint("kubectl apply -f ", i))).ReviewID
		w.Clock.Advance(10 * time.Minute)
		ana.get(reviewPath(id)).press("Approve")
	}
	ana.get("/insights").shows("Prompts to people5", "Median time to decision10m", "deploys 5 prompts5 approved", "effect: allow")
}

func TestChartsScaleToTheirHighestDay(t *testing.T) {
	days := []feed.DayInsight{{Prompts: 10}, {}, {Prompts: 5}, {}}
	c := promptsChart(days)
	if len(c.Bars) != 2 || c.Bars[0].Height != percent(plotShare) || c.Bars[1].Height != percent(plotShare/2) || c.Ticks[2].Label != "10" {
		t.Errorf("chart: %+v", c)
	}
}

func TestTheStreamAnnouncesChangesFromAnyNodeUntilSignOut(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	w.stranger().get("/events").expect(http.StatusUnauthorized)
	response, err := ana.client.Do(testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.url+"/events", nil))(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	stream := bufio.NewReader(response.Body)
	awaitChange := func() {
		for !strings.HasPrefix(testkit.Must(stream.ReadString('\n'))(t), "data:") {
			continue
		}
	}
	awaitChange()
	testkit.Must(w.Node().Ask(t.Context(), w.hermes.Actor, review.Request{Question: "Ship it?"}))(t)
	awaitChange()
	ana.get("/account").press("Sign out")
	testkit.Must(io.ReadAll(stream))(t)
}
