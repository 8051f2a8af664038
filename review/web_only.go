package review

import "github.com/countersign-bot/countersign/review/refuse"

var signInProperly = refuse.Fix{
	Terminal: "Sign in with single sign-on, or with a link that the operator makes with `countersign person link NAME`.",
	Page:     "Sign in with single sign-on, or ask the operator for a sign-in link.",
}

func errSignedInThroughChat(v voter) error {
	switch {
	case v.origin == "":
		return refuse.With(refuse.CodeNotEligible, "The rule demands a sign-in that does not rest on a chat account, and it is not known how this browser was signed in.").WithFix(signInProperly)
	case v.emailThroughChat:
		return refuse.With(refuse.CodeNotEligible, "The rule demands a sign-in that does not rest on a chat account. This browser's does, through `/countersign login` or an email address that was registered after one.").WithFix(refuse.Fix{
			Terminal: "Use a link that the operator makes with `countersign person link NAME`. They can also confirm the address, with `countersign person edit NAME --email ADDRESS`.",
			Page:     "Ask the operator for a sign-in link, or to confirm your address.",
		})
	}
	return refuse.With(refuse.CodeNotEligible, "The rule demands a sign-in that does not rest on a chat account, and this browser was signed in through `/countersign login`.").WithFix(signInProperly)
}

func errLoosensWebOnly() error {
	return refuse.With(refuse.CodeNotEligible, "This changes or removes a web_only rule, which a chat account alone can't do.").WithFix(signInProperly)
}

// loosensThroughChat reports whether an actor who signed in through chat is changing a web_only rule.
func (c *commit) loosensThroughChat(wanted *AdminChange) (bool, error) {
	if wanted.Key != nil || wanted.PersonID != "" || wanted.Added != nil || !c.actor.RestsOnChat() {
		return false, nil
	}
	present, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return false, err
	}
	return !present.KeepsWebOnlyRules(present.source, wanted.Policy), nil
}
