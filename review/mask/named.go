package mask

import "strings"

// form is how a name is tied to its value. The looser the tie, the more a value must look like a secret.
type form int

const (
	tight  form = iota // name=value
	flag               // --name value
	spaced             // name: value, name = value
	paired             // {name: NAME, value: value}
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
		case "Bearer", "bearer", "Basic", "basic":
			if s.at(end) == ' ' {
				b := binding{secrecy: doubtful, value: end + 1}
				if word := s.scalar(b.value); quote(s.at(start-1)) && strong(word) && !namesMethod(word) {
					b.secrecy = secret
				}
				return s.bare(b)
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
	case strings.EqualFold(b.name, "password"), strings.EqualFold(b.name, "by"):
		if at, ok := s.sqlPassword(start, end); ok {
			b.name, b.secrecy, b.value = "password", password, at
			return s.value(b)
		}
	case strings.Contains(b.name, "_") && classify(b.name) >= secret:
		b.secrecy = doubtful
		return s.value(b)
	}
	return end
}

// bind reads what stands between a name and its value.
func (s *scan) bind(start, end int) (binding, bool) {
	b := binding{name: s.text[start:end], start: start, form: spaced}
	i := end
	if strings.HasPrefix(s.text[end:], "%5D") { // user[password] in a form
		b.name, i = strings.TrimPrefix(b.name, "5B"), end+len("%5D")
	}
	for i < end+4 && oneOf(s.at(i), `"'\]`) {
		i++
	}
	sign := s.while(i, blank)
	if b.secrecy = classify(b.name); b.secrecy == public {
		return b, false
	}
	if literal, ok := s.declared(b, sign); ok {
		b.value = literal
		return b, true
	}
	switch rest := s.text[sign:]; {
	case b.name == "PASS" && strings.HasPrefix(rest, ": "): // a test's result
		return b, false
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "://"):
		return b, false
	case strings.HasPrefix(rest, ":-") && s.at(start-1) == '{': // ${DB_PASSWORD:-default}
		b.form, b.value = paired, sign+2
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, "?="):
		b.value = s.while(sign+2, blank)
	case strings.HasPrefix(rest, "=") && sign == i:
		b.form, b.value = tight, sign+1
	case strings.HasPrefix(rest, "="), strings.HasPrefix(rest, ":"):
		b.value = s.while(sign+1, blank)
		if i > end && s.at(end) != ']' && !oneOf(s.at(b.value), `"'\`) { // a number or a literal of JSON
			if number := s.bareEnd(b.value); numericSecret(b.name, s.text[b.value:number]) {
				b.form = tight
				return b, true
			}
			return b, false
		}
	case strings.HasPrefix(rest, ">") && s.at(start-1) == '<': // an XML element
		b.form, b.value = tight, sign+1
		if strings.HasPrefix(rest, "><![CDATA[") {
			b.value = sign + len("><![CDATA[")
			return b, true
		}
		closing := s.while(b.value, func(c byte) bool { return c != '<' && c != '\n' })
		return b, strings.HasPrefix(s.text[closing:], "</"+b.name)
	case strings.HasSuffix(s.text[:start], `; name="`): // a part of a multipart form
		b.form, b.value = tight, s.while(sign, func(c byte) bool { return oneOf(c, "\r\n") || s.diff && c == '+' })
		return b, strings.Count(s.text[sign:b.value], "\n") == 2
	case b.name[0] == '-' && i == end && sign > i:
		b.form, b.value = flag, sign
	default:
		return b, false
	}
	return b, true
}

// declared finds the string that a program gives a name, past a type or as a default:
// `password: str = "…"`, `var token string = "…"`, `#define PASSWORD "…"`, `env.PASSWORD || "…"`.
func (s *scan) declared(b binding, i int) (literal int, ok bool) {
	if s.at(i) == ':' {
		i = s.while(i+1, blank)
	}
	typeEnd := s.while(i, func(c byte) bool { return identifier(c) || c == '&' })
	switch sign := s.while(typeEnd, blank); {
	case among(s.text[i:typeEnd], "str string String &str") && s.at(sign) == '=':
		literal = s.while(sign+1, blank)
	case strings.HasSuffix(s.text[:b.start], "#define "):
		literal = i
	case strings.Contains(b.name, ".") && (strings.HasPrefix(s.text[i:], "|| ") || strings.HasPrefix(s.text[i:], "?? ")) && s.kindAt(i) != script:
		literal = i + len("|| ")
	default:
		return 0, false
	}
	return literal, quote(s.at(literal))
}

