package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestEachConsequenceIsInsideItsOwnButton(t *testing.T) {
	w := newWorld(t)
	id := w.ask(review.Request{
		Question: "Refund them?", Context: "38 customers", Choices: []string{"hold", "wait", "refund"},
		ChoiceNotes: map[string]string{"hold": "Nothing moves.", "refund": "Money leaves."},
	})
	p := w.as("Ben").get(reviewPath(id)).shows("Context38 customers", "(1) Refund them?")
	for label, want := range map[string]string{"hold": "holdNothing moves.", "wait": "wait", "refund": "refundMoney leaves."} {
		if got := textOf(p.find("button", label)); got != want {
			t.Errorf("button holds %q, want %q", got, want)
		}
	}
	p.press("refund", "comment", "one\ntwo").expect(http.StatusOK, "Answered by Ben", "Money leaves.Chosen")
	if r := w.review(id); r.Answer.Choice != "refund" || r.Answer.Comment != "one\ntwo" || r.Votes[0].Via != identity.ViaWeb {
		t.Errorf("recorded %+v", r.Votes)
	}
}

func TestSendingBackAsksForItsCommentInPlace(t *testing.T) {
	w := newWorld(t)
	id := w.ask(review.Request{Question: "Publish?", Choices: []string{"approve", "revise"}})
	refused := w.as("Ben").get(reviewPath(id)).press("Send back", "comment-1", " ").expect(http.StatusUnprocessableEntity, "requires a comment")
	if _, open := attribute(elements(refused.in("decision").root, "details")[0], "open"); !open {
		t.Error("the comment field is folded away")
	}
	refused.press("Send back", "comment-1", "Shorter.", "comment", "And kinder.").expect(http.StatusOK)
	if got := w.review(id).Answer; got.Outcome != review.ChangesRequested || got.Comment != "Shorter.\n\nAnd kinder." {
		t.Errorf("recorded %+v", got)
	}
}

func TestARefusedCommentIsHandedBack(t *testing.T) {
	w := newWorld(t)
	id := w.ask(review.Request{Kind: review.KindClarification, Question: "Which region?"})
	ana, ben := w.as("Ana").get(reviewPath(id)), w.as("Ben").get(reviewPath(id))
	long := strings.Repeat("é", review.MaxComment+1)
	ana.press("Send answer", "comment", long).expect(http.StatusUnprocessableEntity, "the limit is 2000", long)
	ana.press("Send answer", "comment", strings.Repeat("x", maxFormBytes)).expect(http.StatusRequestEntityTooLarge)
	ana.press("Send answer", "comment", "eu-west-1").expect(http.StatusOK, "Answered by Ana")
	ben.press("Send answer", "comment", "us-east-2").expect(http.StatusConflict, "Ana already answered", "eu-west-1").in("unsent").shows("us-east-2")
}

func TestADoubleClickShowsTheResultAndNoError(t *testing.T) {
	w := newWorld(t)
	p := w.as("Ana").get(reviewPath(w.ask(review.Request{Question: "Ship it?"})))
	for range 2 {
		p.press("yes", "comment", "Go.").expect(http.StatusOK, "Your answer is on record").lacks("not sent")
	}
	p.press("no").expect(http.StatusConflict, "An answer is final")
}

func TestAnAnswerCountsOnlyForTheVersionSeen(t *testing.T) {
	w := newWorld(t)
	write := func(body string) {
		testkit.Must(w.PutArtifact(t.Context(), w.hermes.Actor, "note", "a/b", review.ArtifactContent{Title: "Notes", Body: body}))(t)
	}
	write("first draft")
	id := w.ask(review.Request{Question: "Publish?", LinkedType: "note", LinkedID: "a/b"})
	seen := w.as("Ana").get(reviewPath(id)).shows("first draft")
	seen.follow("Notes").shows("Under review", "Note by hermes", "first draft", "/badges/")
	write("second draft")
	seen.press("yes", "comment", "fine").expect(http.StatusConflict, "Read it again", "second draft", "An answer covers version 2, and no other", "fine")
	for _, form := range []url.Values{{"choice": {"0"}}, {"choice": {"0"}, "version": {"0"}}, {"choice": {"2"}, "version": {"2"}}, {"version": {"2"}}} {
		seen.send(http.MethodPost, reviewPath(id), form, nil).expect(http.StatusUnprocessableEntity, "Read the review again")
	}
	if !w.review(id).Open() {
		t.Error("the review was decided")
	}
}

func TestMarkdownUnderReviewHidesNoText(t *testing.T) {
	body := "[docs](https://example.com \"in a title\")\n\n|a|\n|-|\n|b|in a spare cell|\n||after an empty one|\n\n```go after a fence\n```\n"
	drawn := string(testkit.Must(markdown(body))(t))
	for _, text := range []string{"in a title", "in a spare cell", "after an empty one", "after a fence"} {
		if strings.Count(drawn, text) != 1 {
			t.Errorf("%q is not drawn once in %s", text, drawn)
		}
	}
}

