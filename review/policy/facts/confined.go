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
	case taskRunners.has(p):
		return !namesRiskyTask(c.operands)
	case packageManagers.has(p):
		runs := wordSet("run run-script exec x start test build generate vet tool").has(c.operand(0)) || wordSet("bun pnpm yarn").has(p)
		return runs && !namesRiskyTask(c.operands[:min(2, len(c.operands))])
	case hasTasks(p):
		return !namesRiskyTask(c.operands[:min(2, len(c.operands))])
	default:
		return wordSet("npx bunx uvx xargs").has(p) || !isKnownProgram(p) && p != "apply_patch"
	}
}

func namesRiskyTask(operands []string) bool {
	return slices.ContainsFunc(operands, func(task string) bool {
		return !strings.ContainsAny(task, "/.") && riskyTasks.hasAny(nameWords(task))
	})
}

func (c *call) runsInside() bool {
	outside := func(dir string) bool { return !c.script.inside(dir) }
	return !c.source.Dirs.Lost && !slices.ContainsFunc(c.source.Dirs.Known, func(dir string) bool {
		return outside(dir) || slices.ContainsFunc(c.script.found(dir).links, outside)
	})
}
