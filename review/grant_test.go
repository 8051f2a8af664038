package review_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const day = 24 * time.Hour

func widely(span review.GrantSpan) review.Ballot {
	return review.Ballot{Choice: "approve", Grant: span, Wide: true}
}

// grantWidely returns the ID of the grant.
func (r *rig) grantWidely(req review.ActionRequest, span review.GrantSpan) string {
	r.t.Helper()
	return r.vote(r.ana, r.hold(req), widely(span)).Held.GrantID
}

func in(session string, req review.ActionRequest) review.ActionRequest {
	req.Session.ID = session
	return req
}

func (r *rig) grants() []*review.Grant { return must(r.Grants(r.t.Context(), r.ana, "", "")) }

func TestAWideGrantCoversItsKindOfWork(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		offered := r.get(r.hold(shell("tracker list"))).Held.WideScope.String()
		r.grantWidely(shell("tracker list"), "1h")
		r.expect(shell("tracker show 7"), review.Allow, "grant from ana: "+offered)
		for _, req := range []review.ActionRequest{shell("painter list"), shell("tracker show 8 && rm -rf build"), in("s2", shell("tracker show 9")), in("", shell("tracker show 10"))} {
			r.hold(req)
		}
		r.grantWidely(shell("painter list"), "1h")
		r.expect(shell("tracker show 7 && painter draw"), review.Allow, "painter")
		uses := map[bool]int{}
		for _, g := range r.grants() {
			uses[g.Covers() == offered] = g.Uses
		}
		equal(t, "the uses of the first and the second", fmt.Sprint(uses[true], uses[false]), "2 1")
		finds(t, r.Keeper, "")
	})
}

func TestAGrantThatIsNotOnOfferIsRefusedWithItsVote(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(`rules:
  - {name: once, match: {command: "deployer *"}, effect: ask, standing_grants: false}
  - {name: team, match: {command: "payer *"}, effect: ask, approvers: {team: finance, count: 1}, self_approval: true}`)
	always := review.Ballot{Choice: "approve", Grant: review.GrantAlways}
	for _, c := range []struct {
		req    review.ActionRequest
		ballot review.Ballot
		words  string
	}{
		{shell("tracker list"), review.Ballot{Choice: "approve", Wide: true}, "scope goes with grant"},
		{shell("tracker list"), review.Ballot{Choice: "deny", Wide: true, Grant: "1h"}, "grant can't"},
		{shell("git config a.b c"), widely("1h"), "no wide grant"},
		{shell("deployer go"), always, "standing_grants"},
		{shell("payer go"), always, "grant can't"},
		{shell("rm -rf build"), widely(review.GrantAlways), "grant can't"},
		{in("", shell("tracker show")), always, "names a session"},
	} {
		id := r.hold(c.req)
		refused(t, errOf(r.Answer(t.Context(), r.ana, id, c.ballot)), refuse.CodeInvalidRequest, c.words)
		equal(t, "still open", r.get(id).Open(), true)
	}
	equal(t, "the grants", len(r.grants()), 0)
}

func TestOnlyTheOwnerAlwaysAllows(t *testing.T) {
	r := newRig(t)
	owned, ownerless := r.get(r.hold(shell("tracker list"))), r.get(r.Hold(r.Agent("stray", "").Actor, shell("tracker list")))
	for _, c := range []struct {
		who identity.Actor
		r   *review.Review
	}{{r.ben, owned}, {r.ana, ownerless}} {
		equal(t, "on offer", must(r.Standing(t.Context(), c.who, c.r)).CanGrantAlways, false)
		refused(t, errOf(r.Answer(t.Context(), c.who, c.r.ID, widely(review.GrantAlways))), refuse.CodeNotEligible, "own")
	}
	equal(t, "on offer to the owner", must(r.Standing(t.Context(), r.ana, owned)).CanGrantAlways, true)
}

func TestAnOfferIsPartOfWhatWasShown(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("standing_grants: false")
	read := r.get(r.hold(shell("tracker list")))
	r.UsePolicy(askAlways)
	for _, version := range []int{0, read.Version} {
		b := widely(review.GrantAlways)
		b.Version = version
		refused(t, errOf(r.Answer(t.Context(), r.ana, read.ID, b)), refuse.CodeStale, "Read it again")
	}
	b := widely(review.GrantAlways)
	b.Version = r.get(read.ID).Version
	r.vote(r.ana, read.ID, b)
	finds(t, r.Keeper, "")
	tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"name":"tracker"', '"name":"painter"')`)
	finds(t, r.Keeper, "not what was shown")
}

