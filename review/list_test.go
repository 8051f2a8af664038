package review_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// largeBytes is about the size of a largeEdit as it is stored.
const largeBytes = 900 << 10

func largeEdit(n int) review.ActionRequest {
	file := strings.Repeat("a plain line of a large file\n", largeBytes/2/30)
	return review.ActionRequest{Session: laptop, Action: action.Action{
		Kind: action.Edit, Path: fmt.Sprint("/srv/app/file-", n), Current: file, Proposed: file + "DROP\n",
	}}
}

// allocated counts for the whole process, so its tests don't run in parallel.
func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func (r *rig) waitingFor(who identity.Actor) (ids []string) {
	for filter := (review.Filter{ForMe: true, Paging: review.Paging{Limit: 3}}); ; {
		page := must(r.List(r.t.Context(), who, filter))
		for _, listed := range page.Items {
			ids = append(ids, listed.ID)
		}
		if filter.Cursor = page.Next; page.Next == "" {
			return ids
		}
	}
}

func TestListsCostTheSameWhateverTheContent(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		r, ctx := rigOn(t, kit), t.Context()
		const askAll = "default: ask\nrules: [{name: files, match: {kind: edit}, effect: ask, approvers: {team: finance, count: 2}}]\n"
		r.UsePolicy(askAll)
		var ids []string
		holdMore := func() {
			for range 5 {
				ids = append(ids, r.hold(largeEdit(len(ids))))
			}
		}
		comment := 0
		bounded := map[string]func(){
			"a policy change": func() { comment++; r.UsePolicy(fmt.Sprint(askAll, "# ", comment)) },
			"the insights":    func() { must(r.Insights(ctx, r.ben)) },
			"a whole page":    func() { must(r.List(ctx, r.ben, review.Filter{Whole: true})) },
		}
		holdMore()
		atFive := map[string]int{}
		for name, work := range bounded {
			atFive[name] = allocated(work)
		}
		holdMore()
		for name, work := range bounded {
			// Reading the five new edits would add as much again.
			if atTen := allocated(work); atTen > atFive[name]*3/2 {
				t.Errorf("%s allocates %d bytes beside five large edits, and %d beside ten", name, atFive[name], atTen)
			}
		}

		r.approve(ids[0], r.ben)
		small := r.hold(review.ActionRequest{Session: laptop, Action: action.Action{Kind: action.Edit, Path: "/srv/app/small", Proposed: "x"}})
		r.ok(r.Sweep(ctx))
		for name, work := range map[string]func(){
			"the inbox":   func() { equal(t, "waiting", len(r.waitingFor(r.cy)), 11) },
			"its count":   func() { equal(t, "the count", must(r.Count(ctx, r.ben, review.Filter{ForMe: true})), 10) },
			"a search":    func() { equal(t, "found", len(must(r.List(ctx, r.ben, review.Filter{Text: "file-"})).Items), 10) },
			"the session": func() { equal(t, "pending", len(must(r.Session(ctx, r.ben, "hermes", laptop.ID)).Pending), 11) },
			"approve-all": func() { equal(t, "covered", len(must(r.Compatible(ctx, r.cy, small))), 1) },
			"a sweep":     func() { r.ok(r.Sweep(ctx)) },
			"a change to someone who has not voted": func() {
				must(r.EditPerson(ctx, r.ana, "di", identity.PersonEdit{Teams: &[]string{"finance"}}))
			},
		} {
			if bytes := allocated(work); bytes > largeBytes {
				t.Errorf("%s allocates %d bytes, which is more than one of the edits", name, bytes)
			}
		}

		var paged []string
		for filter := (review.Filter{Whole: true, Text: "file-"}); len(paged) == 0 || filter.Cursor != ""; {
			page := must(r.List(ctx, r.ben, filter))
			if size := len(must(json.Marshal(page.Items))); size > review.MaxPageBytes {
				t.Fatalf("a page has %d bytes", size)
			}
			for _, listed := range page.Items {
				equal(t, "the proposed text", listed.Held.Action.Proposed == largeEdit(0).Action.Proposed, true)
				paged = append(paged, listed.ID)
			}
			filter.Cursor = page.Next
		}
		slices.Reverse(paged)
		equal(t, "the pages", fmt.Sprint(paged), fmt.Sprint(ids))
	})
}

