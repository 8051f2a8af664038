package slack_test

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

func commentForm() bot.Reply {
	return bot.Reply{Form: &card.Form{
		Control: "sent", Title: "Send back", Submit: "Send", Blocks: []card.Block{{Kind: card.Quote, Text: "Ship it?"}},
		Fields: []card.Field{{ID: "why", Input: card.TextInput, Label: "Why?", Required: true, MaxLength: 2000}},
	}}
}

// heavy is a private card of legal weight whose JSON is more than an acknowledgement carries.
func heavy() bot.Reply {
	c := remark("Heavy")
	for range 3 {
		c.Blocks = append(c.Blocks, card.Block{Line: slices.Repeat(card.Line{{Kind: card.Literal, Bold: true, Text: "<"}}, 110)})
	}
	c.Footer = words("The end")
	return bot.Reply{Card: c}
}

func TestClickIsAnsweredPrivately(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		card := r.post(question("Ship it?", "yes", "no"))
		if got := r.press(r.ada, card.Screen, "no").Private; got == nil || got.Text != "Heard no" {
			r.Errorf("Ada sees %+v", got)
		}
		want := []heard{{identity.ChatUser{Platform: slack.Name, ID: "U0ADA", Name: "ada", Email: "ada@example.com", FullMember: true}, bot.Submission{Control: "no"}}}
		if diff := cmp.Diff(want, r.all()); diff != "" {
			r.Error(diff)
		}
		if public := r.fake.Messages(); len(public) != 1 || public[0].Edits > 0 {
			r.Errorf("the click changed the channel: %+v", public)
		}
	})
}

func TestFormKeepsARefusedCommentAndClosesWhenDone(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		form := commentForm()
		options := []card.Option{{Label: "revise", Value: "0"}, {Label: strings.Repeat("&", 75), Value: "1"}}
		form.Form.Fields = slices.Insert(form.Form.Fields, 0, card.Field{ID: "pick", Input: card.OneInput, Label: "Choice", Required: true, Options: options})
		r.replies["revise"], r.replies["sent"] = form, bot.Reply{Card: remark("Say why"), Problems: map[string]string{"why": "Say why"}}
		modal := r.press(r.ada, r.post(question("Ship it?", "revise")).Screen, "revise").Modal
		if modal.Title != "Send back" || modal.Submit != "Send" || !modal.Has("Ship it?") || modal.Inputs[1].Optional {
			r.Fatalf("modal = %+v", modal)
		}
		r.must(r.ada.Choose(modal.Inputs[0].Options[1]))
		r.must(r.ada.Type("  "))
		r.must(r.ada.Submit())
		if modal, open := r.ada.Modal(); !open || !slices.Equal(modal.Errors, []string{"Say why"}) {
			r.Fatalf("modal = %+v", modal)
		}
		r.mu.Lock()
		delete(r.replies, "sent")
		r.mu.Unlock()
		r.must(r.ada.Type("Add <tests> & docs\nfirst"))
		r.must(r.ada.Submit())
		want := bot.Submission{Control: "sent", Values: map[string][]string{"pick": {"1"}, "why": {"Add <tests> & docs\nfirst"}}}
		if _, open := r.ada.Modal(); open || !reflect.DeepEqual(r.all()[2].Submission, want) {
			r.Errorf("open = %v, heard %+v", open, r.all()[2])
		}
	})
}

func TestFullViewIsAModalWhosePagesTurn(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["Full view"] = bot.Reply{Card: new(question("page one", "Next"))}
		r.replies["Next"] = bot.Reply{Card: new(question("page two", "Approve"))}
		r.replies["Approve"], r.replies["sent"] = commentForm(), bot.Reply{Card: remark("It still waits for more people.")}
		screen := r.post(question("Run it?", "Full view")).Screen
		for _, step := range [][2]string{{"Full view", "page one"}, {"Next", "page two"}, {"Approve", "Why?"}} {
			modal := r.press(r.ada, screen, step[0]).Modal
			if modal == nil || !modal.Has(step[1]) {
				r.Fatalf("after %q the modal is %+v", step[0], modal)
			}
			screen = modal.Screen
		}
		r.must(r.ada.Type("fine"))
		r.must(r.ada.Submit())
		if modal, _ := r.ada.Modal(); modal.Text != "It still waits for more people." || modal.Submit != "" {
			r.Errorf("modal = %+v", modal)
		}
	})
}

