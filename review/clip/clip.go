// Package clip shortens text without breaking a character, and marks where it did.
// Some results are stored or hashed, so what a function returns must not change.
package clip

import (
	"strings"
	"unicode/utf8"
)

// Mark ends a text that was cut.
const Mark = "…"

const spaces = " \t\n"

// A Measure gives the size of a text, which is the sum of the sizes of its characters.
type Measure func(text string) int

// InRunes measures in code points.
func InRunes(text string) int { return utf8.RuneCountInString(text) }

// InBytes measures in bytes of UTF-8.
func InBytes(text string) int { return len(text) }

// Split returns the longest start of text whose size is at most the limit, and the rest. It reads no further than that.
func Split(text string, limit int, size Measure) (head, tail string) {
	for i := 0; i < len(text); {
		_, width := utf8.DecodeRuneInString(text[i:])
		if limit -= size(text[i : i+width]); limit < 0 {
			return text[:i], text[i:]
		}
		i += width
	}
	return text, ""
}

// beforeMark is the start of text that leaves room for the Mark, or the whole text if that fits.
func beforeMark(text string, limit int, size Measure) (head string, cut bool) {
	if _, tail := Split(text, limit, size); tail == "" {
		return text, false
	}
	head, _ = Split(text, limit-size(Mark), size)
	return head, true
}

// To shortens text to a size, which includes the Mark.
func To(text string, limit int, size Measure) string {
	if head, cut := beforeMark(text, limit, size); cut {
		return head + Mark
	}
	return text
}

// Runes shortens text to a number of code points.
func Runes(text string, limit int) string { return To(text, limit, InRunes) }

// Line is Runes for the text on one line, with single spaces and as valid UTF-8.
func Line(text string, limit int) string {
	return valid(Runes(strings.Join(strings.Fields(text), " "), limit))
}

// Words shortens text to a number of bytes, and keeps only whole words.
// It suits text that is yet to be masked, where half a secret would not be recognised.
func Words(text string, limit int) string {
	if head, cut := beforeMark(text, limit, InBytes); cut {
		return head[:strings.LastIndexAny(head, spaces)+1] + Mark
	}
	return text
}

// Prose shortens text to a number of code points. Like Words it ends with a whole word,
// unless that would lose half the text, as it would in a script that has no spaces.
func Prose(text string, limit int) string {
	head, cut := beforeMark(text, limit, InRunes)
	if !cut {
		return text
	}
	head = valid(head)
	if space := strings.LastIndexAny(head, spaces); space > len(head)/2 {
		head = head[:space]
	}
	return head + Mark
}

// valid replaces each byte that is not UTF-8 with U+FFFD.
func valid(text string) string { return string([]rune(text)) }