func TestLargeActionsMeetANewPolicyByTheirContents(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy("default: ask\n")
		var ids []string
		for n := range 7 {
			ids = append(ids, r.hold(largeEdit(n)))
		}
		applied := must(r.ApplyPolicy(t.Context(), r.ana, []byte("default: ask\nrules: [{name: drops, when: 'action.proposed.contains(\"DROP\")', effect: deny}]\n")))
		if impact := applied.Change.Impact; !strings.Contains(impact, "denied 4 more") || !strings.Contains(impact, "leaves out the contents of 3 large actions") {
			t.Errorf("the impact is %q", impact)
		}
		equal(t, "the newest, at once", r.get(ids[6]).Status, review.StatusSuperseded)
		equal(t, "an older one, until something looks", r.get(ids[2]).Status, review.StatusOpen)
		refused(t, r.try(r.ana, ids[0], review.ChoiceApprove), refuse.CodeStale, "The policy now denies")
		r.expect(largeEdit(1), review.Deny, "")
		r.ok(r.Sweep(t.Context()))
		equal(t, "waiting after the sweep", len(r.waitingFor(r.ana)), 0)
	})
}

func TestLargeActionsFollowTheirVotersAndTheirAgent(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.UsePolicy("default: ask\nrules: [{name: files, match: {kind: edit}, effect: ask, approvers: {team: finance, count: 2}}]\n")
		id := r.hold(largeEdit(0))
		r.approve(id, r.ben)
		must(r.EditPerson(ctx, r.ana, "ben", identity.PersonEdit{Teams: &[]string{}}))
		equal(t, "votes that stand", len(r.get(id).StandingVotes()), 0)
		must(r.SetKeyOwner(ctx, r.ana, "hermes", identity.Ownership{Owner: "di"}))
		equal(t, "after a change of owner", r.get(id).Status, review.StatusSuperseded)
		r.hermes = r.Key(identity.KeySpec{Agent: "hermes", Replace: true}).Actor
		id = r.hold(largeEdit(0))
		r.ok(r.RevokeKey(ctx, r.ana, "hermes", false))
		equal(t, "after the last key", r.get(id).Status, review.StatusSuperseded)
		equal(t, "its content", r.get(id).Held.Action.Current == largeEdit(0).Action.Current, true)
	})
}

func TestABriefIsSmallWhateverTheReview(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	r := &review.Review{
		Context: long, PlanDiff: long, Reason: long, Plan: &review.Plan{Markdown: long}, Link: &review.Link{Kept: long},
		Session: review.SessionInfo{Intent: long, StartedAs: long}, Choices: []review.Choice{{Preview: long}}, Votes: []review.Vote{{Comment: long}},
		Change: &review.AdminChange{Diff: long, Policy: long},
		Held: &review.Held{
			Reason: long, Boundary: long, Why: long, ReturnedBecause: long, Void: long, Needs: []string{long}, Waiters: []review.Waiter{{StartedAs: long}},
			Action: action.Action{
				Command: long, URL: long, Body: long, Input: must(json.Marshal(long)), Current: long, Proposed: long, Explanation: long,
				Headers: map[string]string{"a": long}, CurrentProperties: map[string]string{"a": long}, ProposedProperties: map[string]string{"a": long},
			},
		},
	}
	before := string(must(json.Marshal(r)))
	if size := len(must(json.Marshal(r.Brief()))); size > 10<<10 {
		t.Errorf("the brief has %d bytes", size)
	}
	equal(t, "the review itself is untouched", string(must(json.Marshal(r))) == before, true)
}

