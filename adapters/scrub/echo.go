package scrub

import (
	"bytes"
	"strings"
)

const (
	// escapeStarts start an escape in a URL, in JSON and in HTML.
	escapeStarts = `%\&`
	// maxEscape is the most bytes that one escaped character takes, as in \\\\u002f.
	maxEscape = 9
)

// echoLength measures the echo of a form that text starts with. An echo may be in any letter case, with any
// of its characters escaped, and wrapped over lines.
func echoLength(text, form []byte) (length int, found bool) {
	for i, want := range form {
		rest := text[length:]
		if len(rest) == 0 {
			return 0, false
		}
		if !startsEscape(rest[0]) {
			if lower(rest[0]) != want {
				return 0, false
			}
			length += 1 + wrapLength(rest[1:], form[i+1:])
			continue
		}
		// Only what follows tells whether %25 is one character of the secret or three.
		for n := min(len(rest), maxEscape); n > 0; n-- {
			if !standsFor(rest[:n], want) {
				continue
			}
			next := n + wrapLength(rest[n:], form[i+1:])
			if more, found := echoLength(rest[next:], form[i+1:]); found {
				return length + next + more, true
			}
		}
		return 0, false
	}
	return length, true
}

// lineBreaks are as text and JSON have them. Base64 is often wrapped.
var lineBreaks = [][]byte{[]byte("\n"), []byte("\r\n"), []byte(`\n`), []byte(`\r\n`)}

// wrapLength measures the line break that text starts with, if more of a form is to come and that break can't be part of it.
func wrapLength(text, more []byte) int {
	if len(text) == 0 || text[0] > '\r' && text[0] != '\\' || len(more) == 0 || more[0] == '\\' {
		return 0
	}
	for _, lineBreak := range lineBreaks {
		if bytes.HasPrefix(text, lineBreak) {
			return len(lineBreak)
		}
	}
	return 0
}

func startsEscape(c byte) bool { return c == '%' || c == '\\' || c == '&' }

var entities = map[string]byte{"&amp;": '&', "&lt;": '<', "&gt;": '>', "&quot;": '"', "&apos;": '\''}

// standsFor reports whether text is one way to write want.
func standsFor(text []byte, want byte) bool {
	last := len(text) - 1
	switch {
	case last == 0:
		return text[0] == want
	case text[0] == '%': // %2F, or %252F in a URL within a URL.
		return last >= 2 && isCode(text[last-1:], 16, want) && strings.HasSuffix("252525", string(text[1:last-1])) && last%2 == 0
	case text[0] == '\\': // \/ or \u002f, with more backslashes in JSON within JSON.
		escaped := bytes.TrimLeft(text[:last], `\`)
		return len(escaped) == 0 && text[last] == want && !alphanumeric(want) || len(escaped) == 4 && escaped[0] == 'u' && isCode(text[last-3:], 16, want)
	case text[last] != ';' || last < 3:
		return false
	case text[1] != '#':
		return entities[string(text)] == want
	case lower(text[2]) == 'x':
		return isCode(text[3:last], 16, want)
	}
	return isCode(text[2:last], 10, want)
}

// isCode reports whether digits give the code of want, in either letter case.
func isCode(digits []byte, base int, want byte) bool {
	code := 0
	for _, c := range digits {
		digit := strings.IndexByte("0123456789abcdef"[:base], lower(c))
		if digit < 0 {
			return false
		}
		code = code*base + digit
	}
	return code <= '~' && lower(byte(code)) == want
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func alphanumeric(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
