package slack_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/web"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// live is a rig with the real engine and bot, for what Slack alone has. Ada is registered by her email
// address, and owns the agent.
type live struct {
	*rig
	kit   *testkit.Kit
	agent identity.Actor
}

func newLive(t *testing.T) live {
	r, kit := newRig(t), testkit.New(t, func(c *review.Config) { c.Surfaces = []identity.Via{slack.Name} })
	kit.Person(identity.Person{Name: "ada", Email: "Ada@example.com"})
	conversation := bot.New(kit.Engine, bot.Config{})
	r.config.Pace = time.Millisecond
	surface := testkit.Must(slack.New(r.config, conversation, slog.New(slog.DiscardHandler)))(t)
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { conversation.Run(ctx, nil, surface) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	r.must(r.fake.WaitSockets(r.ctx, 2))
	return live{r, kit, kit.Agent("hermes", "ada").Actor}
}

func (l live) ask(q review.Request) (*review.Review, slacktest.Message) {
	asked := testkit.Must(l.kit.Ask(l.ctx, l.agent, q))(l)
	return asked, testkit.Must(l.fake.WaitMessage(l.ctx, q.Question))(l)
}

func TestEmailLinksAFullMemberOnTheFirstClick(t *testing.T) {
	l := newLive(t)
	asked, card := l.ask(review.Request{Question: "Ship it?"})
	for _, user := range []slacktest.User{{ID: "U0GUEST", Guest: true}, {ID: "U0THEM", Team: "T0THEM"}, {ID: "U0BOT2", Bot: true}} {
		user.Email = "ada@example.com"
		if got := l.press(l.fake.AddUser(user), card.Screen, "yes").Private; !got.Has("Your ID is " + user.ID) {
			t.Errorf("%s sees %q", user.ID, got.Text)
		}
	}
	unconfirmed := l.fake.AddUser(slacktest.User{ID: "U0NEW", Email: "ada@example.com", Unconfirmed: true})
	if offer := l.press(unconfirmed, card.Screen, "yes").Modal; offer == nil || !offer.Has("Ask to join") {
		t.Errorf("a member whose address is not confirmed sees %+v", offer)
	}
	l.press(l.ada, card.Screen, "no")
	answer := testkit.Must(l.kit.Get(l.ctx, l.agent, asked.ID))(t).Answer
	people := testkit.Must(l.kit.People(l.ctx, identity.Operator()))(t)
	if answer == nil || answer.By != "ada" || answer.Choice != "no" || people[0].Accounts["slack"] != "U0ADA" {
		t.Errorf("answer = %+v, person = %+v", answer, people[0])
	}
}

// https://github.com/NousResearch/hermes-agent/pull/100112: a click from another workspace than the card's did nothing.
func TestRegisteredPersonAnswersFromAnotherWorkspace(t *testing.T) {
	l := newLive(t)
	l.kit.Person(identity.Person{Name: "bo", Accounts: platform.IDs{"slack": "U0BO"}})
	asked, card := l.ask(review.Request{Question: "Ship it?"})
	l.press(l.fake.AddUser(slacktest.User{ID: "U0BO", Team: "T0THEM"}), card.Screen, "yes")
	if answer := testkit.Must(l.kit.Get(l.ctx, l.agent, asked.ID))(t).Answer; answer == nil || answer.By != "bo" {
		t.Errorf("answer = %+v", answer)
	}
}

// https://github.com/activepieces/activepieces/issues/6671: a card's links approved and denied with no click.
func TestFetchingACardsLinksDecidesNothing(t *testing.T) {
	l := newLive(t)
	pages := testkit.Must(web.New(web.Options{Engine: l.kit.Engine, Feed: l.kit.Feed}))(t)
	asked, card := l.ask(review.Request{Question: "Ship it?"})
	if len(card.Links) == 0 {
		t.Fatal("the card has no link")
	}
	for _, link := range card.Links {
		response := httptest.NewRecorder()
		if pages.ServeHTTP(response, httptest.NewRequest(http.MethodGet, link.URL, nil)); response.Code != http.StatusSeeOther {
			t.Errorf("%s answers %d, want a redirect to the sign-in page", link.URL, response.Code)
		}
	}
	if got := testkit.Must(l.kit.Get(l.ctx, l.agent, asked.ID))(t); !got.Open() {
		t.Errorf("the review is %s", got.Status)
	}
}

func TestAnswerFromTheHomeTab(t *testing.T) {
	l := newLive(t)
	l.ask(review.Request{Question: "Ship it?"})
	l.must(l.ada.OpenHome())
	home := testkit.Must(l.ada.WaitHome(l.ctx, "Waiting for you", "Ship it?"))(t)
	l.press(l.ada, l.press(l.ada, home.Screen, "Ship it?").Modal.Screen, "yes")
	testkit.Must(l.ada.WaitHome(l.ctx, "Nothing waits", "Ship it?", "yes"))(t)
	l.must(l.fake.Wait(l.ctx, func() bool { return !slices.Contains(l.fake.Messages()[0].Labels(), "yes") }))
}

func TestLongDiffIsReadWholeInTheModalAndApprovedThere(t *testing.T) {
	l := newLive(t)
	var proposed strings.Builder
	for i := range 300 {
		fmt.Fprintf(&proposed, "if a%d < b && *c { ``` }\n", i)
	}
	edit := review.ActionRequest{Action: action.Action{Kind: action.Edit, Path: "/srv/app/main.go", Current: "old\n", Proposed: proposed.String()}}
	testkit.Must(l.kit.Submit(l.ctx, l.agent, edit))(t)
	screen := testkit.Must(l.fake.WaitMessage(l.ctx, "/srv/app/main.go"))(t).Screen
	var read strings.Builder
	for label := "Full view"; slices.Contains(screen.Labels(), label); label = "Next page" {
		screen = l.press(l.ada, screen, label).Modal.Screen
		read.WriteString(strings.Join(screen.Code, ""))
	}
	if read.String() != edit.Action.Diff() {
		t.Errorf("the pages hold %d bytes of the diff's %d", read.Len(), len(edit.Action.Diff()))
	}
	l.press(l.ada, screen, "Approve")
	if verdict := testkit.Must(l.kit.Submit(l.ctx, l.agent, edit))(t); verdict.Decision != review.Allow {
		t.Errorf("verdict = %+v", verdict)
	}
}
