// Package mask replaces secrets with a mark before anything is stored, logged or shown.
//
// Masking is a way of hiding, so it gives way to the reader: where text could be a secret
// or a command, a host or an amount, it stays.
//
// Valid JSON is walked member by member (json.go). Any other text gets a scan, which first
// works out what each part of it is (layout.go, quotes.go). Several finders then each look
// for one way of writing a secret: masker.text lists them. They share the judgement of what
// a name says (names.go), and of which values have to stay (values.go).
package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/action"
)

// Mark stands where a secret was. It is one plain word to a shell, a URL, JSON and YAML alike.
// In an edit or a patch, marks are numbered (__MASKED_1__), the same secret by the same number.
const Mark = "__MASKED__"

const (
	markPrefix = "__MASKED_"
	// maxPasses bounds the search for secrets that only show once a neighbour is masked.
	maxPasses = 4
)

var markPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`__MASKED(?:_\d+)?__`) })

// Text masks the secrets in free text, a command or a file. Ordinary prose comes back unchanged.
func Text(s string) string {
	return numberingChanges(masker{}, func(m masker) string { return m.text(s) }, s)
}

// Lowered is Text for a name that was put in lower case, such as a host. That hides a token of capitals from Text, but not from a reader.
func Lowered(name string) string {
	if capitals := strings.ToUpper(name); HoldsToken(capitals) {
		return strings.ReplaceAll(strings.ToLower(Text(capitals)), strings.ToLower(Mark), Mark)
	}
	return Text(name)
}

// Marked reports whether a secret was masked in a text.
func Marked(text string) bool { return strings.Contains(text, markPrefix) }

// Field is Text for a value whose name may tell that it is a secret, as db_password does.
func Field(name, value string) string { return masker{}.field(classify(name), value) }

// File is Text for a file's content, whose name may tell what it holds.
func File(name, text string) string {
	return numberingChanges(masker{kind: kindOfFile(name)}, func(m masker) string { return m.file(name, text) }, text)
}

type masker struct {
	// numbers is set where different secrets must read differently.
	numbers *numbering
	// kind is what the text is known to be.
	kind kind
	// label is what the tool or the address says of the value that it is sent.
	label secrecy
	// found, if set, gathers the secrets, so that their repeats can be masked.
	found *[]string
	// distinct, if set, notes whether there are several.
	distinct *distinct
	// personal adds personal data to what is masked.
	personal bool
	// nesting counts the JSON strings and query values that enclose the text.
	nesting int
	// isField says that the text is the whole value of a field whose name tells of no command.
	isField bool
}

func (m masker) text(s string) string {
	if masked, ok := m.json(s); ok || s == "" {
		return masked
	}
	s = settle(m.embeddedJSON(s), func(s string) string {
		found := scan{text: s, kind: m.kind, isField: m.isField}
		found.findLayout()
		found.commands()
		found.calls()
		found.namedValues()
		found.pairedValues()
		found.tables()
		found.sentences()
		found.connections()
		found.urls()
		found.privateKeys()
		found.tokens()
		return m.replace(s, without(merge(found.secrets), found.domains))
	})
	if m.personal {
		return m.details(s)
	}
	return s
}

// settle repeats a pass until it changes nothing, so that masking masked text is harmless.
func settle(s string, pass func(string) string) string {
	for range maxPasses {
		masked := pass(s)
		if masked == s {
			break
		}
		s = masked
	}
	return s
}

func (m masker) replace(s string, secrets []span) string {
	if len(secrets) == 0 {
		return s
	}
	var out strings.Builder
	written := 0
	for _, secret := range secrets {
		out.WriteString(s[written:secret.start])
		out.WriteString(m.mark(s[secret.start:secret.end]))
		written = secret.end
	}
	return out.String() + s[written:]
}

func (m masker) mark(secret string) string {
	if action.IsPlaceholder(secret) {
		return secret
	}
	if m.distinct != nil {
		m.distinct.note(secret)
	}
	m.remember(secret)
	switch {
	case isMark(secret):
		return secret
	case m.numbers == nil:
		return Mark
	}
	return m.numbers.mark(secret)
}

func isMark(s string) bool {
	return strings.HasPrefix(s, markPrefix) && markPattern().FindString(s) == s
}

type span struct{ start, end int }

// scan collects what one pass finds in a text.
type scan struct {
	text    string
	kind    kind
	isField bool
	layout
	secrets []span
	// domains are the ends of hosts, in order. Nothing may hide them.
	domains []span
	quotes  *quoting
	// embedded gathers layout.arguments while the commands are read.
	embedded []region
	// delimiters are the slashes of sed's s/old/new/.
	delimiters map[int]bool
	variables  map[string]use
}

func (s *scan) hide(start, end int) {
	if start < end {
		s.secrets = append(s.secrets, span{start, end})
	}
}

// at returns the byte at i, or a line feed beyond either end of the text.
func (s *scan) at(i int) byte {
	if i < 0 || i >= len(s.text) {
		return '\n'
	}
	return s.text[i]
}

// while returns the end of the run of matching bytes that starts at i.
func (s *scan) while(i int, match func(byte) bool) int {
	for i < len(s.text) && match(s.text[i]) {
		i++
	}
	return i
}

// runs calls visit for each run of matching bytes. Visit returns where to go on.
func (s *scan) runs(match func(byte) bool, visit func(start, end int) int) {
	for i := 0; i < len(s.text); {
		switch {
		case s.text[i] == '\\' && oneOf(s.at(i+1), `nrt\`):
			i += 2
		case match(s.text[i]):
			end := s.while(i, match)
			i = max(end, visit(i, end))
		default:
			i++
		}
	}
}

func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// without cuts each span short where it reaches one that is kept. Both lists are in order.
func without(spans, kept []span) []span {
	var left []span
	for _, s := range spans {
		for len(kept) > 0 && kept[0].end <= s.start {
			kept = kept[1:]
		}
		if len(kept) > 0 {
			s.end = min(s.end, kept[0].start)
		}
		if s.start < s.end {
			left = append(left, s)
		}
	}
	return left
}
