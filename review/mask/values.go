package mask

import (
	"net/netip"
	"strconv"
	"strings"
)

// hideable reports whether a value under a name of this secrecy may be masked.
func hideable(name secrecy, value string) bool {
	switch {
	case name == public, isMark(value), name == doubtful && !random(value) && !basicCredentials(value):
		return false
	case !some(value, func(c byte) bool { return alphanumeric(c) || c >= 0x80 }):
		return false
	case len(value) <= 4 && every(value, upper): // a currency, as in "token": "USDC"
		return false
	case name != password && len(value) == len("0x")+40 && strings.HasPrefix(value, "0x"): // a wallet's or a contract's address
		return false
	}
	return !setting(value) && !reference(value) && !pathLike(value) && !commandLike(value)
}

// hideableApart is hideable for a value that does not follow its name. The tie is looser, so more stays.
func hideableApart(name secrecy, value string) bool {
	amount := numberLike(value) && name != password && (len(value) < 12 || !every(value, digit))
	return hideable(name, value) && !amount && !namesHost(value) && !mayRun(value) && !strings.Contains(value, markPrefix)
}

// apart returns the secrecy of a value that stands apart from its name.
func apart(name secrecy, value string) secrecy {
	if name == public || !hideableApart(name, value[schemeLength(value):]) {
		return public
	}
	return name
}

// numericSecret reports whether a whole number is a secret by its name. Under "token" or "season_pass", it may be an amount.
func numericSecret(name, number string) bool {
	if _, err := strconv.ParseInt(number, 10, 64); err != nil || !digit(number[0]) {
		return false
	}
	rest, word := lastWord(name)
	switch _, before := lastWord(rest); {
	case word == "pin":
		return len(number) >= 4
	case classify(name) == password && word != "pass":
		return len(number) >= 3
	case word == "token" && !among(before, "api access auth"):
		return false
	}
	return classify(name) >= secret && len(number) >= 6
}

// passwordLike reports whether a word mixes letters with digits or symbols as few names do.
func passwordLike(value string) bool {
	symbol := strings.ContainsAny(strings.TrimRight(value, "!?*"), "!#%^&*+?@~") && !strings.Contains(value, "%s")
	return len(value) >= 6 && !some(value, blank) && some(value, letter) && (some(value, digit) || symbol) && !isFlag(value) && !namesHost(value)
}

// strong reports whether a word is more like a password than a name such as prod2 or us-east-1.
func strong(value string) bool {
	return passwordLike(value) && !nameInSource(value) && (scrambled(value) || random(value) || some(value, digit) && strings.ContainsAny(value, "!#%^&*"))
}

// nameInSource reports whether a word is a name for a secret, such as reader_password or cfg.apiKey2.
func nameInSource(value string) bool {
	value = strings.TrimLeft(value, "$@&*")
	if value == "" || digit(value[0]) || random(value) || !every(value, func(c byte) bool { return identifier(c) || c == '.' }) {
		return false
	}
	for rest, word := lastWord(value); word != ""; rest, word = lastWord(rest) {
		if classify(word) != public {
			// password123 and Secret2024 are passwords.
			return len(value)-len(strings.TrimRight(value, "0123456789")) < 2
		}
	}
	return false
}

// namedAlike reports whether a value is a variable that is named after what it is given to, as in
// password=reader_password, or self.password = password.
func namedAlike(b binding, value string) bool {
	name := b.name[strings.LastIndexByte(b.name, '.')+1:]
	if b.form == spaced && (value == name || strings.Contains(value, ".")) {
		return true
	}
	qualifiers, alike := strings.CutSuffix(strings.TrimRight(value, "0123456789"), "_"+name)
	return name != "" && alike && !some(value, upper) && !saysAny(qualifiers, "my super secret top strong secure")
}

// namesVariable reports whether a string is the name of an environment variable that holds a secret, such as GITHUB_TOKEN.
func namesVariable(value string) bool {
	return strings.Contains(value, "_") && every(value, func(c byte) bool { return upper(c) || c == '_' }) && classify(value) != public
}

// namesHost is hostLike for values of which many are passwords, such as Summer.Time.
func namesHost(value string) bool {
	host, _, _ := strings.Cut(value, "/")
	plain := every(host, func(c byte) bool { return nameByte(c) || oneOf(c, ":@") })
	name, port, _ := strings.Cut(host, ":")
	if plain && !some(name, upper) && some(name, lower) && len(port) >= 2 && len(port) <= 5 && every(port, digit) {
		return true
	}
	return plain && hostLike(value) && (!some(host, upper) || !some(host, lower) || among(strings.ToLower(name[strings.LastIndexByte(name, '.')+1:]), "com net org io example internal local") || nameInSource(value))
}

