package mask

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// changePattern matches the signs of an old text beside a new one: a diff, a tool's fields, or sed.
var changePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(\n|\\n)(\+|<<<<<<<)|"(old|before|search|find|original|current|previous)\w*\\?"\s*:|\b(g?sed|perl) +['"-]|replace(all)?\(`)
})

// numberingChanges runs a masking with numbered marks if the texts show a change and hold several secrets.
// Otherwise a line in which only the secret changes would look the same on both sides.
func numberingChanges[T any](m masker, run func(masker) T, texts ...string) T {
	var found []string
	m.found, m.distinct = &found, &distinct{}
	masked := run(m)
	if !m.distinct.several || !changePattern().MatchString(strings.Join(texts, "\n")) {
		return masked
	}
	m.numbers = newNumbering(texts...)
	return run(m)
}

// distinct notes whether the secrets met so far differ.
type distinct struct {
	first   string
	several bool
}

func (d *distinct) note(secret string) {
	if d.first == "" {
		d.first = secret
	}
	d.several = d.several || secret != d.first
}

// numbering tells secrets apart by their order of appearance, which gives away nothing about them.
type numbering struct {
	marks map[string]string
	taken map[string]bool
	last  int
}

// newNumbering avoids the marks that texts hold already, or else writing a mark
// over a secret would look like no change.
func newNumbering(texts ...string) *numbering {
	n := &numbering{marks: map[string]string{}, taken: map[string]bool{}}
	for _, text := range texts {
		for _, mark := range markPattern().FindAllString(text, -1) {
			n.taken[mark] = true
		}
	}
	return n
}

func (n *numbering) mark(secret string) string {
	for n.marks[secret] == "" {
		n.last++
		if mark := markPrefix + strconv.Itoa(n.last) + "__"; !n.taken[mark] {
			n.marks[secret] = mark
		}
	}
	return n.marks[secret]
}
