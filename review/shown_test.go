package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/outline"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) write(body string) *review.Artifact {
	r.t.Helper()
	return testkit.Must(r.PutArtifact(r.t.Context(), r.hermes, "document", "design", review.ArtifactContent{Title: "Design", Body: body}))(r.t)
}

var aboutTheDesign = review.Request{Question: "Publish?", LinkedType: "document", LinkedID: "design", Choices: []string{"yes", "no", "later"}}

func TestAYesIsForTheTextThatWasRead(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.write("first")
		id := r.ask(aboutTheDesign).ID
		r.write("second")
		read := r.get(id)
		equal(t, "the text on offer", read.Link.Body, "second")
		r.write("third")
		for _, b := range []review.Ballot{{Choice: "yes", Version: read.Version}, {Choice: "yes"}, {Choice: "later"}} {
			refused(t, errOf(r.Answer(t.Context(), r.ben, id, b)), refuse.CodeStale, "Read it again")
		}
		r.vote(r.ben, id, review.Ballot{Choice: "yes", Version: r.get(id).Version})
		equal(t, "the state", r.write("third").State, review.ArtifactApproved)
		r.write("fourth")
		r.write("fifth")
		link := r.get(id).Link
		equal(t, "what was approved", fmt.Sprint(link.Version, link.Edited, link.Body), "3 truethird")
		finds(t, r.Keeper, "")
		tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, 'third', 'other')`)
		finds(t, r.Keeper, "not what was shown")
	})
}

func TestATextThatIsRegisteredLateHasToBeRead(t *testing.T) {
	r := newRig(t)
	id := r.ask(aboutTheDesign).ID
	r.Clock.Advance(6 * time.Second)
	r.write("first")
	refused(t, r.try(r.ben, id, "yes"), refuse.CodeStale, "was registered after this was asked")
	r.vote(r.ben, id, review.Ballot{Choice: "yes", Version: 2})
}

func TestANoToALinkedTextIsAStateOfItsOwn(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.write("first")
		id := r.ask(aboutTheDesign).ID
		r.write("second")
		r.ok(r.try(r.ben, id, "no"))
		a := r.write("second")
		equal(t, "the state", string(a.State)+" "+a.ReviewID, "denied "+id)
		equal(t, "the state of the next version", r.write("third").State, "")
	})
}

func TestTheRecordVouchesForWhereAnActionRunsAndForItsWarnings(t *testing.T) {
	t.Parallel()
	for _, edit := range []string{`'"laptop"', '"prod-db-1"'`, `'"workspace":"/srv/app"', '"workspace":"/"'`, `'This is destructive', 'This is fine'`} {
		r := newRig(t)
		r.approve(r.hold(shell("rm -rf build")), r.ana)
		finds(t, r.Keeper, "")
		tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, `+edit+`)`)
		finds(t, r.Keeper, "not what was shown")
	}
}

func TestARevisedPlansDiffHasAllThatChanged(t *testing.T) {
	r := newRig(t)
	q := review.Request{Kind: review.KindPlan, Question: "Migrate staging", Context: "On staging.", Session: laptop, Plan: &review.Plan{Steps: []string{"a", "b"}}}
	q.Revises = r.ask(q).ID
	q.Question, q.Context, q.Team, q.Session.Device, q.Plan.Steps = "Migrate production", "On production.", "sre", "prod-db-1", []string{"a\n2. b"}
	diff := r.ask(q).PlanDiff
	for _, line := range []string{
		"-Title: Migrate staging", "+Title: Migrate production", "-Context: On staging.", "+Context: On production.", "+Team: sre", "+Device: prod-db-1", "-2. b",
	} {
		if !strings.Contains(diff, "\n"+line+"\n") {
			t.Errorf("no line %q in\n%s", line, diff)
		}
	}
}

func TestAMarkdownPlanIsKeptAsWrittenAndOutlined(t *testing.T) {
	r := newRig(t)
	const plan = "# Queue\n\n1. Write it\n2. Ship it\n\n## Out of scope\n- Billing\n- Search\n\n---\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n## Rollback\nRevert.\n"
	asked := r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Markdown: plan}}).Plan
	equal(t, "the plan", asked.Text(), plan)
	equal(t, "its outline", fmt.Sprintf("%q %q", outline.Of(asked).Steps, outline.Of(asked).Rollback), `["Write it" "Ship it"] "Revert."`)

	long := strings.Repeat("## Phase\n"+strings.Repeat("1. Do one of the many things that this phase takes\n", 10), 21)
	equal(t, "a long plan", r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Markdown: long}}).Plan.Text(), long)
	tooLong := review.Request{Kind: review.KindPlan, Plan: &review.Plan{Markdown: strings.Repeat("x", review.MaxPlanText+1)}}
	refused(t, errOf(r.Ask(t.Context(), r.hermes, tooLong)), refuse.CodeInvalidRequest, "the limit is 100000")
}

