package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/phrase"
)

const (
	maxAnyOf = 10
	// MaxSteps is the most teams that one escalate can add.
	MaxSteps = 5
	// MaxAfter is the longest that a step can wait.
	MaxAfter = 365 * 24 * time.Hour
)

// Approvers are the people that one rule demands. With neither Team nor AnyOf, any registered person will do.
type Approvers struct {
	Rule string `json:"rule"`
	Team string `json:"team,omitempty"`
	// AnyOf stands in place of Team, for two or more. Their members make up the count in any mix.
	AnyOf        []string `json:"any_of,omitempty"`
	Count        int      `json:"count"`
	SelfApproval bool     `json:"self_approval"`
}

// Teams lists the teams whose members will do.
func (a Approvers) Teams() []string {
	if a.Team != "" {
		return []string{a.Team}
	}
	return a.AnyOf
}

// Equal reports whether both demand the same.
func (a Approvers) Equal(b Approvers) bool {
	return a.Rule == b.Rule && slices.Equal(a.Teams(), b.Teams()) && a.Count == b.Count && a.SelfApproval == b.SelfApproval
}

// Step is one entry of escalate: once a review has waited for After, the members of Team may answer too.
type Step struct {
	// Rule is the one whose approvals they may give. It is empty for a question, a clarification or a plan.
	Rule  string        `json:"rule,omitempty"`
	After time.Duration `json:"after"`
	Team  string        `json:"team"`
}

func (r *reader) approvers(n *yaml.Node) *Approvers {
	a := &Approvers{Count: 1}
	if isNull(n) {
		r.problem(n.Line, "Write it as `approvers: {team: NAME, count: 1}`", "approvers is empty")
	}
	r.fields(n, "approvers", fields{
		"team":   func(n *yaml.Node) { a.Team = strings.ToLower(r.text(n, "team")) },
		"any_of": func(n *yaml.Node) { a.AnyOf = r.anyOf(n) },
		"count": func(n *yaml.Node) {
			count, err := strconv.Atoi(strings.TrimSpace(n.Value))
			if err != nil || count < 1 || count > 100 {
				r.problem(n.Line, "Use a whole number from 1 to 100", "count cannot be %q", n.Value)
			}
			a.Count = count
		},
	})
	switch {
	case a.Team != "" && a.AnyOf != nil:
		r.problem(n.Line, "List all the teams under any_of, or write a second rule if both must approve", "approvers has both team and any_of")
	case len(a.AnyOf) == 1:
		a.Team, a.AnyOf = a.AnyOf[0], nil
	}
	return a
}

func (r *reader) anyOf(n *yaml.Node) (teams []string) {
	if len(n.Content) > maxAnyOf {
		r.problem(n.Line, "Put those people on one team", "any_of lists more than %d teams", maxAnyOf)
		return nil
	}
	r.list(n, "any_of", func(name string, _ *yaml.Node) {
		if name = strings.ToLower(name); !slices.Contains(teams, name) {
			teams = append(teams, name)
		}
	})
	return teams
}

// steps reads a list of steps, or a single one, and orders them by time.
func (r *reader) steps(n *yaml.Node) (steps []Step) {
	const shape = "Write it as `escalate: [{after: 15m, team: NAME}]`"
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	if len(items) == 0 || len(items) > MaxSteps {
		r.problem(n.Line, shape, "escalate has %d steps, and takes 1 to %d", len(items), MaxSteps)
		return nil
	}
	for _, item := range items {
		var step Step
		before := len(r.problems)
		r.fields(item, "a step of escalate", fields{
			"after": func(n *yaml.Node) { step.After = r.duration(n, "after") },
			"team":  func(n *yaml.Node) { step.Team = strings.ToLower(r.text(n, "team")) },
		})
		if len(r.problems) == before && (step.After == 0 || step.Team == "") {
			r.problem(item.Line, shape, "a step of escalate needs both after and team")
		}
		steps = append(steps, step)
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.After, b.After) })
	return steps
}

func (r *reader) checkSteps(rule Rule) {
	if rule.Escalate != nil && rule.Effect != Ask {
		r.problem(rule.escalateLine, "Make it `effect: ask`, or remove escalate", "rule %q escalates, but its effect is %s", rule.Name, rule.Effect)
		return
	}
	var asked []string
	if rule.Approvers != nil {
		asked = rule.Approvers.Teams()
	}
	if fault, fix := CheckSteps(rule.Escalate, asked, rule.Expires); fault != "" {
		r.problem(rule.escalateLine, fix, "in rule %q, %s", rule.Name, fault)
	}
}

// CheckSteps finds a step that could have no effect, given the teams that are asked from the start, and the expiry or 0.
func CheckSteps(steps []Step, asked []string, expires time.Duration) (fault, fix string) {
	asked = slices.Clone(asked)
	for _, step := range steps {
		adds := "escalate adds the team " + strconv.Quote(step.Team)
		switch {
		case slices.Contains(asked, step.Team):
			return adds + ", which is asked already", "Name another team, or remove that step"
		case step.After > MaxAfter:
			return adds + " after more than " + phrase.Span(MaxAfter), "Shorten after"
		case expires > 0 && step.After >= expires:
			return adds + " after " + phrase.Span(step.After) + ", but the review expires after " + phrase.Span(expires), "Shorten after, or let it expire later"
		}
		asked = append(asked, step.Team)
	}
	return "", ""
}

// stepsOf lists the steps of the ask rules that bear on who answers. Beside a rule that names approvers,
// one that names none asks nobody, and so has nothing to widen.
func (e *evaluation) stepsOf(d *Decision) (steps []Step) {
	for _, i := range e.byName(e.asks) {
		if rule := &e.policy.rules[i]; rule.Approvers != nil || d.Approvers == nil {
			steps = append(steps, rule.Escalate...)
		}
	}
	return steps
}
