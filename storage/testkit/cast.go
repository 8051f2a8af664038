package testkit

import (
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
)

// Cast is a kit with the people and the agent that the engine's tests share.
type Cast struct {
	*Kit
	// Ana is an admin. Ana, Ben and Cy are in the team finance; Cy and Di are in sre.
	Ana, Ben, Cy, Di identity.Actor
	// Hermes is an agent that Ana owns, and Harness is its harness key.
	Hermes, Harness identity.Actor
}

// Cast registers the people and the agent of a Cast.
func (k *Kit) Cast() Cast {
	k.t.Helper()
	return Cast{
		Kit:     k,
		Ana:     k.Person(identity.Person{Name: "ana", Admin: true, Teams: []string{"finance"}, Accounts: platform.IDs{"slack": "U0ANA"}}).Actor,
		Ben:     k.Person(identity.Person{Name: "ben", Teams: []string{"finance"}, Accounts: platform.IDs{"slack": "U0BEN", "discord": "2"}}).Actor,
		Cy:      k.Person(identity.Person{Name: "cy", Teams: []string{"finance", "sre"}}).Actor,
		Di:      k.Person(identity.Person{Name: "di", Teams: []string{"sre"}, Email: "di@example.com"}).Actor,
		Hermes:  k.Agent("hermes", "ana").Actor,
		Harness: k.Key(identity.KeySpec{Agent: "hermes", Harness: true}).Actor,
	}
}

// EachCast runs a test once on each kind of database, in parallel with other tests.
func EachCast(t *testing.T, test func(*testing.T, Cast), options ...func(*review.Config)) {
	t.Helper()
	t.Parallel()
	Each(t, func(t *testing.T, kit *Kit) { test(t, kit.Cast()) }, options...)
}

// Laptop is the session of the actions that Shell makes.
var Laptop = review.SessionInfo{ID: "s1", Turn: "1", Device: "laptop", Workspace: "/srv/app"}

// Shell is a command as an agent submits it.
func Shell(command string) review.ActionRequest {
	return review.ActionRequest{Action: action.Action{Kind: action.Shell, Command: command, Cwd: Laptop.Workspace}, Session: Laptop}
}

// Asked asks something, and returns the review.
func (k *Kit) Asked(agent identity.Actor, q review.Request) *review.Review {
	k.t.Helper()
	return Must(k.Ask(k.t.Context(), agent, q))(k.t)
}

// Expect submits an action, and checks the decision and some words of its reason.
func (k *Kit) Expect(agent identity.Actor, req review.ActionRequest, decision review.Decision, words string) review.Verdict {
	k.t.Helper()
	v := Must(k.Submit(k.t.Context(), agent, req))(k.t)
	if v.Decision != decision || !strings.Contains(v.Reason, words) {
		k.t.Fatalf("got %s %q, want %s with %q", v.Decision, v.Reason, decision, words)
	}
	return v
}

// Hold submits an action that has to wait for people, and returns the ID of its review.
func (k *Kit) Hold(agent identity.Actor, req review.ActionRequest) string {
	k.t.Helper()
	return k.Expect(agent, req, review.Pending, "").ReviewID
}

// Try answers a review with a choice, and returns the refusal if there is one.
func (k *Kit) Try(person identity.Actor, id, choice string) error {
	return ErrOf(k.Answer(k.t.Context(), person, id, review.Ballot{Choice: choice}))
}

// Vote answers a review, and returns it.
func (k *Kit) Vote(person identity.Actor, id string, b review.Ballot) *review.Review {
	k.t.Helper()
	return Must(k.Answer(k.t.Context(), person, id, b))(k.t)
}

// Approve has people approve a review, one after another.
func (k *Kit) Approve(id string, people ...identity.Actor) {
	k.t.Helper()
	for _, person := range people {
		k.OK(k.Try(person, id, review.ChoiceApprove))
	}
}

// Together runs fn n times at once across two nodes, and counts the results.
func Together[T comparable](k *Kit, n int, fn func(node *Kit, i int) T) map[T]int {
	nodes, results := []*Kit{k, k.Node()}, make([]T, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { results[i] = fn(nodes[i%2], i) })
	}
	all.Wait()
	counts := map[T]int{}
	for _, result := range results {
		counts[result]++
	}
	return counts
}
