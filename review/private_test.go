package review_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// readBy checks who of the cast can get a review, find it in a list and see its events, and that all three agree.
func readBy(t *testing.T, c testkit.Cast, id string, want ...string) {
	t.Helper()
	var got []string
	for _, person := range []identity.Actor{c.Ana, c.Ben, c.Cy, c.Di} {
		_, err := c.Get(t.Context(), person, id)
		listed := slices.ContainsFunc(testkit.Must(c.List(t.Context(), person, review.Filter{}))(t).Items, func(r *review.Review) bool { return r.ID == id })
		events := testkit.Must(c.Activity(t.Context(), person, feed.ActivityFilter{ReviewID: id}))(t).Items
		if reads := err == nil; listed != reads || (len(events) > 0) != reads || !reads && refuse.CodeOf(err) != refuse.CodeNotFound {
			t.Errorf("%s: get gave %v, but listed is %t, with %d events", person.Name(), err, listed, len(events))
		} else if reads {
			got = append(got, person.Name())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("it is read by %q, want %q", got, want)
	}
}

func privately(req review.ActionRequest) review.ActionRequest {
	req.Private = true
	return req
}

func putOnTeams(t *testing.T, c testkit.Cast, name string, teams ...string) {
	t.Helper()
	testkit.Must(c.EditPerson(t.Context(), identity.Operator(), name, identity.PersonEdit{Teams: &teams}))(t)
}

func TestAPrivateReviewsReadersFollowItsTeams(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		bens := c.Agent("bens", "ben").Actor
		id := c.Asked(bens, review.Request{Question: "Hire?", Team: "sre", Private: true}).ID
		readBy(t, c, id, "ben", "cy", "di")
		c.OK(c.Try(c.Cy, id, "yes"))
		putOnTeams(t, c, "cy")
		putOnTeams(t, c, "di", "sre-2")
		readBy(t, c, id, "ben", "cy")

		id = c.Asked(bens, review.Request{Question: "Fire?", Private: true, Escalate: []policy.Step{{After: time.Hour, Team: "sre-2"}}}).ID
		readBy(t, c, id, "ben")
		c.Clock.Advance(2 * time.Hour)
		c.OK(c.Sweep(t.Context()))
		readBy(t, c, id, "ben", "di")
	})
}

func TestANewOwnerInheritsNoPrivateReview(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		first := c.Agent("bens", "ben").Actor
		id := c.Asked(first, review.Request{Question: "Hire?", Team: "sre", Private: true}).ID
		reads := func(key identity.Actor) bool {
			key = testkit.Must(c.Reauthenticate(t.Context(), key))(t)
			_, err := c.Get(t.Context(), key, id)
			if listed := len(testkit.Must(c.List(t.Context(), key, review.Filter{}))(t).Items) > 0; listed != (err == nil) {
				t.Errorf("get gave %v, but listed is %t", err, listed)
			}
			return err == nil
		}
		if !reads(c.Key(identity.KeySpec{Agent: "bens", Harness: true}).Actor) {
			t.Error("a later key of the same owner can't read it")
		}
		testkit.Must(c.SetKeyOwner(t.Context(), identity.Operator(), "bens", identity.Ownership{Owner: "ana"}))(t)
		readBy(t, c, id, "ben", "cy", "di")
		if !reads(first) {
			t.Error("the key that asked can't collect its answer")
		}
		if reads(c.Key(identity.KeySpec{Agent: "bens", Replace: true}).Actor) {
			t.Error("the new owner's key reads it")
		}
	})
}

func TestAKeyThatAnAdminMakesReadsOnlyWhatItSends(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		ctx := t.Context()
		keyFrom := func(maker identity.Actor, spec identity.KeySpec) identity.Actor {
			spec.Agent, spec.Replace = "bens", true
			return testkit.Got(c.Authenticate(ctx, testkit.Must(c.CreateKey(ctx, maker, spec))(t).Secret))
		}
		lists := func(key identity.Actor, want int) {
			t.Helper()
			testkit.Equal(t, "the reviews listed", len(testkit.Got(c.List(ctx, key, review.Filter{})).Items), want)
		}
		c.UsePolicy("default: ask")
		bens, hire := keyFrom(c.Ben, identity.KeySpec{}), review.Request{Question: "Hire?", Team: "sre", Private: true, IdempotencyKey: "1"}
		earlier := c.Asked(bens, hire).ID
		anas := keyFrom(c.Ana, identity.KeySpec{Harness: true})
		waiting, denied := c.Hold(bens, privately(testkit.Shell("mkdir a"))), c.Hold(bens, privately(testkit.Shell("mkdir b")))
		c.Vote(c.Ben, denied, review.Ballot{Choice: review.ChoiceDeny, Comment: "He is leaving"})
		lists(anas, 0)
		for _, id := range []string{earlier, waiting} {
			testkit.Refused(t, testkit.ErrOf(c.Get(ctx, anas, id)), refuse.CodeNotFound, "no review")
		}
		testkit.Refused(t, testkit.ErrOf(c.Ask(ctx, anas, hire)), refuse.CodeIdempotencyConflict, "another key")

		// The same actions are asked anew, and the key collects what comes of that.
		for _, command := range []string{"mkdir a", "mkdir b"} {
			c.Approve(c.Hold(anas, testkit.Shell(command)), c.Ben)
			c.Expect(anas, testkit.Shell(command), review.Allow, "Approved by ben")
		}
		lists(keyFrom(c.Ana, identity.KeySpec{Harness: true}), 2)
		lists(keyFrom(c.Ben, identity.KeySpec{}), 5)
	})
}