func TestAMarkdownPlanKeepsItsHeadingsListsAndTables(t *testing.T) {
	w := newWorld(t)
	const plan = "1. Write it\n2. Ship it\n\n## Out of scope\n- Billing\n- Search\n\n---\n\n| Risk | Cost |\n|---|---|\n| Low | 12 |\n"
	source := w.as("Ana").get(reviewPath(w.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Markdown: plan}}))).source
	const want = "<li>Ship it</li></ol><h4>Out of scope</h4><ul><li>Billing</li><li>Search</li></ul><hr><table><thead><tr><th>Risk</th><th>Cost</th></tr>"
	if !strings.Contains(strings.ReplaceAll(source, "\n", ""), want) {
		t.Errorf("the plan is drawn as %s", source)
	}
}

func TestAQuorumOnAMaskedRequest(t *testing.T) {
	w := newWorld(t)
	secret := "hunter2" + "hunter2hunter2"
	refund := action.Action{
		Kind: action.HTTP, Method: "POST", URL: "https://api.example.com/v1/refunds", Body: `{"amount":42000}`,
		Headers: map[string]string{"Authorization": "Bearer " + secret}, Explanation: "The customer was charged twice.",
	}
	path := reviewPath(w.submit(refund).ReviewID)
	starter := w.as("Ana").get(path).shows("POST https://api.example.com/v1/refunds", `{"amount":42000}`, "Authorization", "refunds",
		"Started by Ana", "Needs 2 people of finance, not counting Ana", "Waiting for Ben, Cy", "Reported session", "can be wrong", "charged twice", "expires in 24h", "You started this agent")
	if strings.Contains(starter.source, secret) || starter.find("button", "Approve") != nil || starter.find("button", "Deny") == nil {
		t.Error("the starter sees the secret or Approve, or lacks Deny")
	}
	w.as("Ben").get(path).press("Approve", "comment", "Checked the ledger.").shows("It still waits for more people", "already voted", "1 more approval")
	cy := w.as("Cy")
	cy.get("/").shows("1 approved, 1 to go")
	cy.get(path).shows("Checked the ledger.").press("Approve").shows("Approved by Ben, Cy", "can run it once")
	if verdict := w.submit(refund); verdict.Decision != review.Allow {
		t.Fatalf("verdict: %+v", verdict)
	}
	cy.get(path).shows("used this approval")
}

func TestAVoidVoteIsMarkedAndNotCounted(t *testing.T) {
	w := newWorld(t)
	path := reviewPath(w.submit(action.Action{Kind: action.HTTP, Method: "POST", URL: "https://api.example.com/v1/refunds"}).ReviewID)
	w.as("Ben").get(path).press("Approve")
	testkit.Must(w.EditPerson(t.Context(), identity.Operator(), "Ben", identity.PersonEdit{Teams: &[]string{}}))(t)
	cy := w.as("Cy")
	cy.get(path).shows("Ben gave an approval that is now void", "2 more approvals")
	cy.get("/").in("queue").lacks("1 approved")
}

func TestAGrantIsGivenSeenAndRevoked(t *testing.T) {
	w := newWorld(t)
	deploy, ana := shell("kubectl apply -f app.yaml"), w.as("Ana")
	id := w.submit(deploy).ReviewID
	granted := ana.get(reviewPath(id)).in("grant").shows(w.review(id).Held.Scope.String(), "/srv/app").press("For 1 hour").shows("A grant is live", "ends in 1h")
	w.submit(deploy)
	if verdict := w.submit(deploy); verdict.Decision != review.Allow {
		t.Fatalf("under the grant: %+v", verdict)
	}
	ana.get("/grants").shows("hermes in s/1")
	granted.follow("s/1").shows("Live grants", "under a grant", "Ana gave a grant")
	granted.press("Revoke grant").shows("Revoked by Ana")
	if verdict := w.submit(deploy); verdict.Decision != review.Pending {
		t.Errorf("after the grant: %+v", verdict)
	}
}

func TestApproveAllCoversOnlyWhatWasShownWhole(t *testing.T) {
	w := newWorld(t)
	tail := strings.Repeat("x", 300) + "-the-tail"
	first, second := w.submit(shell("kubectl apply -f a.yaml")).ReviewID, w.submit(shell("kubectl apply -f "+tail)).ReviewID
	huge := w.submit(shell("kubectl apply -f " + strings.Repeat("y", maxListed))).ReviewID
	attached := testkit.Must(w.Submit(t.Context(), w.hermes.Actor, review.ActionRequest{
		Action: shell("kubectl apply -f b.yaml"), Session: w.review(first).Session, Attachments: []attachment.File{{Name: "b.yaml", Data: []byte("replicas: 0")}},
	}))(t).ReviewID
	offer := w.as("Ana").get(reviewPath(first)).in("batch").shows(tail)
	later := w.submit(shell("kubectl apply -f c.yaml")).ReviewID
	offer.press("Approve this one and 1 other").shows("You approved 2 actions")
	for id, want := range map[string]review.Outcome{first: review.Approved, second: review.Approved, huge: "", attached: "", later: ""} {
		if r := w.review(id); r.Outcome() != want {
			t.Errorf("%s: %q, want %q", r.Question, r.Outcome(), want)
		}
	}
}

