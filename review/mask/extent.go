package mask

import (
	"strings"
)

// maxValueBytes bounds a value whose end is searched for from inside a line.
const maxValueBytes = 512

// wholeValue masks a value without quotes that has a space or an operator in it, where the format
// shows its end and no shell reads it. It returns that end.
func (s *scan) wholeValue(b binding) (int, bool) {
	if b.name == "" || b.form == flag {
		return 0, false
	}
	near := s.text[b.value:min(len(s.text), b.value+maxValueBytes)]
	near, _, _ = strings.Cut(near, "\n")
	value := strings.TrimRight(s.extent(b, near), " \t\r")
	switch {
	case !strings.ContainsAny(value, " \t<>()\\'\"`"+pieceEnds), len(value) == maxValueBytes, some(value, blank) && b.secrecy != password && b.secrecy != stored:
		return 0, false
	case strings.HasPrefix(value, markPrefix), !hideableApart(b.secrecy, value), s.needed(b, value), holdsField(value):
		return 0, false
	}
	s.hide(b.value, b.value+len(value))
	return b.value + len(value), true
}

// extent cuts the rest of a line down to a value, or returns "" if its end is in doubt.
func (s *scan) extent(b binding, rest string) string {
	before := func(text, end string) string {
		text, _, _ = strings.Cut(text, end)
		return text
	}
	around, quoted := s.enclosing(b.start)
	if quoted {
		rest = rest[:max(0, min(len(rest), around.end-b.value))]
	}
	switch indent, first := s.indentBefore(b.start); {
	case rest == "":
	case s.kindAt(b.value) != script && strings.HasSuffix(s.text[:b.value], "<![CDATA["):
		return before(rest, "]]>")
	case !s.inert(b.value) && (quoted || s.kindAt(b.value) == script || !s.inConnectionString(b, ";") || !strings.Contains(rest, ";")):
	case s.at(b.value-1) == '>':
		if text, _, closed := strings.Cut(rest, "</"); closed {
			return text
		}
	case b.form == tight && s.inConnectionString(b, ";"):
		return before(before(rest, ";"), `\"`)
	case b.form == tight && quoted && s.inConnectionString(b, " "):
		return before(rest, " ")
	case quoted && around.start == b.start-1 && s.takesOneSetting(around.start):
		return rest
	case quoted && s.kindAt(around.start) != settings && s.kindAt(b.start) == settings && (around.start == b.start-1 || strings.HasSuffix(s.text[:b.start], `\n`)):
		return before(rest, `\n`) // echo 'NAME=VALUE' >> .env
	// In YAML, an indented NAME=VALUE is a line of a script. And *name, &name and !name are syntax.
	case first && s.kindAt(b.start) == settings && (s.at(b.value-1) != '=' || indent == 0 || s.at(b.start-2) == '-') && !oneOf(rest[0], "*&!{["):
		return strings.TrimSuffix(strings.TrimRight(before(rest, " #"), " \t\r"), ",")
	}
	return ""
}

// indentBefore reports whether a name is the first on its line, and how far in it starts.
func (s *scan) indentBefore(start int) (indent int, first bool) {
	i := start
	for i > 0 && oneOf(s.text[i-1], " \t-+") {
		i--
	}
	if i == len("\ufeff") && strings.HasPrefix(s.text, "\ufeff") {
		return start - i, true
	}
	if indent = start - i; s.diff && indent > 0 {
		indent--
	}
	return indent, s.at(i-1) == '\n'
}

// inConnectionString reports whether a name is one of a list such as Server=…;Password=… or host=… password=….
func (s *scan) inConnectionString(b binding, separator string) bool {
	before := s.text[max(0, b.start-maxCommandBytes):b.start]
	after, _, _ := strings.Cut(s.text[b.value:min(len(s.text), b.value+maxCommandBytes)], "\n")
	line := strings.ToLower(before[strings.LastIndexByte(before, '\n')+1:] + after)
	if b.name == "" || b.secrecy != password || upper(b.name[len(b.name)-1]) && b.name != "PWD" && b.name != "PASSWORD" {
		return false
	}
	for _, key := range [...]string{"server=", "source=", "database=", "databasename=", "catalog=", "uid=", "user id=", "user=", "username=", "host=", "dbname=", "driver=", "dsn="} {
		if strings.Contains(line, separator+key) || strings.Contains(line, key) && strings.HasSuffix(strings.TrimRight(before, " ")+separator, separator+separator) {
			return true
		}
	}
	return separator == " " && strings.HasSuffix(before, " ") && strings.Contains(line, "host=")
}

// takesOneSetting reports whether the quoted argument at a position is a single NAME=VALUE or header.
func (s *scan) takesOneSetting(opening int) bool {
	command := strings.Fields(strings.TrimSuffix(s.commandBefore(opening), "="))
	if len(command) == 0 {
		return false
	}
	last := command[len(command)-1]
	return among(last, "--env --from-literal --build-arg --data-urlencode --form -F -H --header -var export set env") ||
		last == "-e" && among(command[0], "docker podman sudo") || last == "-" && s.kindAt(opening) == settings
}

// holdsField reports whether a value goes on into another field, as in `x&amount=5000`.
func holdsField(value string) bool {
	for i := 1; i < len(value); i++ {
		if oneOf(value[i-1], " ;&,") {
			name := len(leading(value[i:], func(c byte) bool { return nameByte(c) && !digit(c) }))
			if i += name; name >= 2 && i+1 < len(value) && (value[i] == '=' || value[i] == ':' && value[i+1] == ' ') {
				return true
			}
		}
	}
	return false
}

func blockIndicator(value string) bool {
	return value != "" && oneOf(value[0], "|>") && every(value[1:], func(c byte) bool { return digit(c) || oneOf(c, "+-") })
}

// block masks the lines of a YAML value that starts on the line after its name, and returns their end.
// To a shell, `password: |` pipes into the next line, so outside settings only a sure password goes.
func (s *scan) block(b binding) (int, bool) {
	header := s.while(b.value, func(c byte) bool { return oneOf(c, "|>+-") || digit(c) })
	indicator, known := s.text[b.value:header], s.kindAt(b.start) == settings
	indent, first := s.indentBefore(b.start)
	next := s.while(header, func(c byte) bool { return blank(c) || c == '\r' }) + 1
	if !first || next > len(s.text) || s.text[next-1] != '\n' || !blockIndicator(indicator) && (indicator != "" || !known) {
		return 0, false
	}
	end := b.value
	for start, line := range s.lines(next, len(s.text)) {
		if s.diff && line != "" {
			start, line = start+1, line[1:]
		}
		text := strings.TrimLeft(line, " \t")
		if text != "" && len(line)-len(text) <= indent || strings.HasPrefix(text, "- ") || strings.Contains(text+" ", ": ") {
			break
		}
		start += len(line) - len(text)
		text = strings.TrimRight(text, " \t")
		sure := known && (!some(text, blank) || b.secrecy == password) || strong(text) && !strings.ContainsAny(text, ";|&<>()\"'`\\")
		if assignment(text) > 0 || strings.HasPrefix(text, "-----") || strings.HasPrefix(text, "#") {
			break
		} else if sure && hideableApart(b.secrecy, text) {
			s.hide(start, start+len(text))
			end = start + len(text)
		} else if text != "" && !isMark(text) {
			break
		}
	}
	return end, true
}
