package policy

import (
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
)

// SinglesOut reports whether the policy treats an agent of this name differently from others: by an entry under agents,
// a rule's agent pattern, or a condition that tests the name.
func (p *Policy) SinglesOut(agent string) bool {
	agent = strings.ToLower(agent)
	if _, listed := p.agents[agent]; listed {
		return true
	}
	return slices.ContainsFunc(p.rules, func(r Rule) bool {
		return anyGlob(r.match.agents, agent) && !anyGlob(r.match.agents, "") || r.when != nil && r.when.singlesOut(agent)
	})
}

// singlesOut reports whether a condition reads the agent's name, and spells this one or a pattern that fits it.
func (c *condition) singlesOut(agent string) bool {
	var readsName, spelled bool
	for _, term := range c.terms {
		readsName = readsName || term.AsIdent() == "agent"
		spelled = spelled || strings.EqualFold(stringIn(term), agent) || term.Kind() == ast.CallKind && fitsName(term.AsCall(), agent)
	}
	return readsName && spelled
}

// fitsName reports whether a call such as agent.startsWith("ci-") may hold for a name.
func fitsName(call ast.CallExpr, agent string) bool {
	operands := call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands...)
	}
	if len(operands) != 2 || !readsAgent(operands[0]) {
		return false
	}
	pattern := stringIn(operands[1])
	switch call.FunctionName() {
	case "startsWith":
		return strings.HasPrefix(agent, strings.ToLower(pattern))
	case "endsWith":
		return strings.HasSuffix(agent, strings.ToLower(pattern))
	case "contains":
		return strings.Contains(agent, strings.ToLower(pattern))
	case "matches":
		fits, err := regexp.MatchString("(?i)"+pattern, agent)
		return fits || err != nil
	}
	return false
}

func readsAgent(e ast.Expr) (reads bool) {
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) { reads = reads || part.AsIdent() == "agent" }))
	return reads
}

// stringIn is the text of a string literal, and empty for any other term.
func stringIn(e ast.Expr) string {
	if e.Kind() != ast.LiteralKind {
		return ""
	}
	text, _ := e.AsLiteral().Value().(string)
	return text
}
