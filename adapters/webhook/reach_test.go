package webhook_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAQuestionEscalatesAndItsOwnerGoesAway(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.send(s.hermes, "POST reviews", `{"question": "Ship?", "escalate": [{"after": "soon", "team": "finance"}]}`).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", "escalate.after")
	asked := testkit.Must(s.as(s.hermes).Ask(ctx, client.ReviewRequest{
		Kind: client.KindPlan, Plan: &client.Plan{Steps: []string{"a"}}, Escalate: []client.Step{{After: "15m", Team: "finance"}},
	}))(t)
	read := func() client.Review { return as[client.Review](s.send(s.hermes, "GET reviews/"+asked.ID, "")) }
	day := s.Now().AddDate(0, 0, 2).Format(time.DateOnly)

	s.send(s.hermes, "PUT me/away", `{"until": "`+day+`"}`).refused(http.StatusForbidden, "NOT_ELIGIBLE")
	s.send(s.ada, "PUT me/away", `{"until": "`+day+`"}`).is(http.StatusOK, "away", "true", "until", `"`+day+`T23:59:59Z"`)
	equal(t, "the shortfall", read().Shortfall.Kind, "away")
	testkit.Must(s.as(s.ada).GoAway(ctx, client.AwayRequest{Until: day, StandIn: "cy"}))(t)
	equal(t, "her stand-in", testkit.Must(s.as(s.ada).Absence(ctx))(t).StandIn, "cy")
	s.Clock.Advance(15 * time.Minute)
	got := read()
	equal(t, "the review", fmt.Sprintln(got.WaitsFor, got.StandIn, got.Escalate[0].Step, got.Escalate[0].Added, got.Shortfall), "ada, cy or the team finance cy {15m finance} true <nil>\n")
	equal(t, "once back", *testkit.Must(s.as(s.ada).ComeBack(ctx))(t), client.Absence{})
}

func TestADryRunWarnsBeforeSomeoneLeaves(t *testing.T) {
	s := newSite(t)
	s.UsePolicy("teams: {leads: {}}\nrules: [{name: pay, match: {tool: pay}, effect: ask, approvers: {any_of: [finance, leads], count: 2}}]")
	s.send(s.bob, "POST people/cy/dry-run", `{"remove": true}`).refused(http.StatusForbidden, "NOT_ELIGIBLE")
	s.send(s.ada, "POST people/cy/dry-run", `{}`).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST")
	for warnings, d := range map[int]client.PersonChange{0: {Teams: &[]string{"leads"}}, 1: {Remove: true}} {
		equal(t, "the warnings", len(testkit.Must(s.as(s.ada).DryRunPerson(t.Context(), "cy", d))(t).Warnings), warnings)
	}
	test := testkit.Must(s.as(s.ada).TestRule(t.Context(), "pay"))(t)
	equal(t, "the rule's teams", fmt.Sprint(test.Hold.Approvers[0].Teams(), test.Shortfall), "[finance leads] <nil>")
}