// mayRun reports whether a value is a well-known command, or has a command, a path or a host after a space or an operator.
func mayRun(value string) bool {
	first := true
	for piece := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n;|&<>()`\"'", r) }) {
		if runsSomething(piece) || !first && (pathLike(piece) || namesHost(piece)) {
			return true
		}
		first = false
	}
	return false
}

// setting reports whether a value only says whether there is a secret, or of what type.
func setting(value string) bool {
	switch strings.ToLower(value) {
	case "true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "string", "str",
		"required", "optional", "expired", "missing", "invalid", "include", "omit", "same-origin", "read", "write", "stdin":
		return true
	}
	return false
}

// reference reports whether a value says where the secret is: $TOKEN, {{ token }}, %TOKEN%, @file.
func reference(value string) bool {
	switch value[0] {
	case '$':
		return expansion(value) || len(value) > 1 && !digit(value[1]) && every(value[1:], identifier) && !strong(value)
	case '{', '[', '<':
		return oneOf(value[len(value)-1], "}]>") || strings.HasPrefix(value, "{{")
	case '%':
		return strings.HasSuffix(value, "%") || len(value) == 2 || len(value) == len("%s:%s") && strings.Count(value, "%s") == 2
	case '@':
		return hostLike(value[1:]) || pathLike(value[1:])
	}
	return false
}

// expansion reports whether s starts with something that a shell would fill in or run.
func expansion(s string) bool {
	if strings.HasPrefix(s, "`") {
		return true
	}
	if len(s) < 2 || s[0] != '$' {
		return false
	}
	end := 1
	for end < len(s) && (upper(s[end]) || s[end] == '_') {
		end++
	}
	return oneOf(s[1], "({[") || end > 3 && (end == len(s) || !lower(s[end]))
}

// random reports whether a value looks made by a machine: long, unbroken, of letters and digits.
func random(value string) bool {
	longest, run := 0, 0
	for i := range len(value) {
		if run++; !alphanumeric(value[i]) {
			run = 0
		}
		longest = max(longest, run)
	}
	return len(value) >= 16 && longest >= 10 && some(value, digit) && some(value, letter) &&
		!some(value, blank) && !hostLike(value) && (!strings.Contains(value, "/") || scrambled(value))
}

func scrambled(value string) bool {
	return some(value, upper) && some(value, lower) && some(value, digit)
}

func pathLike(value string) bool {
	if strings.Contains(value, "://") || strings.Contains(value, "../") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/") {
		return true
	}
	if strings.Count(value, "/") == 1 && scrambled(value) && !strings.Contains(value, ".") {
		return false
	}
	// One base64 secret in 64 starts with a slash.
	return strings.HasPrefix(value, "/") && (len(value) < 20 || !scrambled(value) || strings.ContainsAny(value, "._-") || strings.Contains(value, "bin/"))
}

func commandLike(value string) bool {
	if strings.Contains(value, "$(") || strings.Contains(value, "${") || strings.Count(value, "`") > 1 {
		return true
	}
	value = strings.TrimSpace(value)
	if !strings.ContainsAny(value, " \t\n") {
		return false
	}
	for _, sign := range [...]string{"\n", " -", " /", " ~", " |", "| ", "&&", " >", " <"} {
		if strings.Contains(value, sign) {
			return true
		}
	}
	// A passphrase may have a ; or an & in it too.
	return strings.ContainsAny(value, ";|&<>") && (mayRun(value) || oneOf(value[0], ";|&") || strings.Contains(value, "(") || holdsField(value) ||
		strings.Contains(value, "; ") && !some(value, upper) && !some(value, digit))
}

// hostLike also takes file names and dotted names in source code, which a reader needs as much.
func hostLike(value string) bool {
	host, _, _ := strings.Cut(value[strings.LastIndexByte(value, '@')+1:], "/")
	host, _, _ = strings.Cut(host, ":")
	dot := strings.LastIndexByte(host, '.')
	if dot <= 0 {
		return host == "localhost"
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	ending := host[dot+1:]
	return len(ending) >= 2 && len(ending) <= 24 && every(ending, letter) &&
		every(host, func(c byte) bool { return identifier(c) || c == '.' || c == '-' })
}

func numberLike(value string) bool {
	return every(value, func(c byte) bool { return digit(c) || oneOf(c, ".,_-+") })
}

func wordLike(value string) bool {
	return every(value, func(c byte) bool { return letter(c) || c >= 0x80 || oneOf(c, "_-.'*?!:") })
}

// schemeLength measures the "Bearer " of a credential, which tells a reader what kind it is.
func schemeLength(value string) int {
	for _, scheme := range [...]string{"bearer ", "basic ", "token ", "bot ", "digest ", "apikey ", "api-key ", "key ",
		"oauth ", "negotiate ", "ntlm ", "ssws ", "aws4-hmac-sha256 "} {
		if len(value) >= len(scheme) && strings.EqualFold(value[:len(scheme)], scheme) {
			return len(value) - len(strings.TrimLeft(value[len(scheme):], " "))
		}
	}
	return 0
}

// pieces masks a value whose end is in doubt. Whatever follows an operator or a space
// could be the next command, field or argument, and stays if it reads like one.
func (s *scan) pieces(name secrecy, start, end int) int {
	inPiece := func(c byte) bool { return !blank(c) && !oneOf(c, pieceEnds+`<>()"'`) }
	within := scan{text: s.text[:end]}
	for i := start; i < end; i++ {
		pieceEnd := within.while(i, inPiece)
		piece := s.text[i:pieceEnd]
		if i > start && readable(piece) {
			if strings.ContainsAny(piece, "=:") {
				return i
			}
		} else if piece != "" && hideable(name, piece) {
			s.hide(i, pieceEnd)
		} else if i == start && !isMark(piece) {
			return start
		}
		i = pieceEnd
	}
	return end
}

func readable(piece string) bool {
	plain := every(piece, func(c byte) bool { return lower(c) || digit(c) || oneOf(c, "._-+") })
	return plain || wordLike(piece) || hostLike(piece) || strings.ContainsAny(piece, `/=$\:{}[]`)
}