func TestAPlanShowsItsStructureAndRevisions(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	plan := review.Plan{Targets: []string{"api.go"}, Steps: []string{"Write it"}, Validation: "Tests pass", Rollout: "Slowly", Rollback: "Revert"}
	first := w.ask(review.Request{Kind: review.KindPlan, Plan: &plan})
	ana.get(reviewPath(first)).shows("Targets", "api.go", "StepsWrite it", "ValidationTests pass", "RolloutSlowly", "RollbackRevert").press("Send back", "comment-1", "Test first.")
	plan.Steps = []string{"Test it", "Write it"}
	second := w.ask(review.Request{Kind: review.KindPlan, Plan: &plan, Revises: first})
	ana.get(reviewPath(first)).follow("Later plan").shows("Since the earlier plan", "1. Test it", "Sent back by Ana", "Test first.").press("Approve")
	if got := w.review(second).Outcome(); got != review.Approved {
		t.Errorf("outcome %q", got)
	}
}

func TestALongDiffIsWholeBeforeAndAfterTheDecision(t *testing.T) {
	w := newWorld(t)
	var before, after strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&before, "old line %d\n", i)
		fmt.Fprintf(&after, "new line %d\n", i)
	}
	id := w.submit(action.Action{
		Kind: action.Edit, Path: "/srv/app/a.txt", Current: before.String(), Proposed: after.String(),
		CurrentProperties: map[string]string{"mode": "0644"}, ProposedProperties: map[string]string{"mode": "0755"},
	}).ReviewID
	open := w.as("Ana").get(reviewPath(id))
	for _, p := range []page{open, open.press("Deny").shows("Denied by Ana")} {
		p.shows("+2501", "−2501", "mode: 0755")
		p.follow("Side by side").shows("CurrentProposed", "2500old line 24992500new line 2499", "mode: 06441mode: 0755")
	}
	open.send(http.MethodGet, reviewPath(id), nil, http.Header{liveHeader: {"1"}}).lacks("new line 7")
}

// fussyModel approves rollouts alone.
type fussyModel struct{}

func (fussyModel) Assess(_ context.Context, c review.Case) (review.Assessment, error) {
	if strings.Contains(c.Action.Command, "rollout") {
		return review.Assessment{Approve: true, Explanation: "It is what was asked."}, nil
	}
	return review.Assessment{Explanation: "It goes beyond the request."}, nil
}

func TestAutomaticApprovalsAreToldApartFromPeoples(t *testing.T) {
	w := newWorld(t, func(_ *Options, config *review.Config) { config.Assessor = fussyModel{} })
	w.UsePolicy("permission: auto_review\ndefault: ask\n")
	w.hermes = w.Key(identity.KeySpec{Agent: "hermes", Harness: true})
	session := testSession
	session.Intent = "Restart the app."
	testkit.Must(w.ReportSession(t.Context(), w.hermes.Actor, session))(t)
	ana := w.as("Ana")
	ana.get(reviewPath(w.submit(shell("make rollout")).ReviewID)).in("decision").shows("Approved automatically", "It is what was asked.").lacks(" by ")
	ana.get(reviewPath(w.submit(shell("make release")).ReviewID)).shows("Returned to manual review. It goes beyond", "as the host reported it").press("Approve")
	ana.get(sessionPath("hermes", session.ID)).shows("Auto Review approved automatically", "Ana approved")
}

func TestWhatTheAgentDidJustBefore(t *testing.T) {
	w := newWorld(t)
	w.submit(shell("cat earlier.txt"))
	id := w.submit(shell("kubectl get pods; rm -rf /srv/data")).ReviewID
	w.submit(shell("cat later.txt"))
	p := w.as("Ana").get(reviewPath(id)).shows("Needs care").lacks("Approve and grant")
	p.in("rail").shows("cat earlier.txt").lacks("later.txt")
}

func TestAListNamesAToolCallByItsFields(t *testing.T) {
	w := newWorld(t)
	w.submit(action.Action{Kind: action.Tool, Tool: "refund", Input: []byte(`{"order":"A-1","cents":129}`)})
	w.as("Ana").get("/").shows("refund · order A-1 · cents 129")
}

func TestAPlansStepsAreDrawnAsMarkdown(t *testing.T) {
	w := newWorld(t)
	id := w.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"Work in **batches**"}}})
	if p := w.as("Ana").get(reviewPath(id)).shows("Work in **batches**"); !strings.Contains(p.source, "<strong>batches</strong>") {
		t.Error("the step shows its marks")
	}
}
