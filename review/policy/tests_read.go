package policy

import (
	"go.yaml.in/yaml/v3"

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
	complete(a, t.sample.Workspace)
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
