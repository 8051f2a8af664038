package facts

import (
	"slices"
	"strings"
)

// AsConfined returns the part as it counts inside a sandbox that keeps it to the workspace: as ordinary
// work. It is nil where the sandbox makes no difference.
func (p *Part) AsConfined() *Part {
	if p.Ordinary || p.Carried || p.Boundary != "" || !p.confinable() {
		return nil
	}
	confined := *p
	confined.Literal, confined.Ordinary, confined.InWorkspace = true, true, true
	return &confined
}

// confinable reports whether all that speaks against a command, and those that it runs, is that we can't see what their code does.
func (p *Part) confinable() bool {
	if p.call == nil || p.Vague || p.Unreadable || !p.call.runsUnknownCode() || !p.call.runsInside() || anyStartup(p.Paths) {
		return false
	}
	return !slices.ContainsFunc(p.carried, func(inner *Part) bool { return !inner.Ordinary && !inner.ReadOnly && !inner.confinable() })
}

// runsUnknownCode leaves out the programs whose effect is known. If that is not ordinary, a sandbox does not make it so.
func (c *call) runsUnknownCode() bool {
	switch p := c.program; {
	case c.showsShellState():
		return false
	case wordSet("bun pnpm yarn").has(p):
		return c.operand(0) != "config" && !namesRiskyTask(c.operands)
	case packageManagers.has(p):
		runs := wordSet("run run-script exec x start test build generate vet tool").has(c.operand(0))
		return runs && !namesRiskyTask(c.operands[:min(2, len(c.operands))])
	case taskRunners.has(p) || hasTasks(p):
		return !namesRiskyTask(c.operands)
	default:
		return wordSet("npx bunx uvx xargs").has(p) || !isKnownProgram(p) && p != "apply_patch"
	}
}

var environmentVariable = lazyPattern(`\$\{?[A-Z]\w`)

// showsShellState reports whether a command may print the environment's variables or the history. A sandbox hides neither.
func (c *call) showsShellState() bool {
	return wordSet("history fc compgen readonly local declare typeset").has(c.program) ||
		c.harmless && (c.Command.Open || c.source.Input != nil && c.source.Input.Open) && c.script.mentions(environmentVariable())
}

func namesRiskyTask(operands []string) bool {
	return slices.ContainsFunc(operands, func(task string) bool {
		return !strings.ContainsAny(task, "/.") && riskyTasks.hasAny(nameWords(task))
	})
}

func (c *call) runsInside() bool {
	return !c.source.Dirs.Lost && every(c.source.Dirs.Known, c.script.leadsInside)
}