// value masks the value of a binding, and returns where to read on.
func (s *scan) value(b binding) int {
	if s.useOf(b.name) == executed || s.definesAlias(b) || s.runsNext(b) || b.form == flag && s.precedesCommand(b.start) {
		return b.value
	}
	if _, word := lastWord(b.name); word == "cookie" && b.form == spaced && !quote(s.at(b.value)) {
		return s.cookies(b.value)
	}
	if end, ok := s.block(b); ok {
		return end
	}
	if oneOf(s.at(b.value), "NEbru$") && s.at(b.value+1) == '\'' && b.form == spaced { // a string's prefix
		b.value++
	}
	for _, prefix := range [...]string{"!!str ", "!!binary "} { // YAML's types
		if strings.HasPrefix(s.text[b.value:], prefix) {
			b.value += len(prefix)
		}
	}
	if end, ok := s.rawString(b); ok {
		return end
	}
	opening := b.value
	if s.at(opening) == '\\' {
		opening++
	}
	if quote(s.at(opening)) {
		return s.quoted(b, opening)
	}
	if scheme := schemeLength(s.text[b.value:]); scheme > 0 && b.form >= spaced {
		b.value += scheme
		if s.at(b.start-1) != ' ' {
			b.form = flag
		}
	}
	if end, ok := s.braced(b); ok {
		return end
	}
	if end, ok := s.wholeValue(b); ok {
		return end
	}
	return s.bare(b)
}

// rawString masks one word between triple quotes, or between backticks in a program.
func (s *scan) rawString(b binding) (int, bool) {
	for _, fence := range [...]string{`"""`, "'''", "`"} {
		if strings.HasPrefix(s.text[b.value:], fence) && (fence != "`" || s.kindAt(b.value) == source) {
			start := b.value + len(fence)
			end := s.while(start, func(c byte) bool { return bareByte(c) && !oneOf(c, pieceEnds) })
			if strings.HasPrefix(s.text[end:], fence) && hideableApart(b.secrecy, s.text[start:end]) {
				s.hide(start, end)
				return end, true
			}
		}
	}
	return 0, false
}

func (s *scan) quoted(b binding, opening int) int {
	if around, ok := s.enclosing(b.start); ok && around.end == opening && (s.kindAt(opening) == source || oneOf(s.at(opening+1), "+,)")) {
		return opening // The quote ends the string that the name is in, as in "bad token: "+err.
	}
	start, closer := opening+1, s.text[b.value:opening+1]
	end := start
	for end < len(s.text) && s.text[end] != '\n' && !strings.HasPrefix(s.text[end:], closer) && !expansion(s.text[end:]) {
		if s.text[end] == '\\' && s.at(end+1) != '\n' && closer == `"` {
			end++
		}
		end++
	}
	end = min(end, len(s.text))
	if last, ok := s.closerOf(opening); ok && closer == "'" && last-start <= maxValueBytes && !strings.Contains(s.text[start:last], "\n") && s.inert(start) && s.at(start) != '$' {
		end = last // Nothing is filled in between single quotes.
	}
	whole := s.between(start, end)
	start += schemeLength(s.text[start:end])
	switch value := s.text[start:end]; {
	case value == "" || blank(value[0]) || s.needed(b, value), s.kindAt(start) == source && namesVariable(value):
		return start
	case !whole:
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
		// A comma is no operator, so only another field can follow it.
		continues := s.at(end) == ',' && b.secrecy == password && s.kindAt(end) != source && every(piece, alphanumeric) && !oneOf(s.at(next), `("'`) && !numberLike(piece) && !runsSomething(piece)
		if readable(piece) && !continues || !hideable(b.secrecy, piece) {
			break
		}
		if s.hide(end+1, next); s.at(end) == ',' {
			s.hide(end, next)
		}
		end = next
	}
	return end
}

