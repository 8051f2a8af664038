package policy

import (
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"
	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/policy/facts"
)

const (
	maxConditionLength = 4096
	maxConditionCost   = 1_000_000
)

// condition is a rule's compiled `when`.
type condition struct{ program cel.Program }

var conditionEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("action", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("agent", cel.StringType),
		cel.Variable("workspace", cel.StringType),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxConditionLength),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(),
	)
})

func (r *reader) condition(n *yaml.Node) *condition {
	const fix = "Write a CEL condition on action, agent or workspace, such as `action.json.amount > 10000`"
	source := r.text(n, "when")
	if source == "" {
		return nil
	}
	if r.dropsNot(n) {
		r.problem(n.Line, "Put quotes around the value", "YAML takes the `!` that starts when for a tag")
		return nil
	}
	env, err := conditionEnv()
	if err != nil {
		r.problem(n.Line, "Report this as a bug", "conditions are not available: %v", err)
		return nil
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		r.problem(n.Line, fix, "when is not valid CEL: %s", issues.Errors()[0].Message)
		return nil
	}
	if t := checked.OutputType(); !t.IsExactType(cel.BoolType) && !t.IsExactType(cel.DynType) {
		r.problem(n.Line, fix, "when gives a value of type %s, not true or false", t)
		return nil
	}
	r.checkActionFields(checked, n.Line)
	program, err := env.Program(checked, cel.CostLimit(maxConditionCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		r.problem(n.Line, fix, "when cannot be evaluated: %v", err)
		return nil
	}
	return &condition{program}
}

// checkActionFields catches a misspelt field, which would otherwise fail only when an action arrives.
func (r *reader) checkActionFields(checked *cel.Ast, line int) {
	known := facts.FieldNames()
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.SelectKind || e.AsSelect().Operand().AsIdent() != "action" {
			return
		}
		if name := e.AsSelect().FieldName(); !slices.Contains(known, name) {
			r.problem(line, didYouMean(name, known)+"Its fields are "+strings.Join(known, ", "), "action has no field %q", name)
		}
	}))
}

// holds evaluates the condition. It reports !ok for an error, or a result that is not true or false.
func (c *condition) holds(variables map[string]any) (result, ok bool) {
	value, _, err := c.program.Eval(variables)
	if err != nil {
		return false, false
	}
	result, ok = value.Value().(bool)
	return result, ok
}
