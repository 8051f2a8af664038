package discord

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
)

// Discord has no plain-text mode, and its clients silently stop showing a text after about 100 formatted spans,
// which may include escapes. Text that would need more than these is set as code, which is one span.
const (
	maxLineEscapes  = 30
	maxQuoteEscapes = 50
	// maxSpans bounds all the spans of one Text Display.
	maxSpans = 90
)

// zeroWidth keeps marks apart that would run together, such as backticks inside code, where a backslash means nothing.
const zeroWidth = "\u200b"

// size counts UTF-16 units, which is never less than what Discord counts.
func size(text string) int {
	total := 0
	for _, r := range text {
		total += utf16.RuneLen(r)
	}
	return total
}

// plainURL is an address that says where it leads: no credentials, no look-alike letters and no closing punctuation.
var plainURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(https?://[A-Za-z0-9.-]*[A-Za-z0-9](?::\d+)?(?:/(?:[\w./~%?=&#+-]*[\w/=])?)?)[.,;:!?]?(?:\s|$)`)
})

// escape makes text literal and counts the spans that this takes. A plain URL stays a link to itself.
func escape(text string) (markup string, spans int) {
	var out strings.Builder
	lineStart, wordStart, skipTo := 0, true, 0
	for i, r := range text {
		if i < skipTo {
			continue
		}
		if wordStart && r == 'h' {
			if match := plainURL().FindStringSubmatch(text[i:]); match != nil && !strings.Contains(match[1], "~~") {
				out.WriteString("<" + match[1] + ">")
				spans, skipTo, wordStart = spans+1, i+len(match[1]), false
				continue
			}
		}
		if isMarkup(r, text[lineStart:i], text[i:]) {
			out.WriteByte('\\')
			spans++
		}
		out.WriteRune(r)
		if wordStart = unicode.IsSpace(r); r == '\n' {
			lineStart = i + 1
		}
	}
	return out.String(), spans
}

// isMarkup judges the character r, which starts rest and follows before on its line.
func isMarkup(r rune, before, rest string) bool {
	switch r {
	case '\\', '*', '_', '~', '|', '`', '[', ']', '<', '@':
		return true
	case ':': // It would start an emoji's name, or a link that swallows later escapes.
		return len(rest) > 1 && rest[1] != ' ' && rest[1] != '\n'
	case '#', '-', '+', '>':
		return strings.TrimRightFunc(before, unicode.IsSpace) == ""
	case '.':
		number := strings.TrimRightFunc(before, unicode.IsDigit)
		return number != before && strings.TrimRightFunc(number, unicode.IsSpace) == ""
	}
	return false
}

func apart(code string) string { return strings.ReplaceAll(code, "`", "`"+zeroWidth) }

func inlineCode(text string) string {
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	return "``" + zeroWidth + apart(text) + "``"
}

func fence(language, text string) string {
	return "```" + language + "\n" + apart(text) + "\n```"
}
