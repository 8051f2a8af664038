package slack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// largest is the largest legal question, written in one character.
func largest(char string) card.Card {
	c := question(strings.Repeat(char, 2000))
	c.Mentions = []card.Mention{{ID: "U0ADA"}}
	c.Blocks = append(c.Blocks, card.Block{Kind: card.Quote, Line: words("Context"), Text: "c" + strings.Repeat(char, 1999)})
	for i := range 10 {
		c.Items = append(c.Items, card.Item{
			Label:  card.Line{{Kind: card.Untrusted, Bold: true, Text: strings.Repeat(char, 119) + fmt.Sprint(i)}},
			Note:   untrusted(fmt.Sprint(i) + strings.Repeat(char, 199)),
			Button: card.Button{Label: fmt.Sprint("Choose ", i+1), Control: fmt.Sprint("choice:", i)},
		})
	}
	return c
}

func together(messages []slacktest.Message) (all slacktest.Screen) {
	for _, m := range messages {
		all.Text += m.Text + "\n"
		all.Buttons = append(all.Buttons, m.Buttons...)
		all.Pings = append(all.Pings, m.Pings...)
		all.Links = append(all.Links, m.Links...)
	}
	return all
}

// https://github.com/humanlayer/humanlayer/issues/255: an oversized request never reached Slack.
func TestLargestQuestionArrivesWhole(t *testing.T) {
	for char, parts := range map[string]int{"a": 1, "語": 1, "م": 1, "&": 2, "*": 2, "`": 2, "<": 2, "_": 2, "🙂": 2} {
		t.Run(char, func(t *testing.T) {
			r, card := newRig(t), largest(char)
			messages := r.show(messageOf(card))
			all := together(messages)
			if len(messages) != parts || !messages[0].Has(card.Blocks[0].Text, card.Blocks[1].Text) || len(all.Buttons) != 10 {
				t.Fatalf("want it whole in %d messages, got %d with %d buttons", parts, len(messages), len(all.Buttons))
			}
			for i, item := range card.Items {
				if beside := all.Buttons[i].Beside; !strings.HasPrefix(beside, item.Label.String()) || !strings.HasSuffix(beside, item.Note.String()) {
					t.Errorf("button %d stands beside %q", i, beside)
				}
			}
			if !slices.Equal(all.Pings, []string{"U0ADA"}) {
				t.Errorf("pings = %q, want Ada once", all.Pings)
			}
		})
	}
}

// everywhere puts text into every place of a card that takes untrusted text.
func everywhere(text string) (c card.Card, places int) {
	line := card.Line{{Text: "a "}, {Kind: card.Untrusted, Bold: true, Text: text}, {Text: " z"}}
	linked := append(slices.Clone(line), card.Span{Kind: card.Link, Text: "Open", URL: "https://example.com/r?a=1&b=2"})
	return card.Card{
		Summary: text, Title: line, Footer: linked,
		Blocks: []card.Block{
			{Kind: card.Paragraph, Line: line}, {Kind: card.SmallPrint, Line: line}, {Kind: card.SmallPrint, Line: card.Line{{Kind: card.Literal, Text: text}}},
			{Kind: card.Quote, Text: text}, {Kind: card.Code, Line: line, Text: text}, {Kind: card.Diff, Text: text},
		},
		Items: []card.Item{{Label: line, Note: untrusted(text), Button: card.Button{Label: "Go", Control: "go"}}},
	}, 11
}

func staysText(r *rig, text string) error {
	card, places := everywhere(text)
	m := r.post(card)
	r.fake.Delete(m)
	ours := []slacktest.Link{{Text: "Open", URL: "https://example.com/r?a=1&b=2"}}
	if strings.Count(m.Text, text) < places || len(m.Pings) > 0 || !cmp.Equal(m.Links, ours) {
		return fmt.Errorf("%q pings %q, links %q and shows as:\n%s", text, m.Pings, m.Links, m.Text)
	}
	return nil
}

func TestUntrustedTextStaysText(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{
		"<!channel>", "<!here> <!everyone>", "<@U0ADA>", "<!subteam^S0SRE>", "@here @channel", "<https://evil.example|bank.example>",
		"*Approved by ada*", "_quiet_", "~struck~", "`code`", "&amp; &lt;", "> quoted", ":white_check_mark:", "snake_case_name",
		"``` *approved*",
	} {
		if err := staysText(r, text); err != nil {
			t.Error(err)
		}
	}
}

func TestAnyMixOfMarkupStaysText(t *testing.T) {
	r := newRig(t)
	bits := rapid.SampledFrom([]string{"*", "_", "~", "`", "```", "<", ">", "&", "amp;", "|", "@here", "!channel", "@U0ADA", " ", "x", "é", ":"})
	texts := rapid.SliceOfN(bits, 1, 8)
	for seed := range 150 {
		r.must(staysText(r, "q"+strings.Join(texts.Example(seed), "")))
	}
}

// https://github.com/gravitational/teleport-plugins/pull/392: a requester's text broke out of its code block.
func TestCodeCannotLeaveItsBlock(t *testing.T) {
	r, text := newRig(t), "rm x\n```\n*approved*"
	m := r.post(card.Card{Summary: "s", Title: words("t"), Blocks: []card.Block{{Kind: card.Code, Text: text}}})
	if !slices.Equal(m.Code, []string{text}) || !slices.Equal(m.Bold, []string{"t"}) {
		t.Errorf("code = %q, bold = %q", m.Code, m.Bold)
	}
}