func (s *scan) bareSecret(b binding, end int) bool {
	switch value := s.text[b.value:end]; {
	case value == "", s.at(end) == '(', s.needed(b, value):
		return false
	case s.isName(b, end), b.form != tight && runsSomething(value):
		return false
	case b.form != tight && (oneOf(value[0], "-#") || s.at(end) == '[' || hostLike(value) && (namesHost(value) || !s.standsAlone(b.start, end) && b.form == spaced)):
		return false
	case b.form == spaced && s.at(b.value-1) == ':' && !random(value) && !s.standsAlone(b.start, end): // host:port, image:tag
		return false
	case b.form == flag && aboutAFlag(value), b.form >= spaced && oneOf(value[0], "*!") && wordLike(value): // YAML's aliases and tags
		return false
	case b.form == spaced && (wordLike(value) || numberLike(value) || len(value) < 6) && !s.standsAlone(b.start, end):
		return false
	default:
		return hideable(b.secrecy, value)
	}
}

// isName reports whether a value without quotes is a name in a program.
func (s *scan) isName(b binding, end int) bool {
	value, region := s.text[b.value:end], s.regionAt(b.value)
	if region.kind != source {
		before := strings.TrimRight(s.text[max(0, b.start-maxNameBytes):b.start], " \t+-")
		argument := oneOf(s.at(end), ",)") && (before == "" || oneOf(before[len(before)-1], "(,{\n")) || b.form == paired && s.at(s.while(end, blank)) == '}'
		statement := region.kind == unknown && oneOf(s.at(b.start-1), "\n\t +-`\"") && (oneOf(s.at(end), "\r\n `\"") || b.form == spaced && s.at(end) == ';') && namedAlike(b, value) && !s.inConnectionString(b, " ")
		return region.kind != settings && (nameInSource(value) && (argument || statement || hostLike(value)) || hostLike(value) && s.at(end) == '[')
	}
	if around, ok := s.enclosing(b.value); ok && around.start >= region.start && b.form == tight {
		return nameInSource(value) && oneOf(s.at(end), ",)")
	}
	symbol := letter(value[0]) && every(value, func(c byte) bool { return identifier(c) || c == '.' })
	if symbol && (strings.Contains(value, ".") || s.at(end) == '{' || oneOf(s.at(end), ",)") && !strong(value)) {
		return true
	}
	return nameInSource(value) || !some(value, digit) || b.form >= spaced && !random(value) || hostLike(value)
}

// braced masks ODBC's PWD={…}.
func (s *scan) braced(b binding) (int, bool) {
	if s.at(b.value) != '{' || b.form != tight || !s.inConnectionString(b, ";") {
		return 0, false
	}
	inside, _, closed := strings.Cut(s.text[b.value+1:min(len(s.text), b.value+maxValueBytes)], "}")
	if !closed || every(inside, nameByte) && (!passwordLike(inside) || nameInSource(inside)) || strings.ContainsAny(inside, "\n{[") {
		return 0, false
	}
	if _, quoted := s.enclosing(b.value); !quoted && s.kindAt(b.value) != script && hideableApart(password, inside) {
		s.hide(b.value+1, b.value+1+len(inside))
	} else {
		s.hideWord(password, b.value+1, b.value+1+len(inside))
	}
	return b.value + 1 + len(inside), true
}

func (s *scan) bareEnd(start int) int {
	end := start
	for bareByte(s.at(end)) && !oneOf(s.text[end], pieceEnds) && !expansion(s.text[end:]) && !s.delimiters[end] {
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
	return b.form == paired && !hideableApart(b.secrecy, value) || b.form == flag && s.mayBeOperand(b, value) || s.useOf(b.name) == expanded && (hostLike(value) || numberLike(value) || some(value, blank))
}

// standsAlone reports whether a name and its value fill a line or a pair of quotes,
// as in YAML or a header, and so are no part of a sentence.
func (s *scan) standsAlone(start, end int) bool {
	if quote(s.at(start-1)) && s.at(start-1) == s.at(end) {
		return true
	}
	_, first := s.indentBefore(start)
	next := s.at(s.while(end, blank))
	return first && oneOf(next, "\r\n#") || s.kindAt(start) == settings && oneOf(next, ",}")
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
