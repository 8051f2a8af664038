package policy

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SameButForLayout reports whether two valid policies differ in nothing but comments, quotes and layout.
func SameButForLayout(source, next string) bool {
	was, is := new(reader).document([]byte(source)), new(reader).document([]byte(next))
	return was != nil && is != nil && sameNode(was, is)
}

// SameButForTests is like SameButForLayout, and lets their tests differ too.
func SameButForTests(source, next string) bool {
	was, is := new(reader).document([]byte(source)), new(reader).document([]byte(next))
	return was != nil && is != nil && slices.EqualFunc(withoutTests(was), withoutTests(is), sameNode)
}

// withoutTests lists the keys and values at the top of a policy, but for its tests.
func withoutTests(root *yaml.Node) (kept []*yaml.Node) {
	for entry := range slices.Chunk(root.Content, 2) {
		if !strings.EqualFold(strings.TrimSpace(entry[0].Value), "tests") {
			kept = append(kept, entry...)
		}
	}
	return kept
}

// sameNode ignores comments and layout.
func sameNode(a, b *yaml.Node) bool {
	switch {
	case a.Alias != nil:
		return sameNode(a.Alias, b)
	case b.Alias != nil:
		return sameNode(a, b.Alias)
	}
	return a.ShortTag() == b.ShortTag() && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