// queues opens a review for every sort of audience.
func (r *rig) queues() (people []identity.Actor, ids []string) {
	ctx := r.t.Context()
	fay := r.Person(identity.Person{Name: "fay", Teams: []string{"sre-eu"}}).Actor
	r.UsePolicy(`default: ask
rules:
  - {name: pay, match: {command: 'pay*'}, effect: ask, approvers: {team: finance, count: 2}}
  - {name: both, match: {command: 'pay and deploy'}, effect: ask, approvers: {team: sre}}
  - {name: own, match: {command: 'own*'}, effect: ask, approvers: {team: finance}, self_approval: true}
  - {name: two, match: {command: 'two*'}, effect: ask, approvers: {count: 2}}
  - {name: lookalike, match: {command: 'like*'}, effect: ask, approvers: {team: sre-eu}}
`)
	for _, command := range []string{"pay 1", "pay 2", "pay and deploy", "own", "two", "like", "make"} {
		ids = append(ids, r.hold(shell(command)))
	}
	r.approve(ids[1], r.ben)
	unowned := r.Agent("cron", "").Actor
	plan := review.Request{Kind: review.KindPlan, Question: "Plan", Plan: &review.Plan{Steps: []string{"go"}}}
	ids = append(ids, r.ask(review.Request{Question: "Anyone?"}).ID, r.ask(review.Request{Question: "SRE?", Team: "sre"}).ID,
		r.ask(review.Request{Kind: review.KindClarification, Question: "Which?"}).ID, r.ask(plan).ID,
		must(r.Ask(ctx, unowned, plan)).ID, must(r.Submit(ctx, unowned, shell("make"))).ReviewID, must(r.TestRule(ctx, r.ana, "pay")).ID)
	eve := r.Person(identity.Person{Name: "eve", Admin: true}).Actor
	ids = append(ids, must(r.RemovePerson(ctx, r.ana, "di")).Pending.ID)
	return []identity.Actor{r.ana, r.ben, r.cy, r.di, eve, fay}, ids
}

func TestAnInboxHoldsExactlyWhatOneCanApprove(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		people, ids := r.queues()
		slices.Reverse(ids)
		for _, who := range people {
			want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !must(r.Standing(t.Context(), who, r.get(id))).CanApprove })
			equal(t, "the inbox of "+who.Name(), fmt.Sprint(r.waitingFor(who)), fmt.Sprint(want))
		}
	})
}

func TestAnEmptyInboxReadsNoReview(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		r := rigOn(t, kit)
		r.UsePolicy("default: ask\nrules: [{name: pay, match: {command: 'pay *'}, effect: ask, approvers: {team: finance}}]\n")
		look := func() int {
			costs := make([]int, 9)
			for i := range costs {
				costs[i] = allocated(func() { equal(t, "waiting", len(r.waitingFor(r.ana)), 0) })
			}
			return slices.Min(costs) // The engine's own polling allocates too.
		}
		atNone := look()
		for n := range 20 {
			r.ask(review.Request{Question: "For another team?", Team: "sre"})
			r.hold(shell(fmt.Sprint("pay ", n))) // For ana's team, but she owns the agent.
		}
		if atForty := look(); atForty > atNone+2000 {
			t.Errorf("an empty inbox allocates %d bytes, and %d once 40 reviews wait for others", atNone, atForty)
		}
	})
}

func TestAPageOfLongArtifactsEndsEarly(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx, body := t.Context(), strings.Repeat("🙂", review.MaxArtifactBody)
		for n := range 6 {
			must(r.PutArtifact(ctx, r.hermes, "note", fmt.Sprint(n), review.ArtifactContent{Title: "Note", Body: body}))
		}
		previews := must(r.Artifacts(ctx, r.ana, "", review.Paging{}, false))
		equal(t, "previews", len(previews.Items), 6)
		equal(t, "a preview is short", len(previews.Items[0].Body) < 5000, true)
		first := must(r.Artifacts(ctx, r.ana, "", review.Paging{}, true))
		second := must(r.Artifacts(ctx, r.ana, "", review.Paging{Cursor: first.Next}, true))
		equal(t, "the pages", fmt.Sprintf("%d %d %q", len(first.Items), len(second.Items), second.Next), `5 1 ""`)
		equal(t, "a whole one", second.Items[0].Body == body, true)
	})
}
