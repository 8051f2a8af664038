package discord

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

func commentForm() bot.Reply {
	return bot.Reply{Form: &card.Form{Control: "r1:form", Title: "Send back", Blocks: []card.Block{{Kind: card.Quote, Text: "Deploy *now*?"}},
		Fields: []card.Field{{ID: "why", Input: card.TextInput, Label: "Why?", Required: true, MaxLength: 2000}}}}
}

func TestAClickGetsAPrivateReplyAndLeavesTheCardAlone(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		card := r.question() // Posted by an earlier process.
		r.listen(r.surface())
		r.ada.SetRoles("7", "8")
		i := r.click(r.ada, card, "no")
		same(t, "reply", r.onlyReply(i).Text, "Noted.")
		same(t, "deferred", i.Deferred(), false)
		same(t, "heard", r.script.heard(), []heard{{Click: "r1:1",
			User: identity.ChatUser{Platform: Name, ID: r.ada.ID, Name: "ada", FullMember: true, Groups: []string{"7", "8"}}}})
		same(t, "edits", r.channel()[0].Edits, 0)
	})
}

func page(text string, file *card.File) bot.Reply {
	return bot.Reply{Card: &card.Card{Blocks: []card.Block{{Kind: card.Diff, Text: text}}, Buttons: []card.Button{{Label: "Next", Control: "next"}}, File: file}}
}

func TestPagesTurnInPlaceAndTheFileGoesWithThem(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.script.reply = func(call heard) bot.Reply {
			if call.Click == "next" {
				return page("+two", nil)
			}
			return page("+one", &card.File{Name: "main ü.diff", Text: "+one\n+two"})
		}
		r.listen(r.surface())
		one := r.onlyReply(r.click(r.ada, r.question(), "yes"))
		same(t, "file", one.Files[0].Name+" "+one.Files[0].Content, "main__.diff +one\n+two")
		two := r.onlyReply(r.click(r.ada, one, "Next"))
		same(t, "second page", []string{two.ID, two.Text}, []string{one.ID, "+two"})
		same(t, "files", len(two.Files), 0)
	})
}

func TestALargeFileFollowsItsFirstPage(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		whole := strings.Repeat("x", 8<<20)
		r.script.reply = func(heard) bot.Reply { return page("+one", &card.File{Name: "whole.txt", Text: whole}) }
		r.listen(r.surface())
		i := r.click(r.ada, r.question(), "yes")
		r.wait(func() bool { return len(i.Replies()) == 2 })
		file := i.Replies()[1]
		same(t, "private and whole", file.Private && file.Files[0].Content == whole, true)
	})
}

func TestTheCommandRunsBareOrWithAWord(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.script.reply = func(call heard) bot.Reply { return say("[" + call.Command + "]") }
		r.listen(r.surface())
		for _, text := range []string{"", "queue", "grants", "login", "dm on", "dm off", "help"} {
			i, err := r.ada.Command(r.ctx, discordtest.ChannelID, strings.TrimSpace("/countersign "+text))
			r.must(err)
			same(t, "reply", r.onlyReply(i).Text, "["+text+"]")
		}
	})
}

func TestOnlyFullMembersOfOurServerBringRoles(t *testing.T) {
	r := newRig(t)
	r.listen(r.surface())
	card := r.question()
	for _, profile := range []discordtest.Profile{{Name: "guest", Guest: true}, {Name: "unscreened", Pending: true}, {Name: "bot", Bot: true}, {Name: "outsider", Guild: "99"}} {
		profile.Roles = []string{"7"}
		u := r.fake.AddUser(profile)
		r.click(u, card, "yes")
		calls := r.script.heard()
		same(t, profile.Name, calls[len(calls)-1].User, identity.ChatUser{Platform: Name, ID: u.ID, Name: profile.Name})
	}
}

func TestEveryoneIsNoRole(t *testing.T) {
	r := newRig(t)
	s := r.surface()
	who := s.identify(t.Context(), interaction{GuildID: s.config.Guild, Member: &member{User: user{ID: "1"}, Roles: []string{s.config.Guild, "7"}}})
	same(t, "roles", who.Groups, []string{"7"})
}

