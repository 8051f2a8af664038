package policy

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

const maxConditionLength = 4096

// condition is a rule's compiled `when`.
type condition struct {
	program cel.Program
	// partial is the same program for an action with a large body.
	partial func() (cel.Program, error)
	// terms holds each part of the expression, by the ID with which CEL reports an error in it.
	terms map[int64]ast.Expr
}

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
	program, err := env.Program(checked, cel.CostTracking(stepCounter{}), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		r.problem(n.Line, fix, "when cannot be evaluated: %v", err)
		return nil
	}
	c := &condition{program: program, terms: map[int64]ast.Expr{}}
	c.partial = sync.OnceValues(func() (cel.Program, error) {
		return env.Program(checked, cel.CostTracking(stepCounter{}), cel.EvalOptions(cel.OptPartialEval))
	})
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) { c.terms[e.ID()] = e }))
	return c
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

// finding is what a condition made of an action.
type finding struct {
	holds bool
	// failure says why it gave no answer.
	failure string
}

func (c *condition) evaluate(variables map[string]any, a action.Action) finding {
	var value ref.Val
	var err error
	if steps := stepsAllowed(len(c.terms), a); a.LargeBody == nil {
		value, err = run(c.program, variables, steps)
	} else {
		value, err = c.runWithoutBody(variables, steps)
	}
	if err != nil {
		return finding{failure: c.explain(err)}
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return finding{failure: "its result is neither true nor false"}
	}
	return finding{holds: holds}
}

// run takes the variables as CEL does: a map, or an activation.
func run(program cel.Program, variables any, steps uint64) (ref.Val, error) {
	// CEL stops an evaluation by a panic, which Eval returns as an error.
	cancel := func() { panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded}) }
	tracker, err := cost.NewTracker(stepCounter{}, cost.TrackerLimit(steps), cost.TrackerLimitExceededHandler(cancel))
	if err != nil {
		return nil, err
	}
	frame, err := interpreter.NewExecutionFrame(variables)
	if err != nil {
		return nil, err
	}
	defer frame.Close()
	frame.SetCostTracker(tracker)
	value, _, err := program.Eval(frame)
	return value, err
}

// explain words an error anew, because CEL's own messages quote the action, which may hold secrets.
func (c *condition) explain(err error) string {
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return "it takes too much work on this action"
	}
	if errors.Is(err, errBodyUnseen) {
		return err.Error()
	}
	field := "a field that it reads"
	if failed, ok := errors.AsType[*types.Err](err); ok {
		field = cmp.Or(fieldName(c.terms[failed.NodeID()]), field)
	}
	switch message := err.Error(); {
	case strings.HasPrefix(message, "no such key"), strings.HasPrefix(message, "index out of bounds"):
		return field + " is missing"
	case strings.HasPrefix(message, "no such overload"):
		return "a value is not of the type that it expects"
	case strings.HasSuffix(message, "is given more than once"):
		return field + " is given more than once"
	}
	return "a value can't be converted or calculated with"
}

// fieldName spells a term such as action.json.amount. It is empty for any other.
func fieldName(e ast.Expr) string {
	switch {
	case e == nil:
	case e.Kind() == ast.IdentKind:
		return e.AsIdent()
	case e.Kind() == ast.SelectKind:
		if parent := fieldName(e.AsSelect().Operand()); parent != "" {
			return parent + "." + e.AsSelect().FieldName()
		}
	}
	return ""
}
