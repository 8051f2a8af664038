package discord

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/bot/card"
)

// Discord has no plain-text mode, and its clients silently stop showing a text after about 100 formatted spans,
// which may include escapes. Text that would need more than these is set as code, which is one span.
const (
	maxLineEscapes  = 30
	maxQuoteEscapes = 50
)

// zeroWidth keeps backticks apart, since a backslash means nothing inside code.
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
			if match := plainURL().FindStringSubmatch(text[i:]); match != nil {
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

// lineMarkup draws a line. Code is never bold, because stars inside it would end the bold and free the rest.
func lineMarkup(line card.Line) string {
	var out strings.Builder
	bold, afterCode, room := false, false, maxLineEscapes
	for _, span := range line {
		markup, spans := spanMarkup(span)
		code := span.Kind == card.Literal || span.Kind == card.Untrusted && spans > room
		if code {
			markup, spans = inlineCode(span.Text), 1
		}
		if bold != (span.Bold && !code) {
			out.WriteString("**")
			bold = !bold
		}
		if code && afterCode {
			out.WriteString(zeroWidth)
		}
		out.WriteString(markup)
		afterCode, room = code, max(0, room-spans)
	}
	if bold {
		out.WriteString("**")
	}
	return out.String()
}

func spanMarkup(span card.Span) (markup string, spans int) {
	switch span.Kind {
	case card.Time:
		return fmt.Sprintf("<t:%d:f>", span.At.Unix()), 1
	case card.Link:
		return "[" + span.Text + "](" + span.URL + ")", 1
	}
	return escape(span.Text)
}

// blockMarkup draws a block as one text, or as several where it is longer than a message.
func blockMarkup(block card.Block) []string {
	line := lineMarkup(block.Line)
	switch block.Kind {
	case card.Paragraph:
		return []string{line}
	case card.SmallPrint:
		return []string{smallPrint(line)}
	}
	var texts []string
	if line != "" {
		line = smallPrint(line) + "\n"
	}
	for rest := block.Text; rest != ""; line = "" {
		piece := fitting(rest, maxMessageText-size(line)-frameRoom)
		texts, rest = append(texts, line+framed(block.Kind, piece)), rest[len(piece):]
	}
	return texts
}

func smallPrint(markup string) string {
	if markup == "" {
		return ""
	}
	return "-# " + markup
}

// frameRoom covers a fence, or a quote's mark with its escapes and links.
const frameRoom = 4 + 2*maxQuoteEscapes

func framed(kind card.BlockKind, text string) string {
	if kind == card.Diff {
		return fence("diff", text)
	}
	if markup, spans := escape(text); kind == card.Quote && spans <= maxQuoteEscapes && strings.TrimSpace(text) != "" {
		return ">>> " + markup
	}
	return fence("", text)
}

// fitting returns as much of the text as fits the room, up to the end of a line or a word where one is near.
func fitting(text string, room int) string {
	for i, r := range text {
		if room -= utf16.RuneLen(r); r == '`' {
			room--
		}
		if room >= 0 {
			continue
		}
		for _, separator := range []string{"\n", " "} {
			if at := strings.LastIndex(text[:i], separator); at > i/2 {
				return text[:at+1]
			}
		}
		return text[:i]
	}
	return text
}
