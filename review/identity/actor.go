package identity

import (
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Via is the way by which a request reached the engine.
type Via string

// The ways in. The name of each chat platform is one too.
const (
	ViaAPI      Via = "api"
	ViaWeb      Via = "web"
	ViaGate     Via = "gate"
	ViaOperator Via = "operator"
	ViaServer   Via = "server"
	// ViaTerminal is no way in. It marks the event of an answer that an agent's host reported.
	ViaTerminal Via = "terminal"
)

// Actor is who calls the engine. Get one from a Directory, or from Operator.
// The zero value may do nothing.
type Actor struct {
	// Key is set for an agent, Person for a registered person.
	Key    *Key
	Person *Person
	Via    Via

	origin  Origin
	groups  []string
	visitor *PersonRef
	// revocations is how many revoked keys this node had heard of when Key was read.
	revocations uint64
}

// Operator is whoever runs a command straight on the database.
func Operator() Actor { return Actor{Via: ViaOperator, origin: OriginOperator} }

// Server is the actor of what the server does by itself, such as expiring a review. It passes no check.
func Server() Actor { return Actor{Via: ViaServer} }

// Name is the agent's or the person's name.
func (a Actor) Name() string {
	switch {
	case a.Key != nil:
		return a.Key.Agent
	case a.Person != nil:
		return a.Person.Name
	case a.visitor != nil:
		return a.visitor.Name
	}
	return string(a.Via)
}

// Ref names the person or the visitor. It is empty for any other actor.
func (a Actor) Ref() PersonRef {
	switch {
	case a.Person != nil:
		return a.Person.Ref()
	case a.visitor != nil:
		return *a.visitor
	}
	return PersonRef{}
}

// Origin is what the person first proved themselves with.
func (a Actor) Origin() Origin { return a.origin }

// Groups are the chat groups or roles through which the person joins teams.
func (a Actor) Groups() []string { return a.groups }

// IsVisitor reports whether the actor is someone in chat who is not registered.
func (a Actor) IsVisitor() bool { return a.visitor != nil }

// IsOperator reports whether the actor runs a command straight on the database.
func (a Actor) IsOperator() bool { return a.Via == ViaOperator && a.Key == nil && a.Person == nil }

// MustBeAgent refuses anyone without a key.
func (a Actor) MustBeAgent() error {
	if a.Key == nil {
		return refuse.With(refuse.CodeNotEligible, "This takes an agent's key.").
			WithFix(refuse.Fix{Terminal: "Make one with `countersign key create NAME`."})
	}
	return nil
}

// MustBePerson refuses all but registered people.
func (a Actor) MustBePerson() error {
	if a.Person == nil {
		return refuse.With(refuse.CodeNotEligible, "Only a registered person may do this, never an agent's key.").
			WithFix(refuse.Fix{Terminal: "Get a token with `countersign person token NAME`."})
	}
	return nil
}

// MustOversee refuses all but registered people and the operator.
func (a Actor) MustOversee() error {
	if a.IsOperator() {
		return nil
	}
	return a.MustBePerson()
}

// MustBeAdmin refuses all but admins and the operator.
func (a Actor) MustBeAdmin() error {
	if a.IsOperator() || a.Person != nil && a.Person.Admin {
		return nil
	}
	return refuse.With(refuse.CodeNotEligible, "Only an admin may do this.").WithFix(refuse.Fix{
		Terminal: "Ask one, or run `countersign person edit NAME --admin` on the server.",
		Page:     "Ask one to do it, or to make you an admin under Settings → People.",
	})
}

// AgentScope is the agent whose records a call may touch: an agent's own, or the one a person asks for.
func (a Actor) AgentScope(asked string) (string, error) {
	if a.Key != nil {
		return a.Key.Agent, nil
	}
	return input.FoldName(asked), a.MustOversee()
}

// MustBeOperator refuses all but the operator.
func (a Actor) MustBeOperator() error {
	if !a.IsOperator() {
		return refuse.With(refuse.CodeNotEligible, "Only the operator may do this, with a command on the server.")
	}
	return nil
}
