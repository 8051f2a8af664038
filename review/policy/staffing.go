package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/phrase"
)

// Staff has the teams of each registered person.
type Staff [][]string

// count counts those who are on any of the teams or, with none given, everyone.
func (s Staff) count(teams ...string) (n int) {
	for _, own := range s {
		if len(teams) == 0 || slices.ContainsFunc(own, func(team string) bool { return slices.Contains(teams, team) }) {
			n++
		}
	}
	return n
}

// mention is a team that a rule names, and the line where it does.
type mention struct {
	team string
	line int
}

func (r Rule) mentions() (all []mention) {
	if r.Approvers != nil {
		for _, team := range r.Approvers.Teams() {
			all = append(all, mention{team, r.approversLine})
		}
	}
	for _, step := range r.Escalate {
		all = append(all, mention{step.Team, r.escalateLine})
	}
	return all
}

// CheckTeams finds the teams that the rules name and that nobody knows, as after a typing mistake. A team is known if
// it has a member, is listed under teams, or is named by the policy in force, which may be nil.
// So a team that has lost its last member stands in the way of no later edit.
func (p *Policy) CheckTeams(staff Staff, inForce *Policy) (problems Problems) {
	known := map[string]bool{}
	for _, team := range slices.Concat(staff...) {
		known[team] = true
	}
	for _, team := range p.teams {
		known[team.Name] = true
	}
	if inForce != nil {
		for _, rule := range inForce.rules {
			for _, named := range rule.mentions() {
				known[named.team] = true
			}
		}
	}
	names := slices.Sorted(maps.Keys(known))
	problems = p.unspellable()
	for _, rule := range p.rules {
		for _, named := range rule.mentions() {
			if !known[named.team] && len(problems) < maxProblems {
				problems = append(problems, Problem{
					Line:  named.line,
					Cause: fmt.Sprintf("rule %q names the unknown team %q", rule.Name, named.team),
					Fix:   fixUnknownTeam(named.team, names),
				})
			}
		}
	}
	return problems
}

// unspellable finds the teams whose name has a space, so that nobody can be put on them, and which no group fills either.
func (p *Policy) unspellable() (problems Problems) {
	for _, t := range p.teams {
		if len(t.Groups) == 0 && t.Name != input.Hyphenated(t.Name) {
			problems = append(problems, Problem{Line: t.line, Cause: fmt.Sprintf("nobody can be on the team %q, since its name has a space", t.Name), Fix: "Write it as " + input.Hyphenated(t.Name) + ", here and in the rules"})
		}
	}
	return problems
}

func fixUnknownTeam(name string, known []string) string {
	if one := input.Hyphenated(name); one != name {
		return "A team's name has no spaces: write it as " + one
	}
	return didYouMean(name, known) + "Put someone on that team first, or list it under teams"
}

// Gap is a place where a rule counts on more people than are registered.
type Gap struct {
	Rule string
	Line int
	// Cause reads on from the rule's name, as in `needs 2 to approve, but team "sre" has only 1 registered`.
	Cause string
	Fix   string
	// Unsure says that a group adds people whom we can't count.
	Unsure bool

	teams   []string
	missing int
}

// NoWorseThan reports whether it is the same gap as an earlier one, and lacks no more people.
func (g Gap) NoWorseThan(earlier Gap) bool {
	return g.Rule == earlier.Rule && slices.Equal(g.teams, earlier.teams) && g.missing <= earlier.missing
}

func (g Gap) String() string {
	return fmt.Sprintf("line %d: rule %q %s. %s", g.Line, g.Rule, g.Cause, g.Fix)
}

// Gaps lists the quorums that are out of reach, and the teams that would be asked in vain.
func (p *Policy) Gaps(staff Staff) (gaps []Gap) {
	for _, rule := range p.rules {
		note := func(line int, teams []string, missing int, cause, fix string) {
			gap := Gap{Rule: rule.Name, Line: line, Cause: cause, Fix: fix, Unsure: slices.ContainsFunc(teams, p.HasGroup), teams: teams, missing: missing}
			if gap.Unsure {
				gap.Fix = "Members of its group or role in chat are not counted here."
			}
			gaps = append(gaps, gap)
		}
		var reported []string
		if a := rule.Approvers; a != nil {
			if have := staff.count(a.Teams()...); have < a.Count {
				reported = a.Teams()
				note(rule.approversLine, reported, a.Count-have, fmt.Sprintf("needs %d to approve, but %s", a.Count, headCount(reported, have)), "Add people or lower the count.")
			}
		}
		for _, named := range rule.mentions() {
			if staff.count(named.team) == 0 && !slices.Contains(reported, named.team) {
				note(named.line, []string{named.team}, 1, fmt.Sprintf("asks team %q, which has nobody registered", named.team), "Add people to it, or take it out of the rule.")
			}
		}
	}
	return gaps
}

func headCount(teams []string, have int) string {
	count := fmt.Sprintf("only %d registered", have)
	if have == 0 {
		count = "nobody registered"
	}
	switch len(teams) {
	case 0:
		return "this installation has " + count
	case 1:
		return fmt.Sprintf("team %q has %s", teams[0], count)
	}
	return "the teams " + phrase.List(teams) + " have " + count
}

// HasGroup reports whether a group or role in chat adds people to a team.
func (p *Policy) HasGroup(team string) bool {
	return slices.ContainsFunc(p.teams, func(t Team) bool { return t.Name == team && len(t.Groups) > 0 })
}

// LateSteps warns of the steps that would come after their action has expired, given the expiry of a rule that sets none.
func (p *Policy) LateSteps(expires time.Duration) (warnings []string) {
	for _, rule := range p.rules {
		if fault, _ := CheckSteps(rule.Escalate, nil, expires); fault != "" && rule.Expires == 0 {
			warnings = append(warnings, fmt.Sprintf("line %d: in rule %q, %s. Shorten after, or give the rule a longer expires.", rule.escalateLine, rule.Name, fault))
		}
	}
	return warnings
}
