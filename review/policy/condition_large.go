package policy

import (
	"errors"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

var errBodyUnseen = errors.New("the body is too large for the rules to read")

const askedOnlyIfSeen = `Rule "%s" may ask about it, but the body is too large for the rules to read.`

func (f finding) bodyUnseen() bool { return f.failure == errBodyUnseen.Error() }

// inBody reports whether a limit's place lies in a request's body.
func inBody(place string) bool {
	return strings.HasPrefix(place, "action.json.") || strings.HasPrefix(place, "action.form.")
}

// runWithoutBody takes the body's fields for unknown, and not for missing: else has(), `in` and their negations
// would answer for a body that nobody saw. A condition still has a result where its other terms settle it.
func (c *condition) runWithoutBody(variables map[string]any, steps uint64) (ref.Val, error) {
	field := func(name string) *cel.AttributePatternType { return cel.AttributePattern("action").QualString(name) }
	known, err := cel.PartialVars(variables, field("body"), field("json"), field("form"))
	if err != nil {
		return nil, err
	}
	program, err := c.partial()
	if err != nil {
		return nil, err
	}
	value, err := run(program, known, steps)
	if err == nil && types.IsUnknown(value) {
		return nil, errBodyUnseen
	}
	return value, err
}