// https://github.com/slack-go/slack/issues/1196: Socket Mode dropped a large acknowledgement without an error.
func TestReplyTooLargeForAnAcknowledgementArrives(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["revise"], r.replies["sent"], r.replies["/"] = commentForm(), heavy(), heavy()
		r.must(r.ada.Command(""))
		m, err := r.ada.WaitPrivate(r.ctx, "Heavy", "The end")
		if r.must(err); len(m.Blocks) < 21_000 || heavy().Card.Weight() > card.MaxPrivateWeight {
			r.Fatalf("the card has %d bytes and weighs %d, which proves nothing", len(m.Blocks), heavy().Card.Weight())
		}
		r.press(r.ada, r.post(question("Ship it?", "revise")).Screen, "revise")
		r.must(r.ada.Type("why"))
		r.must(r.ada.Submit())
		if modal, _ := r.ada.Modal(); modal.Text != m.Text {
			r.Errorf("the modal shows %q", modal.Text)
		}
	})
}

func TestCommandReplyIsPrivateAndReplacedByAClickInIt(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["/queue"] = bot.Reply{Card: new(question("1 waits", "Show"))}
		r.replies["Show"] = bot.Reply{Card: new(question("Ship it?", "yes"))}
		r.must(r.ada.Command("queue"))
		queue, err := r.ada.WaitPrivate(r.ctx, "1 waits")
		r.must(err)
		r.press(r.ada, queue.Screen, "Show")
		if got := r.ada.Private(); len(got) != 1 || !got[0].Has("Ship it?") || len(r.fake.Messages()) > 0 {
			r.Errorf("Ada sees %+v", got)
		}
	})
}

func TestHomeFollowsWhatIsDoneInIt(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["no"], r.replies["revise"] = bot.Reply{Card: remark("You are not on the team.")}, commentForm()
		home := func(version string) slacktest.Screen {
			view, err := r.ada.WaitHome(r.ctx, "version "+version)
			r.must(err)
			return view.Screen
		}
		r.must(r.ada.OpenHome())
		r.must(r.ada.Click(home("1"), "yes"))
		screen := home("2")
		if _, open := r.ada.Modal(); open {
			r.Error("a mere confirmation opened a modal")
		}
		if refusal := r.press(r.ada, screen, "no").Modal; !refusal.Has("not on the team") {
			r.Errorf("modal = %+v", refusal)
		}
		r.press(r.ada, home("3"), "revise")
		r.must(r.ada.Type("why"))
		r.must(r.ada.Submit())
		home("4")
	})
}

func TestExpiredTriggerIsExplained(t *testing.T) {
	r := socketRig(t)
	r.before = func() { r.fake.Advance(4 * time.Second) }
	r.replies["revise"], r.replies["Full view"] = commentForm(), bot.Reply{Card: new(question("page one", "Next"))}
	card := r.post(question("Ship it?", "revise", "Full view"))
	for label, want := range map[string]string{"revise": "nothing was recorded", "Full view": "page one"} {
		if got := r.press(r.ada, card.Screen, label).Private; got == nil || !got.Has(want) {
			t.Errorf("after %q Ada sees %+v", label, got)
		}
	}
}

func TestReplyArrivesWhenTheResponseURLFails(t *testing.T) {
	r := socketRig(t)
	r.fake.Inject(slacktest.Fault{Method: "response_url", Status: http.StatusBadGateway})
	r.must(r.ada.Click(r.post(question("Ship it?", "yes")).Screen, "yes"))
	_, err := r.ada.WaitPrivate(r.ctx, "Heard yes")
	if r.must(err); strings.Contains(r.log.String(), "/respond/") {
		t.Errorf("the log has the response URL: %s", r.log.String())
	}
}

func TestClickIsAcknowledgedAfterTheDecisionAndBeforeTheReply(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		card := r.post(question("Ship it?", "yes"))
		heal := r.fake.Inject(slacktest.Fault{Method: "response_url", Hold: true})
		defer heal()
		if r.must(r.ada.Click(card.Screen, "yes")); len(r.all()) != 1 {
			r.Error("acknowledged before the conversation had it")
		}
	})
}

func TestShutdownFinishesAClickInProgress(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		entered := make(chan struct{})
		r.before = func() { close(entered) }
		card := r.post(question("Ship it?", "yes"))
		r.fake.Inject(slacktest.Fault{Method: "response_url", Stall: 50 * time.Millisecond})
		clicked := make(chan error)
		go func() { clicked <- r.ada.Click(card.Screen, "yes") }()
		<-entered
		if r.stop(); len(r.ada.Private()) != 1 {
			r.Error("Listen returned before the reply")
		}
		r.must(<-clicked)
	})
}

func TestPanicSparesTheServer(t *testing.T) {
	r := httpRig(t)
	r.before = func() { panic("broken") }
	if err := r.ada.Command(""); err == nil || !strings.Contains(err.Error(), "500") {
		t.Errorf("Command = %v", err)
	}
	if r.stop(); !strings.Contains(r.log.String(), "broken") {
		t.Errorf("log = %s", r.log.String())
	}
}
