package joining_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const rules = `
join:
  slack_group: S0STAFF
  discord_role: ["71", "72"]
  oidc_group: All Staff
teams:
  ops: {slack_group: S0OPS, discord_role: "80", oidc_group: Ops}
rules:
  - {name: two, match: {command: "two *"}, effect: ask, approvers: {count: 2}}
  - {name: ops, match: {command: "ops *"}, effect: ask, approvers: {team: ops, count: 2}}
  - {name: other, match: {command: "other *"}, effect: ask, self_approval: false}
`

const (
	notEligible = refuse.CodeNotEligible
	invalid     = refuse.CodeInvalidRequest
)

// rig starts with one admin, Ana, and an agent that is a service.
type rig struct {
	*testkit.Kit
	t          *testing.T
	ana, agent identity.Actor
	held       int
}

func newRig(t *testing.T, kit *testkit.Kit) *rig {
	r := &rig{Kit: kit, t: t}
	r.ana, r.agent = r.admin("ana", "U0ANA"), kit.Key(identity.KeySpec{Agent: "hermes", Ownership: identity.Ownership{Service: true}}).Actor
	kit.UsePolicy(rules)
	return r
}

// both runs a test on each database, and then verifies the record.
func both(t *testing.T, test func(*testing.T, *rig), options ...func(*review.Config)) {
	t.Parallel()
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		test(t, newRig(t, kit))
		testkit.Finds(t, kit.Keeper, "")
	}, options...)
}

func (r *rig) admin(name, slackID string) identity.Actor {
	return r.Person(identity.Person{Name: name, Admin: true, Accounts: platform.IDs{"slack": slackID}}).Actor
}

func (r *rig) roster() identity.Roster {
	return testkit.Must(r.People(r.t.Context(), identity.Operator()))(r.t)
}

func (r *rig) named(name string) *identity.Person {
	r.t.Helper()
	return testkit.Must(r.roster().Named(name))(r.t)
}

// hold has an agent wait on a new action under a rule.
func (r *rig) hold(agent identity.Actor, rule string) string {
	r.t.Helper()
	r.held++
	return r.Hold(agent, testkit.Shell(fmt.Sprint(rule, " ", r.held)))
}

func (r *rig) get(id string) *review.Review {
	r.t.Helper()
	return testkit.Must(r.Get(r.t.Context(), identity.Operator(), id))(r.t)
}

// meet reports whether some people's approvals are enough for a rule.
func (r *rig) meet(rule string, people ...identity.Actor) bool {
	r.t.Helper()
	id := r.hold(r.agent, rule)
	r.Approve(id, people...)
	return r.get(id).Outcome() == review.Approved
}

// shows checks a review's sheet for some words.
func (r *rig) shows(id string, words ...string) {
	r.t.Helper()
	text := fmt.Sprint(sheet.Of(r.get(id), testkit.Platforms()))
	for _, wanted := range words {
		if !strings.Contains(text, wanted) {
			r.t.Errorf("the sheet lacks %q:\n%s", wanted, text)
		}
	}
}

// invite returns the token of an invitation, and has any further admins approve it.
func (r *rig) invite(by identity.Actor, name string, details identity.PersonEdit, second ...identity.Actor) string {
	r.t.Helper()
	invitation, applied, err := r.Invite(r.t.Context(), by, name, details)
	r.OK(err)
	if len(second) > 0 {
		r.Approve(applied.Pending.ID, second...)
	}
	return path.Base(invitation.URL)
}

func (r *rig) redeem(token string) identity.Actor {
	r.t.Helper()
	return r.session(r.RedeemInvitation(r.t.Context(), token, ""))
}

func (r *rig) session(cookie string, err error) identity.Actor {
	r.t.Helper()
	r.OK(err)
	return testkit.Must(r.AuthenticateSession(r.t.Context(), cookie))(r.t)
}

func (r *rig) click(user identity.ChatUser) identity.Actor {
	r.t.Helper()
	return testkit.Must(r.Identify(r.t.Context(), user, ""))(r.t)
}

func member(on identity.Via, id, name string, groups ...string) identity.ChatUser {
	return identity.ChatUser{Platform: on, ID: id, Name: name, FullMember: true, Groups: groups}
}

func account(subject, name string, groups ...string) identity.ProviderIdentity {
	return identity.ProviderIdentity{Issuer: "https://id.example", Subject: subject, Name: name, Email: subject + "@example.com", EmailVerified: true, Groups: groups}
}