func TestFormat1KeepsItsApprovedTextsAndItsIdempotencyKeys(t *testing.T) {
	t.Parallel()
	ctx, database := t.Context(), storagetest.SQLite(t)
	must(0, os.WriteFile(filepath.Join(database.Dir, storage.FileName), must(os.ReadFile(filepath.Join(fixtures, "v0.1", storage.FileName))), 0o600))
	r := &rig{Kit: testkit.On(t, database), t: t}
	r.ana = must(r.Authenticate(ctx, must(r.IssueToken(ctx, operator, "ana"))))
	r.hermes = r.Key(identity.KeySpec{Agent: "hermes", Replace: true}).Actor
	approved := must(r.Artifact(ctx, r.ana, "document", "design")).ReviewID
	r.write("Rewritten")
	equal(t, "the approved text", r.get(approved).Link.Body, "# Größe 大小")
	stored := must(r.List(ctx, r.ana, review.Filter{Text: "Ship it"})).Items[0]
	equal(t, "the repeated question", r.ask(review.Request{Question: "Ship it?", IdempotencyKey: "ship"}).ID, stored.ID)
	finds(t, r.Keeper, "")
	tamper(t, database, `UPDATE reviews SET doc = replace(doc, 'Ship', 'Sink')`)
	finds(t, r.Keeper, "not what was shown")
}

func TestAWarningThatAppearsLaterHasToBeSeen(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask\n")
	read := r.get(r.hold(shell("touch notes/*.txt")))
	equal(t, "the warning at first", read.Held.Boundary, "")
	r.UsePolicy("default: ask\nrules: [{name: keep, match: {path: notes/keep.txt}, effect: deny}]\n")
	equal(t, "a warning has appeared", r.get(read.ID).Held.Boundary != "", true)
	refused(t, errOf(r.Answer(t.Context(), r.ana, read.ID, review.Ballot{Choice: "approve", Version: read.Version})), refuse.CodeStale, "")
}

func TestAGrantIsForTheScopeThatWasRead(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("rules: [{name: all, match: {kind: shell}, effect: ask, approvers: {team: sre}}]\n")
	id := r.hold(shell("make"))
	r.UsePolicy("default: ask\n")
	b := review.Ballot{Choice: "approve", Grant: review.GrantThread}
	refused(t, errOf(r.Answer(t.Context(), r.ana, id, b)), refuse.CodeStale, "What a grant would cover")
	b.Version = r.get(id).Version
	r.vote(r.ana, id, b)
}

func TestOnlyWorkToBeDoneIsOutlinedAsSteps(t *testing.T) {
	for _, plan := range []string{
		"# Plan\n1. a\n2. b\n## Out of scope\n- x\n- y",
		"# Queue\r\n## Steps\r\n- a\r\n- b\r\n### Non-goals\r\n1. x\r\n",
		"## 1. Context\n1. x\n## 2. Implementation\n- a\n- b\n## 3. Risks\n1. y",
		"## Context\n~~~\n# Steps\n- x\n```\n~~~\n````\n```\n## Plan\n- y\n````\n## Phase one\n1. a\n## Phase two\n1. b",
	} {
		equal(t, plan, strings.Join(outline.Of(&review.Plan{Markdown: plan}).Steps, "|"), "a|b")
	}
}

func TestLineEndsAreNoDifferenceBetweenPlans(t *testing.T) {
	r := newRig(t)
	first := r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Markdown: "- a\r\n- b\r\n"}})
	diff := r.ask(review.Request{Kind: review.KindPlan, Revises: first.ID, Plan: &review.Plan{Markdown: "- a\n- c"}}).PlanDiff
	if !strings.HasSuffix(diff, "\n - a\n-- b\n+- c\n") {
		t.Errorf("the diff is %q", diff)
	}
}

func TestAReadThatMeetsAnEditLosesNoText(t *testing.T) {
	r := newRig(t)
	r.write("first")
	id := r.ask(aboutTheDesign).ID
	var editing sync.WaitGroup
	defer editing.Wait()
	editing.Go(func() {
		for i := range 50 {
			r.write(fmt.Sprint(i))
		}
	})
	for link := r.get(id).Link; link.Version <= 50 && !t.Failed(); link = r.get(id).Link {
		equal(t, "the text is lost", link.Lost, false)
	}
}
