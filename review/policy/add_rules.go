package policy

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errNoPlaceForRules = errors.New("the policy is laid out in a way that no rule can be added to")

// AddRules returns a policy's text with more entries, as Allowance.Rule writes them, at the end of its rules.
// All else stays as it was written. The result is yet to be parsed.
func AddRules(source string, entries []string) (string, error) {
	root := new(reader).document([]byte(source))
	if root == nil || root.Kind != yaml.MappingNode || root.Style == yaml.FlowStyle {
		return "", errNoPlaceForRules
	}
	lines, margin := strings.Split(strings.TrimSuffix(source, "\n"), "\n"), strings.Repeat(" ", root.Column-1)
	// end is the index of the line before which the rules end, and dash the column of their dashes.
	end, dash, added := len(lines), root.Column+2, []string{margin + "rules:"}
	for i := 0; i+1 < len(root.Content); i += 2 {
		key, rules := root.Content[i], root.Content[i+1]
		if !strings.EqualFold(strings.TrimSpace(key.Value), "rules") {
			continue
		}
		if added = nil; i+2 < len(root.Content) {
			end = root.Content[i+2].Line - 1
		}
		switch {
		case key.Line > len(lines) || len(rules.Content) > 0 && rules.Line > len(lines) || end > len(lines):
			return "", errNoPlaceForRules
		case len(rules.Content) == 0 && rules.Line <= key.Line:
			// The list is empty, and loses its [] or ~.
			lines[key.Line-1] = strings.TrimRight(margin+"rules: "+cmp.Or(key.LineComment, rules.LineComment), " ")
		case rules.Style == yaml.FlowStyle:
			return addToFlow(lines, rules, entries)
		case len(rules.Content) > 0:
			dash = rules.Column
		}
	}
	for end > 0 && standsApart(lines[end-1], root.Column) {
		end--
	}
	for _, entry := range entries {
		added = append(added, strings.Repeat(" ", dash-1)+entry)
	}
	return strings.Join(slices.Insert(lines, end, added...), "\n") + "\n", nil
}

// standsApart reports whether a line at the end of the rules is no part of them: empty, a comment on what follows, or the document's end.
func standsApart(line string, rootColumn int) bool {
	text := strings.TrimSpace(line)
	return text == "" || text == "..." || text == "---" || text[0] == '#' && strings.Index(line, "#") < rootColumn
}

// addToFlow puts the entries first in a list in brackets, since only its start is known.
func addToFlow(lines []string, list *yaml.Node, entries []string) (string, error) {
	line := []rune(lines[list.Line-1])
	if list.Column > len(line) || line[list.Column-1] != '[' {
		return "", errNoPlaceForRules
	}
	var added strings.Builder
	for _, entry := range entries {
		added.WriteString(strings.TrimPrefix(entry, "- ") + ", ")
	}
	lines[list.Line-1] = string(line[:list.Column]) + added.String() + string(line[list.Column:])
	return strings.Join(lines, "\n") + "\n", nil
}
