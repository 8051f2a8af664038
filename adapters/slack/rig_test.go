package slack_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/identity"
)

// script is a conversation that gives set replies, and notes what reached it.
type script struct {
	mu      sync.Mutex
	replies map[string]bot.Reply
	groups  []string
	// before runs ahead of each reply.
	before func()
	heard  []heard
	homes  int
}

type heard struct {
	User identity.ChatUser
	bot.Submission
}

func (s *script) hear(user identity.ChatUser, what bot.Submission) bot.Reply {
	if s.before != nil {
		s.before()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, heard{user, what})
	if reply, ok := s.replies[what.Control]; ok {
		return reply
	}
	return bot.Reply{Card: remark("Heard " + what.Control), Done: true}
}

func (s *script) Click(_ context.Context, user identity.ChatUser, control string) bot.Reply {
	return s.hear(user, bot.Submission{Control: control})
}

func (s *script) Submit(_ context.Context, user identity.ChatUser, what bot.Submission) bot.Reply {
	return s.hear(user, what)
}

func (s *script) Command(_ context.Context, user identity.ChatUser, text string, _ ...bot.Option) bot.Reply {
	return s.hear(user, bot.Submission{Control: "/" + text})
}

func (s *script) Home(context.Context, identity.ChatUser) card.Card {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.homes++
	card := question("Ship it?", "yes", "no", "revise")
	card.Title = words("Queue, version " + string(rune('0'+s.homes)))
	return card
}

func (s *script) Groups(context.Context, identity.Via) ([]string, error) { return s.groups, nil }

func (s *script) Claim(context.Context, identity.Via, string) bool { return true }

func (s *script) all() []heard {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]heard(nil), s.heard...)
}

func words(text string) card.Line     { return card.Line{{Text: text}} }
func untrusted(text string) card.Line { return card.Line{{Kind: card.Untrusted, Text: text}} }
func remark(text string) *card.Card   { return &card.Card{Summary: text, Title: words(text)} }

// question has a row of buttons whose controls are their labels.
func question(text string, labels ...string) card.Card {
	c := card.Card{Summary: "hermes asks", Title: words("hermes asks"), Blocks: []card.Block{{Kind: card.Quote, Text: text}}}
	for _, label := range labels {
		c.Buttons = append(c.Buttons, card.Button{Label: label, Control: label})
	}
	return c
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// rig is an adapter, the fake that it talks to, and Ada, a full member.
type rig struct {
	*testing.T
	*script
	ctx     context.Context
	fake    *slacktest.Server
	config  slack.Config
	surface *slack.Surface
	ada     *slacktest.Person
	log     logBuffer
	// url is where the adapter serves HTTP, and stop ends its Listen.
	url  string
	stop func()
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, script: &script{replies: map[string]bot.Reply{}}, fake: slacktest.New(t)}
	r.fake.LiftRateLimits()
	r.ada = r.fake.AddUser(slacktest.User{ID: "U0ADA", Name: "ada", Email: "ada@example.com"})
	r.config = slack.Config{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, Channel: slacktest.Channel, APIURL: r.fake.APIURL(), Pace: time.Millisecond}
	r.restart()
	return r
}

func (r *rig) restart() {
	var err error
	r.surface, err = slack.New(r.config, r.script, slog.New(slog.NewTextHandler(&r.log, nil)))
	r.must(err)
}

func (r *rig) listen() {
	ctx, cancel := context.WithCancel(r.ctx)
	surface, ended := r.surface, make(chan error)
	go func() { ended <- surface.Listen(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.Errorf("Listen: %v", err)
		}
	})
	r.Cleanup(r.stop)
}

func socketRig(t *testing.T) *rig {
	r := newRig(t)
	r.listen()
	r.must(r.fake.WaitSockets(r.ctx, 2))
	return r
}

func httpRig(t *testing.T) *rig {
	r := newRig(t)
	r.config.AppToken, r.config.SigningSecret = "", slacktest.SigningSecret
	r.restart()
	r.listen()
	server := httptest.NewServer(r.surface)
	t.Cleanup(server.Close)
	r.url = server.URL
	r.fake.DeliverTo(server.URL)
	return r
}

func onBothTransports(t *testing.T, test func(r *rig)) {
	t.Parallel()
	t.Run("socket", func(t *testing.T) { test(socketRig(t)) })
	t.Run("http", func(t *testing.T) { test(httpRig(t)) })
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// messageOf is a message whose Save keeps its state, as the worker does.
func messageOf(card card.Card) *delivery.Message {
	m := &delivery.Message{Key: "key0123456789abcdefg", Card: card}
	m.Save = func(_ context.Context, state json.RawMessage) error {
		m.State = state
		return nil
	}
	return m
}

// show delivers m, and returns all that the bot has posted.
func (r *rig) show(m *delivery.Message) []slacktest.Message {
	r.Helper()
	r.must(r.surface.Show(r.ctx, *m))
	return r.fake.Messages()
}

func (r *rig) post(card card.Card) slacktest.Message {
	r.Helper()
	messages := r.show(messageOf(card))
	return messages[len(messages)-1]
}

func (r *rig) press(who *slacktest.Person, on slacktest.Screen, label string) slacktest.Reaction {
	r.Helper()
	button, err := on.Button(label)
	r.must(err)
	reaction, err := who.PressAndWait(r.ctx, button)
	r.must(err)
	return reaction
}

// healthWhen asks until the adapter's health is as wanted. Nothing signals that, so it polls.
func (r *rig) healthWhen(wanted func(bot.Check) bool) bot.Check {
	r.Helper()
	for tick := time.Tick(time.Millisecond); ; <-tick {
		if check := r.surface.Health(); wanted(check) {
			return check
		} else if r.ctx.Err() != nil {
			r.Fatalf("health stays %+v", check)
		}
	}
}
