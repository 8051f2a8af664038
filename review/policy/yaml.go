package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxBytes is the size of the largest policy file.
	MaxBytes    = 1 << 20
	maxNodes    = 250_000
	maxDepth    = 32
	maxProblems = 50
)

// reader turns YAML nodes into values, and notes every problem instead of stopping at the first.
type reader struct {
	problems Problems
	lines    []string
	// unstored adds the checks that a policy in force is spared.
	unstored bool
}

func (r *reader) problem(line int, fix, cause string, args ...any) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, Problem{Line: line, Cause: fmt.Sprintf(cause, args...), Fix: fix})
	}
}

// document returns the root of the file's one YAML document, or nil.
func (r *reader) document(source []byte) *yaml.Node {
	if len(source) > MaxBytes {
		r.problem(1, "Merge rules: each match key takes a list", "the file has %d bytes, over the limit of %d", len(source), MaxBytes)
		return nil
	}
	r.lines = strings.Split(string(source), "\n")
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(source)); ; {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			r.problem(1, "Start with `default: ask`", "the policy is empty")
			return nil
		case errors.Is(err, io.EOF):
			return r.bounded(root)
		case err != nil:
			r.syntaxProblem(source, err)
			return nil
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			r.problem(doc.Line, "Remove the `---` and merge the two", "a second YAML document starts here")
			return nil
		default:
			root = doc.Content[0]
		}
	}
}

// bounded replaces aliases by what they stand for, unless that makes the file too large.
func (r *reader) bounded(root *yaml.Node) *yaml.Node {
	nodes, size := 0, 0
	var expand func(n *yaml.Node, depth int) bool
	expand = func(n *yaml.Node, depth int) bool {
		nodes, size = nodes+1, size+len(n.Value)
		if nodes > maxNodes || size > 4*MaxBytes || depth > maxDepth {
			r.problem(n.Line, "Write the values out, with fewer aliases and less nesting",
				"with its aliases written out, the file is over the limit of %d values, %d bytes or %d levels", maxNodes, 4*MaxBytes, maxDepth)
			return false
		}
		for i, child := range n.Content {
			if child.Kind == yaml.AliasNode {
				n.Content[i] = child.Alias
			}
			if !expand(n.Content[i], depth+1) {
				return false
			}
		}
		return true
	}
	if !expand(root, 0) {
		return nil
	}
	return root
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// entries calls visit for each key of a mapping, in lower case.
func (r *reader) entries(n *yaml.Node, what string, visit func(key string, line int, value *yaml.Node)) {
	if isNull(n) {
		return
	}
	if n.Kind != yaml.MappingNode {
		r.problem(n.Line, "Write it as `key: value`, with a space after each colon", "%s must hold keys and values", what)
		return
	}
	seen := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, line := strings.ToLower(strings.TrimSpace(n.Content[i].Value)), n.Content[i].Line
		if first, ok := seen[key]; ok {
			r.problem(line, "Keep one of them", "%q appears twice in %s, first on line %d", key, what, first)
			continue
		}
		seen[key] = line
		visit(key, line, n.Content[i+1])
	}
}

// fields maps each key that a mapping may have to what reads its value.
type fields map[string]func(value *yaml.Node)

func (r *reader) fields(n *yaml.Node, what string, known fields) {
	r.entries(n, what, func(key string, line int, value *yaml.Node) {
		if read, ok := known[key]; ok {
			read(value)
			return
		}
		var names []string
		for name := range known {
			names = append(names, name)
		}
		slices.Sort(names)
		r.problem(line, didYouMean(key, names)+"The keys here are "+strings.Join(names, ", "), "unknown key %q in %s", key, what)
	})
}

func (r *reader) text(n *yaml.Node, key string) string {
	value := strings.TrimSpace(n.Value)
	switch {
	case n.Kind != yaml.ScalarNode:
		r.problem(n.Line, "Give one value, in quotes if it holds brackets", "%s must be a single value", key)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		r.problem(n.Line, "Put quotes around the value", "YAML takes the `!` that starts %s for a tag", key)
	case isNull(n) || value == "":
		r.problem(n.Line, "Give it a value, or remove the key", "%s is empty", key)
	default:
		return value
	}
	return ""
}

// dropsNot reports whether a value starts with a lone "!", which YAML drops without a trace.
func (r *reader) dropsNot(n *yaml.Node) bool {
	if n.Line < 1 || n.Line > len(r.lines) || n.Style&yaml.TaggedStyle != 0 {
		return false
	}
	column := 0
	for _, c := range r.lines[n.Line-1] {
		if column++; column == n.Column {
			return c == '!'
		}
	}
	return false
}

// list calls visit for one value, or for each of a list of them.
func (r *reader) list(n *yaml.Node, key string, visit func(value string, item *yaml.Node)) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	if len(items) == 0 {
		r.problem(n.Line, "Give it a value, or remove the key", "%s is an empty list", key)
	}
	for _, item := range items {
		if value := r.text(item, key); value != "" {
			visit(value, item)
		}
	}
}

func (r *reader) choice(n *yaml.Node, key string, options ...string) string {
	value := strings.ToLower(r.text(n, key))
	if value == "" || slices.Contains(options, value) {
		return value
	}
	r.problem(n.Line, didYouMean(value, options)+"Use one of "+strings.Join(options, ", "), "%s cannot be %q", key, value)
	return ""
}

func (r *reader) flag(n *yaml.Node, key string) *bool {
	value := r.choice(n, key, "true", "false", "yes", "no")
	return new(value == "true" || value == "yes")
}

// didYouMean returns a question and a space if word is close to one of the options.
func didYouMean(word string, options []string) string {
	if len(word) > 64 {
		return ""
	}
	best, least := "", max(2, len(word)/3)+1
	for _, option := range options {
		if d := editDistance(word, option); d < least {
			best, least = option, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("Did you mean %q? ", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
