package slack_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
)

func (r *rig) failToShow(m *delivery.Message) *delivery.Failure {
	r.Helper()
	err := r.surface.Show(r.ctx, *m)
	f, ok := errors.AsType[*delivery.Failure](err)
	if !ok {
		r.Fatalf("Show = %v, want a failure", err)
	}
	if strings.Contains(f.Error(), slacktest.BotToken) || strings.Contains(f.Error(), r.fake.APIURL()) {
		r.Errorf("the failure tells too much: %v", f)
	}
	return f
}

// https://github.com/NousResearch/hermes-agent/pull/61697: an edit reused Slack's longer, escaped copy, and failed.
// https://github.com/pymc-labs/daimon/pull/106: text that a post took was refused in an edit.
func TestLongCardLosesItsButtonsWhenDecided(t *testing.T) {
	r, c := newRig(t), question(strings.Repeat("a && b > c", 200), "yes", "no")
	c.Blocks = append(c.Blocks, card.Block{Kind: card.Code, Text: strings.Repeat("a && b > c", 101)})
	c.Summary = strings.Repeat("&", 140) + " @channel"
	m := messageOf(c)
	r.show(m)
	m.Card.Buttons, m.Card.Footer = nil, words("Approved by ada")
	got := r.show(m)
	if len(got) != 1 || len(got[0].Buttons) > 0 || len(got[0].Pinged) > 0 || !got[0].Has(c.Blocks[0].Text, "Approved by ada") || got[0].Notification != c.Summary {
		t.Errorf("got %+v", got)
	}
}

func TestEditGrowsAndShrinks(t *testing.T) {
	r, m := newRig(t), messageOf(question("Ship it?", "yes"))
	first := r.show(m)[0]
	for _, step := range []struct {
		c     card.Card
		parts int
	}{{largest("🙂"), 2}, {largest("&"), 2}, {*remark("Withdrawn"), 1}} {
		m.Card = step.c
		if got := r.show(m); len(got) != step.parts || got[0].TS != first.TS || !got[0].Has(step.c.Title.String()) {
			t.Fatalf("want %d parts from the first on, got %d", step.parts, len(got))
		}
	}
}

func TestCardIsSplitSmallerWhenSlackRefusesItsLength(t *testing.T) {
	r, m := newRig(t), messageOf(largest("a"))
	r.fake.SetMessageCap(5500)
	if got := r.show(m); len(got) != 2 || len(together(got).Buttons) != 10 {
		t.Fatalf("got %d parts", len(got))
	}
	if r.show(m); r.fake.Calls("chat.update") != 2 {
		t.Errorf("the next edit took %d calls, want one a part", r.fake.Calls("chat.update"))
	}
	r.fake.SetMessageCap(100)
	if f := r.failToShow(m); !f.Lasting || !strings.Contains(f.Problem, "msg_blocks_too_long") {
		t.Errorf("got %+v", f)
	}
}

func TestRoutes(t *testing.T) {
	r := newRig(t)
	r.fake.AddChannel(slacktest.Conversation{ID: "C0SRE", Private: true})
	for route, want := range map[review.Route]string{
		{}: slacktest.Channel, {Channel: "C0SRE"}: "C0SRE", {User: "U0ADA"}: slacktest.DirectChannel("U0ADA"),
	} {
		m := messageOf(question("Ship it?", "yes"))
		m.Route = route
		r.show(m)
		got := r.show(m)
		if last := got[len(got)-1]; last.Channel != want || last.Edits != 1 {
			t.Errorf("%+v went to %s and has %d edits", route, last.Channel, last.Edits)
		}
	}
}

// https://github.com/argoproj/argo-rollouts/issues/4809: the thread was known only in memory.
func TestReplyFindsItsThreadAfterARestart(t *testing.T) {
	r, parent := newRig(t), messageOf(question("Ship it?", "yes"))
	card := r.show(parent)[0]
	r.restart()
	reply := messageOf(*remark("Still waiting"))
	reply.Under = parent.State
	if got := r.show(reply); got[1].Thread != card.TS {
		t.Errorf("the reply is under %q, want %q", got[1].Thread, card.TS)
	}
	r.fake.Delete(card)
	reply.State, reply.Key, reply.UnsureSince = nil, "another", time.Now()
	if got := r.show(reply); len(got) != 2 || got[1].Thread != "" {
		t.Errorf("with its card gone, want the reply alone; got %+v", got)
	}
}

