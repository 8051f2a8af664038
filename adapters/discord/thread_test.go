package discord

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
)

func (r *rig) newHead() *delivery.Message {
	head := r.delivery(card.Card{Title: card.Line{{Text: "Session"}}})
	head.ThreadName = "hermes: release"
	return head
}

// session posts a head, and returns its ID and a way to make cards that belong in its thread.
func (r *rig) session() (id string, inside func(card.Card) *delivery.Message) {
	r.t.Helper()
	head := r.newHead()
	return newest(r.show(head)).ID, func(c card.Card) *delivery.Message {
		m := r.delivery(c)
		m.Thread = head.State
		return m
	}
}

func newest(messages []discordtest.Message) discordtest.Message { return messages[len(messages)-1] }

func TestACardInAThreadPingsIsAnsweredAndEdited(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.listen(r.surface())
		head, inside := r.session()
		same(t, "name", r.fake.ThreadName(head), "hermes: release")
		team := r.fake.AddRole("sre", true)
		r.ada.SetRoles(team)
		m := inside(largest("x"))
		m.Card.Mentions = []card.Mention{{ID: r.ada.ID}, {ID: team, Group: true}}
		shown := r.show(m)[1:]
		same(t, "pinged", shown[0].Pinged, []string{r.ada.ID, team})
		for _, part := range shown {
			same(t, "thread", part.Thread, head)
		}
		r.click(r.ada, newest(shown), "Add a comment")
		same(t, "roles of the click", r.script.heard()[0].User.Groups, []string{team})
		m.Card, m.Thread = decided(), nil
		same(t, "text", allText(r.show(m)), "Session\nada approved")
	})
}

func TestAHeadGetsItsThreadAfterAnyLostAnswer(t *testing.T) {
	t.Parallel()
	for _, route := range []string{discordtest.RoutePost, "/threads"} {
		t.Run(route, func(t *testing.T) {
			r := newRig(t)
			head := r.newHead()
			head.ThreadName = strings.Repeat("😀", 100)
			r.fake.Inject(discordtest.Fault{Kind: discordtest.StoreThenFail, Route: route, Times: 1})
			same(t, "lasting", r.showFails(head).Lasting, false)
			r.fake.Advance(time.Hour)
			head.UnsureSince = time.Now()
			r.show(head)
			m := r.delivery(everyday())
			m.Thread = head.State
			shown := r.show(m)
			same(t, "messages", len(shown), 2)
			same(t, "thread", shown[1].Thread, shown[0].ID)
		})
	}
}

func TestWithoutThreadsCardsGoInTheChannelAndRefusalsDoNotPileUp(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]func(*rig, *delivery.Message){
		"old permissions": func(r *rig, _ *delivery.Message) { r.fake.Grant(discordtest.WithoutThreads) },
		"direct message":  func(r *rig, m *delivery.Message) { m.Route.User = r.ada.ID },
		"in a thread":     func(r *rig, m *delivery.Message) { m.Route.Channel = r.fake.AddThread(discordtest.ChannelID) },
		"long rate limit": func(r *rig, _ *delivery.Message) {
			r.fake.Inject(discordtest.Fault{Kind: discordtest.RateLimit, Route: "/threads", RetryAfter: 5 * time.Minute})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s, where := r.surface(), &delivery.Message{}
			cause(r, where)
			for range 3 {
				head, m := r.newHead(), r.delivery(everyday())
				head.Route, m.Route = where.Route, where.Route
				r.must(s.Show(r.ctx, *head))
				m.Thread = head.State
				r.must(s.Show(r.ctx, *m))
				same(t, "beside the head", recordOf(m.State).Channel, recordOf(head.State).Channel)
			}
			same(t, "one try at most", strings.Count(strings.Join(r.fake.Requests(), " "), "/threads") <= 1, true)
		})
	}
}

func TestAPermissionGrantedLaterGivesARunningSessionItsThread(t *testing.T) {
	r := newRig(t)
	s, head := r.surface(), r.newHead()
	r.fake.Deny(discordtest.ChannelID, discordtest.CreateThreads)
	r.must(s.Show(r.ctx, *head))
	r.fake.Deny(discordtest.ChannelID, 0)
	s.refused.now = func() time.Time { return time.Now().Add(refusalMemory) }
	r.must(s.Show(r.ctx, *head))
	same(t, "name", r.fake.ThreadName(r.channel()[0].ID), head.ThreadName)
}