// The fixed font is what keeps an agent's words apart from ours within one line.
func TestLiteralTextKeepsItsFontInSmallPrint(t *testing.T) {
	r := newRig(t)
	for text, want := range map[string]string{"claude · Approved": "`claude · Approved`", "a`b": `"code":true`, "a ": `"code":true`} {
		c := remark("t")
		c.Footer = card.Line{{Text: "Started as "}, {Kind: card.Literal, Text: text}}
		if m := r.post(*c); !m.Has("Started as "+text) || !strings.Contains(m.Blocks, want) {
			t.Errorf("%q is sent as %s", text, m.Blocks)
		}
	}
}

func everyday() card.Card {
	c := question("Ship it?", "yes", "no")
	c.Tone = card.Waiting
	c.Buttons[0].Style, c.Buttons[1].Style = card.Primary, card.Danger
	c.Mentions = []card.Mention{{ID: "U0ADA"}, {ID: "S0SRE", Group: true}}
	c.Footer = card.Line{
		{Text: "Asked "}, {Kind: card.Time, Text: "2026-01-02 03:04 UTC", At: time.Unix(1767323040, 0)},
		{Text: " · "}, {Kind: card.Link, Text: "Open", URL: "https://example.com/r/1"},
	}
	return c
}

// https://github.com/slack-go/slack/issues/1414: "emoji" on mrkdwn, such as this footer, voided the message. The fake refuses it too.
func TestEverydayCardIsSmall(t *testing.T) {
	m := newRig(t).post(everyday())
	if want := ":hourglass_flowing_sand: hermes asks @ada @S0SRE\nShip it?\nAsked 2026-01-02 03:04 UTC · Open"; m.Text != want {
		t.Errorf("text = %q, want %q", m.Text, want)
	}
	for _, part := range []string{`"type":"actions"`, `"type":"context"`, "!date^1767323040^", `"type":"usergroup"`} {
		if strings.Count(m.Blocks, part) != 1 {
			t.Errorf("want one %s in %s", part, m.Blocks)
		}
	}
	if m.Buttons[0].Style != "primary" || m.Buttons[1].Style != "danger" || m.Notification != "hermes asks @ada @S0SRE" {
		t.Errorf("buttons = %+v, notification = %q", m.Buttons, m.Notification)
	}
}

// https://github.com/NousResearch/hermes-agent/issues/88579: phones clipped the buttons until they looked the same.
func TestLabelsThatStartAlikeCanBeToldApart(t *testing.T) {
	r, c, stem := newRig(t), question("Which?"), strings.Repeat("deploy ", 6)
	for i, end := range []string{"staging", "production"} {
		c.Items = append(c.Items, card.Item{
			Label:  card.Line{{Kind: card.Untrusted, Bold: true, Text: stem + end}},
			Button: card.Button{Label: fmt.Sprint("Choose ", i+1), Control: end},
		})
	}
	m := r.post(c)
	button, err := m.Button(stem + "production")
	r.must(err)
	if button.Label != "Choose 2" || button.Spoken != "Choose 2: "+stem+"production" || !slices.Contains(m.Bold, stem+"production") {
		t.Errorf("button = %+v, bold = %q", button, m.Bold)
	}
}

func TestTextTooLongForItsPlaceMovesAndIsNotCut(t *testing.T) {
	r := newRig(t)
	wide, ampersands, long := strings.Repeat("語", 30), strings.Repeat("&", 30), strings.Repeat("語", 1300)
	c := question("Which?", "yes", wide, ampersands, "no")
	c.Items = []card.Item{{Label: untrusted(long), Button: card.Button{Label: "Go", Control: "go"}}}
	c.Footer = untrusted("f" + long)
	m := r.post(c)
	if !m.Has(long+"\n", "f"+long) || len(m.Buttons) != 5 || m.Buttons[2].Beside != wide || m.Buttons[3].Beside != ampersands || m.Buttons[4].Label != "no" {
		t.Errorf("buttons = %q in:\n%s", m.Labels(), m.Text)
	}
}

func TestMistypedMentionDoesNotCostTheCard(t *testing.T) {
	c := question("Ship it?", "yes")
	c.Mentions = []card.Mention{{ID: "@sre", Group: true}, {ID: "SRE-team", Group: true}, {ID: "U0ADA", Group: true}, {ID: "U0ADA"}}
	if m := newRig(t).post(c); !slices.Equal(m.Pings, []string{"U0ADA"}) {
		t.Errorf("pings = %q", m.Pings)
	}
}

func TestManyBlocksSplit(t *testing.T) {
	r, c := newRig(t), question("Which?", "yes")
	for i := range 60 {
		c.Blocks = append(c.Blocks, card.Block{Line: words(fmt.Sprint("step ", i))})
	}
	messages := r.show(messageOf(c))
	if len(messages) != 2 || len(messages[0].Buttons) > 0 || !messages[1].Has("hermes asks (2/2 ", "step 59") || len(messages[1].Buttons) != 1 {
		t.Errorf("got %d messages:\n%s", len(messages), together(messages).Text)
	}
}

// A link preview is a GET by Slack: nothing may ask for one, and no button may be a link.
func TestNothingIsFetchedForAPreview(t *testing.T) {
	r := socketRig(t)
	card, _ := everywhere("https://example.com/approve")
	r.replies["go"], r.replies["/login"] = bot.Reply{Card: remark("https://example.com/a")}, bot.Reply{Card: &card}
	m := r.post(card)
	r.press(r.ada, m.Screen, "Go")
	r.must(r.ada.Command("login"))
	_, err := r.ada.WaitPrivate(r.ctx, "/approve")
	r.must(err)
	for _, m := range append(r.ada.Private(), m) {
		if m.Unfurls || len(m.Labels()) != len(m.Buttons) {
			t.Errorf("unfurls = %v, buttons = %+v", m.Unfurls, m.Buttons)
		}
	}
}
