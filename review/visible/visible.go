// Package visible writes characters that could mislead a reader as escapes: \r, \x1B, \u202E, \U000E0041.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes control, bidi and zero-width characters in prose. It keeps line breaks and tabs,
// and the joiners and marks that Arabic, Persian, Indic scripts and emoji are written with.
func Text(s string) string {
	return escape(strings.ReplaceAll(s, "\r\n", "\n"), prose)
}

// Line is Text on one line: line breaks and tabs are escaped too.
func Line(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(Text(s), "\n", `\n`), "\t", `\t`)
}

// Code is for commands, URLs and diffs. It escapes every invisible character
// but the plain space, the tab and the line feed.
func Code(s string) string {
	return escape(s, func(rune, rune, string) int { return 0 })
}

// An exemption says how many bytes to keep at an invisible character r, which starts rest.
type exemption func(previous, r rune, rest string) int

func escape(s string, exempt exemption) string {
	var out strings.Builder
	var previous rune
	written := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		broken := r == utf8.RuneError && size == 1
		if !broken && !invisible(r) {
			previous, i = r, i+size
			continue
		}
		if kept := exempt(previous, r, s[i:]); kept > 0 {
			previous, i = r, i+kept
			continue
		}
		out.WriteString(s[written:i])
		switch {
		case r == '\r':
			out.WriteString(`\r`)
		case size == 1:
			fmt.Fprintf(&out, `\x%02X`, s[i])
		case r <= 0xFFFF:
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			fmt.Fprintf(&out, `\U%08X`, r)
		}
		previous, i = 0, i+size
		written = i
	}
	if written == 0 {
		return s
	}
	out.WriteString(s[written:])
	return out.String()
}

const (
	arabicLetterMark = '\u061C'
	nonJoiner        = '\u200C'
	joiner           = '\u200D'
	leftToRightMark  = '\u200E'
	rightToLeftMark  = '\u200F'
	brailleBlank     = '\u2800'
	keycap           = '\u20E3'
	textStyle        = '\uFE0E'
	emojiStyle       = '\uFE0F'
	blackFlag        = '\U0001F3F4'
)

func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7F || r < ' ' && r != '\n' && r != '\t'
	}
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Z,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}

func prose(previous, r rune, rest string) int {
	if previous == blackFlag {
		// The only tag sequences in use: the flags of England, Scotland and Wales.
		for _, tags := range [...]string{
			"\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
			"\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
			"\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
		} {
			if strings.HasPrefix(rest, tags) {
				return len(tags)
			}
		}
	}
	size := utf8.RuneLen(r)
	if next, _ := utf8.DecodeRuneInString(rest[min(size, len(rest)):]); spelling(previous, r, next) {
		return size
	}
	return 0
}

// spelling reports whether r is part of how its neighbours are ordinarily written.
func spelling(previous, r, next rune) bool {
	switch r {
	case nonJoiner:
		return joins(previous)
	case joiner:
		return joins(previous) || (emoji(previous) || previous == emojiStyle) && emoji(next)
	case leftToRightMark, rightToLeftMark, arabicLetterMark:
		return rightToLeft(previous) || rightToLeft(next)
	case textStyle, emojiStyle:
		return emoji(previous) || next == keycap && strings.ContainsRune("#*0123456789", previous)
	}
	if unicode.Is(unicode.Variation_Selector, r) {
		return unicode.IsLetter(previous) && unicode.In(previous, unicode.Han, unicode.Mongolian)
	}
	return unicode.In(r, unicode.Zs, unicode.Prepended_Concatenation_Mark)
}

func joins(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M) && !invisible(r) && (r >= 0x0600 && r <= 0x0DFF ||
		unicode.In(r, unicode.Arabic, unicode.Myanmar, unicode.Khmer, unicode.Mongolian))
}

func rightToLeft(r rune) bool {
	return unicode.IsLetter(r) && unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko)
}

func emoji(r rune) bool {
	if r < utf8.RuneSelf || r == utf8.RuneError || r == brailleBlank {
		return false
	}
	return r >= 0x1F000 && r <= 0x1FAFF || unicode.In(r, unicode.So, unicode.Sm) || strings.ContainsRune("‼⁉ℹ〰〽", r)
}
