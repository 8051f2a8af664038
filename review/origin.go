package review

// Origin is what a person first proved themselves with. Whatever is made with a credential inherits its
// origin, so that no chain of links, sessions and tokens turns a chat account into more than that.
type Origin string

// The origins. A credential from before they were recorded has none.
const (
	OriginChat     Origin = "chat"
	OriginOperator Origin = "operator"
	OriginProvider Origin = "provider"
)

// beyondChat reports whether it is known to take more than a chat account.
func (o Origin) beyondChat() bool { return o == OriginOperator || o == OriginProvider }

// restsOnChat reports whether a chat account may be all that is behind the actor. A token of unknown
// origin is trusted, since it can neither sign in nor meet web_only.
func (a Actor) restsOnChat() bool {
	return !a.origin.beyondChat() && (a.Via != ViaAPI || a.origin != "")
}

const signInProperly = "Sign in with single sign-on, or with a link that the operator makes with `countersign person link NAME`."

func errSignedInThroughChat(v voter) error {
	switch {
	case v.origin == "":
		return refuse(CodeNotEligible, "The rule demands a sign-in that does not rest on a chat account, and it is not known how this browser was signed in. %s", signInProperly)
	case v.emailThroughChat:
		return refuse(CodeNotEligible, "The rule demands a sign-in that does not rest on a chat account. This browser's does, through `/countersign login` or an email address that was registered after one. "+
			"Use a link that the operator makes with `countersign person link NAME`. They can also confirm the address, with `countersign person edit NAME --email ADDRESS`.")
	}
	return refuse(CodeNotEligible, "The rule demands a sign-in that does not rest on a chat account, and this browser was signed in through `/countersign login`. %s", signInProperly)
}

func errLoosensWebOnly() error {
	return refuse(CodeNotEligible, "This changes or removes a web_only rule, which a chat account alone can't do. %s", signInProperly)
}

// loosensThroughChat reports whether, with nothing but chat behind the actor, a change touches a web_only rule.
func (c *commit) loosensThroughChat(wanted *AdminChange) (bool, error) {
	if wanted.Key != nil || wanted.PersonID != "" || !c.actor.restsOnChat() {
		return false, nil
	}
	present, err := c.engine.policyOf(c)
	if err != nil {
		return false, err
	}
	return !present.KeepsWebOnlyRules(present.source, wanted.Policy), nil
}
