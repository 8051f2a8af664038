package place

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match is an answer that may be in doubt. Its values are ordered, so min is "and" and max is "or".
type Match int

// The answers.
const (
	No Match = iota
	Maybe
	Yes
)

// Sure turns a plain answer into a Match.
func Sure(ok bool) Match {
	if ok {
		return Yes
	}
	return No
}

// Start is the folder at which a pattern starts.
type Start int

// The folders to start at.
const (
	AtRoot Start = iota
	AtHome
	AtWorkspace
)

// Pattern matches paths. "*" stays within a segment and "**" spans any number of them. It starts
// at the root ("/" or "**"), at a home folder ("~/") or else at the workspace.
type Pattern struct {
	text      string
	anchor    Start
	exact     []segment
	folded    []segment
	belowHome int // as in Path, for a pattern that spells out a home folder
	// usual is the pattern in the usual spelling of its folder, if that is another.
	usual *Pattern
}

type segment struct {
	text string
	wild bool
}

const wildcards = `*?[{\`

// Compile reads a path pattern.
func Compile(text string) (Pattern, error) {
	p, err := compile(text)
	if spelled := "/" + joined(p.folded); err == nil && p.startsAtAFolder() && !strings.Contains(spelled, `\`) {
		if other, err := compile(usual(spelled)); err == nil && other.text != spelled && other.startsAtAFolder() {
			p.usual = &other
		}
	}
	return p, err
}

func (p Pattern) startsAtAFolder() bool {
	return p.anchor == AtRoot && len(p.exact) > 0 && !p.exact[0].wild
}

func joined(segments []segment) string {
	texts := make([]string, len(segments))
	for i, s := range segments {
		texts[i] = s.text
	}
	return strings.Join(texts, "/")
}

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.text }

func compile(text string) (Pattern, error) {
	p := Pattern{text: text, anchor: AtWorkspace, belowHome: -1}
	if strings.HasSuffix(text, "/") && text != "/" {
		text += "**"
	}
	switch {
	case hasDrive(text):
		p.anchor, text = AtRoot, Resolve("", text)
	case text == "~" || strings.HasPrefix(text, "~/"):
		p.anchor, text = AtHome, text[1:]
	case strings.HasPrefix(text, "/") || strings.HasPrefix(text, "**/") || text == "**":
		p.anchor = AtRoot
	}
	if slices.Contains(strings.Split(text, "/"), "..") {
		return p, errors.New(`it holds ".."`)
	}
	text = path.Clean(text)
	for _, s := range segmentsOf(text) {
		if !doublestar.ValidatePattern(s) {
			return p, errors.New("a bracket or brace is not closed within its segment")
		}
		wild := strings.ContainsAny(s, wildcards)
		p.exact = append(p.exact, segment{s, wild})
		p.folded = append(p.folded, segment{strings.ToLower(s), wild})
	}
	if p.anchor == AtRoot {
		p.belowHome = homeDepth(segmentsOf(strings.ToLower(text)))
	}
	return p, nil
}

// Covers reports whether the pattern surely holds for name. It is the test for allow rules.
func (p Pattern) Covers(name Path) bool {
	start := 0
	switch {
	case name.Ambiguous:
		return false
	case p.anchor == AtHome:
		start = name.belowHome
	case p.anchor == AtWorkspace && !name.url && path.IsAbs(name.Text):
		if !name.Inside {
			return false
		}
		start = name.belowWorkspace
	case p.anchor == AtWorkspace && strings.HasPrefix(name.Text, ".."):
		return false
	case p.anchor == AtRoot && !path.IsAbs(name.Text) && (len(p.exact) == 0 || p.exact[0].text != "**"):
		return false
	}
	return start >= 0 && walk(p.exact, name.segments[start:], false, segment.matches)
}

// Touches reports whether an action on name reaches a path that the pattern holds for, whatever
// the letter case and by any of its names. It is the test for deny and ask rules.
func (p Pattern) Touches(name Path) Match { return p.touches(&name) }

// touches takes pointers because it runs for each rule, and a Path is large.
func (p *Pattern) touches(name *Path) Match {
	match := p.touchesAsSpelled(name)
	if p.usual != nil && !name.url {
		match = max(match, p.usual.touchesAsSpelled(name))
	}
	for i := 0; i < len(name.Others) && match != Yes; i++ {
		match = max(match, p.touches(&name.Others[i]))
	}
	if name.Doubtful {
		return min(match, Maybe)
	}
	return match
}

func (p *Pattern) touchesAsSpelled(name *Path) Match {
	switch p.anchor {
	case AtHome:
		if name.belowHome < 0 {
			return min(Maybe, Sure(name.Deep && aboveHomes(name)))
		}
		return touch(p.folded, name, name.belowHome, false)
	case AtWorkspace:
		return p.touchesInCheckout(name)
	}
	match := touch(p.folded, name, 0, false)
	if p.belowHome >= 0 && Within(home, name.Text) {
		match = max(match, touch(p.folded[p.belowHome:], name, name.belowHome, false))
	}
	return match
}

func aboveHomes(name *Path) bool {
	return name.Text == "/" || len(name.folded) == 1 && (name.folded[0] == "home" || name.folded[0] == "users") ||
		len(name.folded) > 0 && isDrive(name.folded[0]) && (len(name.folded) == 1 || len(name.folded) == 2 && name.folded[1] == "users")
}

func touch(pattern []segment, name *Path, start int, anywhere bool) Match {
	segments := name.folded[start:]
	if walk(pattern, segments, anywhere, segment.matches) {
		return Yes
	}
	if name.Glob && walk(pattern, segments, anywhere, segment.overlaps) {
		return Maybe
	}
	if name.shortened && walk(pattern, segments, anywhere, segment.mayBeShortenedTo) {
		return Maybe
	}
	if name.Deep && !anywhere && path.IsAbs(name.Text) && leadsTo(pattern, segments, name.Glob) {
		return Maybe
	}
	return No
}

// leadsTo reports whether segments name a folder above the place that pattern spells out.
func leadsTo(pattern []segment, segments []string, glob bool) bool {
	if len(segments) >= len(pattern) || pattern[0].text == "**" {
		return false
	}
	for i, s := range segments {
		if !pattern[i].matches(s) && (!glob || !pattern[i].overlaps(s)) {
			return false
		}
	}
	return true
}

// walk matches segment by segment. It returns only to the latest "**", which keeps it polynomial.
func walk(pattern []segment, segments []string, anywhere bool, same func(segment, string) bool) bool {
	p, s, retryP, retryS := 0, 0, -1, 0
	if anywhere {
		retryP = 0
	}
	for s < len(segments) {
		switch {
		case p < len(pattern) && pattern[p].text == "**":
			p++
			retryP, retryS = p, s
		case p < len(pattern) && same(pattern[p], segments[s]):
			p++
			s++
		case retryP >= 0:
			retryS++
			p, s = retryP, retryS
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p].text == "**" {
		p++
	}
	return p == len(pattern)
}

func (s segment) matches(name string) bool {
	if !s.wild {
		return s.text == name
	}
	return doublestar.MatchUnvalidated(s.text, name)
}

// overlaps reports whether a shell could expand glob to a name that the segment matches. It
// compares only the fixed ends of the two, so it errs towards yes.
func (s segment) overlaps(glob string) bool {
	if !strings.ContainsAny(glob, "*?[") {
		return s.matches(glob)
	}
	if s.text[0] == '.' && glob[0] != '.' {
		return false // a shell's wildcards skip hidden names
	}
	head, tail := fixedEnds(glob)
	if !s.wild {
		return strings.HasPrefix(s.text, head) && strings.HasSuffix(s.text, tail)
	}
	ownHead, ownTail := fixedEnds(s.text)
	return (strings.HasPrefix(head, ownHead) || strings.HasPrefix(ownHead, head)) &&
		(strings.HasSuffix(tail, ownTail) || strings.HasSuffix(ownTail, tail))
}

// shortener drops what Windows leaves out of a short name.
var shortener = strings.NewReplacer(".", "", " ", "")

// mayBeShortenedTo reports whether a name may be what Windows makes of one that the segment matches,
// as SSH~1 is of .ssh.
func (s segment) mayBeShortenedTo(name string) bool {
	stem := shortStem(name)
	if stem == "" {
		return s.matches(name)
	}
	head := s.text
	if s.wild {
		head, _ = fixedEnds(s.text)
	}
	head = shortener.Replace(head)
	return strings.HasPrefix(head, stem) || s.wild && head != "" && strings.HasPrefix(stem, head)
}

func fixedEnds(glob string) (head, tail string) {
	return glob[:strings.IndexAny(glob, wildcards)], glob[strings.LastIndexAny(glob, wildcards+"]}")+1:]
}

// Example returns a path that the pattern matches for an agent that works in workspace.
func (p Pattern) Example(workspace string) string {
	names := []string{[...]string{AtRoot: "", AtHome: "~", AtWorkspace: workspace}[p.anchor]}
	for _, s := range p.exact {
		names = append(names, exampleSegment(s.text))
	}
	return path.Clean(strings.Join(names, "/") + "/")
}

func exampleSegment(glob string) string {
	var b strings.Builder
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; c {
		case '*':
			if i == 0 || glob[i-1] != '*' {
				b.WriteString("example")
			}
		case '?':
			b.WriteByte('x')
		case '[':
			b.WriteByte(glob[i+1])
			i += max(0, strings.IndexByte(glob[i:], ']'))
		case '{':
			end := max(1, strings.IndexByte(glob[i:], '}'))
			first, _, _ := strings.Cut(glob[i+1:i+end], ",")
			b.WriteString(exampleSegment(strings.TrimRight(first, "[{")))
			i += end
		case '\\':
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

// Escape returns a pattern that matches the path name alone.
func Escape(name string) string {
	if hasDrive(name) {
		return Resolve("", name)
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}

var braceEscaper = strings.NewReplacer("{", `\{`, "}", `\}`)

// PlainBraces returns a glob whose braces match only themselves, as they do for grep, git and a shell's wildcards.
func PlainBraces(glob string) string { return braceEscaper.Replace(glob) }

// Segments returns where the pattern starts, and its segments from there.
func (p Pattern) Segments() (Start, []string) { return p.anchor, segmentsOf(joined(p.exact)) }

// MayEndIn is a quick test of a file's name, in lower case. Where it fails, the pattern holds for
// the file only if it holds for the file's folder.
func (p Pattern) MayEndIn(name string) bool {
	for _, s := range slices.Backward(p.folded) {
		if s.text != "**" {
			return s.matches(name)
		}
	}
	return true
}
