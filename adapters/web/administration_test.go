package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (w *world) approve(id string, grant review.GrantSpan) {
	w.t.Helper()
	w.Vote(w.ana.Actor, id, review.Ballot{Choice: review.ChoiceApprove, Grant: grant})
}

func TestTheEditorQuotesAFaultyLine(t *testing.T) {
	editor := newWorld(t).as("Ana").get(policyPath)
	shifted := strings.Replace(testPolicy, "  - {name: payouts", "   - {name: payouts", 1)
	refused := editor.press("Dry run", "source", shifted).expect(http.StatusUnprocessableEntity, "Go to line 5", "Indent it by 2 spaces")
	testkit.Equal(t, "the quote", strings.HasPrefix(rawText(refused.find("mark", "- {name")), "   - {name: payouts"), true)
	editor.press("Apply", "source", strings.ReplaceAll(testPolicy, "finance", "legal")).shows("Go to line 5", "unknown team").lacks("countersign person")
}

func TestADryRunAndACardSayWhichGrantsEnd(t *testing.T) {
	w := newWorld(t)
	w.approve(w.submit(shell("make docs")).ReviewID, "1h")
	w.Person(identity.Person{Name: "Eve", Admin: true})
	editor := w.as("Ana").get(policyPath)
	editor.press("Dry run", "source", testPolicy+"# A comment.\n").in("dry-run").shows("no grant ends")
	tried := editor.press("Dry run", "source", testPolicy+"planning: standard\n")
	tried.in("dry-run").shows("ends 1 live grant (of hermes)")
	tried.press("Apply").shows("a second admin has to approve", "As of", "ends 1 live grant (of hermes)")
}

func TestAWaitingChangeShowsInPlace(t *testing.T) {
	for _, c := range []struct {
		path, summary string
		save          func(page) page
	}{
		{policyPath, "Change the policy", func(p page) page { return p.press("Apply", "source", "default: deny\n") }},
		{peoplePath, "Change Ana", func(p page) page { return p.press("Save", "teams", "legal") }},
		{peoplePath, "Add Kim", func(p page) page { return p.press("Add person", "name", "Kim") }},
		{keysPath, "Change the owner of hermes", func(p page) page { return p.press("Change owner", "owner", "Ben") }},
	} {
		t.Run(c.summary, func(t *testing.T) {
			w := newWorld(t)
			w.Person(identity.Person{Name: "Eve", Admin: true})
			ana, eve := w.as("Ana"), w.as("Eve")
			first := c.save(ana.get(c.path)).shows("Nothing has changed yet")
			again := c.save(ana.get(c.path)).shows("You proposed this already")
			theirs := c.save(eve.get(c.path).shows(c.summary+" waits for approval", "Proposed by Ana").lacks("Withdraw")).shows("Ana proposed this already", "no approval")
			testkit.Equal(t, "her review", again.Request.URL.Path, first.Request.URL.Path)
			testkit.Equal(t, "the other admin's", theirs.Request.URL.Path, first.Request.URL.Path)

			settings := ana.get(c.path)
			testkit.Equal(t, "times shown", strings.Count(textOf(settings.root), c.summary+" waits for a second admin"), 1)
			testkit.Equal(t, "the link", value(settings.find("a", c.summary), "href"), first.Request.URL.Path)
			back := settings.press("Withdraw").shows("You withdrew the change").lacks(c.summary + " waits")
			testkit.Equal(t, "where withdrawing leads", back.Request.URL.Path, c.path)
		})
	}
}

func TestASuggestionHasAButton(t *testing.T) {
	w := newWorld(t)
	for _, command := range []string{"make a", "make b", "make c"} {
		for range 5 {
			w.approve(w.submit(shell(command)).ReviewID, "")
			w.submit(shell(command))
		}
	}
	w.as("Ben").get("/insights").shows("an admin can add").lacks("this rule", "all 3")
	stale := w.as("Ana").get("/insights")
	stale.press("Add this rule now").shows("The policy now allows it", "Add all 2 suggestions")
	stale.press("Add this rule now").expect(http.StatusConflict, "no longer on offer")

	eve := w.Person(identity.Person{Name: "Eve", Admin: true})
	ana := w.as("Ana")
	proposed := ana.get("/insights").press("Propose all 2").shows("a second admin has to approve")
	ana.get("/insights").shows("A suggested rule waits for a second admin").lacks("Propose")
	w.Approve(strings.TrimPrefix(proposed.Request.URL.Path, "/reviews/"), eve.Actor)
	for _, command := range []string{"make a", "make b", "make c"} {
		testkit.Equal(t, command, w.submit(shell(command)).Decision, review.Allow)
	}
}

func TestASessionShowsItsTrueState(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	ana := w.as("Ana")
	state := func(id string) page { return ana.get(sessionPath("hermes", id)).in("head") }
	testkit.Must(w.Notify(ctx, w.hermes.Actor, review.Notice{Title: "Done", Session: "told", Digest: true}))(t)
	state("told").shows("Known only from what it sent", "hermes").lacks("Deleted")

	w.ask(review.Request{Kind: review.KindClarification, Question: "Which one?", Session: testSession})
	state(testSession.ID).shows("Action required")
	w.OK(w.EndSession(ctx, w.hermes.Actor, "", testSession.ID))
	state(testSession.ID).shows("Ended, with 1 review still open").lacks("Action required")
	w.OK(w.DeleteSession(ctx, w.hermes.Actor, "", testSession.ID))
	state(testSession.ID).shows("Deleted")
}

func TestDecidedHasATabForEachEnding(t *testing.T) {
	w := newWorld(t)
	testkit.Must(w.Withdraw(t.Context(), w.hermes.Actor, w.submit(shell("make gone")).ReviewID))(t)
	w.approve(w.submit(shell("make late")).ReviewID, "")
	w.Clock.Advance(day)
	decided := w.as("Ana").get("/decided")
	decided.follow("Withdrawn").in("list").shows("make gone", "Withdrawn").lacks("make late")
	decided.follow("Lapsed").in("list").shows("make late", "Approved by Ana", "Lapsed").lacks("make gone")
	decided.press("Filter", "q", " ANA ").in("list").shows("make late").lacks("make gone")
}
