package discord

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/card"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEverydayCardIsOneSmallMessage(t *testing.T) {
	r := newRig(t)
	c := everyday()
	c.Mentions = []card.Mention{{ID: r.ada.ID}}
	c.Footer = card.Line{{Text: "Expires "}, {Kind: card.Time, At: time.Unix(1800000000, 0), Text: "soon"},
		{Text: " · "}, {Kind: card.Link, Text: "Open", URL: "https://example.com/r/1"}}
	shown := r.show(r.delivery(c))
	same(t, "messages", len(shown), 1)
	same(t, "markup", shown[0].Markup, "**hermes asks** <@"+r.ada.ID+">\n>>> Deploy?\n-# Expires <t:1800000000:f> · [Open](https://example.com/r/1)")
	same(t, "buttons", shown[0].Buttons, []discordtest.Button{{Label: "yes", Style: 3, CustomID: "r1:0"}, {Label: "no", Style: 4, CustomID: "r1:1"}})
	same(t, "requests", r.fake.Requests(), []string{discordtest.RoutePost, "PATCH /channels/{channel}/messages/{message}"})
}

func TestOnlyTheCardsOwnMentionsPing(t *testing.T) {
	r := newRig(t)
	team, other := r.fake.AddRole("sre", true), r.fake.AddRole("finance", true)
	c := everyday()
	c.Mentions = []card.Mention{{ID: r.ada.ID}, {ID: team, Group: true}, {ID: r.ada.ID}, {ID: "ada#1234"}, {ID: "007"}}
	c.Blocks = []card.Block{{Kind: card.Code, Text: "@everyone @here <@123> <@&" + other + ">"}}
	m := r.delivery(c)
	same(t, "pinged", r.show(m)[0].Pinged, []string{r.ada.ID, team})

	m.Card.Mentions = []card.Mention{{ID: "123"}}
	same(t, "pinged after an edit", r.show(m)[0].Pinged, []string{r.ada.ID, team})
}

// https://github.com/FuseFairy/DiscordBot-EdgeGPT/issues/153: one label was too long for its button, and the whole reply failed.
func TestLargestQuestionArrivesWholeAndCanBeAnswered(t *testing.T) {
	t.Parallel()
	for _, char := range []string{"x", "*", "`", "&", "\\", "_", "<", "#", ":", "界", "ع", "😀"} {
		t.Run(char, func(t *testing.T) {
			r := newRig(t)
			r.listen(r.surface())
			card := largest(char)
			shown := r.show(r.delivery(card))
			text := strings.NewReplacer("\n", "", "Continued: "+card.Summary, "").Replace(allText(shown))
			want := "hermes asks" + card.Blocks[0].Text + "Context" + card.Blocks[1].Text
			for _, item := range card.Items {
				want += item.Label.String() + item.Note.String()
			}
			if text != want {
				t.Fatalf("%d characters are shown, want %d", len([]rune(text)), len([]rune(want)))
			}
			for _, item := range card.Items {
				at := slices.IndexFunc(shown, func(m discordtest.Message) bool { return slices.Contains(m.Labels(), item.Button.Label) })
				b := shown[at].Buttons[slices.Index(shown[at].Labels(), item.Button.Label)]
				same(t, "beside the button", b.Beside, item.Label.String()+"\n"+item.Note.String())
				same(t, "the buttons' message names its card", strings.Contains(shown[at].Text, card.Summary), true)
			}
			r.click(r.ada, shown[len(shown)-1], "Add a comment")
			same(t, "control", r.script.heard()[0].Click, "comment")
		})
	}
}

func TestManySmallBlocksKeepToTheComponentLimit(t *testing.T) {
	r := newRig(t)
	c := largest("")
	c.Blocks = slices.Repeat([]card.Block{{Line: card.Line{{Text: "vote"}}}}, 45)
	shown := r.show(r.delivery(c))
	same(t, "blocks", strings.Count(allText(shown), "vote"), 45)
	same(t, "buttons before the text", shown[0].Labels(), nil)
}

func hostileText(separators ...string) *rapid.Generator[string] {
	atoms := append([]string{"a", "1", "1.", " ", "*", "**", "_", "~~", "||", "`", "``", "```", "\\", "#", "# ", "-# ", "- ", "> ", ">>> ",
		"[x](https://evil.example)", "[", "](", ")", "<@123>", "<@&123>", "<#1>", "<t:1:R>", "</ban:1>", "<:ok:1>", "@everyone",
		"https://example.com/a_b", "http://a", "<https://a|b>", ":smile:", "😀", "ع"}, separators...)
	return rapid.Custom(func(t *rapid.T) string {
		return "a" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(atoms), 0, 60).Draw(t, "atoms"), "") + "z"
	})
}

func TestUntrustedTextStaysText(t *testing.T) {
	r := newRig(t)
	s := r.surface()
	m := r.delivery(everyday())
	rapid.Check(t, func(t *rapid.T) {
		line, prose := hostileText().Draw(t, "line")[rapid.IntRange(0, 1).Draw(t, "start"):], hostileText("\n", "\n  ").Draw(t, "prose")
		span := card.Span{Kind: rapid.SampledFrom([]card.SpanKind{card.Untrusted, card.Literal}).Draw(t, "span"), Text: line, Bold: rapid.Bool().Draw(t, "bold")}
		kind := rapid.SampledFrom([]card.BlockKind{card.Quote, card.Code, card.Diff}).Draw(t, "block")
		m.Card = card.Card{Blocks: []card.Block{{Line: card.Line{span, span, {Text: " end"}}}, {Kind: kind, Text: prose}}}
		r.fake.Advance(time.Second)
		if err := s.Show(r.ctx, *m); err != nil {
			t.Fatal(err)
		}
		shown := r.channel()[0]
		if want := line + line + " end\n" + prose; shown.Text != want {
			t.Fatalf("%q reads %q, want %q", shown.Markup, shown.Text, want)
		}
		foreign := slices.DeleteFunc(slices.Clone(shown.Styled), func(text string) bool { return span.Bold && text == strings.TrimSpace(line+line) })
		if len(shown.Pinged)+len(shown.Links)+len(foreign) > 0 {
			t.Fatalf("%q pings %q, links to %q and styles %q", shown.Markup, shown.Pinged, shown.Links, foreign)
		}
	})
}

func TestEscape(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Ship v1.2 - now? (yes) #1 a > b: ok":  "Ship v1.2 - now? (yes) #1 a > b: ok",
		"see https://example.com/pull_1. Then": "see <https://example.com/pull_1>. Then",
		"https://bank.example@evil.example":    `https\://bank.example\@evil.example`,
		"https://bаnk.example":                 `https\://bаnk.example`,
		":white_check_mark: ok":                `\:white\_check\_mark: ok`,
		"a\n  -# b\n12. c\n> d":                "a\n  \\-# b\n12\\. c\n\\> d",
	} {
		got, _ := escape(text)
		same(t, text, got, want)
	}
}

func TestLongCodeSplitsAtALineAndLosesNothing(t *testing.T) {
	t.Parallel()
	line := strings.Repeat("`", 39) + "\n"
	texts := drawBlock(card.Block{Kind: card.Diff, Text: strings.Repeat(line, 50)})
	same(t, "pieces", len(texts), 2)
	same(t, "whole lines", strings.Count(texts[0].markup+texts[1].markup, apart(line)), 50)
}

func BenchmarkLayOut(b *testing.B) {
	for name, c := range map[string]card.Card{"everyday": everyday(), "largest": largest("*")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				layOut(c)
			}
		})
	}
}
