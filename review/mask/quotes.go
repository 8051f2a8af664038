package mask

import (
	"path"
	"slices"
	"sort"
	"strings"
)

// maxDocumentDepth bounds here-documents inside here-documents.
const maxDocumentDepth = 3

// quoting holds the quotes that surely pair. In `echo "token="; reboot; echo ""`, what looks
// like a quoted value is a command, so a value is masked whole only between such a pair.
type quoting struct {
	// closers maps an opening quote to its closing one, for strings inside strings too.
	closers map[int]int
	// outer are the strings that no other encloses, in order, from quote to quote.
	outer []span
	// documents are the starts of the here-documents that surely are such.
	documents map[int]bool
}

func (s *scan) quoting() *quoting {
	if s.quotes != nil {
		return s.quotes
	}
	s.quotes = &quoting{closers: map[int]int{}, documents: map[int]bool{}}
	if s.kind == source || s.kind == settings {
		s.pairInLines(0, len(s.text))
	} else {
		for _, part := range s.partsBetweenFences() {
			s.pairInScript(part.start, part.end, 0)
		}
		for _, r := range s.regions {
			s.pairInLines(r.start, r.end)
		}
	}
	slices.SortFunc(s.quotes.outer, func(a, b span) int { return a.start - b.start })
	return s.quotes
}

// partsBetweenFences cuts Markdown at its fences, so that a stray quote in the prose misleads about no block of code.
func (s *scan) partsBetweenFences() []span {
	parts := []span{{0, len(s.text)}}
	if s.kind == script {
		return parts
	}
	for start, line := range s.lines(0, len(s.text)) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			parts[len(parts)-1].end = start
			parts = append(parts, span{start + len(line), len(s.text)})
		}
	}
	return parts
}

// pairInScript follows a shell's quotes, up to any syntax that has quoting rules of its own.
func (s *scan) pairInScript(start, end, depth int) {
	var pending *hereDocument
	for i := start; i < end; i++ {
		switch c, next := s.text[i], s.at(i+1); {
		case c == '\n' && pending != nil:
			if pending.body.start != i+1 || pending.after > end {
				return
			}
			s.quotes.documents[i+1] = true
			if depth < maxDocumentDepth && s.regionAt(i+1).start != i+1 {
				s.pairInScript(pending.body.start, pending.body.end, depth+1)
			}
			i, pending = pending.after-1, nil
		case c == '\n' && s.regionAt(i+1).start == i+1:
			i = max(i, s.regionAt(i+1).end-2)
		case c == '\\':
			i++
		case c == '`':
			length := strings.IndexByte(s.text[i+1:end], '`')
			if length < 0 || s.at(i+length) == '\\' || s.kind == script && strings.Contains(s.text[i:i+length], `\`) {
				return
			}
			s.pairInScript(i+1, i+1+length, maxDocumentDepth)
			i += length + 1
		case c == '<' && next == '<' && s.at(i+2) == '<':
			i += 2
		case c == '<' && next == '<':
			document := s.documents[i]
			if !document.exact || pending != nil {
				return
			}
			pending = &document
		case c == '$' && next == '\'', c == '#' && (oneOf(s.at(i-1), ";|&()") || s.at(i-2) == '\\'):
			return
		case c == '#' && oneOf(s.at(i-1), " \t\n"):
			i = s.lineEnd(i) - 1
		case quote(c) && (s.kind == script || !s.apostrophe(i)):
			if i = s.pair(i, end, true); i < 0 {
				return
			}
		}
	}
}

// apostrophe reports whether a quote is that of a word such as "don't".
func (s *scan) apostrophe(i int) bool {
	return s.text[i] == '\'' && letter(s.at(i-1)) && among(s.text[i+1:s.while(i+1, alphanumeric)], "s t d m ll re ve")
}

// pairInLines starts anew on each line, so that an apostrophe in a comment misleads no further.
func (s *scan) pairInLines(start, end int) {
	for start, line := range s.lines(start, end) {
		for i := start; i < start+len(line); i++ {
			if c := s.text[i]; c == '\\' {
				i++
			} else if quote(c) {
				if i = s.pair(i, start+len(line), false); i < 0 {
					break
				}
			}
		}
	}
}

// pair notes the string that opens at a quote and those inside it. It returns the closing quote, or -1.
func (s *scan) pair(opening, end int, shell bool) int {
	outer, inner := s.text[opening], -1
	for i := opening + 1; i < end; i++ {
		escaped := s.text[i] == '\\' && (outer == '"' || !shell || s.at(i+1) == '"')
		if escaped {
			i++
		}
		switch c := s.at(i); {
		case c == outer && !escaped:
			s.quotes.closers[opening] = i
			s.quotes.outer = append(s.quotes.outer, span{opening, i})
			return i
		case quote(c) && inner < 0:
			inner = i
		case quote(c) && c == s.text[inner] && escaped == (s.text[inner-1] == '\\'):
			s.quotes.closers[inner], inner = i, -1
		case !shell || escaped || outer == '\'':
		case c == '`':
			i = s.plainUntil(i+1, '`')
		case c == '$' && oneOf(s.at(i+1), "({["):
			i = s.plainUntil(i+2, ")}]"[strings.IndexByte("({[", s.at(i+1))])
		}
		if i < 0 {
			break
		}
	}
	return -1
}

// plainUntil finds the end of an expansion that holds no syntax of its own, or returns -1.
func (s *scan) plainUntil(i int, closer byte) int {
	if i = s.while(i, func(c byte) bool { return c != closer && !oneOf(c, "\"'`\\#<({[=;|&\n") }); s.at(i) != closer {
		return -1
	}
	return i
}

// closerOf returns the quote that surely closes the one at a position.
func (s *scan) closerOf(opening int) (int, bool) {
	if !quote(s.at(opening)) {
		return 0, false
	}
	closer, ok := s.quoting().closers[opening]
	return closer, ok
}

// between reports whether the text from start to end is all that stands between two quotes.
func (s *scan) between(start, end int) bool {
	closer, ok := s.closerOf(start - 1)
	return ok && (closer == end || closer == end+1 && s.at(end) == '\\')
}

// enclosing returns the outermost string around a position, from quote to quote.
func (s *scan) enclosing(i int) (span, bool) {
	outer := s.quoting().outer
	if n := sort.Search(len(outer), func(n int) bool { return outer[n].start >= i }) - 1; n >= 0 && i < outer[n].end {
		return outer[n], true
	}
	return span{}, false
}

// inert reports whether no shell reads the operators at a position.
func (s *scan) inert(i int) bool {
	if kind := s.kindAt(i); kind == settings || kind == source || kind == unknown && s.isField {
		return true
	}
	around, ok := s.enclosing(i)
	return ok && !slices.ContainsFunc(strings.Fields(s.commandBefore(around.start)), func(word string) bool {
		return isShell(path.Base(word)) || among(word, "-c ssh su watch trap")
	})
}
