package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/identity"
)

// heard is one call that reached the conversation.
type heard struct {
	User       identity.ChatUser
	Click      string
	Submission bot.Submission
	Command    string
}

// script is a conversation that records what the adapter made of an interaction, and gives the test's reply.
type script struct {
	bot.Conversation
	reply func(heard) bot.Reply

	mu      sync.Mutex
	calls   []heard
	claims  []string
	claimed chan struct{}
}

func (s *script) Claim(_ context.Context, _ identity.Via, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := !slices.Contains(s.claims, id)
	s.claims = append(s.claims, id)
	s.claimed <- struct{}{}
	return first
}

func (s *script) hear(call heard) bot.Reply {
	s.mu.Lock()
	s.calls = append(s.calls, call)
	s.mu.Unlock()
	return s.reply(call)
}

func (s *script) heard() []heard {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *script) Click(_ context.Context, user identity.ChatUser, control string) bot.Reply {
	return s.hear(heard{User: user, Click: control})
}

func (s *script) Submit(_ context.Context, user identity.ChatUser, submitted bot.Submission) bot.Reply {
	return s.hear(heard{User: user, Submission: submitted})
}

func (s *script) Command(_ context.Context, user identity.ChatUser, text string, _ ...bot.Option) bot.Reply {
	return s.hear(heard{User: user, Command: text})
}

func say(text string) bot.Reply { return bot.Reply{Card: &card.Card{Title: card.Line{{Text: text}}}} }

// logs is a log that a test can wait on.
type logs struct {
	mu      sync.Mutex
	text    bytes.Buffer
	written chan struct{}
}

func (l *logs) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.written <- struct{}{}:
	default:
	}
	return l.text.Write(p)
}

func (l *logs) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

type rig struct {
	t      *testing.T
	ctx    context.Context
	fake   *discordtest.Server
	config Config
	script *script
	logs   *logs
	ada    *discordtest.User
	cards  int
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	fake := discordtest.New(t)
	r := &rig{t: t, ctx: ctx, fake: fake, logs: &logs{written: make(chan struct{}, 1)},
		config: Config{Token: discordtest.Token, Guild: discordtest.GuildID, Channel: discordtest.ChannelID, APIURL: fake.URL()},
		script: &script{reply: func(heard) bot.Reply { return say("Noted.") }, claimed: make(chan struct{}, 100)},
		ada:    fake.AddUser(discordtest.Profile{Name: "ada"}),
	}
	t.Cleanup(func() { leaksNothing(t, r.logs.String()) })
	return r
}

func leaksNothing(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, discordtest.Token) || strings.Contains(text, "interaction-token") {
		t.Errorf("a token leaked into %q", text)
	}
}

