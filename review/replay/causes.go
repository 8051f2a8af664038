package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	maxCauseRunes = 120
	// shortExample is the size of a call that shows its cause at a glance.
	shortExample = 48
)

// CauseKind says what stopped a call. Its values are printed as JSON.
type CauseKind string

// The kinds of cause.
const (
	Denied   CauseKind = "denied"
	Boundary CauseKind = "boundary"
	AskRule  CauseKind = "ask_rule"
	NoRule   CauseKind = "no_rule"
	Budget   CauseKind = "budget"
)

// Cause is one reason for which calls were stopped.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Name is the rule, what is risky, or the work that no rule allows.
	Name    string `json:"name"`
	Calls   int    `json:"calls"`
	Example string `json:"example"`

	exampleSize int
}

type causeKey struct {
	kind CauseKind
	name string
}

type causes map[causeKey]*Cause

// add keeps the first short call as the example, or else the shortest.
func (c causes) add(d policy.Decision, in policy.Input) {
	a := in.Action.WithoutContents(action.MaxBytes)
	kind, name := causeOf(d, in)
	key := causeKey{kind, clip.Runes(mask.Beside(a, name), maxCauseRunes)}
	if c[key] == nil {
		c[key] = &Cause{Kind: key.kind, Name: key.name}
	}
	cause, size := c[key], len(a.Command)+len(a.Input)+len(a.URL)+len(a.Path)
	if cause.Calls++; cause.Calls == 1 || cause.exampleSize > max(size, shortExample) {
		cause.Example, cause.exampleSize = mask.Action(a).Summary(), size
	}
}

// with adds the calls that each rule's budget stopped. None of them was kept, so the limit stands in for an example.
func (c causes) with(limits []budget.Limit, byRule map[string]int) causes {
	all := maps.Clone(c)
	for _, l := range limits {
		if key := (causeKey{Budget, l.Rule}); byRule[l.Rule] > 0 {
			cause := *cmp.Or(c[key], &Cause{Kind: Budget, Name: l.Rule, Example: "calls past " + l.String()})
			cause.Calls += byRule[l.Rule]
			all[key] = &cause
		}
	}
	return all
}

func (c causes) ranked() []Cause {
	ranked := make([]Cause, 0, len(c))
	for _, cause := range c {
		ranked = append(ranked, *cause)
	}
	slices.SortFunc(ranked, func(a, b Cause) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return ranked
}

func causeOf(d policy.Decision, in policy.Input) (CauseKind, string) {
	rules := strings.Join(d.Rules, ", ")
	switch {
	case d.Effect == policy.Deny:
		return Denied, cmp.Or(rules, d.Reason)
	case d.Boundary != "":
		return Boundary, d.Boundary
	case d.Overruns != nil:
		return Budget, d.Overruns[0].Rule
	case rules != "":
		return AskRule, rules
	}
	return NoRule, unruledWork(d, in)
}

func unruledWork(d policy.Decision, in policy.Input) string {
	operations := d.Scope.Operations
	switch {
	case in.Action.Kind == action.Shell && len(in.Action.Needs) > 0 && len(operations) == 0:
		return "commands that ask for more access"
	case worksOutside(in, operations):
		return "everyday work outside the workspace"
	case len(d.Asked) > 0 && len(d.Asked[0].Wide) > 0:
		return workName(d.Asked[0].Wide[0], in.Workspace) + startedWith(d.Asked[0].Wide[0].With)
	case len(operations) > 0:
		return facts.OperationName(operations[0])
	}
	return cmp.Or(in.Action.Tool, "other "+string(in.Action.Kind)+" calls")
}

// worksOutside reports whether a command such as `git add` asks for where it runs, and not for what it does.
func worksOutside(in policy.Input, asked []string) bool {
	f, err := facts.Of(in.Action, in.Workspace)
	return err == nil && slices.ContainsFunc(f.Parts, func(part *facts.Part) bool {
		return len(part.Operations) > 0 && slices.Contains(asked, part.Operations[0]) && part.OrdinaryElsewhere()
	})
}

func startedWith(with string) string {
	switch {
	case with == "":
		return ""
	case with == "sudo" || strings.HasPrefix(with, "sudo "):
		return " with sudo"
	}
	variable, _, _ := strings.Cut(with, "=")
	return " with " + variable + " set"
}

func workName(work policy.WideEntry, workspace string) string {
	switch work.Kind {
	case facts.RunsCode:
		return work.Name + " code"
	case facts.RunsRemote:
		return "ssh " + work.Name
	case facts.Requests:
		return "requests to " + work.Name
	case facts.CallsServer:
		return "MCP server " + work.Name
	case facts.EditsFolder, facts.EditsFile:
		return editName(work, place.Workspace(workspace))
	}
	return facts.OperationName(work.Name)
}

func editName(work policy.WideEntry, workspace string) string {
	switch {
	case !place.Within(workspace, work.Name):
		return "edits outside the workspace"
	case work.Kind == facts.EditsFile:
		return "edits of " + strings.TrimPrefix(work.Name, workspace+"/")
	}
	return "edits in the workspace"
}
