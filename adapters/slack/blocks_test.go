package slack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/card"
)

func markdown() card.Card {
	c := *remark("hermes asks")
	c.Blocks = []card.Block{
		{Kind: card.Document, Rows: []card.Row{
			{Line: untrusted("Approved by ada")}, {},
			{Line: card.Line{{Kind: card.Untrusted, Italic: true, Text: "<!here>"}, {Kind: card.Untrusted, Struck: true, Text: " old "}, {Kind: card.Address, Text: "https://example.com/a", URL: "https://example.com/a"}}},
			{Line: untrusted("one"), Depth: 1, Number: 1}, {Line: untrusted("more of one"), Depth: 1},
			{Line: untrusted("two"), Depth: 1, Number: 2}, {Line: untrusted("deep"), Depth: 3, Bullet: true},
			{Line: untrusted("rest of two"), Depth: 1},
			{Line: untrusted("three"), Depth: 1, Number: 3}, {Line: untrusted("seven"), Depth: 1, Number: 7}, {Depth: 1, Bullet: true},
		}},
		{Kind: card.Code, Text: "a | b", Joined: true},
		{Kind: card.Document, Rows: []card.Row{{}}, Joined: true},
		{Kind: card.Document, Rows: []card.Row{{Line: untrusted("The end")}}, Joined: true},
		{Kind: card.Code, Line: words("Command"), Text: "ls", Joined: true},
	}
	return c
}

func TestMarkdownStandsWhollyBehindTheQuoteBar(t *testing.T) {
	m := newRig(t).post(markdown())
	want := []string{
		"Approved by ada\n\n<!here> old https://example.com/a",
		"1. one\nmore of one", "2. two", "    • deep", "\u2003\u2002rest of two", "3. three", "7. seven", "•  ", "a | b", "The end",
	}
	if diff := cmp.Diff(want, m.Quoted); diff != "" {
		t.Error(diff)
	}
	links := []slacktest.Link{{Text: "https://example.com/a", URL: "https://example.com/a"}}
	if m.BlockCount != 2 || len(m.Pinged) > 0 || !cmp.Equal(m.Links, links) || !cmp.Equal(slices.Concat(m.Italic, m.Struck), []string{"<!here>", " old "}) {
		t.Errorf("got %+v", m.Screen)
	}
}

func TestJoinedBlocksShareOne(t *testing.T) {
	c := *remark("Title")
	for i := range 60 {
		c.Blocks = append(c.Blocks, card.Block{Line: words(fmt.Sprint(i)), Joined: true})
	}
	c.Blocks = append(c.Blocks, card.Block{Kind: card.SmallPrint, Line: words("small"), Joined: true}, card.Block{Kind: card.SmallPrint, Line: words("print"), Joined: true})
	got := newRig(t).show(messageOf(c))
	if len(got) != 1 || got[0].BlockCount != 2 || !got[0].Has("Title\n0\n1\n", "59\nsmall\nprint") {
		t.Errorf("got %+v", got)
	}
}

func withMenu(c card.Card, entries int) card.Card {
	for i := range entries {
		c.Menu = append(c.Menu, card.Button{Label: fmt.Sprint("Entry ", i), Control: fmt.Sprint(i, strings.Repeat("x", card.MaxMenuControl-1))})
	}
	return c
}

func TestMenuSharesTheRowOfButtons(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		for entries, kind := range map[int]string{1: `"overflow"`, 5: `"overflow"`, 6: `"static_select"`, card.MaxMenu: `"static_select"`} {
			c := withMenu(question("Ship it?", "yes", "no"), entries)
			m, last := r.post(c), c.Menu[entries-1]
			if got := r.press(r.ada, m.Screen, last.Label).Private; m.BlockCount != 3 || !strings.Contains(m.Blocks, kind) || !got.Has("Heard "+last.Control) {
				r.Errorf("%d entries are sent as %s", entries, m.Blocks)
			}
		}
	})
}

func TestLoneMinorControlTakesNoRow(t *testing.T) {
	r, decided := newRig(t), *remark("npm install")
	decided.Blocks = []card.Block{{Kind: card.SmallPrint, Line: words("Approved by ada")}}
	withButton := decided
	withButton.Buttons = []card.Button{{Label: "Full view", Control: "v"}}
	for _, c := range []card.Card{withMenu(decided, 2), withButton} {
		if m := r.post(c); m.BlockCount != 2 || m.Text != "npm install\nApproved by ada" || len(m.Buttons) != len(c.Buttons)+len(c.Menu) {
			t.Errorf("sent as %s", m.Blocks)
		}
	}
}
