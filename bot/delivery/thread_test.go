package delivery_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var errDown = errors.New("the platform is down")

func askIn(r *bottest.Rig, session, text string) *review.Review {
	r.Helper()
	return r.Ask(review.Request{Question: text, Session: review.SessionInfo{ID: session}})
}

// posts keeps the calls that would add a message.
func posts(calls []bottest.Call) []bottest.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c bottest.Call) bool { return c.State != nil || c.OnlyIfPosted })
}

func heads(calls []bottest.Call) []bottest.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c bottest.Call) bool { return !isHead(c) })
}

func last(calls []bottest.Call) *bottest.Call { return &calls[len(calls)-1] }

// stateOf is what bottest's platform saves for a post.
func stateOf(c bottest.Call) string { return `"` + c.Key + `"` }

func TestAHeadIsEditedOnceAfterItsCards(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		for i := range 10 {
			askIn(r, "s1", fmt.Sprint("Number ", i, "?"))
			bottest.Elapse(500 * time.Millisecond)
		}
		bottest.Elapse(time.Minute)
		calls := r.Calls(12)
		if !isHead(calls[0]) || !isHead(calls[11]) || len(calls[0].Card.Mentions) > 0 {
			r.Fatalf("want a head that mentions nobody, ten cards and its edit, got %+v", calls)
		}
		r.Says(&calls[11].Card, "Session of hermes, for Ada", "10 asks wait", "Number 0?", "Number 2?")
		for i, c := range calls[1:11] {
			if string(c.Thread) != stateOf(calls[0]) || c.Broadcast || len(c.Card.Mentions) != 1 || c.At.Sub(calls[i].At) != time.Second {
				r.Errorf("card %d went out as %+v", i, c)
			}
		}
	})
}

func TestAHeadThatCannotBePostedHoldsUpNoCard(t *testing.T) {
	for name, refuse := range map[string]func(context.Context, delivery.Message) error{
		"refused": func(context.Context, delivery.Message) error { return &delivery.Failure{Problem: "No.", Lasting: true} },
		"failing": func(context.Context, delivery.Message) error { return errDown },
		"hanging": hang,
	} {
		t.Run(name, func(t *testing.T) {
			bottest.InBubble(t, func(r *bottest.Rig) {
				r.Chat.On(func(ctx context.Context, m delivery.Message) error {
					if m.ThreadName != "" {
						return refuse(ctx, m)
					}
					return nil
				})
				for range 5 {
					askIn(r, "s1", "Go?")
				}
				r.Run(r.Bot, nil)
				bottest.Elapse(time.Minute)
				if calls := cardCalls(r, 5); slices.ContainsFunc(calls, func(c bottest.Call) bool { return c.Thread != nil }) {
					r.Errorf("want the cards in the channel, got %+v", calls)
				}
			})
		})
	}
}

func TestACardThatFailedInTheChannelIsLookedForThereBeforeItGoesInTheThread(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.FailWith(errDown)
		r.Run(r.Bot, nil)
		askIn(r, "s1", "Go?")
		bottest.Elapse(time.Minute + 500*time.Millisecond)
		failed := len(r.Chat.Seen())
		r.Chat.On(nil)
		bottest.Elapse(time.Minute)
		calls := slices.DeleteFunc(r.Chat.Seen()[failed:], isHead)
		if len(calls) != 2 || !calls[0].OnlyIfPosted || calls[0].Thread != nil || calls[1].OnlyIfPosted || calls[1].Thread == nil {
			r.Errorf("want a look in the channel and a post in the thread, got %+v", calls)
		}
	})
}

func TestAQuietSessionShowsInTheChannelAgain(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		var broadcast []bool
		for _, pause := range []time.Duration{0, 3 * time.Hour, 2 * time.Hour, time.Hour} {
			r.Kit.Clock.Advance(pause)
			askIn(r, "s1", "Go?")
			bottest.Elapse(5 * time.Second)
			broadcast = append(broadcast, last(posts(r.Chat.Seen())).Broadcast)
		}
		if want := []bool{false, false, true, false}; !slices.Equal(broadcast, want) {
			r.Errorf("broadcast: %v, want %v", broadcast, want)
		}
	})
}

