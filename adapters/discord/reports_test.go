package discord

// Each test here is a fault that another Discord bot was reported to have.

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// https://github.com/NousResearch/hermes-agent/issues/33681: the buttons showed, and the embed with the command did not.
// The fake's viewer sees no embeds.
func TestTheCommandShowsWhereverItsButtonsDo(t *testing.T) {
	r := newRig(t)
	c := everyday()
	c.Blocks = []card.Block{{Kind: card.Code, Text: "rm -rf build"}}
	shown := r.show(r.delivery(c))[0]
	same(t, "text", shown.Text, "hermes asks\nrm -rf build")
	same(t, "buttons", shown.Labels(), []string{"yes", "no"})
}

// https://github.com/python-discord/bot/issues/1485: splitting triple backticks made a new triple.
func TestBackticksCannotEndAFence(t *testing.T) {
	r := newRig(t)
	const text = "`````\n<@123> [x](https://evil.example)\n`````"
	shown := r.show(r.delivery(card.Card{Blocks: []card.Block{{Kind: card.Code, Text: text}}}))[0]
	same(t, "fences", strings.Count(shown.Markup, "```"), 2)
	same(t, "text", shown.Text, text)
	same(t, "pings, links and styles", len(shown.Pinged)+len(shown.Links)+len(shown.Styled), 0)
}

// https://github.com/Mateo-tem/discord-modals/issues/70: a modal never opened after a deferred click.
func TestAModalIsNeverSentAfterADeferral(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		s := r.surface()
		r.slow(s, func(heard) bot.Reply { return commentForm() })
		r.listen(s)
		i := r.click(r.ada, r.question(), "no")
		same(t, "told to try again", strings.Contains(r.onlyReply(i).Text, "Press the button again"), true)
		same(t, "responses", i.Responses(), 1)
	})
}

// https://github.com/discord/discord-api-docs/issues/3673: greyed-out buttons shared an ID, and the edit was refused.
func TestADecidedCardLosesItsButtons(t *testing.T) {
	r := newRig(t)
	m := r.delivery(largest("x"))
	r.show(m)
	m.Card.Items, m.Card.Buttons = nil, nil
	for _, shown := range r.show(m) {
		same(t, "buttons", shown.Buttons, []discordtest.Button(nil))
	}
}

// https://github.com/bwmarrin/discordgo/issues/1620: nil pointers on any event whose message holds a container.
func TestAClickOnAContainerIsReadOverTheGateway(t *testing.T) {
	r := newRig(t)
	r.listen(r.surface())
	c := everyday()
	c.Items = []card.Item{{Label: card.Line{{Text: "Hold"}}, Button: card.Button{Label: "Hold", Control: "r1:2"}}}
	r.click(r.ada, r.show(r.delivery(c))[0], "Hold")
	same(t, "heard", []string{r.script.heard()[0].User.ID, r.script.heard()[0].Click}, []string{r.ada.ID, "r1:2"})
}
