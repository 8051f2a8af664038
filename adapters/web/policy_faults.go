package web

import (
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// policyFault is a problem in the editor's text, with the line that has it and the one above, whose indentation is the clue.
type policyFault struct {
	Line         int
	Advice       string
	Above, Quote string
}

func faultsOf(refused *refuse.Error, source string) []policyFault {
	if refused == nil {
		return nil
	}
	problems, _ := errors.AsType[policy.Problems](refused.Cause)
	lines := strings.Split(source, "\n")
	quote := func(line int) string {
		if line < 1 || line > len(lines) {
			return ""
		}
		return clip.Runes(mask.Text(lines[line-1]), 120)
	}
	var faults []policyFault
	for _, p := range problems {
		faults = append(faults, policyFault{p.Line, mask.Text(p.Advice()), quote(p.Line - 1), quote(p.Line)})
	}
	return faults
}
