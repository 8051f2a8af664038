package mask

import (
	"slices"
	"strings"
)

const (
	maxUserBytes    = 256
	maxCommandBytes = 200
	maxWordBytes    = 8
)

// programFlag knows the flags by which common programs take a password, and returns where to read on.
func (s *scan) programFlag(program string, start, end int) int {
	name, next := s.text[start:end], s.while(end, func(c byte) bool { return blank(c) || c == '=' })
	// The flag may belong to a later program, as in `mkdir -p build`.
	if program == "" || program != "curl" && !strings.Contains(strings.ReplaceAll(s.commandBefore(start), "mariadb", "mysql"), program) {
		return end
	}
	short := len(name) > 1 && len(name) <= 6 && name[1] != '-'
	switch {
	case program == "curl" && (name == "--user" || name == "--proxy-user" || short && oneOf(name[len(name)-1], "uU") && next > end):
		return s.userAndPassword(next)
	case program == "curl" && strings.HasPrefix(name, "-u"):
		return s.userAndPassword(start + 2)
	case program == "curl" && name == "-b":
		return s.cookies(s.while(next, quote))
	case program == "mysql" && strings.HasPrefix(name, "-p"):
		return s.value(binding{secrecy: password, value: start + 2})
	case name == "-p" && (program == "sshpass" || program == "login"), name == "-a" && program == "redis-cli":
		return s.value(binding{start: start, secrecy: password, form: flag, value: next})
	}
	return end
}

func (s *scan) commandBefore(position int) string {
	text := strings.ReplaceAll(s.text[max(0, position-maxCommandBytes):position], "\\\n", " ")
	return text[strings.LastIndexAny(text, ";|&\n")+1:]
}

// userAndPassword reads USER:PASSWORD. Some services take their key as the user.
func (s *scan) userAndPassword(start int) int {
	near := scan{text: s.text[:min(len(s.text), start+maxUserBytes)]}
	user := near.while(start, quote)
	colon := near.while(user, func(c byte) bool { return bareByte(c) && !oneOf(c, ":$"+pieceEnds) })
	if s.at(colon) == '$' {
		colon = near.while(colon, func(c byte) bool { return identifier(c) || oneOf(c, "${}") })
	}
	name := s.text[user:colon]
	if s.at(colon) != ':' || name != "" && numberLike(name) { // `docker run -u 1000:1000`
		return start
	}
	if hideable(doubtful, name) {
		s.hide(user, colon)
	}
	return s.value(binding{secrecy: password, value: colon + 1})
}

// mayBeOperand reports whether the word after a flag may be no value of it, as in `tool --token build`.
func (s *scan) mayBeOperand(b binding, value string) bool {
	if b.name != "--password" {
		return plainWord(b.name, value) || b.name == "--secret" && nameInSource(value)
	}
	// These ask for the password, and take the next word for a database.
	return slices.ContainsFunc(strings.Fields(s.commandBefore(b.start)), func(word string) bool {
		return slices.Contains([]string{"psql", "pg_dump", "pg_restore", "mysql", "mysqldump", "mariadb"}, word)
	}) && every(value, func(c byte) bool { return lower(c) || c == '_' })
}

// plainWord reports whether a flag's value is a short word. A password may be one, but no token or key.
func plainWord(flag, value string) bool {
	_, word := lastWord(flag)
	chosen := strings.Contains(word, "pass") || word == "pw" || word == "pwd"
	return strings.HasPrefix(flag, "-") && !chosen && len(value) <= maxWordBytes && every(value, lower)
}

// aboutAFlag reports whether a word reads on from a flag's name in a sentence: "the --token option".
func aboutAFlag(word string) bool {
	switch word {
	case "flag", "flags", "option", "options", "argument", "parameter", "switch", "value", "instead", "support",
		"is", "was", "be", "has", "does", "should", "can", "will", "and", "or", "but", "if", "when", "so", "too",
		"a", "the", "to", "in", "for", "from", "with", "without", "as", "at", "by", "of", "here", "now", "again":
		return true
	}
	return false
}
