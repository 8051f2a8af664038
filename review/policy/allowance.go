package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/visible"
)

// maxExactBytes is the longest command, input or body that a person can be expected to check in a rule.
const maxExactBytes = 400

// Allowance is what an allow rule has to say to cover one action, or like ones that it lists, and nothing else.
type Allowance struct {
	match, when, insteadOf string
	// field tells like actions apart. It is empty for an edit, which is covered by its path.
	field string
	// subcommand, such as "git push", is what makes commands alike where no rule held them.
	subcommand string
}

// The fields that list actions. Commands stand in match, and the others in the condition.
const (
	byCommand = "command"
	byInput   = "action.input"
	byBody    = "action.body"
)

// Related reports whether the actions have enough in common to be listed in one rule.
func (a Allowance) Related() bool {
	return a.field != byCommand || a.insteadOf != "" || a.subcommand != ""
}

// AllowanceFor describes an action that the policy asks about, and gives the value that lists it in
// the rule. It reports false if the action is one for people, or can't be written down exactly.
func (p *Policy) AllowanceFor(in Input) (a Allowance, value string, ok bool) {
	if len(in.Action.Command)+len(in.Action.Body)+len(in.Action.URL) > 2*maxExactBytes || in.Action.LargeBody != nil {
		return a, "", false
	}
	d := p.Decide(in)
	f, err := facts.Of(in.Action, in.Workspace)
	if err != nil || d.Effect != Ask || d.Boundary != "" || d.Approvers != nil || d.WebOnly || slices.ContainsFunc(f.Parts[1:], isOwnPart) {
		return a, "", false
	}
	// No rule is to be read as a way round a budget, nor to spell out in the policy what is private.
	if len(d.Charges)+len(d.Overruns) > 0 || d.Private {
		return a, "", false
	}
	// A rule that names its action also lets it have whatever the agent says that it needs.
	a.when = "action.needs == " + quotedList(d.Needs)
	a.match = fmt.Sprintf("agent: %+q, kind: %s", in.Agent, in.Action.Kind)
	if len(d.Rules) > 0 {
		a.insteadOf = ", instead_of: " + quotedList(d.Rules)
	}
	value, ok = a.describe(in.Action, f.Parts[0])
	text := a.match + a.when + value
	return a, value, ok && len(value) <= maxExactBytes && !mask.Marked(text) && visible.Code(text) == text
}

func isOwnPart(part *facts.Part) bool { return !part.IsTail() }

// describe fails wherever the agent's text would turn into a pattern.
func (a *Allowance) describe(act action.Action, part *facts.Part) (value string, ok bool) {
	if len(act.Credentials) > 0 {
		a.match += ", credential: " + quotedList(act.Credentials)
	}
	switch act.Kind {
	case action.Shell:
		a.field = byCommand
		if a.insteadOf == "" && len(part.Operations) == 1 && strings.HasPrefix(part.Command.Text, part.Operations[0]) {
			a.subcommand = part.Operations[0]
		}
		plain := slices.Equal(strings.Fields(act.Command), part.Words) && part.Command.Globs == nil
		return strconv.QuoteToASCII(part.Command.Text), plain && !strings.Contains(act.Command, "*")
	case action.HTTP:
		a.field = byBody
		a.match += fmt.Sprintf(", method: %+q, host: %+q", act.Method, part.Hosts[0])
		a.when += fmt.Sprintf(" && action.url == %+q", act.URL)
		return strconv.QuoteToASCII(act.Body), !strings.Contains(act.Method+part.Hosts[0], "*")
	case action.Tool:
		if a.match += fmt.Sprintf(", tool: %+q", part.Tool.Name); part.Tool.Server != "" {
			a.match += fmt.Sprintf(", server: %+q", part.Tool.Server)
		} else {
			a.when += ` && action.server == ""`
		}
		if act.URL != "" {
			a.when += fmt.Sprintf(" && action.url == %+q", act.URL)
			a.when += " && action.headers == " + quotedHeaders(act.Headers)
		}
		if ok = !strings.Contains(part.Tool.FullName, "*"); !part.Edits {
			var input bytes.Buffer // JSON is CEL too.
			err := json.Compact(&input, []byte(cmp.Or(string(act.Input), "{}")))
			a.field = byInput
			return input.String(), ok && err == nil
		}
	default:
		ok = true
	}
	paths := make([]string, len(part.Paths))
	for i, file := range part.Paths {
		paths[i] = place.Escape(file.String())
	}
	a.match += ", path: " + quotedList(sortedSet(paths))
	return "", ok && len(paths) > 0
}

// Rule writes the entry for a policy's rules that allows the listed actions.
func (a Allowance) Rule(values []string) string {
	match, when, list := a.match, a.when, "["+strings.Join(slices.Sorted(slices.Values(values)), ", ")+"]"
	switch a.field {
	case byCommand:
		match += ", command: " + list
	case byInput, byBody:
		when += " && " + a.field + " in " + list
	}
	rest := fmt.Sprintf("match: {%s}, when: '%s', effect: allow%s", match, strings.ReplaceAll(when, "'", "''"), a.insteadOf)
	sum := sha256.Sum256([]byte(rest))
	return fmt.Sprintf("- {name: approved-%x, %s}", sum[:4], rest)
}

func quotedList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.QuoteToASCII(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func quotedHeaders(headers map[string]string) string {
	var quoted []string
	for name, value := range headers {
		quoted = append(quoted, fmt.Sprintf("%+q: %+q", strings.ToLower(name), value))
	}
	return "{" + strings.Join(sortedSet(quoted), ", ") + "}"
}

// With returns the policy with one more entry in its rules, and that rule's name. It refuses what
// ParseNew would refuse in the file, and a rule that makes one of the policy's tests miss.
func (p *Policy) With(entry string) (*Policy, string, error) {
	var r reader
	root := r.document([]byte(entry))
	if root == nil || len(root.Content) != 1 || mask.HoldsToken(entry) {
		return nil, "", Problems{{Line: 1, Cause: "this is not one rule, free of secrets", Fix: "Write it on one line that starts with `- `"}}
	}
	added, extended := r.rule(root.Content[0]), *p
	if slices.ContainsFunc(p.rules, func(other Rule) bool { return strings.EqualFold(other.Name, added.Name) }) {
		r.problem(added.Line, "Give each rule a name of its own", "another rule is named %q", added.Name)
	}
	extended.rules = append(slices.Clone(p.rules), added)
	if r.checkExceptions(extended.rules); len(r.problems) > 0 {
		return nil, "", r.problems
	}
	if extended.index = newIndex(extended.rules); extended.breaksATestOf(p) {
		return nil, "", Problems{{Line: 1, Cause: "this rule makes a test miss", Fix: "Leave it out, or change the test"}}
	}
	return &extended, added.Name, nil
}