func TestAStandingGrantHoldsAcrossSessionsAndRestarts(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		source := must(r.PolicyHistory(t.Context(), r.ana))
		id := r.grantWidely(shell("tracker list"), review.GrantAlways)
		r.ok(r.EndSession(t.Context(), r.hermes, "", laptop.ID))
		r = r.on(r.Node())
		r.hermes = r.Key(identity.KeySpec{Agent: "hermes", Replace: true}).Actor
		r.ok(r.Sweep(t.Context()))
		for _, session := range []string{laptop.ID, "s2", ""} {
			r.expect(in(session, shell("tracker show")), review.Allow, "standing grant from ana")
		}
		device, workspace := shell("tracker show"), in("s3", shell("tracker show"))
		device.Session.Device, workspace.Session.Workspace = "desktop", "/srv"
		r.hold(device)
		r.hold(workspace)
		r.Hold(r.Agent("other", "ana").Actor, shell("tracker show"))

		g := r.grants()[0]
		equal(t, "the grant", fmt.Sprint(g.ID == id, g.Uses, g.LapsesAt().Sub(g.LastUsedAt)), "true 3 720h0m0s")
		equal(t, "listed for a session in its workspace", len(must(r.Session(t.Context(), r.ana, "hermes", "s2")).Grants), 1)
		equal(t, "listed for one elsewhere", len(must(r.Session(t.Context(), r.ana, "hermes", "s3")).Grants), 0)
		equal(t, "the policy's versions", len(must(r.PolicyHistory(t.Context(), r.ana))), len(source))
	})
}

func TestAStandingGrantLapsesOnlyIfUnused(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		granted := r.vote(r.ana, r.hold(shell("tracker list")), widely(review.GrantAlways))
		for range 3 {
			r.Clock.Advance(29 * day)
			r.ok(r.Sweep(t.Context()))
			r.expect(shell("tracker show"), review.Allow, "standing grant")
		}
		r.Clock.Advance(30 * day)
		r.hold(shell("tracker show"))
		equal(t, "the live grants before a sweep", len(r.grants()), 0)
		together(r, 4, func(node *testkit.Kit, _ int) error { return node.Sweep(t.Context()) })
		equal(t, "the card", r.get(granted.ID).Held.GrantNote, "The grant has ended. It was not used for 30 days.")
		equal(t, "the endings on record", r.count(granted.ID, ledger.EventGrantEnded), 1)
	})
}

func TestAStandingGrantEndsWithItsOwnersStanding(t *testing.T) {
	giveTo := func(r *rig, owner string) {
		must(r.SetKeyOwner(r.t.Context(), operator, "hermes", identity.Ownership{Owner: owner}))
	}
	for why, end := range map[string]func(r *rig, id string){
		"Revoked by ben":  func(r *rig, id string) { must(r.RevokeGrant(r.t.Context(), r.ben, id)) },
		"owner changed":   func(r *rig, _ string) { giveTo(r, "ben"); giveTo(r, "ana") },
		"key was revoked": func(r *rig, _ string) { r.ok(r.RevokeKey(r.t.Context(), operator, "hermes", false)) },
		"removed": func(r *rig, _ string) {
			must(r.EditPerson(r.t.Context(), operator, "ben", identity.PersonEdit{Admin: new(true)}))
			must(r.RemovePerson(r.t.Context(), operator, "ana"))
			r.ana = r.Person(identity.Person{Name: "ana"}).Actor
		},
	} {
		r := newRig(t)
		granted := r.vote(r.ana, r.hold(shell("tracker list")), widely(review.GrantAlways))
		end(r, granted.Held.GrantID)
		r.hermes = r.Key(identity.KeySpec{Agent: "hermes", Replace: true, Ownership: identity.Ownership{Owner: "ana"}}).Actor
		r.hold(shell("tracker show"))
		if note := r.get(granted.ID).Held.GrantNote; !strings.Contains(note, why) || len(r.grants()) > 0 {
			t.Errorf("the card says %q, want %q, and no live grant", note, why)
		}
	}
}

func TestAStandingGrantOutlivesOnlyAPolicyThatStillOffersIt(t *testing.T) {
	t.Parallel()
	rule := func(terms string) string { return `rules: [{name: r, match: {command: "curl *"}, ` + terms + `}]` }
	for source, stays := range map[string]bool{
		"rules: [{name: r, match: {command: 'other *'}, effect: deny}]": true,
		"permission: auto_review":                    true,
		"agents: {other: {standing_grants: false}}":  true,
		"agents: {hermes: {standing_grants: false}}": false,
		"standing_grants: false":                     false,
		"default: deny":                              false,
		rule("effect: allow"):                        false,
		rule("effect: deny"):                         false,
		rule("effect: ask"):                          false,
		rule("effect: ask, web_only: true"):          false,
		rule("effect: ask, approvers: {team: sre}"):  false,
	} {
		r := newRig(t)
		r.UsePolicy(askAlways)
		r.grant(fetch("a"), review.GrantAlways)
		r.UsePolicy(source)
		equal(t, "whether it is listed under "+source, len(r.grants()) == 1, stays)
		r.UsePolicy(askAlways)
		equal(t, "whether it covers after "+source, must(r.Submit(t.Context(), r.hermes, fetch("b"))).Decision == review.Allow, stays)
	}
}

