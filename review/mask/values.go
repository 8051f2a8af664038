package mask

import (
	"net/netip"
	"strings"
)

// hideable reports whether a value under a name of this secrecy may be masked.
func hideable(name secrecy, value string) bool {
	switch {
	case name == public, isMark(value), name == doubtful && !random(value):
		return false
	case !some(value, func(c byte) bool { return alphanumeric(c) || c >= 0x80 }):
		return false
	case len(value) <= 4 && every(value, upper): // a currency, as in "token": "USDC"
		return false
	}
	return !setting(value) && !reference(value) && !pathLike(value) && !commandLike(value)
}

// setting reports whether a value only says whether there is a secret, or of what type.
func setting(value string) bool {
	switch strings.ToLower(value) {
	case "true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "string", "str",
		"required", "optional", "expired", "missing", "invalid", "include", "omit", "same-origin", "read", "write":
		return true
	}
	return false
}

// reference reports whether a value says where the secret is: $TOKEN, {{ token }}, %TOKEN%, @file.
func reference(value string) bool {
	switch value[0] {
	case '$':
		return expansion(value) || len(value) > 1 && !digit(value[1]) && every(value[1:], identifier)
	case '{', '[', '<':
		return oneOf(value[len(value)-1], "}]>") || strings.HasPrefix(value, "{{")
	case '%':
		return strings.HasSuffix(value, "%") || len(value) == 2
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
	// One base64 secret in 64 starts with a slash.
	return strings.HasPrefix(value, "/") && (len(value) < 20 || !scrambled(value) || strings.ContainsAny(value, "._-") || strings.Contains(value, "bin/"))
}

func commandLike(value string) bool {
	if strings.Contains(value, "$(") || strings.Contains(value, "${") || strings.Count(value, "`") > 1 {
		return true
	}
	value = strings.TrimSpace(value)
	return strings.ContainsAny(value, " \t\n") &&
		(strings.ContainsAny(value, ";|&<>\n") || strings.Contains(value, " -") || strings.Contains(value, " /") || strings.Contains(value, " ~"))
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
