package bot_test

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
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// A call is one attempt that a platform saw.
type call struct {
	bot.Message
	at time.Time
}

// platform is a Surface that records each attempt, and then does what the test says.
type platform struct {
	mu    sync.Mutex
	calls []call
	react func(ctx context.Context, m bot.Message) error
}

func (*platform) Name() review.Via                             { return review.ViaSlack }
func (*platform) Pace() time.Duration                          { return time.Second }
func (*platform) Health() bot.Check                            { return bot.Check{} }
func (*platform) Doctor(context.Context, []string) []bot.Check { return nil }

func (*platform) Listen(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (p *platform) Show(ctx context.Context, m bot.Message) error {
	p.mu.Lock()
	p.calls = append(p.calls, call{m, time.Now()})
	react := p.react
	p.mu.Unlock()
	if react != nil {
		if err := react(ctx, m); err != nil {
			return err
		}
	}
	return m.Save(ctx, json.RawMessage(`"`+m.Key+`"`))
}

func (p *platform) on(react func(context.Context, bot.Message) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.react = react
}

func (p *platform) failWith(err error) {
	p.on(func(context.Context, bot.Message) error { return err })
}

func (p *platform) seen() []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// A rig is an engine with the agent hermes and its owner Ada, who is on Slack.
type rig struct {
	*testing.T
	kit    *testkit.Kit
	bot    *bot.Bot
	chat   *platform
	hermes testkit.Caller
	ada    testkit.Caller
}

const adaID = "U0000ADA1"

func chatUser(id string) review.ChatUser {
	return review.ChatUser{Platform: review.ViaSlack, ID: id, FullMember: true}
}

// inBubble runs a test in fake time.
func inBubble(t *testing.T, test func(*rig), options ...func(*review.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t, append(options, func(c *review.Config) { c.Surfaces = []review.Via{review.ViaSlack} })...)
		r := &rig{T: t, kit: kit, bot: bot.New(kit.Engine, bot.Config{}), chat: &platform{}}
		r.ada = kit.Person(review.Person{Name: "Ada", Admin: true, SlackID: adaID})
		r.hermes = kit.Agent("hermes", "Ada")
		test(r)
	})
}

func (r *rig) run(b *bot.Bot, callbacks bot.Callbacks) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx, callbacks, r.chat) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

// elapse moves the bubble's clock.
func elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) ask(q review.Request) *review.Review {
	r.Helper()
	return testkit.Must(r.kit.Ask(r.Context(), r.hermes.Actor, q))(r)
}

func (r *rig) get(id string) *review.Review {
	r.Helper()
	return testkit.Must(r.kit.Get(r.Context(), r.hermes.Actor, id))(r)
}

func (r *rig) answer(id, choice string) {
	r.Helper()
	testkit.Must(r.kit.Answer(r.Context(), r.ada.Actor, id, review.Ballot{Choice: choice}))(r)
}

func (r *rig) submit(command, session string) review.Verdict {
	r.Helper()
	return testkit.Must(r.kit.Submit(r.Context(), r.hermes.Actor, review.ActionRequest{
		Action:  action.Action{Kind: action.Shell, Command: command, Cwd: "/srv/app"},
		Session: review.SessionInfo{ID: session, Turn: "1", Workspace: "/srv/app", Intent: "Set up the folders."},
	}))(r)
}

// calls fails the test unless the platform saw just so many.
func (r *rig) calls(want int) []call {
	r.Helper()
	calls := r.chat.seen()
	if len(calls) != want {
		r.Fatalf("the platform saw %d calls, want %d", len(calls), want)
	}
	return calls
}

func textOf(card bot.Card) string {
	lines := []string{card.Title.String()}
	for _, block := range card.Blocks {
		lines = append(lines, block.Line.String(), block.Text)
	}
	for _, item := range card.Items {
		lines = append(lines, item.Label.String(), item.Note.String())
	}
	return strings.Join(append(lines, card.Footer.String()), "\n")
}

func (r *rig) says(card *bot.Card, wants ...string) {
	r.Helper()
	if card == nil {
		r.Fatalf("want a card that says %q", wants)
	}
	for _, want := range wants {
		if text := textOf(*card); !strings.Contains(text, want) {
			r.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func controls(card *bot.Card) map[string]string {
	byLabel := map[string]string{}
	for _, item := range card.Items {
		byLabel[item.Button.Label] = item.Button.Control
	}
	for _, button := range card.Buttons {
		byLabel[button.Label] = button.Control
	}
	return byLabel
}

func (r *rig) press(card *bot.Card, label string) bot.Reply {
	r.Helper()
	control, ok := controls(card)[label]
	if !ok {
		r.Fatalf("no button %q among %v", label, controls(card))
	}
	return r.bot.Click(r.Context(), chatUser(adaID), control)
}

// latest is the card that was shown last, once the worker has had time.
func (r *rig) latest() *bot.Card {
	elapse(10 * time.Second)
	calls := r.chat.seen()
	return &calls[len(calls)-1].Card
}
