package policy

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const maxTests = 1000

// tests reads the key tests. No verdict rests on them, so a stored policy loads even if this release can't read them.
func (r *reader) tests(n *yaml.Node) (tests []testCase) {
	if !r.unstored {
		r = &reader{lines: r.lines}
	}
	before := len(r.problems)
	switch {
	case isNull(n):
	case n.Kind != yaml.SequenceNode:
		r.problem(n.Line, "Start each test with `- `", "tests must be a list")
	case len(n.Content) > maxTests:
		r.problem(n.Content[maxTests].Line, "Remove some", "there are %d tests, over the limit of %d", len(n.Content), maxTests)
	default:
		for _, item := range n.Content {
			tests = append(tests, r.test(item))
		}
	}
	if len(r.problems) > before {
		return nil
	}
	return tests
}

func (r *reader) test(n *yaml.Node) testCase {
	t := testCase{line: n.Line, sample: Input{Workspace: SampleWorkspace}}
	known := r.actionFields(&t.sample.Action)
	known["name"] = func(n *yaml.Node) { t.name = r.text(n, "name") }
	known["agent"] = func(n *yaml.Node) { t.sample.Agent = r.text(n, "agent") }
	known["workspace"] = func(n *yaml.Node) { t.sample.Workspace = r.workspace(n) }
	known["sandboxed"] = func(n *yaml.Node) { t.sample.Sandboxed = *r.flag(n, "sandboxed") }
	known["expect"] = func(n *yaml.Node) { t.expect = r.effect(n, "expect") }
	known["approvers"] = func(n *yaml.Node) { t.approvers = r.expectedApprovers(n) }
	known["rule"] = func(n *yaml.Node) {
		r.list(n, "rule", func(name string, _ *yaml.Node) { t.rules = append(t.rules, name) })
	}
	before := len(r.problems)
	// A misspelt key already explains why something is missing.
	if r.fields(n, "a test", known); len(r.problems) > before {
		return t
	}
	a := &t.sample.Action
	if a.Kind = cmp.Or(a.Kind, kindOf(*a)); a.Kind == action.Shell {
		a.Cwd = cmp.Or(a.Cwd, t.sample.Workspace)
	}
	switch err := a.Validate(); {
	case a.Kind == "":
		r.problem(t.line, "Give it a command, a method and a url, a tool, or the path of an edit", "this test has no action")
	case err != nil:
		r.problem(t.line, "Give each test one action, as the API would take it", "in this test, %v", err)
	case t.expect == "":
		r.problem(t.line, "Add `expect:` with allow, ask or deny", "this test does not say what it expects")
	case t.approvers != nil && t.expect != Ask:
		r.problem(t.line, "Make it `expect: ask`, or remove approvers", "this test names approvers, but expects %s", t.expect)
	}
	return t
}

// actionFields have the names that an action's fields have in the API.
func (r *reader) actionFields(a *action.Action) fields {
	return fields{
		"kind":           func(n *yaml.Node) { a.Kind = action.Kind(r.choice(n, "kind", "shell", "http", "tool", "edit")) },
		"command":        func(n *yaml.Node) { a.Command = r.content(n, "command") },
		"cwd":            func(n *yaml.Node) { a.Cwd = r.text(n, "cwd") },
		"method":         func(n *yaml.Node) { a.Method = strings.ToUpper(r.text(n, "method")) },
		"url":            func(n *yaml.Node) { a.URL = r.text(n, "url") },
		"headers":        func(n *yaml.Node) { a.Headers = r.headerValues(n) },
		"body":           func(n *yaml.Node) { a.Body = r.textOrJSON(n, "body") },
		"tool":           func(n *yaml.Node) { a.Tool = r.text(n, "tool") },
		"server":         func(n *yaml.Node) { a.Server = r.text(n, "server") },
		"input":          func(n *yaml.Node) { a.Input = []byte(r.textOrJSON(n, "input")) },
		"read_only_hint": func(n *yaml.Node) { a.ReadOnlyHint = *r.flag(n, "read_only_hint") },
		"path":           func(n *yaml.Node) { a.Path = r.text(n, "path") },
		"current":        func(n *yaml.Node) { a.Current = r.content(n, "current") },
		"proposed":       func(n *yaml.Node) { a.Proposed = r.content(n, "proposed") },
		"needs": func(n *yaml.Node) {
			r.list(n, "needs", func(need string, _ *yaml.Node) { a.Needs = append(a.Needs, need) })
		},
	}
}

func kindOf(a action.Action) action.Kind {
	switch {
	case a.Command != "":
		return action.Shell
	case a.Tool != "":
		return action.Tool
	case a.URL != "" || a.Method != "":
		return action.HTTP
	case a.Path != "":
		return action.Edit
	}
	return ""
}

func (r *reader) workspace(n *yaml.Node) string {
	dir := r.text(n, "workspace")
	if dir != "" && place.Workspace(dir) == "" {
		r.problem(n.Line, "Give a folder's full path, such as /srv/app", "%q is no workspace", dir)
	}
	return dir
}

// expectedApprovers reads what a rule's approvers takes, or a list of those.
func (r *reader) expectedApprovers(n *yaml.Node) []Approvers {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	expected := []Approvers{}
	for _, item := range items {
		expected = append(expected, *r.approvers(item))
	}
	return expected
}

func (r *reader) headerValues(n *yaml.Node) map[string]string {
	headers := map[string]string{}
	r.entries(n, "headers", func(name string, _ int, value *yaml.Node) { headers[name] = r.content(value, "a header") })
	return headers
}

// content is like text, but keeps the spaces around the value, and takes an empty one in quotes.
func (r *reader) content(n *yaml.Node, key string) string {
	if r.dropsNot(n) {
		r.problem(n.Line, "Put quotes around the value", "YAML drops the `!` that starts %s", key)
	} else if n.ShortTag() != "!!str" {
		r.text(n, key)
	}
	return n.Value
}

// textOrJSON gives a single value as it is written, and keys or a list as JSON.
func (r *reader) textOrJSON(n *yaml.Node, key string) string {
	if n.Kind == yaml.ScalarNode {
		return r.content(n, key)
	}
	return string(r.appendJSON(nil, n, key))
}

// appendJSON keeps the order and case of keys, and the digits of numbers.
func (r *reader) appendJSON(out []byte, n *yaml.Node, key string) []byte {
	switch n.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			out = r.appendJSON(appendComma(out, i), item, key)
		}
		return append(out, ']')
	case yaml.MappingNode:
		out = append(out, '{')
		for i := 0; i+1 < len(n.Content); i += 2 {
			name, value := n.Content[i], n.Content[i+1]
			if name.Kind != yaml.ScalarNode || name.ShortTag() == "!!merge" || isNull(value) && value.Value == "" {
				r.problem(name.Line, "Write each as `key: value`, with a space after the colon", "%s holds something other than plain keys with values", key)
			}
			out = r.appendJSON(append(appendString(appendComma(out, i), name.Value), ':'), value, key)
		}
		return append(out, '}')
	}
	switch n.ShortTag() {
	case "!!null":
		return append(out, "null"...)
	case "!!bool", "!!int", "!!float":
		literal := strings.ToLower(n.Value)
		if !jsontext.Value(literal).IsValid() {
			r.problem(n.Line, "Write a plain decimal number, or put quotes around it if it is text", "%s holds %q, which is no number in JSON", key, n.Value)
		}
		return append(out, literal...)
	}
	return appendString(out, r.content(n, key))
}

func appendComma(out []byte, position int) []byte {
	if position == 0 {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // YAML is valid UTF-8.
	return out
}
