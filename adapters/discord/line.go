package discord

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/countersign-bot/countersign/bot/card"
)

// text is markup, with the number of formatted spans that a client finds in it.
type text struct {
	markup string
	spans  int
	// quote is the end of the markup that is quoted, after the mark that opens it.
	quote string
}

type style struct{ bold, italic, struck bool }

func styleOf(span card.Span) style { return style{span.Bold, span.Italic, span.Struck} }

// run is markup in one style.
type run struct {
	style  style
	markup string
}

// drawLine draws a line. One with too many spans loses its styles, since a client would drop its end.
func drawLine(line card.Line) text {
	var runs []run
	spans, room := 0, maxLineEscapes
	for _, span := range merged(line) {
		next, cost := drawSpan(span, room)
		spans, room = spans+cost, max(0, room-cost)
		if last := len(runs) - 1; last >= 0 && runs[last].style == next.style {
			runs[last].markup = adjoin(runs[last].markup, next.markup)
		} else {
			runs = append(runs, next)
		}
	}
	markup := ""
	for _, r := range runs {
		styled, cost := r.styled()
		markup, spans = adjoin(markup, styled), spans+cost
	}
	if spans > maxSpans-maxLineEscapes && len(line) > 1 {
		return drawLine(card.Line{{Kind: card.Untrusted, Text: line.String()}})
	}
	return text{markup: markup, spans: spans}
}

// merged joins untrusted neighbours of one style, so that no markup forms across the seam between them.
func merged(line card.Line) card.Line {
	var spans card.Line
	for _, span := range line {
		if last := len(spans) - 1; last >= 0 && span.Kind == card.Untrusted && spans[last].Kind == card.Untrusted && styleOf(spans[last]) == styleOf(span) {
			spans[last].Text += span.Text
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

// linkable is an address that a client shows as it is: no credentials, no look-alike letters and nothing that ends the link.
var linkable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(?::\d+)?(?:[/?#][\w./~%?=&#+:@,;!$()-]*)?$`)
})

// drawSpan sets untrusted text as code if it needs more escapes than there is room for.
func drawSpan(span card.Span, room int) (drawn run, spans int) {
	switch span.Kind {
	case card.Time:
		return run{styleOf(span), fmt.Sprintf("<t:%d:f>", span.At.Unix())}, 1
	case card.Link:
		return run{styleOf(span), "[" + span.Text + "](" + span.URL + ")"}, 1
	case card.Address:
		if linkable().MatchString(span.Text) {
			return unescaped(span, "<"+span.Text+">"), 1 // The brackets prevent a preview.
		}
	case card.Words, card.Untrusted:
		if markup, escapes := escape(span.Text); span.Kind == card.Words || escapes <= room {
			return run{styleOf(span), markup}, escapes
		}
	}
	return unescaped(span, inlineCode(span.Text)), 1
}

// unescaped styles code or an address, in which a mark would end the style and free the rest. Only a strike, which
// changes the meaning, is kept, and only where that is safe.
func unescaped(span card.Span, markup string) run {
	return run{style{struck: span.Struck && !strings.Contains(markup, "~~")}, markup}
}

// styled keeps spaces outside the marks, since a star next to a space on its inner side is drawn as a star.
func (r run) styled() (markup string, spans int) {
	markup = strings.TrimSpace(r.markup)
	if markup == "" {
		return r.markup, 0
	}
	start := len(r.markup) - len(strings.TrimLeftFunc(r.markup, unicode.IsSpace))
	before, after := r.markup[:start], r.markup[start+len(markup):]
	if r.style.italic {
		markup, spans = "*"+markup+"*", spans+1
	}
	if r.style.bold {
		markup, spans = "**"+markup+"**", spans+1
	}
	if r.style.struck {
		markup, spans = adjoin("~~"+markup, "~~"), spans+1
	}
	return before + markup + after, spans
}

// adjoin keeps a closing mark from running into an opening one of the same kind.
func adjoin(left, right string) string {
	if left != "" && right != "" && left[len(left)-1] == right[0] && strings.ContainsAny(right[:1], "*~`") {
		return left + zeroWidth + right
	}
	return left + right
}

func smallPrint(line card.Line) text {
	drawn := drawLine(line)
	if drawn.markup == "" {
		return text{}
	}
	return text{markup: "-# " + drawn.markup, spans: drawn.spans + 1}
}