// onBothTransports runs the test over the Gateway and over signed HTTP.
func onBothTransports(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	t.Run("gateway", func(t *testing.T) { test(t, newRig(t)) })
	t.Run("http", func(t *testing.T) {
		r := newRig(t)
		r.config.PublicKey = r.fake.PublicKey()
		test(t, r)
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) surface() *Surface {
	r.t.Helper()
	s, err := New(r.config, r.script, slog.New(slog.NewTextHandler(r.logs, nil)))
	r.must(err)
	s.timing.retries = backoff.Every(2 * time.Millisecond)
	return s
}

// run starts Listen, and returns what ends it and waits for its end.
func (r *rig) run(s *Surface) (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	ended := make(chan error, 1)
	go func() { ended <- s.Listen(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.t.Errorf("Listen: %v", err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// listen is run, once the surface takes clicks.
func (r *rig) listen(s *Surface) (stop func()) {
	r.t.Helper()
	before := r.fake.Connections()
	stop = r.run(s)
	if r.config.PublicKey == "" {
		r.wait(func() bool { return r.fake.Connections() > before })
		return stop
	}
	endpoint := httptest.NewServer(s)
	r.t.Cleanup(endpoint.Close)
	r.must(r.fake.SetEndpoint(r.ctx, endpoint.URL))
	r.wait(func() bool { return len(r.fake.Commands()) > 0 })
	return stop
}

func (r *rig) wait(done func() bool) {
	r.t.Helper()
	r.must(r.fake.Wait(r.ctx, done))
}

func (r *rig) waitForLog(text string, times int) {
	r.t.Helper()
	for strings.Count(r.logs.String(), text) < times {
		select {
		case <-r.logs.written:
		case <-r.ctx.Done():
			r.t.Fatalf("the log never said %q %d times:\n%s", text, times, r.logs)
		}
	}
}

// delivery is a message whose Save stores its state, as the worker's does.
func (r *rig) delivery(card card.Card) *delivery.Message {
	r.cards++
	m := &delivery.Message{Key: strings.Repeat("k", 19) + string(rune('A'+r.cards)), Card: card}
	m.Save = func(_ context.Context, state json.RawMessage) error {
		m.State = state
		return nil
	}
	return m
}

func (r *rig) show(m *delivery.Message) []discordtest.Message {
	r.t.Helper()
	r.must(r.surface().Show(r.ctx, *m))
	return r.channel()
}

func (r *rig) showFails(m *delivery.Message) *delivery.Failure {
	r.t.Helper()
	var failure *delivery.Failure
	if err := r.surface().Show(r.ctx, *m); !errors.As(err, &failure) {
		r.t.Fatalf("Show returned %v, want a failure", err)
	}
	leaksNothing(r.t, failure.Error())
	return failure
}

func (r *rig) channel() []discordtest.Message { return r.fake.Messages(discordtest.ChannelID) }

// question posts the everyday card and returns it.
func (r *rig) question() discordtest.Message {
	r.t.Helper()
	shown := r.show(r.delivery(everyday()))
	return shown[len(shown)-1]
}

func (r *rig) click(u *discordtest.User, m discordtest.Message, label string) *discordtest.Interaction {
	r.t.Helper()
	i, err := u.Click(r.ctx, m, label)
	r.must(err)
	return i
}

func (r *rig) onlyReply(i *discordtest.Interaction) discordtest.Message {
	r.t.Helper()
	replies := i.Replies()
	if len(replies) != 1 || !replies[0].Private {
		r.t.Fatalf("want one private reply, got %+v", replies)
	}
	return replies[0]
}

func everyday() card.Card {
	return card.Card{
		Summary: "hermes asks: Deploy?", Tone: card.Waiting,
		Title:   card.Line{{Kind: card.Untrusted, Text: "hermes"}, {Text: " asks"}},
		Blocks:  []card.Block{{Kind: card.Quote, Text: "Deploy?"}},
		Buttons: []card.Button{{Label: "yes", Control: "r1:0", Style: card.Primary}, {Label: "no", Control: "r1:1", Style: card.Danger}},
	}
}

// largest is the largest legal question, made of one character.
func largest(char string) card.Card {
	c := everyday()
	c.Summary, c.Buttons = strings.Repeat("s", 150), []card.Button{{Label: "Add a comment", Control: "comment"}}
	c.Blocks = []card.Block{
		{Kind: card.Quote, Text: strings.Repeat(char, 2000)},
		{Kind: card.Quote, Line: card.Line{{Text: "Context"}}, Text: strings.Repeat(char, 2000)},
	}
	for _, digit := range strings.Split("0123456789", "") {
		c.Items = append(c.Items, card.Item{
			Label:  card.Line{{Kind: card.Untrusted, Text: strings.Repeat(char, 119) + digit, Bold: true}},
			Note:   card.Line{{Kind: card.Untrusted, Text: digit + strings.Repeat(char, 199)}},
			Button: card.Button{Label: "Choice " + digit, Control: "r1:" + digit},
		})
	}
	return c
}

func allText(messages []discordtest.Message) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "\n")
}