func TestAPrivatePlanIsNotQuotedToAnotherTeam(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy("rules: [{name: pay, match: {command: pay}, effect: ask, private: true, approvers: {team: finance}}]")
		plan := func(step, team string, escalate ...policy.Step) *review.Review {
			return c.Asked(c.Hermes, review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{step}}, Team: team, Escalate: escalate, Private: true, Session: testkit.Laptop})
		}
		revised := func(team string, escalate ...policy.Step) *review.Review {
			c.Vote(c.Di, plan("Dismiss Ben", "sre").ID, review.Ballot{Choice: review.ChoiceFeedback, Comment: "Softer"})
			return plan("Talk", team, escalate...)
		}
		for _, r := range []*review.Review{revised("finance"), revised("sre", policy.Step{After: time.Hour, Team: "finance"})} {
			testkit.Equal(t, "what finance learns of the earlier plan", r.Revises+r.PlanDiff, "")
		}
		same := revised("sre")
		testkit.Equal(t, "whether its own team gets the diff", strings.Contains(same.PlanDiff, "Dismiss Ben"), true)

		c.Approve(same.ID, c.Di)
		planOf := func(req review.ActionRequest) string {
			return testkit.Got(c.Get(t.Context(), c.Ana, c.Hold(c.Hermes, req))).Held.PlanID
		}
		testkit.Equal(t, "the plan beside finance's action", planOf(testkit.Shell("pay")), "")
		testkit.Equal(t, "the plan beside the owner's", planOf(privately(testkit.Shell("mkdir a"))), same.ID)
	})
}

func TestAPrivateCardReachesWhoeverComesLater(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		ctx := t.Context()
		testkit.Got(c.GoAway(ctx, c.Ben, c.Now().AddDate(0, 0, 7).Format(time.DateOnly), ""))
		id := c.Asked(c.Hermes, review.Request{Question: "Hire?", Team: "finance", Private: true}).ID
		cardsGoTo := func(want ...string) {
			t.Helper()
			var got []string
			for _, d := range testkit.Got(c.Get(ctx, c.Hermes, id)).Deliveries {
				got = append(got, d.Route.Destination())
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("its cards go to %q, want %q", got, want)
			}
		}
		cardsGoTo("@U0ANA")
		c.OK(c.ComeBack(ctx, c.Ben))
		c.OK(c.Sweep(ctx))
		cardsGoTo("@U0ANA", "@U0BEN")
		c.Person(identity.Person{Name: "eve", Teams: []string{"finance"}, Accounts: platform.IDs{"slack": "U0EVE"}})
		cardsGoTo("@U0ANA", "@U0BEN", "@U0EVE")
		c.UsePolicy("teams: {finance: {slack_channel: C0FIN}}")
		c.OK(c.Sweep(ctx))
		cardsGoTo("@U0ANA", "@U0BEN", "@U0EVE", "C0FIN")
		testkit.Finds(t, c.Keeper, "")
	}, func(c *review.Config) { c.Surfaces = []identity.Via{"slack"} })
}

func TestAnEarlierReleasesReminderFollowsItsReview(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy("rules: [{name: pay, match: {command: pay}, effect: ask, expires: 2h}]")
		c.Hold(c.Hermes, testkit.Shell("pay"))
		c.Clock.Advance(90 * time.Minute)
		c.OK(c.Sweep(t.Context()))
		// This is how migration 8 leaves the rows.
		testkit.Tamper(t, c.Database, `UPDATE reviews SET approval = 'unindexed'; UPDATE notifications SET review_id = ''`)
		upgraded := c.Node()
		listedForBen := func() int {
			return len(testkit.Got(upgraded.Notifications(t.Context(), c.Ben, "", review.Paging{})).Items)
		}
		testkit.Equal(t, "the reminders while it is public", listedForBen(), 1)
		upgraded.Hold(c.Hermes, privately(testkit.Shell("pay")))
		testkit.Equal(t, "the reminders once it is private", listedForBen(), 0)
	})
}

