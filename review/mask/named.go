package mask

import (
	"regexp"
	"strings"
	"sync"
)

// form is how a name is tied to its value. The looser the tie, the more a value must look like a secret.
type form int

const (
	tight  form = iota // name=value
	flag               // --name value
	spaced             // name: value, name = value
)

const (
	// pieceEnds are the bytes that may be part of a password, or may be syntax.
	pieceEnds      = ";|&,{}[]"
	maxRereadBytes = 128
)

// binding is a name, and the place where its value starts.
type binding struct {
	name    string
	start   int
	secrecy secrecy
	form    form
	value   int
}

func nameByte(c byte) bool { return identifier(c) || c == '-' || c == '.' }

// bareByte reports whether c can be in a value that has no quotes.
func bareByte(c byte) bool { return c > ' ' && !oneOf(c, "\"'`<>()\\") }

// namedValues finds secrets by the name of their variable, flag, field or header.
func (s *scan) namedValues() {
	program := ""
	s.runs(nameByte, func(start, end int) int {
		switch name := s.text[start:end]; name {
		case "curl", "sshpass", "login", "redis-cli":
			program = name
		case "mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump":
			program = "mysql"
		case "Bearer", "bearer":
			if s.at(end) == ' ' {
				return s.bare(binding{secrecy: doubtful, value: end + 1})
			}
		}
		if b, ok := s.bind(start, end); ok {
			return s.value(b)
		}
		if s.text[start] == '-' {
			return s.programFlag(program, start, end)
		}
		return s.afterSpace(start, end)
	})
}

// afterSpace masks a value that only a space parts from its name: `config set api_token VALUE`, or SQL's PASSWORD 'VALUE'.
func (s *scan) afterSpace(start, end int) int {
	b := binding{name: s.text[start:end], start: start, form: flag, value: end + 1}
	switch {
	case s.at(end) != ' ':
	case s.at(b.value) == '\'' && (strings.EqualFold(b.name, "password") || strings.EqualFold(b.name, "by")):
		if accountStatement().MatchString(s.commandBefore(start)) {
			b.name, b.secrecy = "password", secret
			return s.value(b)
		}
	case strings.Contains(b.name, "_") && classify(b.name) == secret:
		b.secrecy = doubtful
		return s.value(b)
	}
	return end
}

var accountStatement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(create|alter) (user|role) `) })

// bind reads what stands between a name and its value.
func (s *scan) bind(start, end int) (binding, bool) {
	i := end
	for i < end+4 && oneOf(s.at(i), `"'\]`) {
		i++
	}
	sign := s.while(i, blank)
	b := binding{name: s.text[start:end], start: start, form: spaced}
	if !oneOf(s.at(sign), "=:>\r") && b.name[0] != '-' {
		return b, false
	}
	if b.secrecy = classify(b.name); b.secrecy == public {
		return b, false
	}
	switch rest := s.text[sign:]; {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "://"):
		return b, false
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"):
		b.value = s.while(sign+2, blank)
	case strings.HasPrefix(rest, "=") && sign == i:
		b.form, b.value = tight, sign+1
	case strings.HasPrefix(rest, "="), strings.HasPrefix(rest, ":"):
		b.value = s.while(sign+1, blank)
		if i > end && s.at(end) != ']' && !oneOf(s.at(b.value), `"'\`) { // a number or a literal of JSON
			return b, false
		}
	case strings.HasPrefix(rest, ">") && s.at(start-1) == '<': // an XML element
		b.form, b.value = tight, sign+1
		closing := s.while(b.value, bareByte)
		return b, s.at(closing) == '<' && s.at(closing+1) == '/'
	case strings.HasPrefix(rest, "\r\n\r\n") && strings.HasSuffix(s.text[:start], `; name="`): // a part of a multipart form
		b.form, b.value = tight, sign+4
	case b.name[0] == '-' && i == end && sign > i:
		b.form, b.value = flag, sign
	default:
		return b, false
	}
	return b, true
}

// value masks the value of a binding, and returns where to read on.
func (s *scan) value(b binding) int {
	if s.useOf(b.name) == executed || s.definesAlias(b) || b.form == flag && s.precedesCommand(b.start) {
		return b.value
	}
	if _, word := lastWord(b.name); word == "cookie" && b.form == spaced && !quote(s.at(b.value)) {
		return s.cookies(b.value)
	}
	opening := b.value
	if s.at(opening) == '\\' {
		opening++
	}
	if quote(s.at(opening)) {
		return s.quoted(b, opening)
	}
	if scheme := schemeLength(s.text[b.value:]); scheme > 0 && b.form == spaced {
		b.value += scheme
		if s.at(b.start-1) != ' ' {
			b.form = flag
		}
	}
	return s.bare(b)
}

