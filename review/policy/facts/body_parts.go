package facts

import "github.com/countersign-bot/countersign/review/action"

// A large body is judged piece by piece, by the same tests as a small one.

// FieldRisk judges one string of a JSON body. Only an outermost field can name a deed.
func FieldRisk(key, text string, outermost bool) action.Risk {
	var p Part
	if p.query(key, text); outermost {
		p.deed(key, text)
	}
	switch p.Boundary {
	case "":
		return ""
	case privateOutput:
		return action.RiskAsksForCredential
	}
	return action.RiskDestructive
}

// HoldsEncodedToken is the search that the body of a read gets under any rule.
func HoldsEncodedToken(text string) bool {
	var p Part
	p.sendsToken(text)
	return p.Boundary != ""
}
