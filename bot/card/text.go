package card

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// maxName bounds a name within one of our sentences, and maxRemark a longer piece of untrusted text.
	maxName    = 64
	maxRemark  = 300
	maxSummary = 150
	maxURL     = 400
)

func words(format string, args ...any) Span { return Span{Text: fmt.Sprintf(format, args...)} }

func bold(span Span) Span {
	span.Bold = true
	return span
}

func untrusted(text string, most int) Span {
	return Span{Kind: Untrusted, Text: clip.Runes(visible.Line(text), most)}
}

func name(text string) Span { return untrusted(text, maxName) }

func remark(text string) Span { return untrusted(text, maxRemark) }

// oneLine is strict about invisible characters, and shows line breaks as escapes too.
func oneLine(text string) string { return visible.Line(visible.Code(text)) }

func literal(text string, most int) Span {
	return Span{Kind: Literal, Text: clip.Runes(oneLine(text), most)}
}

func when(at time.Time) Span {
	return Span{Kind: Time, At: at, Text: at.UTC().Format("2 Jan 2006 15:04 UTC")}
}

var plainHost = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z0-9.-]{1,100}(:[0-9]{1,5})?$`)
})

// safeURL returns the address in a form that can't end a platform's link markup, and its host.
// Both are empty for anything but a plain http or https URL.
func safeURL(raw string) (address, host string) {
	parsed, err := url.Parse(raw)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.User != nil || !plainHost().MatchString(parsed.Host) {
		return "", ""
	}
	var escaped strings.Builder
	for _, c := range []byte(parsed.String()) {
		if c <= ' ' || c > '~' || strings.IndexByte("<>()[]{}|\"'`\\*", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	if escaped.Len() > maxURL {
		return "", ""
	}
	return escaped.String(), parsed.Host
}

// link is an empty span, which line drops, if the address can't be linked to.
func link(text, raw string) Span {
	address, _ := safeURL(raw)
	if address == "" {
		return Span{}
	}
	return Span{Kind: Link, Text: text, URL: address}
}

// line drops empty spans.
func line(spans ...Span) Line {
	var kept Line
	for _, span := range spans {
		if span.Text != "" {
			kept = append(kept, span)
		}
	}
	return kept
}

// dotted joins the lines that aren't empty.
func dotted(lines ...Line) Line {
	var joined Line
	for _, part := range lines {
		if len(part) > 0 && len(joined) > 0 {
			joined = append(joined, words(" · "))
		}
		joined = append(joined, part...)
	}
	return joined
}

func paragraph(spans ...Span) Block { return Block{Kind: Paragraph, Line: line(spans...)} }

func smallPrint(spans ...Span) Block { return Block{Kind: SmallPrint, Line: line(spans...)} }

func summary(text string) string {
	return clip.Runes(visible.Line(strings.Join(strings.Fields(text), " ")), maxSummary)
}