func TestWhatNobodyCouldReadIsRefused(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		service := c.Key(identity.KeySpec{Agent: "cron", Ownership: identity.Ownership{Service: true}}).Actor
		if _, err := c.Ask(t.Context(), service, review.Request{Question: "Hire?", Private: true}); refuse.CodeOf(err) != refuse.CodeInvalidRequest {
			t.Errorf("a question with no team and no owner gave %v", err)
		}
		c.UsePolicy("rules: [{name: pairs, match: {command: deploy}, effect: ask, approvers: {count: 2}}]")
		c.Expect(service, privately(testkit.Shell("mkdir a")), review.Deny, "nobody could read it")
		c.Expect(c.Hermes, privately(testkit.Shell("deploy")), review.Deny, "name a team")

		public := c.Hold(c.Hermes, testkit.Shell("deploy"))
		c.Expect(c.Hermes, privately(testkit.Shell("deploy")), review.Deny, "name a team")
		if r := testkit.Must(c.Get(t.Context(), c.Hermes, public))(t); r.Status != review.StatusSuperseded {
			t.Errorf("the review that waited is %s", r.Status)
		}
		readBy(t, c, public, "ana")

		for source, want := range map[string]string{
			"rules: [{name: a, match: {}, effect: ask, private: true, self_approval: false}]":                                        "any registered person",
			"rules: [{name: a, match: {}, effect: ask, private: true}, {name: b, match: {tool: x}, effect: allow, instead_of: [a]}]": "private rule",
		} {
			if _, err := c.ApplyPolicy(t.Context(), identity.Operator(), []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v, want %q", source, err, want)
			}
		}
	})
}

func TestAWaitingActionBecomesPrivateForGood(t *testing.T) {
	const asks = "rules: [{name: pay, match: {tool: pay}, effect: ask, approvers: {team: sre, count: 2}}"
	const privateAbove = asks + `, {name: large, match: {tool: pay}, when: "action.input.sum > %d", effect: %s, private: true}]`
	pay := review.ActionRequest{Action: action.Action{Kind: action.Tool, Tool: "pay", Input: json.RawMessage(`{"sum": 5}`)}, Editable: []string{"sum"}}
	for name, conceal := range map[string]func(testkit.Cast, string){
		"by a retry":          func(c testkit.Cast, _ string) { c.Hold(c.Hermes, privately(pay)) },
		"by a rule that asks": func(c testkit.Cast, _ string) { c.UsePolicy(fmt.Sprintf(privateAbove, 1, "ask")) },
		"by one that denies":  func(c testkit.Cast, _ string) { c.UsePolicy(fmt.Sprintf(privateAbove, 1, "deny")) },
		"by an edit": func(c testkit.Cast, id string) {
			c.UsePolicy(fmt.Sprintf(privateAbove, 10, "ask"))
			c.Vote(c.Di, id, review.Ballot{Choice: review.ChoiceApprove, Edits: form.Values{"sum": json.RawMessage("50")}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
				c.UsePolicy(asks + "]")
				id := c.Hold(c.Hermes, pay)
				readBy(t, c, id, "ana", "ben", "cy", "di")
				conceal(c, id)
				readBy(t, c, id, "ana", "cy", "di")

				c.UsePolicy(asks + "]")
				again := c.Hold(c.Hermes, pay)
				readBy(t, c, id, "ana", "cy", "di")
				readBy(t, c, again, "ana", "cy", "di")
				if seen := testkit.Must(c.Activity(t.Context(), c.Ben, feed.ActivityFilter{}))(t); len(seen.Items) > 0 || !strings.HasPrefix(seen.Summary, "Nothing from") {
					t.Errorf("an outsider sees %q and %+v", seen.Summary, seen.Items)
				}
				if v := testkit.Must(c.Verify(t.Context(), identity.Operator(), nil))(t); v.Found > 0 {
					t.Errorf("the record does not verify: %q", v.Findings)
				}
			})
		})
	}
}

func TestPagesStayFullBetweenPrivateReviews(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		for i := range 12 {
			c.Asked(c.Hermes, review.Request{Question: fmt.Sprint(i), Private: i%3 != 1})
		}
		for _, filter := range []review.Filter{{}, {ForMe: true}} {
			var pages []string
			for filter.Limit = 2; len(pages) == 0 || filter.Cursor != ""; {
				page := testkit.Must(c.List(t.Context(), c.Di, filter))(t)
				pages, filter.Cursor = append(pages, page.Items[0].Question+" "+page.Items[1].Question), page.Next
			}
			if !slices.Equal(pages, []string{"10 7", "4 1"}) {
				t.Errorf("the pages are %q", pages)
			}
		}
	})
}

