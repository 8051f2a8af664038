package bodyscan

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// byteOrderMarks has the bytes of each encoding's mark.
	byteOrderMarks = "\ufeff\xfe\xff"
	// mostNULs is more than UTF-32 puts before the first character.
	mostNULs = 8
	// maxLiteral is how much of a number is kept and checked.
	maxLiteral = 256
)

// expectation says which tokens may come next. Each is named by its first byte, and any number or word by 0.
type expectation string

const (
	aValue      expectation = `{["0`
	aValueOrEnd expectation = `{["0]`
	aKey        expectation = `"`
	aKeyOrEnd   expectation = `"}`
	aColon      expectation = `:`
	aNextMember expectation = `,}`
	aNextItem   expectation = `,]`
)

// Write reads the next bytes of the body. It never fails.
//
// A JSON library would hold each string whole, and one string can be the whole body. This lexer also
// goes on after a syntax error, since some servers take NaN or a raw line break.
func (f *Fields) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && !f.over; rest = rest[1:] {
		if f.inString && len(f.escape) == 0 {
			if rest = rest[f.plainRun(rest):]; len(rest) == 0 {
				break
			}
		}
		switch c := rest[0]; {
		case c == 0: // Without its NULs, the start of UTF-16 or UTF-32 reads as JSON.
			f.broken, f.nuls = true, f.nuls+1
			f.over = !f.begun && f.nuls > mostNULs
		case len(f.escape) > 0:
			f.escaped(c)
		case f.inString:
			f.special(c)
		case !f.begun:
			f.begin(c)
		default:
			f.structural(c)
		}
	}
	return len(p), nil
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func (f *Fields) begin(c byte) {
	switch f.nuls = 0; {
	case c == '{' || c == '[':
		f.begun, f.expected = true, aValue
		f.structural(c)
	case !isSpace(c) && strings.IndexByte(byteOrderMarks, c) < 0:
		f.over = true
	}
}

func (f *Fields) structural(c byte) {
	if !isSpace(c) && strings.IndexByte(`{}[]":,`, c) < 0 {
		if len(f.literal) == 0 {
			f.expect('0')
		}
		if len(f.literal) < maxLiteral {
			f.literal = append(f.literal, c)
		}
		return
	}
	if len(f.literal) > 0 {
		f.broken = f.broken || !jsontext.Value(f.literal).IsValid()
		f.sawLiteral()
		f.literal = f.literal[:0]
		f.endValue()
	}
	if isSpace(c) {
		return
	}
	switch f.expect(c); c {
	case '{', '[':
		f.enter(c == '{')
	case '}', ']':
		f.leave()
		f.endValue()
	case '"':
		// In UTF-16, one byte of a character can pass for a quote. So any object in it may be a call.
		f.call = f.call || f.NamesCall != nil && f.nuls > 0 && len(f.open) == 1 && f.expected == aKeyOrEnd
		f.inString, f.inKey, f.text = true, f.expected == aKey || f.expected == aKeyOrEnd, f.text[:0]
	case ':':
		f.expected = aValue
	case ',':
		if f.expected = aValue; f.innermost().object {
			f.expected = aKey
		}
	}
}

func (f *Fields) expect(token byte) {
	switch {
	case f.expected == "":
		f.sawSecondValue()
	case strings.IndexByte(string(f.expected), token) < 0:
		f.broken = true
	}
}

func (f *Fields) endValue() {
	switch {
	case len(f.open) == 0:
		f.expected, f.over = "", f.broken
	case f.innermost().object:
		f.expected = aNextMember
	default:
		f.expected = aNextItem
	}
}

// plainRun takes the bytes of a string up to the next that needs a closer look.
func (f *Fields) plainRun(p []byte) int {
	n := 0
	for n < len(p) && p[n] >= ' ' && p[n] != '"' && p[n] != '\\' {
		n++
	}
	if n > 0 {
		f.addText(p[:n])
	}
	return n
}

func (f *Fields) special(c byte) {
	switch c {
	case '\\':
		f.escape = append(f.escape, c)
	case '"':
		f.addText(nil)
		if f.inString = false; f.inKey {
			f.sawKey()
			f.expected = aColon
		} else {
			f.sawString()
			f.endValue()
		}
	default:
		f.broken = true
		f.addText([]byte{c})
	}
}

func (f *Fields) escaped(c byte) {
	f.escape = append(f.escape, c)
	r, valid := rune(c), true
	if f.escape[1] == 'u' {
		if len(f.escape) < len(`\u0000`) {
			return
		}
		code, err := strconv.ParseUint(string(f.escape[2:]), 16, 16)
		r, valid = rune(code), err == nil
	} else if i := strings.IndexByte(`"\/bfnrt`, c); i >= 0 {
		r = rune("\"\\/\b\f\n\r\t"[i])
	} else {
		valid = false
	}
	f.escape, f.broken = f.escape[:0], f.broken || !valid
	if pair := utf16.DecodeRune(f.halfPair, r); pair != utf8.RuneError {
		r, f.halfPair = pair, 0
	} else if f.halfPair == 0 && utf16.IsSurrogate(r) {
		f.halfPair = r
		return
	}
	var encoded [utf8.UTFMax]byte
	f.addText(utf8.AppendRune(encoded[:0], r))
}

// resumable reports whether opening and closing can make JSON of the text on either side of this point.
func (f *Fields) resumable() bool {
	if f.inString {
		return !f.inKey && len(f.escape) == 0 && f.halfPair == 0
	}
	return len(f.open) == 0 || len(f.literal) == 0 && (f.expected == aNextMember || f.expected == aNextItem)
}

// ends returns what would complete the JSON up to this point, and what would lead into the rest of it.
// Both are empty outside valid JSON.
func (f *Fields) ends() (closing, opening string) {
	if f.broken || len(f.open) == 0 || !f.resumable() {
		return "", ""
	}
	var lead []byte
	for _, c := range f.open {
		if c.object {
			lead, _ = jsontext.AppendQuote(append(lead, '{'), c.key) // Bad UTF-8 is replaced.
			lead, closing = append(lead, ':'), "}"+closing
		} else {
			lead, closing = append(lead, '['), "]"+closing
		}
	}
	if f.inString {
		return `"` + closing, string(lead) + `"`
	}
	return closing, string(lead) + "null"
}
