package mask

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// connections finds the passwords of addresses that have no scheme: Go's user:password@tcp(host),
// Oracle's user/password@host, user:password@host:path, and the lines of a .pgpass.
func (s *scan) connections() {
	inWord := func(c byte) bool { return c > ' ' && !quote(c) && c != '`' && c != '\\' }
	s.runs(inWord, func(start, end int) int {
		start = s.afterDiffMark(start)
		word := s.text[start:end]
		if len(word) > maxValueBytes || !strings.Contains(word, "@") && strings.Count(word, ":") < 4 || strings.Contains(word, "://") {
			return end
		}
		if length := assignment(word); length > 0 || isFlag(word) && strings.Contains(word, "=") {
			start += strings.IndexByte(word, '=') + 1
			word = s.text[start:end]
		}
		if strings.Contains(word, "@") {
			s.account(start, word)
		}
		if parts := strings.SplitN(word, ":", 5); len(parts) == 5 && (parts[1] == "*" || among(parts[1], "5432 5433 6432 6543 5439")) && parts[3] != "" && !numberLike(parts[3]) {
			s.hideWord(password, end-len(parts[4]), end)
		}
		return end
	})
}

func (s *scan) account(start int, word string) {
	oracle := false
	if _, rest, ok := strings.Cut(word, "jdbc:oracle:"); ok {
		_, rest, _ = strings.Cut(rest, ":")
		start, word, oracle = start+len(word)-len(rest), rest, true
	}
	user := len(leading(word, nameByte))
	at := strings.LastIndexByte(word, '@')
	if user == 0 || at <= user+1 {
		return
	}
	value, host := word[user+1:at], word[at+1:]
	name := leading(host, nameByte)
	switch word[user] {
	case ':':
		driver := (name == "" || among(name, "tcp tcp4 tcp6 unix cloudsql")) && strings.HasPrefix(host[len(name):], "(") || strings.HasPrefix(host, "/")
		machine := name != "" && !strings.HasPrefix(name, "sha") && (letter(name[0]) && (name[0] != 'v' || !numberLike(name[1:])) || hostLike(name))
		located := len(host) > len(name)+1 && oneOf(host[len(name)], ":/")
		server, _, _ := strings.Cut(host, "/")
		mail := among(strings.ToLower(word[:user]), "mailto user group serviceaccount from to cc author email sip npm")
		hasPort := len(server) > len(name)+2 && hostAndPort(server)
		signsIn := located && (passwordLike(value) || hasPort) || !mail && strong(value)
		if !driver && (!machine || hostLike(word[:user]) || !signsIn) {
			return
		}
	case '/':
		for word := range strings.FieldsSeq(s.commandBefore(start)) {
			oracle = oracle || among(strings.ToLower(strings.Trim(word, "\"'`+-")), "sqlplus sql rman expdp impdp sqlldr exp imp connect conn")
		}
		_, port, _ := strings.Cut(host, ":")
		if !oracle && !strings.HasPrefix(host, "//") && !strings.HasPrefix(port, "152") {
			return
		}
	default:
		return
	}
	s.hidePassword(start+user+1, start+at, true)
}

// hidePassword masks the password of an address, which ends at an @. Where a shell may read it, what
// follows an operator stays if it could be a command. With tail, the piece that the @ ends is none.
func (s *scan) hidePassword(start, end int, tail bool) {
	value := s.text[start:end]
	switch {
	case value == "", strings.Contains(value, "${"), strings.Contains(value, "$("), reference(value), isMark(value):
	case !mayRun(value) && (s.inert(start) || !strings.ContainsAny(value, ";|&<>()")) && some(value, alphanumeric):
		s.hide(start, end)
	default:
		s.pieces(password, start, end)
		if last := start + strings.LastIndexAny(value, ";|&<>()") + 1; tail && last > start && !strings.Contains(s.text[last:end], "=") && !mayRun(value) {
			s.hide(last, end)
		}
	}
}

// basicCredentials reports whether a value is USER:PASSWORD in base64.
func basicCredentials(value string) bool {
	if len(value) < 8 || len(value) > maxValueBytes {
		return false
	}
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	_, chosen, _ := strings.Cut(string(raw), ":")
	return err == nil && chosen != "" && utf8.Valid(raw) && !strings.ContainsFunc(strings.TrimSuffix(string(raw), "\n"), unicode.IsControl)
}