func TestReplyStandsAloneWhereThreadsAreOff(t *testing.T) {
	r, parent, reply := newRig(t), messageOf(question("Ship it?", "yes")), messageOf(*remark("Still waiting"))
	r.fake.AddChannel(slacktest.Conversation{ID: slacktest.Channel, NoThreads: true})
	r.show(parent)
	reply.Under = parent.State
	if got := r.show(reply); len(got) != 2 || got[1].Thread != "" {
		t.Errorf("want the reply alone; got %+v", got)
	}
}

// After a failed post, or from another node, a second card can land between the messages of the first.
func TestPartsOfLikeCardsCanBeToldApart(t *testing.T) {
	r, first, second := newRig(t), messageOf(largest("&")), messageOf(largest("&"))
	first.Key, second.Key = "aaaaaaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbbbbbb"
	first.Card.Summary = "hermes asks: Ship it?"
	r.show(first)
	got := r.show(second)
	for i, want := range []string{"(1/2 of card aaaaaa)", "(2/2 of card aaaaaa)\nContinued: hermes asks: Ship it?", "(1/2 of card bbbbbb)", "(2/2 of card bbbbbb)"} {
		if !got[i].Has(want) {
			t.Errorf("message %d lacks %q: %.100s", i, want, got[i].Text)
		}
	}
}

// https://github.com/argoproj-labs/argocd-notifications/issues/211: posts appeared despite a 429, and retries flooded the channel.
func TestPostThatSeemedToFailIsAdopted(t *testing.T) {
	faults := map[string]slacktest.Fault{
		"429": {Status: http.StatusTooManyRequests, RetryAfter: time.Second}, "500": {Status: http.StatusInternalServerError},
		"fatal_error": {Error: "fatal_error"}, "hangup": {Hangup: true},
	}
	for name, fault := range faults {
		for _, place := range []string{"channel", "direct", "thread"} {
			t.Run(name+" "+place, func(t *testing.T) {
				r, m, parent := newRig(t), messageOf(question("Ship it?", "yes")), messageOf(*remark("Parent"))
				parent.Key = "parent"
				r.show(parent)
				switch place {
				case "direct":
					m.Route.User = "U0ADA"
				case "thread":
					m.Under = parent.State
				}
				fault := fault
				fault.Method, fault.Stored, fault.Times = "chat.postMessage", true, 1
				r.fake.Inject(fault)
				m.UnsureSince = time.Now()
				if f := r.failToShow(m); f.Lasting {
					t.Errorf("%v is taken as lasting", f)
				}
				m.Card = question("Decided meanwhile")
				if got := r.show(m); len(got) != 2 || !got[1].Has("Decided meanwhile") {
					t.Errorf("got:\n%s", together(got).Text)
				}
			})
		}
	}
}

func TestLostPartIsFoundPagesBack(t *testing.T) {
	r, m := newRig(t), messageOf(largest("&"))
	m.UnsureSince = time.Now()
	save, full := m.Save, errors.New("disk full")
	m.Save = func(ctx context.Context, state json.RawMessage) error {
		if m.State != nil {
			return full
		}
		return save(ctx, state)
	}
	if err := r.surface.Show(r.ctx, *m); !errors.Is(err, full) {
		t.Fatalf("Show = %v", err)
	}
	for i := range 40 {
		other := messageOf(*remark("Other"))
		other.Key = fmt.Sprint("other", i)
		r.show(other)
	}
	m.Save, m.Card = save, *remark("Withdrawn")
	if got := r.show(m); len(got) != 41 || len(together(got).Buttons) > 0 {
		t.Errorf("got %d messages with %d buttons; want the lost part removed", len(got), len(together(got).Buttons))
	}
}