func TestAStandingGrantMeetsEachPolicyThatACrashKeptFromIt(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		for i, between := range []string{"planning: standard", "standing_grants: false"} {
			r.UsePolicy(askAlways)
			program := fmt.Sprint("tool", i)
			id := r.grantWidely(shell(program+" list"), review.GrantAlways)
			tamper(t, r.Database, `UPDATE grants SET ended_at = 1 WHERE id = '`+id+`'`) // Hides it from the changes that follow.
			r.UsePolicy(between)
			r.UsePolicy(askAlways)
			tamper(t, r.Database, `UPDATE grants SET ended_at = 0 WHERE id = '`+id+`'`)
			equal(t, "whether it covers after "+between, must(r.Submit(t.Context(), r.hermes, shell(program+" show"))).Decision == review.Allow, i == 0)
		}
		equal(t, "the grants left", len(r.grants()), 0)
	})
}

func TestAStandingGrantForAnActionWithASecretOutlivesAPolicy(t *testing.T) {
	r := newRig(t)
	req := shell("curl -X POST -H 'Authorization: Bearer " + strings.Repeat("k7Qz", 8) + "' https://pkg.example.com/a && ./notify --token=" + strings.Repeat("p3Wx", 8))
	r.UsePolicy(askAlways)
	r.grant(req, review.GrantAlways)
	equal(t, "whether only the keyed digest names it", r.grants()[0].Scope.Digest != "" && r.grants()[0].Scope.Operations == nil, true)
	r.expect(req, review.Allow, "Approved by")
	r.UsePolicy("planning: standard")
	r.expect(req, review.Allow, "standing grant")
	r.UsePolicy(`rules: [{name: r, match: {command: "curl *"}, effect: ask, standing_grants: false}]`)
	equal(t, "the grants once a rule forbids them", len(r.grants()), 0)
}

func TestGrantsAreCapped(t *testing.T) {
	r := newRig(t)
	first := r.grantWidely(shell("tool0 list"), review.GrantAlways)
	tamper(t, r.Database, fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO grants SELECT id || i, agent, session_id, 0, replace(replace(doc, id, id || i), 'tool0', 'tool' || i) FROM grants, n`, review.MaxGrants-1))
	id := r.hold(shell("painter list"))
	refused(t, errOf(r.Answer(t.Context(), r.ana, id, widely(review.GrantAlways))), refuse.CodeInvalidRequest, "500 standing grants")
	r.grantWidely(shell("tracker list"), review.GrantThread)
	must(r.RevokeGrant(t.Context(), r.ana, first))
	r.vote(r.ana, id, widely(review.GrantAlways))
}

func TestUsesAreCountedExactlyAcrossNodes(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		id := r.grantWidely(shell("tracker list"), review.GrantAlways)
		decisions := together(r, 41, func(node *testkit.Kit, i int) review.Decision {
			if i == 30 {
				must(node.RevokeGrant(t.Context(), r.ben, id))
				return ""
			}
			return must(node.Submit(t.Context(), r.hermes, in(fmt.Sprint("s", i%3), shell(fmt.Sprint("tracker show ", i))))).Decision
		})
		ended := must(r.RevokeGrant(t.Context(), r.ana, id))
		equal(t, "the grant", fmt.Sprint(ended.Uses, " ", ended.EndReason), fmt.Sprint(decisions[review.Allow], " Revoked by ben."))
	})
}

func TestNoUseFollowsARevocation(t *testing.T) {
	r, n := newQuietNode(t)
	r.UsePolicy(askAlways)
	key, id := n.key(), r.grantWidely(shell("tracker list"), review.GrantAlways)
	n.submit(key, shell("tracker show")) // This also reads the policy.
	equal(t, "the round trips of a use", n.roundTrips(func() { equal(t, "the decision", n.submit(key, shell("tracker show")).Decision, review.Allow) }), 4)
	n.beforeCommit = func() { must(r.RevokeGrant(t.Context(), r.ben, id)) }
	equal(t, "the decision", n.submit(key, shell("tracker show")).Decision, review.Pending)
	equal(t, "the uses", must(r.RevokeGrant(t.Context(), r.ben, id)).Uses, 3)
}

func TestARevocationLosesNoUse(t *testing.T) {
	r, n := newQuietNode(t)
	r.UsePolicy(askAlways)
	id := r.grantWidely(shell("tracker list"), review.GrantAlways)
	n.beforeCommit = func() { r.expect(shell("tracker show"), review.Allow, "grant") }
	equal(t, "the uses", must(n.RevokeGrant(t.Context(), r.ben, id)).Uses, 1)
}
