package discord

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
)

func decided() card.Card { return card.Card{Tone: card.Good, Title: card.Line{{Text: "ada approved"}}} }

func TestAnEditMayNeedMoreOrFewerMessages(t *testing.T) {
	r := newRig(t)
	m := r.delivery(everyday())
	first := r.show(m)[0]
	for range 2 { // Growing again must not get a deleted message back for its nonce.
		m.Card = largest("x")
		grown := r.show(m)
		same(t, "characters", strings.Count(allText(grown), "x"), 2*2000+10*318+1)
		same(t, "the late message answers the first", grown[1].ReplyTo, first.ID)
		same(t, "buttons left on the first message", grown[0].Labels(), nil)

		m.Card = decided()
		shown := r.show(m)
		same(t, "text", allText(shown), "ada approved")
		same(t, "message", shown[0].ID, first.ID)
		same(t, "buttons", shown[0].Buttons, nil)
	}
}

// Another node can post between the messages of a card, and two cards can begin with the same words.
func TestEveryLaterMessageRepliesToTheFirst(t *testing.T) {
	r := newRig(t)
	shown := r.show(r.delivery(largest("😀")))
	same(t, "several messages", len(shown) > 2, true)
	for _, later := range shown[1:] {
		same(t, "replies to", later.ReplyTo, shown[0].ID)
	}
}

func TestALostAnswerNeverPostsTwice(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(*rig){
		"within the nonce's life, with no history": func(r *rig) { r.fake.Deny(discordtest.ChannelID, discordtest.ReadHistory) },
		"after the nonce's life":                   func(r *rig) { r.fake.Advance(time.Hour) },
		"under a page of newer messages": func(r *rig) {
			s := r.surface()
			for i := range historyPage + 5 {
				other := r.delivery(card.Card{Title: card.Line{{Text: "other"}}})
				other.Key = strings.Repeat("o", 18) + string(rune('A'+i/26)) + string(rune('A'+i%26))
				r.fake.Advance(time.Minute)
				r.must(s.Show(r.ctx, *other))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			m := r.delivery(everyday())
			r.fake.Inject(discordtest.Fault{Kind: discordtest.StoreThenFail, Times: 1})
			same(t, "lasting", r.showFails(m).Lasting, false)
			then(r)
			m.UnsureSince, m.Card = time.Now().Add(-time.Minute), decided()
			shown := slices.DeleteFunc(r.show(m), func(m discordtest.Message) bool { return m.Text == "other" })
			same(t, "text", allText(shown), "ada approved")
		})
	}
}

func TestACrashBetweenMessagesLeavesNoStrayButtons(t *testing.T) {
	r := newRig(t)
	m := r.delivery(largest("x"))
	save, saves, crash := m.Save, 0, errors.New("killed")
	m.Save = func(ctx context.Context, state json.RawMessage) error {
		if saves++; saves == 2 {
			return crash
		}
		return save(ctx, state)
	}
	same(t, "lasting", r.showFails(m).Lasting, false)
	same(t, "posted before stopping", len(r.channel()), 2)
	r.fake.Advance(time.Hour)
	m.UnsureSince, m.Card = time.Now(), decided()
	same(t, "text", allText(r.show(m)), "ada approved")
}

func TestALongCardGetsThroughATightRateLimit(t *testing.T) {
	r := newRig(t)
	r.fake.SetRateLimit(1, time.Hour)
	m := r.delivery(card.Card{})
	for _, char := range []string{"😀", "🙂"} {
		m.Card = largest(char)
		parts := len(layOut(m.Card))
		for range parts - 1 {
			failure := r.showFails(m)
			same(t, "asked to wait", failure.RetryAfter > 59*time.Minute && !failure.Everywhere && !failure.Lasting, true)
			r.fake.Advance(failure.RetryAfter)
		}
		same(t, "characters", strings.Count(allText(r.show(m)), char), 2*2000+10*318)
		r.fake.Advance(time.Hour)
	}
}

func TestAnEditThatFailedButTookEffectIsPutRight(t *testing.T) {
	r := newRig(t)
	m := r.delivery(everyday())
	before := allText(r.show(m))
	r.fake.Inject(discordtest.Fault{Kind: discordtest.StoreThenFail, Times: 1})
	m.Card = decided()
	same(t, "lasting", r.showFails(m).Lasting, false)
	m.Card = everyday()
	same(t, "text", allText(r.show(m)), before)
}

func TestADeletedCardIsGoneWithAllItsMessages(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]card.Card{"one message": everyday(), "several": largest("x")} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			m := r.delivery(c)
			r.fake.Delete(r.show(m)[0].ID)
			m.Card.Tone = card.Warning
			same(t, "gone", r.showFails(m).Gone, true)
			same(t, "left", len(r.channel()), 0)
		})
	}
}