func TestSearchHoldsACardBackOnlyWhileItsFaultMayPass(t *testing.T) {
	for name, c := range map[string]struct {
		fault slacktest.Fault
		posts bool
	}{
		"outage":        {slacktest.Fault{Status: http.StatusServiceUnavailable}, false},
		"rate limit":    {slacktest.Fault{Status: http.StatusTooManyRequests}, false},
		"hangup":        {slacktest.Fault{Hangup: true}, false},
		"no scope":      {slacktest.Fault{Error: "missing_scope"}, true},
		"unknown error": {slacktest.Fault{Error: "access_denied"}, true},
		"unreadable":    {slacktest.Fault{Status: http.StatusOK}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := newRig(t), messageOf(question("Ship it?", "yes"))
			m.UnsureSince, c.fault.Method = time.Now(), "conversations.history"
			r.fake.Inject(c.fault)
			err := r.surface.Show(r.ctx, *m)
			if posted := len(r.fake.Messages()) > 0; posted != c.posts || posted != (err == nil) || posted != (r.log.String() != "") {
				t.Errorf("posted = %v, Show = %v, log = %q", posted, err, r.log.String())
			}
		})
	}
}

func TestDeletedPartTakesTheOthersWithIt(t *testing.T) {
	r, m := newRig(t), messageOf(largest("&"))
	r.fake.Delete(r.show(m)[0])
	if f := r.failToShow(m); !f.Gone || len(r.fake.Messages()) > 0 {
		t.Errorf("got %+v, and %d messages are left", f, len(r.fake.Messages()))
	}
}

func TestFailuresNameTheCauseAndTheFix(t *testing.T) {
	channel := func(c slacktest.Conversation) func(*slacktest.Server) {
		c.ID = slacktest.Channel
		return func(s *slacktest.Server) { s.AddChannel(c) }
	}
	inject := func(f slacktest.Fault) func(*slacktest.Server) { return func(s *slacktest.Server) { s.Inject(f) } }
	for name, c := range map[string]struct {
		spoil   func(*slacktest.Server)
		says    string
		lasting bool
		wait    time.Duration
	}{
		"not invited":   {channel(slacktest.Conversation{BotOutside: true}), "/invite", true, 0},
		"private":       {channel(slacktest.Conversation{BotOutside: true, Private: true}), "/invite", true, 0},
		"archived":      {channel(slacktest.Conversation{Archived: true}), "Unarchive", true, 0},
		"revoked":       {func(s *slacktest.Server) { s.SetRevoked(true) }, "COUNTERSIGN_SLACK_BOT_TOKEN", true, 0},
		"scope":         {func(s *slacktest.Server) { s.RemoveScopes("chat:write") }, "chat:write", true, 0},
		"threads only":  {inject(slacktest.Fault{Error: "restricted_action_thread_only_channel"}), "workspace admin", true, 0},
		"wrong address": {inject(slacktest.Fault{Status: http.StatusNotFound}), "COUNTERSIGN_SLACK_API_URL", true, 0},
		"outage":        {func(s *slacktest.Server) { s.Outage() }, "503", false, 0},
		"hangup":        {inject(slacktest.Fault{Hangup: true}), "did not answer", false, 0},
		"blank error":   {inject(slacktest.Fault{Error: " "}), "names no message", false, 0},
		"429":           {inject(slacktest.Fault{Status: http.StatusTooManyRequests, RetryAfter: 7 * time.Second}), "rate", false, 7 * time.Second},
		"bare 429":      {inject(slacktest.Fault{Status: http.StatusTooManyRequests}), "rate", false, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := newRig(t), messageOf(question("Ship it?", "yes"))
			c.spoil(r.fake)
			f := r.failToShow(m)
			if !strings.Contains(f.Error(), c.says) || f.Lasting != c.lasting || f.RetryAfter != c.wait || f.Everywhere || f.Gone || m.State != nil {
				t.Errorf("got %#v, state %s", f, m.State)
			}
			if calls := r.fake.Calls("chat.postMessage"); calls != 1 {
				t.Errorf("one attempt made %d calls", calls)
			}
		})
	}
}

func TestLimitOnEditsHoldsForEveryChannel(t *testing.T) {
	r, m := newRig(t), messageOf(question("Ship it?", "yes"))
	r.show(m)
	r.fake.Inject(slacktest.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Minute})
	if f := r.failToShow(m); !f.Everywhere || f.RetryAfter != time.Minute {
		t.Errorf("got %#v", f)
	}
}
