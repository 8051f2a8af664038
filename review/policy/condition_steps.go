package policy

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/countersign-bot/countersign/review/action"
)

// A condition's work is counted in steps. Each of its terms may read the whole action, so work that
// grows with the action fits, and work that grows with its square does not.
const (
	baseSteps = 1_000_000
	mostSteps = 64_000_000

	bytesPerStep      = 8
	regexBytesPerStep = 2
)

func stepsAllowed(terms int, a action.Action) uint64 {
	size := len(a.Command) + len(a.URL) + len(a.Body) + len(a.Input) + len(a.Current) + len(a.Proposed)
	for name, value := range a.Headers {
		size += len(name) + len(value)
	}
	return min(baseSteps+uint64(terms)*uint64(size), mostSteps)
}

// stepCounter prices a call by what it reads. CEL's own prices multiply a text's length by its
// pattern's, and take a call on a value of unknown type, which all of an action's are, for one step.
type stepCounter struct{}

// CallCost implements CEL's cost estimator.
func (stepCounter) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	steps := uint64(1)
	switch function {
	case overloads.Matches:
		steps += (textSize(args[0]) + textSize(args[1])) / regexBytesPerStep
	case operators.Equals, operators.NotEquals, overloads.StartsWith, overloads.EndsWith:
		steps += min(stepsToRead(args[0]), stepsToRead(args[1]))
	case operators.In:
		if _, isList := args[1].(traits.Lister); isList {
			steps += stepsToRead(args[1])
		}
	case "split", "join":
		steps += stepsToRead(args[0]) + stepsToRead(result)
	default:
		size := textSize(result)
		for _, arg := range args {
			size += textSize(arg)
		}
		steps += size / bytesPerStep
	}
	return &steps
}

func textSize(value ref.Val) uint64 {
	switch v := value.(type) {
	case types.String:
		return uint64(len(v))
	case types.Bytes:
		return uint64(len(v))
	}
	return 0
}

func stepsToRead(value ref.Val) uint64 {
	if size := textSize(value); size > 0 {
		return size / bytesPerStep
	}
	if collection, ok := value.(traits.Sizer); ok {
		items, _ := collection.Size().(types.Int)
		return uint64(items)
	}
	return 0
}
