package identity_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPeopleManageTheKeysOfTheirOwnAgentsAlone(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		r.Person(identity.Person{Name: "eve", Admin: true})
		r.Key(identity.KeySpec{Agent: "billing", Ownership: identity.Ownership{Service: true}})
		r.Agent("retired", "cy")
		r.OK(r.RevokeKey(ctx, r.Cy, "retired", false))
		for _, spec := range []identity.KeySpec{
			{Agent: "Hermes", Replace: true}, {Agent: "billing", Harness: true}, {Agent: "retired"}, {Agent: identity.InstanceAgent},
			{Agent: "new", Ownership: identity.Ownership{Service: true}}, {Agent: "new", Ownership: identity.Ownership{Owner: "cy"}},
		} {
			testkit.Refused(t, testkit.ErrOf(r.CreateKey(ctx, r.Ben, spec)), refuse.CodeNotEligible, "")
		}
		testkit.Refused(t, testkit.ErrOf(r.CreateOwnKey(ctx, r.Ana, identity.KeySpec{Agent: "retired"})), refuse.CodeNotEligible, "not yours")
		testkit.Refused(t, r.RevokeKey(ctx, r.Ben, "hermes", false), refuse.CodeNotEligible, "not your agent")
		testkit.Refused(t, r.RevokeOwnKey(ctx, r.Ben, r.Hermes.Key.ID), refuse.CodeNotFound, "")
		testkit.Refused(t, r.RevokeKey(ctx, r.Hermes, "hermes", false), refuse.CodeNotEligible, "")

		owners := testkit.Together(r.Kit, 2, func(node *testkit.Kit, i int) refuse.Code {
			return refuse.CodeOf(testkit.ErrOf(node.CreateKey(ctx, []identity.Actor{r.Cy, r.Di}[i], identity.KeySpec{Agent: "contested", Harness: i == 0})))
		})
		testkit.Equal(t, "the owners of one name", owners[""], 1)

		key := testkit.Got(r.CreateKey(ctx, r.Ben, identity.KeySpec{Agent: "scout"}))
		testkit.Equal(t, "the owner", key.Owner, "ben")
		testkit.Equal(t, "the keys that he sees", len(testkit.Got(r.Keys(ctx, r.Ben))), 1)
		id := r.Hold(testkit.Got(r.Authenticate(ctx, key.Secret)), testkit.Shell("terraform apply"))
		r.OK(r.RevokeKey(ctx, r.Ben, "scout", false))
		testkit.Refused(t, testkit.ErrOf(r.Authenticate(ctx, key.Secret)), refuse.CodeUnauthorized, "revoked")
		testkit.Equal(t, "its review is open", testkit.Got(r.Get(ctx, r.Ben, id)).Open(), false)
		testkit.Finds(t, r.Keeper, "")
	})
}

func TestOnlyAnAdminGivesOutANameThatThePolicySinglesOut(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	r.UsePolicy(`agents: {trusted: {permission: full_access}}
rules:
  - {name: a, match: {agent: ["deploy-*", Payer], tool: a}, effect: allow}
  - {name: b, match: {agent: "*", tool: b}, effect: ask}
  - {name: c, match: {tool: c}, when: 'agent in ["janitor"] || agent.startsWith("ci-") || agent.matches("^bot[0-9]+$")', effect: allow}
  - {name: d, match: {tool: d}, when: 'action.input.env == "staging"', effect: allow}
  - {name: e, match: {tool: e}, when: 'action.input.by == agent', effect: allow}
`)
	create := func(agent string) error {
		return testkit.ErrOf(r.CreateKey(ctx, r.Ben, identity.KeySpec{Agent: agent, Replace: true}))
	}
	for _, agent := range []string{"Trusted", "deploy-prod", "payer", "janitor", "ci-1", "bot7"} {
		testkit.Refused(t, create(agent), refuse.CodeNotEligible, "only an admin")
	}
	r.Agent("trusted", "ben")
	for _, agent := range []string{"trusted", "my-deploy-1", "staging", "robot7", "circe"} {
		r.OK(create(agent))
	}
}

func TestRevokingBuysNoFurtherAgents(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	create := func(agent string) error {
		return testkit.ErrOf(r.CreateKey(ctx, r.Ben, identity.KeySpec{Agent: agent, Replace: true}))
	}
	r.Agent("given", "ben")
	for i := range identity.MaxOwnAgents {
		r.OK(create(fmt.Sprint("agent-", i)))
	}
	r.OK(r.RevokeKey(ctx, r.Ben, "agent-0", false))
	testkit.Refused(t, create("more"), refuse.CodeNotEligible, "the limit")
	for range 40 {
		r.OK(create("agent-1"))
	}
	testkit.Refused(t, create("agent-1"), refuse.CodeRateLimited, "50 keys")
	r.Clock.Advance(30 * 24 * time.Hour)
	r.OK(create("more"))
	testkit.Refused(t, create("agent-0"), refuse.CodeNotEligible, "the limit")
}

func TestNoNewKeyEscapesAnAdminsPause(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	create := func(by identity.Actor, agent string) (identity.NewKey, error) {
		return r.CreateKey(ctx, by, identity.KeySpec{Agent: agent})
	}
	testkit.Got(create(r.Ben, "scout"))
	testkit.Got(r.Pause(ctx, r.Ben, "scout", ""))
	r.OK(testkit.ErrOf(create(r.Ben, "beside-my-own-pause")))
	r.OK(r.RevokeKey(ctx, r.Ben, "beside-my-own-pause", false))

	testkit.Got(r.Pause(ctx, r.Ana, "scout", ""))
	testkit.Refused(t, testkit.ErrOf(create(r.Ben, "beside-my-own-pause")), refuse.CodeNotEligible, "paused your agent scout")
	r.OK(r.RevokeKey(ctx, r.Ben, "scout", false))
	testkit.Refused(t, testkit.ErrOf(create(r.Ben, "scout-2")), refuse.CodeNotEligible, "paused your agent scout")
	again := testkit.Got(r.Authenticate(ctx, testkit.Got(create(r.Ben, "scout")).Secret))
	r.Expect(again, testkit.Shell("ls"), review.Deny, "paused")
	r.OK(testkit.ErrOf(create(r.Cy, "someone-elses")))

	testkit.Got(r.Resume(ctx, r.Ana, "scout", ""))
	r.OK(testkit.ErrOf(create(r.Ben, "scout-2")))
}