func TestRepliesStandUnderTheirCardWhereTheyCan(t *testing.T) {
	r := newRig(t)
	c := r.delivery(everyday())
	parent := r.show(c)[0].ID
	replyTo := func() string {
		warning := r.delivery(card.Card{Title: card.Line{{Text: "Still waiting"}}})
		warning.Under = c.State
		shown := r.show(warning)
		return shown[len(shown)-1].ReplyTo
	}
	same(t, "parent", replyTo(), parent)
	r.fake.Deny(discordtest.ChannelID, discordtest.ReadHistory)
	same(t, "parent, with no history", replyTo(), "")
	r.fake.Deny(discordtest.ChannelID, 0)
	r.fake.Delete(parent)
	same(t, "deleted parent", replyTo(), "")
	same(t, "warnings", len(r.channel()), 3)
}

func TestRoutes(t *testing.T) {
	r := newRig(t)
	team, direct, moved := r.delivery(everyday()), r.delivery(everyday()), r.delivery(everyday())
	team.Route.Channel, direct.Route.User = r.fake.AddChannel(), r.ada.ID
	r.show(team)
	r.show(direct)
	r.show(moved)
	r.config.Channel = r.fake.AddChannel()
	for _, m := range []*delivery.Message{team, direct, moved} {
		m.Card = decided()
		r.show(m)
	}
	for _, channel := range []string{team.Route.Channel, r.ada.DirectChannel, discordtest.ChannelID} {
		same(t, "channel "+channel, allText(r.fake.Messages(channel)), "ada approved")
	}
}

func TestFailuresSayWhatToDo(t *testing.T) {
	t.Parallel()
	inject := func(fault discordtest.Fault) func(*rig, *delivery.Message) {
		return func(r *rig, _ *delivery.Message) { r.fake.Inject(fault) }
	}
	deny := func(p discordtest.Permission) func(*rig, *delivery.Message) {
		return func(r *rig, _ *delivery.Message) { r.fake.Deny(discordtest.ChannelID, p) }
	}
	for name, c := range map[string]struct {
		cause   func(*rig, *delivery.Message)
		says    string
		lasting bool
		wait    time.Duration
	}{
		"outage":       {inject(discordtest.Fault{Kind: discordtest.Outage}), "502", false, 0},
		"rate limit":   {inject(discordtest.Fault{Kind: discordtest.RateLimit, RetryAfter: 90500 * time.Millisecond}), "rate", false, 90500 * time.Millisecond},
		"unreachable":  {func(r *rig, _ *delivery.Message) { r.fake.Close() }, "could not be reached", false, 0},
		"bad token":    {func(r *rig, _ *delivery.Message) { r.config.Token = "wrong" }, "COUNTERSIGN_DISCORD_BOT_TOKEN", true, 0},
		"no access":    {deny(discordtest.ViewChannel), "no access to Discord channel " + discordtest.ChannelID, true, 0},
		"can't send":   {deny(discordtest.SendMessages), "Send Messages", true, 0},
		"no channel":   {func(_ *rig, m *delivery.Message) { m.Route.Channel = "42" }, "COUNTERSIGN_DISCORD_CHANNEL", true, 0},
		"path as ID":   {func(_ *rig, m *delivery.Message) { m.Route.Channel = "../users/@me" }, "has no channel", true, 0},
		"no such user": {func(_ *rig, m *delivery.Message) { m.Route.User = "42" }, "Settings → People", true, 0},
		"closed direct messages": {func(r *rig, m *delivery.Message) {
			m.Route.User = r.fake.AddUser(discordtest.Profile{Name: "bo", ClosedDirect: true}).ID
		}, "dm off", true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			m := r.delivery(everyday())
			c.cause(r, m)
			failure := r.showFails(m)
			if !strings.Contains(failure.Error(), c.says) || failure.Lasting != c.lasting || failure.RetryAfter != c.wait || failure.Gone {
				t.Errorf("got %#v", failure)
			}
			if posts := strings.Count(strings.Join(r.fake.Requests(), "\n"), discordtest.RoutePost); posts > 1 {
				t.Errorf("one attempt made %d posts", posts)
			}
		})
	}
}

func TestALimitFromDiscordsEdgeHoldsEverywhere(t *testing.T) {
	t.Parallel()
	failure := explain(newRefusal(429, map[string][]string{"Retry-After": {"600"}}, []byte("<html>error 1015</html>")), "channel 1")
	same(t, "failure", failure, &delivery.Failure{Problem: "Discord is limiting our rate.", RetryAfter: 10 * time.Minute, Everywhere: true})
}

func TestAStalledPostEndsWithItsContext(t *testing.T) {
	r := newRig(t)
	r.fake.Inject(discordtest.Fault{Kind: discordtest.Stall})
	ctx, cancel := context.WithCancel(r.ctx)
	s, ended := r.surface(), make(chan error)
	go func() { ended <- s.Show(ctx, *r.delivery(everyday())) }()
	r.wait(func() bool { return len(r.fake.Requests()) == 1 })
	cancel()
	if err := <-ended; err == nil || !strings.Contains(err.Error(), context.Canceled.Error()) {
		t.Errorf("Show returned %v", err)
	}
}
