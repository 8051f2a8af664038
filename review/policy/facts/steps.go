package facts

import "github.com/countersign-bot/countersign/review/policy/shell"

// Step is one command as a shell reads it, for whoever looks for its files on the agent's disk.
type Step struct {
	shell.Command
	// RunsScript says that it is an interpreter or a shell, and that one of its arguments is a file of code.
	RunsScript bool
	// Wraps says that it is known to run another command, as sudo is. That is then the next step.
	Wraps bool
}

// Steps returns the commands of a shell line, with those that a wrapper or `sh -c` runs.
func (f *Facts) Steps() []Step {
	var steps []Step
	for _, p := range f.Parts {
		if c := p.call; c != nil && !p.IsTail() {
			step := Step{c.source, c.runsScriptFile || c.program == "source" || c.program == ".", c.standsIn || isWrapper(c.program)}
			step.Reads = c.inputs
			steps = append(steps, step)
		}
	}
	return steps
}
