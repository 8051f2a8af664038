package review

// Via is the way by which a request reached the engine.
type Via string

// The ways in. ViaSlack and ViaDiscord are also the names of those surfaces.
const (
	ViaAPI      Via = "api"
	ViaWeb      Via = "web"
	ViaSlack    Via = "slack"
	ViaDiscord  Via = "discord"
	ViaGate     Via = "gate"
	ViaOperator Via = "operator"
	viaServer   Via = "server"
)

// Actor is who calls the engine. Get one from Authenticate, AuthenticateSession, Identify or
// Operator: the zero value may do nothing.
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

var server = Actor{Via: viaServer}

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

func (a Actor) ref() PersonRef {
	switch {
	case a.Person != nil:
		return a.Person.Ref()
	case a.visitor != nil:
		return *a.visitor
	}
	return PersonRef{}
}

func (a Actor) operator() bool { return a.Via == ViaOperator && a.Key == nil && a.Person == nil }

func (a Actor) mustBeAgent() error {
	if a.Key == nil {
		return refuse(CodeNotEligible, "This takes an agent's key. Make one with `countersign key create NAME`.")
	}
	return nil
}

func (a Actor) mustBePerson() error {
	if a.Person == nil {
		return refuse(CodeNotEligible, "Only a registered person may do this, never an agent's key. Get a token with `countersign person token NAME`.")
	}
	return nil
}

func (a Actor) mustOversee() error {
	if a.operator() {
		return nil
	}
	return a.mustBePerson()
}

func (a Actor) mustBeAdmin() error {
	if a.operator() || a.Person != nil && a.Person.Admin {
		return nil
	}
	return refuse(CodeNotEligible, "Only an admin may do this. Ask one, or run `countersign person edit NAME --admin` on the server.")
}

// agentScope is the agent whose records a call may touch: an agent's own, or the one a person asks for.
func (a Actor) agentScope(asked string) (string, error) {
	if a.Key != nil {
		return a.Key.Agent, nil
	}
	return foldName(asked), a.mustOversee()
}

func (a Actor) mayRead(r *Review) bool {
	switch {
	case a.Key != nil:
		return r.Agent == a.Key.Agent
	case a.visitor != nil:
		return r.plainQuestion()
	}
	return a.Person != nil || a.operator()
}

// ChatUser is someone who clicked or typed in chat, as the platform describes them.
type ChatUser struct {
	Platform Via
	ID       string
	Name     string
	// Email links a full member to the person with that address. Leave it empty unless the platform verified it.
	Email string
	// FullMember is false for guests, outsiders and bots.
	FullMember bool
	// Groups are the IDs of their Slack user groups or Discord roles.
	Groups []string
}