func TestASessionKeepsNoWordOfAPrivateRequestOnceItIsPublic(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy("default: ask")
		told := review.SessionInfo{ID: testkit.Laptop.ID, Intent: "Plan the layoffs", Mode: review.ModeExecute}
		c.Approve(c.Asked(c.Hermes, review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"List"}}, Team: "sre", Private: true, Session: told}).ID, c.Di)
		if _, err := c.Session(t.Context(), c.Ben, "", told.ID); refuse.CodeOf(err) != refuse.CodeNotFound {
			t.Errorf("an outsider got %v", err)
		}
		if s := testkit.Must(c.Session(t.Context(), c.Di, "", told.ID))(t); s.Intent != told.Intent || s.Plan == nil {
			t.Errorf("an approver got %+v", s)
		}
		r := testkit.Must(c.Get(t.Context(), c.Ben, c.Hold(c.Hermes, testkit.Shell("mkdir a"))))(t)
		if s := testkit.Must(c.Session(t.Context(), c.Ben, "", told.ID))(t); s.Intent != "" || s.Plan != nil || r.Session.Intent != "" || r.Held.PlanID != "" {
			t.Errorf("an outsider got %+v and %+v", s, r)
		}
	})
}

func TestANoteIsPrivateFromTheStartOrNotAtAll(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		put := func(id, body string, private bool) error {
			return testkit.ErrOf(c.PutArtifact(t.Context(), c.Hermes, "note", id, review.ArtifactContent{Title: id, Body: body, Private: private}))
		}
		c.Asked(c.Hermes, review.Request{Question: "Right?", Team: "sre", Private: true, LinkedType: "note", LinkedID: "late"})
		c.OK(put("late", "First", false))
		c.OK(put("late", "Second", false))
		if a := testkit.Must(c.Artifact(t.Context(), c.Di, "note", "late"))(t); !a.Private || a.State != review.ArtifactUnderReview {
			t.Errorf("an approver got %+v", a)
		}
		if _, err := c.Artifact(t.Context(), c.Ben, "note", "late"); refuse.CodeOf(err) != refuse.CodeNotFound {
			t.Errorf("an outsider got %v", err)
		}

		c.OK(put("registered", "", false))
		c.Asked(c.Hermes, review.Request{Question: "Right?", LinkedType: "note", LinkedID: "awaited"})
		for _, id := range []string{"registered", "awaited"} {
			if err := put(id, "Secret", true); refuse.CodeOf(err) != refuse.CodeInvalidRequest {
				t.Errorf("making %s private gave %v", id, err)
			}
		}
	})
}

func TestTheGatesOutcomesAreAsPrivateAsItsCalls(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy("rules: [{name: payroll, match: {host: payroll.example}, effect: allow, private: true}]")
		gate, get := c.Hermes, action.Action{Kind: action.HTTP, Method: "GET", URL: "https://payroll.example/"}
		gate.Via = identity.ViaGate
		v := c.Expect(gate, review.ActionRequest{Action: get, CallID: "1"}, review.Allow, "")
		c.OK(c.ReportCall(t.Context(), gate, review.CallReport{Action: get, CallID: "1", Outcome: ledger.CallOK, Private: v.Private}))
		c.OK(c.ReportCall(t.Context(), gate, review.CallReport{Action: get, Outcome: ledger.CallDenied}))
		for reader, want := range map[*identity.Actor]int{&c.Ana: 3, &c.Ben: 0} {
			if seen := testkit.Must(c.Activity(t.Context(), *reader, feed.ActivityFilter{}))(t).Items; len(seen) != want {
				t.Errorf("%s sees %+v", reader.Name(), seen)
			}
		}
	})
}

func TestATeamsChannelThatIsTheDefaultOneGetsNothingPrivate(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy("teams: {finance: {slack_channel: CALL}}")
		got := c.Asked(c.Hermes, review.Request{Question: "Hire?", Team: "finance", Private: true}).Cards
		if want := []review.Route{{Surface: "slack", User: "U0ANA"}, {Surface: "slack", User: "U0BEN"}}; !slices.Equal(got, want) {
			t.Errorf("its cards go to %+v", got)
		}
	}, func(c *review.Config) {
		c.Surfaces, c.DefaultChannels = []identity.Via{"slack"}, platform.IDs{"slack": "CALL"}
	})
}