func TestACardThatAnEarlierReleasePostedStartsNoThread(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := askIn(r, "s1", "Go?").ID
		old := testkit.Must(r.Kit.Outbox().Claim(r.Context(), review.Lane{Surface: bottest.Name}, time.Now(), time.Now().Add(time.Minute)))(r)
		old.Shown, old.State = old.Wanted, []byte(`{"surface":"old","posted":true,"shown":"x"}`)
		testkit.Must(r.Kit.Outbox().Release(r.Context(), old))(r)
		r.Run(r.Bot, nil)
		r.Kit.Clock.Advance(25 * time.Hour)
		bottest.Elapse(2 * time.Minute)
		r.Answer(id, "yes")
		bottest.Elapse(time.Minute)
		calls := r.Calls(2)
		if warning, edit := calls[0], calls[1]; string(warning.Under) != `"old"` || string(edit.State) != `"old"` || warning.Thread != nil || edit.Thread != nil {
			r.Errorf("want a reply under the old card and an edit of it, got %+v", calls)
		}
	})
}

func TestADeletedHeadComesBackWithTheNextCard(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		id := askIn(r, "s1", "First?").ID
		bottest.Elapse(time.Minute)
		deleted := stateOf(r.Calls(2)[0])
		r.Chat.On(func(_ context.Context, m delivery.Message) error {
			if string(m.State) == deleted {
				return &delivery.Failure{Problem: "It is gone.", Gone: true}
			}
			return nil
		})
		r.Answer(id, "yes")
		bottest.Elapse(time.Minute)
		if n := len(posts(r.Chat.Seen())); n != 2 {
			r.Fatalf("%d posts, though nothing waits", n)
		}
		askIn(r, "s1", "Second?")
		bottest.Elapse(time.Minute)
		again := posts(r.Chat.Seen())[2:]
		if len(again) != 2 || stateOf(again[0]) == deleted || string(again[1].Thread) != stateOf(again[0]) {
			r.Errorf("want a new head with the card under it, got %+v", again)
		}
	})
}

func TestAHeadFollowsItsSession(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		head := func() *card.Card {
			bottest.Elapse(10 * time.Second)
			return &last(heads(r.Chat.Seen())).Card
		}
		r.Run(r.Bot, nil)
		askIn(r, "s1", "Still there?")
		r.Submit("terraform apply", "s1")
		r.Says(head(), "2 asks wait", "Set up the folders.", "/srv/app")
		if err := r.Kit.EndSession(r.Context(), r.Hermes.Actor, "", "s1"); err != nil {
			r.Fatal(err)
		}
		r.Says(head(), "ended, and 1 ask waits")
		if _, offered := bottest.Controls(head())["Message the agent"]; offered {
			r.Error("the head offers to message a session that has ended")
		}
		testkit.Must(r.Kit.ReportSession(r.Context(), r.Hermes.Actor, review.SessionInfo{ID: "s1", Intent: "Tidy up."}))(r)
		r.Says(head(), "· 1 ask waits", "Tidy up.")
	})
}

func TestHeadEditsLeaveRoomForClosedCards(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		// A post and an edit for each ask leave a fifth of the channel's room.
		previous := askIn(r, "s1", "Number 0?").ID
		for i := 1; i <= 40; i++ {
			bottest.Elapse(2500 * time.Millisecond)
			r.Answer(previous, "yes")
			previous = askIn(r, "s1", fmt.Sprint("Number ", i, "?")).ID
		}
		if closed, edits := len(titled(r.Chat.Seen(), "answered")), len(heads(r.Chat.Seen())); closed < 37 || edits < 4 {
			r.Errorf("%d of 40 cards show their answer, and the head took %d calls", closed, edits)
		}
	})
}

func TestAHeadCountsAnActionThatItsSessionJoined(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		second := func() *card.Card {
			bottest.Elapse(time.Minute)
			return &last(slices.DeleteFunc(heads(r.Chat.Seen()), func(c bottest.Call) bool { return c.Key != heads(r.Chat.Seen())[0].Key })).Card
		}
		r.Run(r.Bot, nil)
		r.Answer(askIn(r, "s2", "Done already?").ID, "yes")
		r.Says(second(), "nothing waits")
		id := r.Submit("terraform apply", "s1").ReviewID
		bottest.Elapse(time.Minute)
		r.Submit("terraform apply", "s2")
		r.Says(second(), "1 ask waits", "terraform apply")
		r.Says(r.Press(second(), "List what waits").Card, "terraform apply")
		r.Answer(id, "deny")
		r.Says(second(), "nothing waits")
	})
}
