// Package bottest runs a Bot on a real engine, in fake time, with a chat platform that records what it is told to show.
package bottest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// Name is the name of the Platform.
const Name = "chat"

func anyID(noun string) platform.Shape { return platform.Shape{Noun: noun, Pattern: `\w+`} }

// A Call is one attempt that a platform saw.
type Call struct {
	delivery.Message
	At time.Time
}

// Platform is a Surface that records each attempt, and then does what the test says.
type Platform struct {
	mu    sync.Mutex
	calls []Call
	react func(ctx context.Context, m delivery.Message) error
}

// Name is part of bot.Surface.
func (*Platform) Name() identity.Via { return Name }

// Pace is a second.
func (*Platform) Pace() time.Duration { return time.Second }

// Health is always good.
func (*Platform) Health() bot.Check { return bot.Check{} }

// Doctor finds nothing.
func (*Platform) Doctor(context.Context, []string) []bot.Check { return nil }

// Listen waits: tests call the Bot themselves.
func (*Platform) Listen(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// Show records the attempt, and saves the message's key as its state.
func (p *Platform) Show(ctx context.Context, m delivery.Message) error {
	p.mu.Lock()
	p.calls = append(p.calls, Call{m, time.Now()})
	react := p.react
	p.mu.Unlock()
	if react != nil {
		if err := react(ctx, m); err != nil {
			return err
		}
	}
	if m.OnlyIfPosted {
		return nil
	}
	return m.Save(ctx, json.RawMessage(`"`+m.Key+`"`))
}

// On sets what later attempts do. Nil lets them succeed.
func (p *Platform) On(react func(context.Context, delivery.Message) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.react = react
}

// FailWith makes later attempts fail.
func (p *Platform) FailWith(err error) {
	p.On(func(context.Context, delivery.Message) error { return err })
}

// Seen is every attempt so far.
func (p *Platform) Seen() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// A Rig is an engine with the agent hermes and its owner Ada, who is in chat.
type Rig struct {
	*testing.T
	Kit    *testkit.Kit
	Bot    *bot.Bot
	Chat   *Platform
	Hermes testkit.Caller
	Ada    testkit.Caller
}

// AdaID is Ada's ID in chat.
const AdaID = "U0000ADA1"

// ChatUser is the full member with that ID.
func ChatUser(id string) identity.ChatUser {
	return identity.ChatUser{Platform: Name, ID: id, FullMember: true}
}

// InBubble runs a test in fake time.
func InBubble(t *testing.T, test func(*Rig), options ...func(*review.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t, append(options, func(c *review.Config) {
			c.Platforms = platform.List{{Name: Name, Title: "Chat", User: anyID("user"), Channel: anyID("channel")}}
			c.Surfaces = []identity.Via{Name}
		})...)
		r := &Rig{T: t, Kit: kit, Bot: bot.New(kit.Engine, bot.Config{Unsent: kit.Unsent, Feed: kit.Feed}), Chat: &Platform{}}
		r.Ada = kit.Person(identity.Person{Name: "Ada", Admin: true, Accounts: platform.IDs{Name: AdaID}})
		r.Hermes = kit.Agent("hermes", "Ada")
		test(r)
	})
}

// Run runs a Bot until it is stopped, or the test ends.
func (r *Rig) Run(b *bot.Bot, callbacks delivery.Callbacks) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx, callbacks, r.Chat) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

// Elapse moves the bubble's clock.
func Elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Ask asks as hermes.
func (r *Rig) Ask(q review.Request) *review.Review {
	r.Helper()
	return testkit.Must(r.Kit.Ask(r.Context(), r.Hermes.Actor, q))(r)
}

// Get reads a review as hermes.
func (r *Rig) Get(id string) *review.Review {
	r.Helper()
	return testkit.Must(r.Kit.Get(r.Context(), r.Hermes.Actor, id))(r)
}

// Answer answers as Ada.
func (r *Rig) Answer(id, choice string) {
	r.Helper()
	testkit.Must(r.Kit.Answer(r.Context(), r.Ada.Actor, id, review.Ballot{Choice: choice}))(r)
}

// Submit has hermes ask to run a command.
func (r *Rig) Submit(command, session string) review.Verdict {
	r.Helper()
	return testkit.Must(r.Kit.Submit(r.Context(), r.Hermes.Actor, review.ActionRequest{
		Action:  action.Action{Kind: action.Shell, Command: command, Cwd: "/srv/app"},
		Session: review.SessionInfo{ID: session, Turn: "1", Workspace: "/srv/app", Intent: "Set up the folders."},
	}))(r)
}

// Calls fails the test unless the platform saw just so many.
func (r *Rig) Calls(want int) []Call {
	r.Helper()
	calls := r.Chat.Seen()
	if len(calls) != want {
		r.Fatalf("the platform saw %d calls, want %d", len(calls), want)
	}
	return calls
}

func textOf(c card.Card) string {
	lines := []string{c.Title.String()}
	for _, block := range c.Blocks {
		lines = append(lines, block.Line.String(), block.Text)
		for _, row := range block.Rows {
			lines = append(lines, row.Line.String())
		}
	}
	for _, item := range c.Items {
		lines = append(lines, item.Label.String(), item.Note.String())
	}
	return strings.Join(append(lines, c.Footer.String()), "\n")
}

// Says fails the test unless the card holds each text.
func (r *Rig) Says(c *card.Card, wants ...string) {
	r.Helper()
	if c == nil {
		r.Fatalf("want a card that says %q", wants)
	}
	for _, want := range wants {
		if text := textOf(*c); !strings.Contains(text, want) {
			r.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// Controls maps the labels of a card's buttons and menu entries to their controls.
func Controls(c *card.Card) map[string]string {
	byLabel := map[string]string{}
	for _, item := range c.Items {
		byLabel[item.Button.Label] = item.Button.Control
	}
	for _, button := range slices.Concat(c.Buttons, c.Menu) {
		byLabel[button.Label] = button.Control
	}
	return byLabel
}

// Press clicks a button as Ada.
func (r *Rig) Press(c *card.Card, label string) bot.Reply {
	r.Helper()
	control, ok := Controls(c)[label]
	if !ok {
		r.Fatalf("no button %q among %v", label, Controls(c))
	}
	return r.Bot.Click(r.Context(), ChatUser(AdaID), control)
}

// Latest is the card that was shown last, once the worker has had time. A thread's head doesn't count.
func (r *Rig) Latest() *card.Card {
	Elapse(10 * time.Second)
	calls := slices.DeleteFunc(r.Chat.Seen(), func(c Call) bool { return c.ThreadName != "" })
	return &calls[len(calls)-1].Card
}

// Question is a request with the default choices.
func Question(text string) review.Request { return review.Request{Question: text} }