func TestAClickInADirectMessageLooksRolesUp(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.listen(r.surface())
		m := r.delivery(everyday())
		m.Route.User = r.ada.ID
		r.show(m)
		standing := func() []string {
			r.click(r.ada, r.fake.Messages(r.ada.DirectChannel)[0], "yes")
			calls := r.script.heard()
			user := calls[len(calls)-1].User
			same(t, "full member", user.FullMember, user.Groups != nil)
			return user.Groups
		}
		r.ada.SetRoles("7")
		same(t, "roles", standing(), []string{"7"})
		r.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: discordtest.RouteMember, Times: 1})
		same(t, "roles in an outage", standing(), nil)
		r.ada.Leave()
		same(t, "roles after leaving", standing(), nil)
	})
}

// slow makes every reply wait until the adapter has asked Discord for more time.
func (r *rig) slow(s *Surface, reply func(heard) bot.Reply) {
	s.timing.patience = time.Millisecond
	r.script.reply = func(call heard) bot.Reply {
		calls := len(r.script.heard())
		if r.fake.Wait(r.ctx, func() bool {
			return strings.Count(strings.Join(r.fake.Requests(), "\n"), discordtest.RouteCallback) >= calls
		}) != nil {
			r.t.Error("the adapter never asked for more time")
		}
		return reply(call)
	}
}

func TestASlowReplyAsksForTimeAndStillArrives(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		s := r.surface()
		r.slow(s, func(call heard) bot.Reply { return page(call.Click, nil) })
		r.listen(s)
		i := r.click(r.ada, r.question(), "yes")
		one := r.onlyReply(i)
		same(t, "deferred reply", i.Deferred() && one.Text == "r1:0", true)

		i = r.click(r.ada, one, "Next")
		r.wait(func() bool { return len(i.Replies()) > 0 })
		same(t, "turned in place", []string{r.onlyReply(i).ID, r.onlyReply(i).Text}, []string{one.ID, "next"})
		same(t, "edits of the public card", r.channel()[0].Edits, 0)
	})
}

func TestAReplyThatDiscordRefusesIsLoggedWithoutItsToken(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]func(*rig){
		"too late":     func(r *rig) { r.fake.Advance(4 * time.Second) },
		"rate limited": func(r *rig) { r.fake.Inject(discordtest.Fault{Kind: discordtest.RateLimit, RetryAfter: time.Hour}) },
		"unreachable":  func(r *rig) { r.fake.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script.reply = func(heard) bot.Reply { cause(r); return say("Noted.") }
			r.listen(r.surface())
			r.clickAndWalkAway(r.question())
			r.waitForLog("Could not reply", 1)
			same(t, "decisions", len(r.script.heard()), 1)
		})
	}
}

// clickAndWalkAway clicks without waiting for a response.
func (r *rig) clickAndWalkAway(card discordtest.Message) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := r.ada.Click(r.ctx, card, "yes")
		result <- err
	}()
	return result
}

func TestAPanicEndsOneInteractionAlone(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.script.reply = func(call heard) bot.Reply {
			if call.Click == "r1:0" {
				panic("boom")
			}
			return say("Noted.")
		}
		r.listen(r.surface())
		card := r.question()
		r.clickAndWalkAway(card)
		r.waitForLog("boom", 1)
		same(t, "next reply", r.onlyReply(r.click(r.ada, card, "no")).Text, "Noted.")
	})
}

func TestShutdownLetsAClickFinish(t *testing.T) {
	r := newRig(t)
	r.script.reply = func(heard) bot.Reply {
		if err := r.fake.Wait(r.ctx, func() bool { return r.fake.Connections() == 0 }); err != nil {
			t.Error(err)
		}
		return say("Noted.")
	}
	stop := r.listen(r.surface())
	result := r.clickAndWalkAway(r.question())
	<-r.script.claimed
	stop()
	r.must(<-result)
}
