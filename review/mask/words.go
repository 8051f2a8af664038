package mask

import "strings"

// maxQuoteDepth bounds commands inside the quoted arguments of commands.
const maxQuoteDepth = 2

// command is one program with its arguments. The reader that finds it is lenient, unlike a shell's
// parser, since commands also stand in prose, Dockerfiles, CI settings and patches.
type command struct {
	// words are the arguments without their enclosing quotes, and starts are their positions.
	words  []string
	starts []int
	// input is its here-string or here-document, and output the file that it writes to.
	input  span
	output string
	// feeds says that its output is piped on, and substituted that it stands in <( ).
	feeds, substituted bool
}

func (c command) span(index int) span {
	return span{c.starts[index], c.starts[index] + len(c.words[index])}
}

// lexer cuts a text into pipelines.
type lexer struct {
	*scan
	depth    int
	pipeline []command
	current  command
	// redirect is the operator whose word comes next.
	redirect string
	// grouped is set inside ( ) or { }, whose commands may all feed one pipe.
	grouped bool
}

// pipelines hands each pipeline between two positions to scan.pipeline.
func (s *scan) pipelines(start, end, depth int) {
	l := lexer{scan: s, depth: depth}
	for i := start; i < end; {
		i = l.next(i, end)
	}
	l.endPipeline()
}

func (l *lexer) next(i, end int) int {
	switch rest := l.text[i:end]; {
	case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
		return l.afterDiffMark(l.lineEnd(i) + 1)
	case rest[0] == '\n':
		if len(l.current.words) > 0 || len(l.pipeline) == 0 || !l.pipeline[len(l.pipeline)-1].feeds {
			l.endPipeline()
		}
		if end := min(end, l.lineEnd(i+1)); l.kindAt(i+1) == source && !strings.ContainsAny(l.text[i:end], `"'`) {
			return max(end, i+1)
		}
		return l.afterDiffMark(i + 1)
	case l.escapedLineEnd(i):
		l.endPipeline()
		return i + 2
	case rest[0] <= ' ':
	case strings.HasPrefix(rest, "<<<"):
		l.redirect = "<<<"
		return i + 3
	case strings.HasPrefix(rest, "<<"):
		l.current.input, l.redirect = l.documents[i].body, "<<"
		return i + 2
	case strings.HasPrefix(rest, "<("):
		l.endCommand()
		l.current.substituted = true
		return i + 2
	case strings.HasPrefix(rest, ">&"):
		l.redirect = ">&"
		return i + 2
	case rest[0] == '<', rest[0] == '>':
		l.redirect = rest[:1]
	case rest[0] == '|' && l.at(i+1) != '|' && l.at(i-1) != '|':
		l.endCommand()
		for n := len(l.pipeline) - 1; n >= 0 && !l.pipeline[n].feeds; n-- {
			l.pipeline[n].feeds = true
		}
	case rest[0] == '(', strings.HasPrefix(rest, "{ ") && len(l.current.words) == 0:
		l.endPipeline()
		l.grouped = true
	case l.grouped && (rest[0] == ')' || rest[0] == '}'):
		l.endCommand()
		l.grouped = false
	case l.grouped && oneOf(rest[0], ";&"):
		l.endCommand()
	case oneOf(rest[0], ";&|)`"):
		l.endPipeline()
	default:
		return l.word(i, end)
	}
	return i + 1
}

// escapedLineEnd reports a \n or \r inside a string, which may part the commands that are printed.
func (l *lexer) escapedLineEnd(i int) bool {
	return l.depth > 0 && l.text[i] == '\\' && oneOf(l.at(i+1), "nr")
}

func (l *lexer) word(start, end int) int {
	i, inside := start, span{start, start}
	for i < end && l.text[i] > ' ' && !oneOf(l.text[i], ";&|<>()`") {
		switch opener := l.opener(i); {
		case opener != "":
			closer := l.closer(i+len(opener), end, opener)
			if closer < 0 { // It closes on another line, or never, and parts two words.
				l.add(span{start, i})
				return i + len(opener)
			}
			inside = span{i + len(opener), closer}
			if l.depth < maxQuoteDepth && some(l.text[inside.start:closer], blank) {
				l.pipelines(inside.start, closer, l.depth+1)
			}
			first := i == start || i == start+1 && l.text[start] == '$'
			if i = closer + len(opener); first && (i == end || l.text[i] <= ' ' || oneOf(l.text[i], ";&|<>()`")) {
				l.add(inside)
				return i
			}
		case l.text[i] == '\\' && oneOf(l.at(i+1), "\r\n") && i > start, l.escapedLineEnd(i):
			l.add(span{start, i})
			return i
		case l.text[i] == '\\':
			i = min(end, i+2)
		default:
			i++
		}
	}
	if !oneOf(l.at(i), "<>") || !numberLike(l.text[start:i]) || i-start > 1 { // not the 2 of 2>
		l.add(span{start, i})
	}
	return i
}

// opener returns the quote that opens at a position.
func (l *lexer) opener(i int) string {
	switch c := l.text[i]; {
	case c == '\\' && l.depth > 0 && l.at(i+1) == '"':
		return `\"`
	case !quote(c), l.apostrophe(i):
		return ""
	}
	return l.text[i : i+1]
}

func (l *lexer) closer(i, end int, opener string) int {
	for ; i < end && l.text[i] != '\n'; i++ {
		if strings.HasPrefix(l.text[i:end], opener) {
			return i
		}
		if l.text[i] == '\\' && opener == `"` {
			i++
		}
	}
	return -1
}

func (l *lexer) add(word span) {
	switch text := l.text[word.start:word.end]; {
	case l.redirect == "<<<":
		l.current.input = word
	case l.redirect == ">" && l.current.output == "":
		l.current.output = text
	case l.depth == 0 && l.kindAt(word.start) == source: // There, only a string can hold a command.
	case l.redirect == "" && (text != "" || quote(l.at(word.start-1))):
		l.current.words, l.current.starts = append(l.current.words, text), append(l.current.starts, word.start)
	}
	l.redirect = ""
}

func (l *lexer) endCommand() {
	if len(l.current.words) > 0 {
		l.pipeline = append(l.pipeline, l.current)
	}
	l.current, l.redirect = command{}, ""
}

func (l *lexer) endPipeline() {
	if l.endCommand(); len(l.pipeline) > 0 {
		l.scan.pipeline(l.pipeline)
	}
	l.pipeline, l.grouped = l.pipeline[:0], false
}
