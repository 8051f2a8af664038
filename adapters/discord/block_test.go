package discord

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/bot/card"
)

func said(text string) card.Line { return card.Line{{Kind: card.Untrusted, Text: text}} }

func TestJoinedBlocksShareATextAndOursStaysOutOfTheQuote(t *testing.T) {
	r := newRig(t)
	shown := r.show(r.delivery(card.Card{Title: said("title"), Blocks: []card.Block{
		{Kind: card.Quote, Text: "a\n\nb"},
		{Kind: card.Quote, Text: "c", Joined: true},
		{Line: card.Line{{Text: "ours"}}, Joined: true},
		{Kind: card.Code, Text: "d", Joined: true},
		{Line: card.Line{{Text: "apart"}}},
	}}))[0]
	same(t, "markup", shown.Markup, "**title**\n> a\n> \n> b\n\n> c\nours\n```\nd\n```\napart")
	same(t, "components", shown.Blocks, 2)
	same(t, "outside the quotes", strings.Fields(shown.Unquoted), []string{"title", "ours", "apart"})
}

func TestADocumentHasListsStylesAndAddresses(t *testing.T) {
	r := newRig(t)
	address := func(url string) card.Line { return card.Line{{Kind: card.Address, Text: url, URL: url}} }
	shown := r.show(r.delivery(card.Card{Blocks: []card.Block{{Kind: card.Document, Rows: []card.Row{
		{Line: card.Line{{Kind: card.Untrusted, Text: "Note: ", Bold: true}, {Kind: card.Untrusted, Text: " not ", Italic: true}, {Kind: card.Literal, Text: "rm", Struck: true}}},
		{},
		{Line: said("first"), Depth: 1, Number: 7},
		{Line: address("https://example.com/a_(b)?c=d"), Depth: 2, Bullet: true},
		{Line: address("https://bank.example@evil.example"), Depth: 2},
	}}}}))[0]
	same(t, "markup", shown.Markup, ">>> **Note:**  *not* ~~`rm`~~\n\n7\\. first\n  - <https://example.com/a_(b)?c=d>\n    `https://bank.example@evil.example`")
	same(t, "styled", shown.Styled, []string{"Note:", "not", "rm"})
}

func TestADocumentShowsEveryCharacterInsideItsQuote(t *testing.T) {
	r := newRig(t)
	s := r.surface()
	m := r.delivery(everyday())
	spans := rapid.Custom(func(t *rapid.T) card.Span {
		text := hostileText().Draw(t, "text")
		text = text[1 : len(text)-1]
		if text == "" || rapid.Bool().Draw(t, "short") {
			text = rapid.SampledFrom([]string{"a", " a ", ", ", "*", "~", "\\", "`", "https:", "//a.example/~~", "https://a.example/~~b", "_"}).Draw(t, "bit")
		}
		return card.Span{Kind: rapid.SampledFrom([]card.SpanKind{card.Untrusted, card.Untrusted, card.Literal, card.Address}).Draw(t, "kind"), Text: text,
			Bold: rapid.Bool().Draw(t, "bold"), Italic: rapid.Bool().Draw(t, "italic"), Struck: rapid.Bool().Draw(t, "struck")}
	})
	rapid.Check(t, func(t *rapid.T) {
		document, want := card.Block{Kind: card.Document}, ""
		for _, line := range rapid.SliceOfN(rapid.SliceOfN(spans, 1, 5), 1, 8).Draw(t, "rows") {
			document.Rows, want = append(document.Rows, card.Row{Line: line}), want+card.Line(line).String()
		}
		m.Card = card.Card{Blocks: []card.Block{document, {Line: card.Line{{Text: "ours"}}, Joined: true}}}
		r.fake.Advance(time.Second)
		if err := s.Show(r.ctx, *m); err != nil {
			t.Fatal(err)
		}
		unquoted := ""
		for _, shown := range r.channel() {
			if unquoted += shown.Unquoted; len(shown.Pinged)+len(shown.Links) > 0 {
				t.Fatalf("%q pings %q and links to %q", shown.Markup, shown.Pinged, shown.Links)
			}
		}
		if got := allText(r.channel()); strings.Join(strings.Fields(got), "") != strings.Join(strings.Fields(want), "")+"ours" || strings.TrimSpace(unquoted) != "ours" {
			t.Fatalf("%q reads %q, with %q outside the quote; want %q", r.channel()[0].Markup, got, unquoted, want)
		}
	})
}

func TestManyStylesHideNothing(t *testing.T) {
	r := newRig(t)
	pair := card.Line{{Kind: card.Untrusted, Text: "x", Bold: true}, {Kind: card.Untrusted, Text: "y", Italic: true}}
	rows := append(slices.Repeat([]card.Row{{Line: slices.Repeat(pair, 4), Depth: 1, Bullet: true}}, 29), card.Row{Line: slices.Repeat(pair, 70)})
	shown := r.show(r.delivery(card.Card{Blocks: []card.Block{{Kind: card.Document, Rows: rows}}}))
	same(t, "pairs", strings.Count(allText(shown), "xy"), 29*4+70)
}
