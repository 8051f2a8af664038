package scrub

import "bytes"

const (
	// escapeStarts start an escape in a URL, in JSON and in HTML.
	escapeStarts = `%\&`
	// maxEscape is the most bytes that one escaped character takes, as in \\\\u002f.
	maxEscape = 9
)

// echoLength measures the echo of a form that text starts with, or returns 0. An echo may be in any letter
// case, with any of its characters escaped.
func echoLength(text, form []byte) int {
	at := 0
	for _, want := range form {
		if at == len(text) {
			return literalLength(text, form)
		}
		switch n := escapeLength(text[at:], want); {
		case n > 0:
			at += n
		case lower(text[at]) == want:
			at++
		default:
			return literalLength(text, form)
		}
	}
	return at
}

// literalLength finds a secret that has what looks like an escape in it.
func literalLength(text, form []byte) int {
	for i, want := range form {
		if i == len(text) || lower(text[i]) != want {
			return 0
		}
	}
	return len(form)
}

// escapeLength measures the escape for want that text starts with, or returns 0.
func escapeLength(text []byte, want byte) int {
	switch text[0] {
	case '%':
		return percentEscape(text, want)
	case '\\':
		return backslashEscape(text, want)
	case '&':
		return htmlEscape(text[:min(len(text), maxEscape)], want)
	}
	return 0
}

// percentEscape takes %2F, and %252F for a URL within a URL.
func percentEscape(text []byte, want byte) int {
	for at := 1; at+2 <= min(len(text), maxEscape); at += 2 {
		if spells(text[at:at+2], 16, want) {
			return at + 2
		} else if string(text[at:at+2]) != "25" {
			break
		}
	}
	return 0
}

// backslashEscape takes \/ and \u002f, and more backslashes for JSON within JSON.
func backslashEscape(text []byte, want byte) int {
	const mostBackslashes = 4
	for at := 1; at <= mostBackslashes && at < len(text) && text[at-1] == '\\'; at++ {
		if text[at] == want && !alphanumeric(want) {
			return at + 1
		} else if text[at] == 'u' && at+5 <= len(text) && spells(text[at+1:at+5], 16, want) {
			return at + 5
		}
	}
	return 0
}

var entities = map[string]byte{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

// htmlEscape takes &amp;, &#47; and &#x2F;.
func htmlEscape(text []byte, want byte) int {
	name, _, closed := bytes.Cut(text[1:], []byte(";"))
	switch {
	case !closed || len(name) < 2:
	case entities[string(name)] == want, name[0] == '#' && (spells(name[1:], 10, want) || lower(name[1]) == 'x' && spells(name[2:], 16, want)):
		return len(name) + len("&;")
	}
	return 0
}

// spells reports whether digits are the code of want, in either letter case.
func spells(digits []byte, base int, want byte) bool {
	code := 0
	for _, c := range digits {
		digit := bytes.IndexByte([]byte("0123456789abcdef")[:base], lower(c))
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
