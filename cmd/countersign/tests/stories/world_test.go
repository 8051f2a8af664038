package stories

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// patience only bounds a story that has gone wrong.
const patience = time.Minute

// A world is one installation: the agent hermes, its owner Ada, and a running bot.
type world struct {
	*testing.T
	driver
	kit    *testkit.Kit
	ada    person
	hermes testkit.Caller
	// attempted signals after each attempt at a delivery.
	attempted chan struct{}
	stop      func()
}

type person struct {
	testkit.Caller
	id string
}

func newWorld(t *testing.T, d driver, options ...func(*review.Config)) *world {
	w := &world{T: t, driver: d, attempted: make(chan struct{}, 1)}
	w.kit = testkit.New(t, append(options, func(c *review.Config) {
		c.Platforms, c.Surfaces = platform.List{d.platform()}, []identity.Via{identity.Via(d.platform().Name)}
	})...)
	w.ada = w.register(identity.Person{Name: "Ada", Admin: true})
	w.hermes = w.kit.Agent("hermes", "Ada")
	w.start(w.kit)
	t.Cleanup(func() { w.stop() })
	return w
}

// start runs a bot on a node, for the world's platform and any others.
func (w *world) start(node *testkit.Kit, others ...driver) {
	log := slog.New(slog.NewTextHandler(w.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	b := bot.New(node.Engine, bot.Config{Unsent: node.Unsent, Feed: node.Feed, Log: log, SweepInterval: time.Hour, Observe: func(delivery.Attempt) {
		select {
		case w.attempted <- struct{}{}:
		default:
		}
	}})
	surfaces := []bot.Surface{w.connect(b, log)}
	for _, other := range others {
		surfaces = append(surfaces, other.connect(b, log))
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx, nil, surfaces...) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
}

// restart leaves nothing of the old process but its database.
func (w *world) restart() {
	w.stop()
	w.start(w.kit.Node())
}

func (w *world) register(p identity.Person, groups ...string) person {
	id := w.addUser(p.Name, true, groups...)
	p.Accounts = platform.IDs{w.platform().Name: id}
	return person{Caller: w.kit.Person(p), id: id}
}

// until waits for a condition that only an attempt at a delivery can make true.
func (w *world) until(what string, condition func() bool) {
	w.Helper()
	deadline := time.After(patience)
	for !condition() {
		select {
		case <-w.attempted:
		case <-deadline:
			w.Fatalf("gave up waiting until %s; failing: %+v", what, w.failing())
		}
	}
}

func (w *world) failing() []review.Delivery {
	return testkit.Must(w.kit.FailingDeliveries(w.Context(), identity.Operator()))(w)
}

// settled is the messages on a route once everything owed has been delivered.
func (w *world) settled(route review.Route) []message {
	w.Helper()
	w.until("all is delivered", func() bool { return len(testkit.Must(w.kit.Backlog(w.Context(), identity.Operator()))(w)) == 0 })
	return w.messages(route)
}

func (w *world) channel() []message {
	w.Helper()
	return w.settled(review.Route{})
}

// card is the default channel's only message, but for heads.
func (w *world) card() message {
	w.Helper()
	return w.only(w.channel())
}

// withoutHeads leaves out the heads of sessions' threads.
func withoutHeads(messages []message) []message {
	return slices.DeleteFunc(slices.Clone(messages), func(m message) bool {
		title, _, _ := strings.Cut(m.text, "\n")
		return strings.Contains(title, "Session of ")
	})
}

func (w *world) only(messages []message) message {
	w.Helper()
	if messages = withoutHeads(messages); len(messages) != 1 {
		w.Fatalf("want one message, got %d: %q", len(messages), textOf(messages))
	}
	return messages[0]
}

// cardWith is the default channel's newest message that holds a text.
func (w *world) cardWith(text string) message {
	w.Helper()
	messages := withoutHeads(w.channel())
	for _, m := range slices.Backward(messages) {
		if strings.Contains(m.text, text) {
			return m
		}
	}
	w.Fatalf("no message holds %q: %q", text, textOf(messages))
	return message{}
}

func (w *world) ask(q review.Request) *review.Review {
	w.Helper()
	return testkit.Must(w.kit.Ask(w.Context(), w.hermes.Actor, q))(w)
}

func (w *world) get(id string) *review.Review {
	w.Helper()
	return testkit.Must(w.kit.Get(w.Context(), w.hermes.Actor, id))(w)
}

func session() review.SessionInfo {
	return review.SessionInfo{ID: "s1", Turn: "3", Device: "laptop", Workspace: "/srv/app", OSUser: "deploy", StartedAs: "claude --resume"}
}

func shell(command string) action.Action {
	return action.Action{Kind: action.Shell, Command: command, Cwd: "/srv/app"}
}

func (w *world) try(a action.Action, want review.Decision) review.Verdict {
	w.Helper()
	verdict := testkit.Must(w.kit.Submit(w.Context(), w.hermes.Actor, review.ActionRequest{Action: a, Session: session()}))(w)
	if verdict.Decision != want {
		w.Fatalf("the agent was told %+v, want %s", verdict, want)
	}
	return verdict
}

func (w *world) pass(d time.Duration) {
	w.Helper()
	w.kit.Clock.Advance(d)
	if err := w.kit.Sweep(w.Context()); err != nil {
		w.Fatal(err)
	}
}

func (m message) labels() []string {
	var labels []string
	for _, b := range m.buttons {
		labels = append(labels, b.label)
	}
	return labels
}

func (w *world) button(m message, label string) button {
	w.Helper()
	i := slices.Index(m.labels(), label)
	if i < 0 {
		w.Fatalf("no button %q among %q on %q", label, m.labels(), m.text)
	}
	return m.buttons[i]
}

func (w *world) press(userID string, m message, label string) response {
	w.Helper()
	return w.click(userID, m, w.button(m, label))
}

func (w *world) private(r response) message {
	w.Helper()
	if r.private == nil {
		w.Fatalf("want a private reply, got %+v", r)
	}
	return *r.private
}

func (w *world) form(r response) form {
	w.Helper()
	if r.form == nil {
		w.Fatalf("want a form, got the private reply %+v", r.private)
	}
	return *r.form
}

// submit fills in a form that ends with a comment. The option is a label of its first field, or empty.
func (w *world) submit(userID string, f form, option, comment string) response {
	w.Helper()
	values := typed{f.fields[len(f.fields)-1].label: {comment}}
	if option != "" {
		values[f.fields[0].label] = []string{option}
	}
	return w.fill(userID, f, values)
}

// readThrough turns every page of a private view.
func (w *world) readThrough(userID string, first message) (pages []message, last message) {
	w.Helper()
	for last = first; ; last = w.private(w.press(userID, last, "Next page")) {
		if pages = append(pages, last); !slices.Contains(last.labels(), "Next page") {
			return pages, last
		}
	}
}

func textOf(messages []message) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, m.text)
	}
	return strings.Join(texts, "\n")
}

func (w *world) says(text string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func (w *world) same(what string, got []string, want ...string) {
	w.Helper()
	if !slices.Equal(got, want) {
		w.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (w *world) pinged(m message, want ...string) {
	w.Helper()
	w.same("pinged", slices.Compact(slices.Sorted(slices.Values(m.pinged))), slices.Sorted(slices.Values(want))...)
}

func (w *world) answered(id, by, choice, comment string) {
	w.Helper()
	a := w.get(id).Answer
	if a == nil {
		w.Fatal("the review has no answer")
	}
	w.same("the answer", []string{a.By, a.Choice, a.Comment}, by, choice, comment)
}

func (w *world) undecided(id string) {
	w.Helper()
	if r := w.get(id); !r.Open() || len(r.Votes) > 0 {
		w.Fatalf("the review is %s with the votes %+v, want it open with none", r.Status, r.Votes)
	}
}
