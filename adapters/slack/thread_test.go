package slack_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
)

// head posts the head of a thread.
func (r *rig) head() (state json.RawMessage, ts string) {
	r.Helper()
	m := messageOf(question("Session of hermes", "Message"))
	m.Key, m.ThreadName = "head", "hermes"
	return r.postMessage(m)
}

func (r *rig) postMessage(m *delivery.Message) (state json.RawMessage, ts string) {
	r.Helper()
	messages := r.show(m)
	return m.State, messages[len(messages)-1].TS
}

func TestCardInAThreadBuzzesOnce(t *testing.T) {
	r, m := newRig(t), messageOf(largest("&"))
	m.Card.Mentions = append(m.Card.Mentions, card.Mention{ID: "S0SRE", Group: true})
	var head string
	m.Thread, head = r.head()
	got := r.show(m)[1:]
	if len(got) != 2 || got[0].Thread != head || got[1].Thread != head || got[0].Broadcast ||
		!slices.Equal(got[0].Buzzed, []string{"U0ADA", "S0SRE"}) || len(got[1].Pinged) > 0 {
		t.Errorf("got %d parts, the first in %q buzzing %q", len(got), got[0].Thread, got[0].Buzzed)
	}
}

func TestPartsStayTogetherWhenTheThreadChanges(t *testing.T) {
	r, m := newRig(t), messageOf(question("Ship it?", "yes"))
	var head string
	m.Thread, head = r.head()
	r.show(m)
	m.Thread, _ = r.head()
	m.Card = largest("&")
	if got := r.show(m); len(got) != 4 || got[3].Thread != head {
		t.Errorf("got %d messages, the last in %q", len(got), got[len(got)-1].Thread)
	}
}

func TestReplyToACardInAThreadJoinsItAndShowsInTheChannel(t *testing.T) {
	r, asked, warning := newRig(t), messageOf(question("Ship it?", "yes")), messageOf(*remark("Still waiting"))
	var head string
	asked.Thread, head = r.head()
	warning.Under, _ = r.postMessage(asked)
	warning.Broadcast = true
	r.show(warning)
	if got := r.show(warning); len(got) != 3 || got[2].Thread != head || !got[2].Broadcast || r.fake.Calls("chat.update") != 1 {
		t.Errorf("got %+v", got[2:])
	}
}

func TestCardIsBroadcastLater(t *testing.T) {
	r, m := newRig(t), messageOf(question("Ship it?", "yes"))
	m.Thread, _ = r.head()
	r.show(m)
	m.Broadcast = true
	if got := r.show(m); len(got) != 2 || !got[1].Broadcast || len(got[1].Buttons) != 1 {
		t.Errorf("got %+v", got[1:])
	}
}

func TestCardGoesInTheChannelWhenItsThreadIsGone(t *testing.T) {
	r, m := newRig(t), messageOf(question("Ship it?", "yes"))
	m.Thread, _ = r.head()
	m.Broadcast = true
	r.fake.Delete(r.fake.Messages()[0])
	if got := r.show(m); len(got) != 1 || got[0].Thread != "" {
		t.Errorf("got %+v", got)
	}
}

func TestLostPostIsFoundInTheThreadThatItWasSentTo(t *testing.T) {
	r, m := newRig(t), messageOf(question("Ship it?", "yes"))
	m.Thread, _ = r.head()
	r.fake.Inject(slacktest.Fault{Method: "chat.postMessage", Times: 1, Stored: true, Hangup: true})
	_ = r.failToShow(m)
	m.Thread, m.UnsureSince, m.OnlyIfPosted, m.Card = nil, time.Now(), true, *remark("Withdrawn")
	if got := r.show(m); len(got) != 2 || got[1].Text != "Withdrawn" {
		t.Errorf("got:\n%s", together(got).Text)
	}
}

func TestCardThatWasNeverPostedStaysSo(t *testing.T) {
	r, m := newRig(t), withFiles()
	m.Thread, _ = r.head()
	m.OnlyIfPosted = true
	r.fake.Inject(slacktest.Fault{Method: "conversations.", Times: 1, Status: http.StatusServiceUnavailable})
	_ = r.failToShow(m)
	r.show(m)
	r.fake.RemoveScopes("channels:history")
	if got := r.show(m); len(got) != 1 || m.State != nil || r.fake.Calls(getUploadURL) > 0 {
		t.Errorf("got %d messages and the state %s", len(got), m.State)
	}
}

func TestReplyToAClickShowsWhereTheUserIs(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["no"] = bot.Reply{Card: remark("You are not on the team.")}
		r.replies["Message"] = r.replies["no"]
		m := messageOf(question("Ship it?", "no"))
		var head string
		m.Thread, head = r.head()
		if got := r.press(r.ada, r.show(m)[1].Screen, "no").Private; got == nil || got.Thread != head {
			r.Errorf("in the thread, Ada sees %+v", got)
		}
		heal := r.fake.Inject(slacktest.Fault{Method: "chat.postEphemeral", Error: "user_not_in_channel"})
		if got := r.press(r.ada, r.show(m)[1].Screen, "no").Private; got == nil {
			r.Error("the response URL did not stand in")
		}
		heal()
		m.Broadcast = true
		for i, inBoth := range r.show(m) {
			if got := r.press(r.ada, inBoth.Screen, inBoth.Buttons[0].Label).Modal; got == nil || !got.Has("not on the team") {
				r.Errorf("message %d shows in the channel and the thread, but the refusal is in no modal", i)
			}
		}
	})
}