func (s *scan) quoted(b binding, opening int) int {
	start, closer := opening+1, s.text[b.value:opening+1]
	end := start
	for end < len(s.text) && s.text[end] != '\n' && !strings.HasPrefix(s.text[end:], closer) && !expansion(s.text[end:]) {
		if s.text[end] == '\\' && s.at(end+1) != '\n' && closer == `"` {
			end++
		}
		end++
	}
	end = min(end, len(s.text))
	start += schemeLength(s.text[start:end])
	switch value := s.text[start:end]; {
	case value == "" || blank(value[0]) || s.needed(b, value):
		return start
	case !s.opensQuote(opening) || !strings.HasPrefix(s.text[end:], closer):
		unescaped, _, _ := strings.Cut(value, `\`)
		return s.pieces(b.secrecy, start, start+len(unescaped))
	case hideable(b.secrecy, value):
		s.hide(start, end)
		return end
	}
	return start
}

// bare masks a value that has no quotes.
func (s *scan) bare(b binding) int {
	end := s.bareEnd(b.value)
	if !s.bareSecret(b, end) {
		// Another name may stand inside the value. Looking in long ones too would take quadratic time.
		return max(b.value, end-maxRereadBytes)
	}
	s.hide(b.value, end)
	for oneOf(s.at(end), pieceEnds) {
		next := s.bareEnd(end + 1)
		piece := s.text[end+1 : next]
		if readable(piece) || !hideable(b.secrecy, piece) {
			break
		}
		s.hide(end+1, next)
		end = next
	}
	return end
}

func (s *scan) bareSecret(b binding, end int) bool {
	switch value := s.text[b.value:end]; {
	case value == "", s.at(end) == '(', s.needed(b, value):
		return false
	case s.source && (!some(value, digit) || b.form == spaced && !random(value)):
		return false
	case b.form != tight && (oneOf(value[0], "-#") || s.at(end) == '[' || hostLike(value)):
		return false
	case b.form == spaced && s.at(b.value-1) == ':' && !random(value) && !s.standsAlone(b.start, end): // host:port, image:tag
		return false
	case b.form == flag && aboutAFlag(value):
		return false
	case b.form == spaced && (wordLike(value) || numberLike(value) || len(value) < 6) && !s.standsAlone(b.start, end):
		return false
	default:
		return hideable(b.secrecy, value)
	}
}

func (s *scan) bareEnd(start int) int {
	end := start
	for bareByte(s.at(end)) && !oneOf(s.text[end], pieceEnds) && !expansion(s.text[end:]) {
		end++
	}
	// A full stop belongs to the sentence, and a last $ to the quote that follows it.
	if end > start && oneOf(s.text[end-1], ".?$") {
		end = start + len(strings.TrimRight(s.text[start:end], ".?$"))
	}
	return end
}

// needed reports whether a value may be an operand, or comes back from its variable as a host, an
// amount or a list of arguments.
func (s *scan) needed(b binding, value string) bool {
	return b.form == flag && s.mayBeOperand(b, value) || s.useOf(b.name) == expanded && (hostLike(value) || numberLike(value) || some(value, blank))
}

// standsAlone reports whether a name and its value fill a line or a pair of quotes,
// as in YAML or a header, and so are no part of a sentence.
func (s *scan) standsAlone(start, end int) bool {
	if quote(s.at(start-1)) && s.at(start-1) == s.at(end) {
		return true
	}
	for start > 0 && oneOf(s.text[start-1], " \t-") {
		start--
	}
	return s.at(start-1) == '\n' && oneOf(s.at(s.while(end, blank)), "\r\n#")
}

// cookies masks each value of `a=1; b=2`, and keeps the names.
func (s *scan) cookies(i int) int {
	for {
		sign := s.while(i, nameByte)
		if sign == i || s.at(sign) != '=' {
			return i
		}
		end := s.bareEnd(sign + 1)
		if value := s.text[sign+1 : end]; !hostLike(value) && !numberLike(value) && hideable(secret, value) {
			s.hide(sign+1, end)
		}
		if s.at(end) != ';' {
			return end
		}
		i = s.while(end+1, blank)
	}
}
