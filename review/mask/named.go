package mask

import "strings"

// form is how a name is tied to its value. The looser the tie, the more a value must look like a secret.
type form int

const (
	tight  form = iota // name=value
	flag               // --name value
	spaced             // name: value, name = value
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
		switch name := s.text[start:end]; {
		case name == "curl" || name == "sshpass" || name == "login" || name == "redis-cli" || strings.HasPrefix(name, "mysql") || name == "mariadb":
			program = name
		case name[0] == '-' && program != "" && s.programFlag(program, start, end):
		case strings.EqualFold(name, "bearer") && s.at(end) == ' ':
			return s.bare(binding{secrecy: doubtful, value: end + 1})
		default:
			if b, ok := s.bind(start, end); ok {
				return s.value(b)
			}
		}
		return end
	})
}

// programFlag knows the short flags by which common programs take a password.
func (s *scan) programFlag(program string, start, end int) bool {
	name, next := s.text[start:end], s.while(end, func(c byte) bool { return blank(c) || c == '=' })
	short := len(name) > 1 && name[1] != '-'
	switch {
	case program == "curl" && (name == "--user" || name == "--proxy-user" || short && len(name) <= 6 && oneOf(name[len(name)-1], "uU") && next > end):
		s.userAndPassword(next)
	case program == "curl" && strings.HasPrefix(name, "-u"):
		s.userAndPassword(start + 2)
	case program == "curl" && name == "-b":
		s.cookies(s.while(next, quote))
	case strings.HasPrefix(program, "m") && strings.HasPrefix(name, "-p") && !numberLike(name[2:]+"0"), name == "-p" && quote(s.at(end)):
		s.value(binding{secrecy: secret, value: start + 2})
	case name == "-p" && (program == "sshpass" || program == "login"), name == "-a" && program == "redis-cli":
		// The flag may belong to a later program, as in `mkdir -p build`.
		if strings.Contains(lastCommand(s.text[max(0, start-200):start]), program) {
			s.value(binding{secrecy: secret, form: flag, value: next})
		}
	default:
		return false
	}
	return true
}

func lastCommand(text string) string {
	text = strings.ReplaceAll(text, "\\\n", " ")
	return text[strings.LastIndexAny(text, ";|&\n")+1:]
}

const maxUserBytes = 512

func (s *scan) userAndPassword(start int) {
	near := scan{text: s.text[:min(len(s.text), start+maxUserBytes)]}
	user := near.while(start, quote)
	colon := near.while(user, func(c byte) bool { return bareByte(c) && !oneOf(c, ":;|&") })
	if s.at(colon) != ':' {
		return
	}
	if hideable(doubtful, s.text[user:colon]) {
		s.hide(user, colon)
	}
	if !numberLike(s.text[user:colon]+"0") || user == colon { // `docker run -u 1000:1000`
		near.value(binding{secrecy: secret, value: colon + 1})
		s.secrets = append(s.secrets, near.secrets...)
	}
}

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
	if s.useOf(b.name) == executed {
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
		return s.pieces(b.secrecy, start, s.whole(start, end))
	case hideable(b.secrecy, value):
		s.hide(start, end)
		return end
	}
	return start
}

// whole ends a value of doubtful quoting before an escape that a shell might need.
func (s *scan) whole(start, end int) int {
	if i := strings.IndexByte(s.text[start:end], '\\'); i >= 0 {
		return start + i
	}
	return end
}

func (s *scan) bare(b binding) int {
	// The first piece decides, so the rest is only measured once that proves to be a secret.
	end := s.bareEnd(b.value, ";|&,")
	value := s.text[b.value:end]
	switch {
	case value == "", s.at(end) == '(', s.needed(b, value):
		return end
	case s.source && (!some(value, digit) || b.form == spaced && !random(value)):
		return end
	case b.form != tight && (value[0] == '-' || hostLike(value) || strings.ContainsAny(value, "[{")):
		return b.value
	case b.form == spaced && (wordLike(value) || numberLike(value) || value[0] == '$' || len(value) < 6) && !s.standsAlone(b.start, end):
		return b.value
	case !hideable(b.secrecy, value):
		return end
	}
	s.hide(b.value, end)
	for oneOf(s.at(end), ";|&,") {
		next := s.bareEnd(end+1, ";|&,")
		if piece := s.text[end+1 : next]; readable(piece) || !hideable(b.secrecy, piece) {
			break
		}
		s.hide(end+1, next)
		end = next
	}
	return end
}

func (s *scan) bareEnd(start int, stops string) int {
	end := start
	for bareByte(s.at(end)) && !oneOf(s.text[end], stops) && !expansion(s.text[end:]) {
		end++
	}
	// A closing bracket or a full stop belongs to what surrounds the value.
	for end > start && oneOf(s.text[end-1], "}].?$") {
		end--
	}
	return end
}

// needed reports whether a variable's value comes back as a host, an amount or a list of arguments.
func (s *scan) needed(b binding, value string) bool {
	return s.useOf(b.name) == expanded && (hostLike(value) || numberLike(value) || some(value, blank))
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
		end := s.bareEnd(sign+1, ";|&,")
		if value := s.text[sign+1 : end]; !hostLike(value) && !numberLike(value) && hideable(secret, value) {
			s.hide(sign+1, end)
		}
		if s.at(end) != ';' {
			return end
		}
		i = s.while(end+1, blank)
	}
}