func TestAThreadThatTakesNoMessagesLosesNoCard(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cause func(*discordtest.Server, string)
		gone  bool
	}{
		"deleted":             {(*discordtest.Server).DeleteThread, true},
		"locked":              {(*discordtest.Server).Lock, true},
		"locked and archived": {func(s *discordtest.Server, id string) { s.Lock(id); s.Archive(id) }, true},
		"no permission":       {func(s *discordtest.Server, _ string) { s.Deny(discordtest.ChannelID, discordtest.SendInThreads) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			head, inside := r.session()
			earlier := inside(everyday())
			r.show(earlier)
			c.cause(r.fake, head)
			s := r.surface()
			for range 3 {
				m := inside(everyday())
				m.UnsureSince = time.Now()
				r.must(s.Show(r.ctx, *m))
				same(t, "in the channel", newest(r.channel()).ChannelID, discordtest.ChannelID)
			}
			same(t, "one refusal at most", r.fake.Forbidden() <= 1, true)
			if earlier.Card = decided(); c.gone {
				same(t, "gone", r.showFails(earlier).Gone, true)
			} else {
				same(t, "edited", r.show(earlier)[1].Text, "ada approved")
			}
		})
	}
}

func TestAnArchivedThreadIsReopened(t *testing.T) {
	r := newRig(t)
	head, inside := r.session()
	m := inside(everyday())
	r.fake.Archive(head)
	same(t, "thread", r.show(m)[1].Thread, head)
	r.fake.Archive(head)
	m.Card = decided()
	same(t, "text", r.show(m)[1].Text, "ada approved")
}

func TestALostAnswerIsFoundInTheThreadOrTheChannel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		denied discordtest.Permission
		posts  int
		then   func(*rig, *delivery.Message)
	}{
		"in the thread":         {0, 0, func(r *rig, _ *delivery.Message) { r.fake.Advance(time.Hour) }},
		"in the channel":        {discordtest.SendInThreads, 1, func(r *rig, _ *delivery.Message) { r.fake.Advance(time.Hour) }},
		"by nonce, from afar":   {0, 0, func(_ *rig, m *delivery.Message) { m.Thread = nil }},
		"only if it was posted": {0, 0, func(r *rig, m *delivery.Message) { r.fake.Advance(time.Hour); m.OnlyIfPosted = true }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			_, inside := r.session()
			m := inside(everyday())
			r.fake.Deny(discordtest.ChannelID, c.denied)
			r.fake.Inject(discordtest.Fault{Kind: discordtest.StoreThenFail, After: c.posts, Times: 1})
			same(t, "lasting", r.showFails(m).Lasting, false)
			r.fake.Deny(discordtest.ChannelID, 0)
			c.then(r, m)
			m.UnsureSince, m.Card = time.Now(), decided()
			same(t, "text", allText(r.show(m)), "Session\nada approved")
		})
	}
}

func TestOnlyIfPostedPostsNothingNew(t *testing.T) {
	r := newRig(t)
	m := r.delivery(decided())
	m.UnsureSince, m.OnlyIfPosted = time.Now(), true
	r.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Times: 1})
	same(t, "lasting", r.showFails(m).Lasting, false)
	for _, denied := range []discordtest.Permission{0, discordtest.ReadHistory, discordtest.ViewChannel} {
		r.fake.Deny(discordtest.ChannelID, denied)
		same(t, "messages and state", len(r.show(m))+len(m.State), 0)
	}
}

func TestAReplyFollowsItsCardAndABroadcastPointsToIt(t *testing.T) {
	r := newRig(t)
	head, inside := r.session()
	above := inside(everyday())
	waiting := r.show(above)[1].ID
	reply, broadcast, news := inside(decided()), inside(decided()), inside(decided())
	reply.Under, broadcast.Under, broadcast.Broadcast, news.Broadcast = above.State, above.State, true, true
	shown := newest(r.show(reply))
	same(t, "reply", []string{shown.Thread, shown.ReplyTo}, []string{head, waiting})

	thread := "https://discord.com/channels/" + discordtest.GuildID + "/" + head
	shown = newest(r.show(news))
	same(t, "news", []string{shown.Thread, shown.Text}, []string{"", "ada approved\nThread: " + thread})
	r.show(broadcast)
	broadcast.Under, broadcast.Thread, broadcast.Card.Tone = nil, nil, card.Bad
	shown = newest(r.show(broadcast))
	same(t, "broadcast, edited", []string{shown.Thread, shown.Text}, []string{"", "ada approved\nCard: " + thread + "/" + waiting})
}

func TestARoleTooLargeForAThreadIsCalledInTheChannel(t *testing.T) {
	r := newRig(t)
	team := r.fake.AddRole("everybody", true)
	for range 101 {
		r.fake.AddUser(discordtest.Profile{Name: "member", Roles: []string{team}})
	}
	_, inside := r.session()
	m := inside(everyday())
	m.Card.Mentions = []card.Mention{{ID: r.ada.ID}, {ID: team, Group: true}}
	r.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, After: 1, Times: 1})
	same(t, "lasting", r.showFails(m).Lasting, false)
	r.show(m)
	r.fake.Advance(time.Hour)
	shown := r.show(m)
	same(t, "messages", len(shown), 3)
	same(t, "pinged", slices.Concat(shown[1].Pinged, shown[2].Pinged), []string{r.ada.ID, team})
	same(t, "points to the card", shown[2].Thread == "" && strings.HasSuffix(shown[2].Text, "/"+shown[1].ID), true)
}
