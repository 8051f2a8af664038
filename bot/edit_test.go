package bot_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/unsent"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const confirm = "Approve with these changes"

// holdEditable has hermes wait with a tool's input, all of which it offers.
func holdEditable(r *bottest.Rig, input string) (id string) {
	r.Kit.UsePolicy("default: ask\n")
	return testkit.Must(r.Kit.Submit(r.Context(), r.Hermes.Actor, review.ActionRequest{
		Action: action.Action{Kind: action.Tool, Tool: "refund", Input: json.RawMessage(input)}, Editable: []string{"*"},
	}))(r).ReviewID
}

func click(r *bottest.Rig, control string) bot.Reply {
	return r.Bot.Click(r.Context(), bottest.ChatUser(bottest.AdaID), control)
}

// changingFirst is a form with a text in its first field, and the others as they were shown.
func changingFirst(f *card.Form, text string) bot.Submission {
	s := bot.Submission{Control: f.Control, Values: map[string][]string{}}
	for _, field := range f.Fields {
		s.Values[field.ID] = field.Initial
	}
	s.Values[f.Fields[0].ID] = []string{text}
	return s
}

func editFirst(r *bottest.Rig, id, text string) bot.Reply {
	return r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), changingFirst(click(r, "e:"+id+":1:0:").Form, text))
}

func TestTheConfirmingButtonIsBoundToItsDifference(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := holdEditable(r, `{"cents":12900}`)
		first, second := editFirst(r, id, "10000").Card, editFirst(r, id, "500").Card
		mixed, _ := card.ParseControl(bottest.Controls(first)[confirm])
		other, _ := card.ParseControl(bottest.Controls(second)[confirm])
		mixed.Ticket = other.Ticket
		r.Says(click(r, mixed.String()).Card, "nothing was decided", "12900 → 500")
		undecided(r, id)

		r.Press(first, confirm)
		if got := string(r.Get(id).Held.Action.Input); got != `{"cents":10000}` {
			r.Errorf("the earlier button approved %s", got)
		}
	})
}

func TestAnEditIsShownAgainIfTheRulesChangedForIt(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := holdEditable(r, `{"cents":12900}`)
		difference := editFirst(r, id, "60000").Card
		r.Says(difference, "With your approval, it runs.")
		r.Kit.UsePolicy("default: ask\nteams: {leads: {}}\nrules:\n  - {name: large, match: {tool: refund}, when: \"action.input.cents > 50000\", effect: ask, approvers: {team: leads}}\n")
		r.Says(r.Press(difference, confirm).Card, "nothing was decided", "1 person of leads")
		if r.Get(id).Edited() {
			r.Error("the edit was made")
		}
	})
}

func TestAnUnsentEditBelongsToOnePerson(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.Person(identity.Person{Name: "Ben", Accounts: platform.IDs{bottest.Name: "U0000BEN1"}})
		r.Hermes = r.Kit.Agent("shared", "")
		id := holdEditable(r, `{"cents":12900}`)
		for label, control := range bottest.Controls(editFirst(r, id, "10000").Card) {
			if len(control) > card.MaxControl {
				r.Errorf("the control of %q is too long: %s", label, control)
			}
			r.Says(r.Bot.Click(r.Context(), bottest.ChatUser("U0000BEN1"), control).Card, "no longer kept")
		}
		undecided(r, id)
	})
}

func TestNoControlEditsACutActionWithoutTheFullView(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := holdEditable(r, `{"cents":12900,"note":"`+strings.Repeat("word ", 500)+`"}`)
		page := click(r, "v:"+id+":1:99:").Card
		whole, _ := card.ParseControl(bottest.Controls(page)["Approve"])
		whole.Verb = card.VerbEdit
		filled := changingFirst(click(r, whole.String()).Form, "10000")
		for _, verb := range []string{"e", "l", "b", "f", "d", "E"} {
			filled.Control = fmt.Sprintf("%s:%s:1:0:", verb, id)
			for _, reply := range []bot.Reply{click(r, filled.Control), r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), filled)} {
				if reply.Card == nil || reply.Card.Title.String() == "Check your changes" {
					r.Errorf("%s leads on: %+v", verb, reply)
				}
			}
			undecided(r, id)
		}
	})
}

func TestBadStepsDecideNothing(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		ids := []string{
			holdEditable(r, `{"cents":12900}`), holdEditable(r, `{"to":"a\u200b"}`), r.Ask(bottest.Question("Go?")).ID,
			r.Ask(review.Request{Kind: review.KindClarification, Question: "Port?", Form: json.RawMessage(`{"type":"object","required":["port"],"properties":{"port":{"type":"integer"}}}`)}).ID,
		}
		for _, id := range ids {
			for _, control := range []string{"b:ID:1:7:", "b:ID:1:9223372036854775807:", "f:ID:1:0::NOSUCHTICKET", "d:ID:1:0:", "E:ID:1:0:", "b:ID:2:0:", "w:ID:1:0:", "s:ID:1:0:"} {
				control = strings.ReplaceAll(control, "ID", id)
				submitted := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), bot.Submission{Control: control})
				if clicked := click(r, control); clicked.Card == nil || submitted.Card == nil {
					r.Errorf("%q got %+v and %+v, want a reply that says why not", control, clicked, submitted)
				}
				undecided(r, id)
			}
		}
	})
}

func TestAnEditThatChangesNoValueSaysSo(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		for input, same := range map[string]string{`{"cents":12900}`: "012900", `{"to":["a","b"]}`: `["a",  "b"]`, `{"to":"A & B"}`: "A &amp; B "} {
			reply := editFirst(r, holdEditable(r, input), same)
			if r.Says(reply.Card, "You changed nothing"); len(reply.Problems) != 1 {
				r.Errorf("%s: the problems are %q, want one", input, reply.Problems)
			}
		}
	})
}

func TestAFailingDatabaseLosesNoEdit(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		filled := changingFirst(click(r, "e:"+holdEditable(r, `{"note":"Hello."}`)+":1:0:").Form, "Goodbye.")
		gone, cancel := context.WithCancel(r.Context())
		cancel()
		reply := r.Bot.Submit(gone, bottest.ChatUser(bottest.AdaID), filled)
		if r.Says(reply.Card, "can't complete this right now", "Goodbye."); len(reply.Problems) != 1 {
			r.Errorf("the problems are %q, so the form closes", reply.Problems)
		}

		difference := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), filled).Card
		failure := r.Bot.Click(gone, bottest.ChatUser(bottest.AdaID), bottest.Controls(difference)[confirm]).Card
		r.Says(r.Press(failure, "Try again").Card, "Check your changes", "Goodbye.")
	})
}

func TestARunningBotSweepsUnsentForms(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		stopped := r.Kit.Now()
		ticket := testkit.Must(r.Kit.Unsent.Keep(r.Context(), "ada", "rev_1", unsent.Form{}))(r)
		r.Run(r.Bot, nil)
		r.Kit.Clock.Advance(unsent.TTL)
		bottest.Elapse(time.Hour)
		earlier := unsent.New(storagetest.Open(r, r.Kit.Database).Unsent(), func() time.Time { return stopped })
		if _, err := earlier.Open(r.Context(), "ada", "rev_1", ticket); err == nil {
			r.Error("the form is still stored")
		}
	})
}

func TestTheLargestFormKeepsEveryBound(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		var properties []string
		for i := range 20 {
			long := strings.Repeat("😀&", 45) + fmt.Sprint(i)
			properties = append(properties, fmt.Sprintf(`"f%d":{"type":"string","title":%q,"description":%q,"enum":[%q,%q]}`, i, long, long+long, long+"a", long+"b"))
		}
		asked := r.Ask(review.Request{
			Kind: review.KindClarification, Question: strings.Repeat("?", review.MaxQuestion),
			Form: json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`),
		})
		for inputs, count := range map[int]int{0: 1, 5: 5} {
			steps, _ := card.Read(asked, card.Site{}).Steps(inputs)
			if steps.Count() != count || steps.Preface(card.Control{}, 0).Weight() > card.MaxPrivateWeight {
				r.Errorf("with %d inputs: %d steps, after %+v", inputs, steps.Count(), steps.Preface(card.Control{}, 0))
			}
			f := steps.Form(card.Control{}, nil)
			if len(f.Blocks) > 3 || (card.Card{Blocks: f.Blocks}).Weight() > 2000 {
				r.Errorf("the blocks are too large: %+v", f.Blocks)
			}
			taken := map[string]bool{}
			for _, field := range f.Fields {
				if taken[field.ID] || taken[field.Label] || len(field.ID) > 20 || utf8.RuneCountInString(field.Label) > 45 || utf8.RuneCountInString(field.Hint) > 100 ||
					field.Options != nil && (len(field.Options[0].Label) > 75 || field.Options[0].Label == field.Options[1].Label) {
					r.Errorf("a field breaks a bound: %+v", field)
				}
				taken[field.ID], taken[field.Label] = true, true
			}
		}
	})
}

func TestASecondPressOnAnEditsButtonSaysThatItIsRecorded(t *testing.T) {
	for policy, want := range map[string]string{
		"default: ask\n": "Your answer is recorded",
		"rules: [{name: two, match: {tool: refund}, effect: ask, approvers: {count: 2}, self_approval: true}]\n": "You approved. It still waits",
	} {
		bottest.InBubble(t, func(r *bottest.Rig) {
			id := holdEditable(r, `{"cents":12900}`)
			r.Kit.UsePolicy(policy)
			open := click(r, fmt.Sprintf("e:%s:%d:0:", id, r.Get(id).Version)).Form
			first := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), changingFirst(open, "010000")).Card
			other := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), changingFirst(open, "500")).Card
			r.Press(first, confirm)
			r.Says(r.Press(first, confirm).Card, want)
			r.Says(r.Press(other, confirm).Card, "was not sent", "cents: 500")
		})
	}
}

func TestALongEditThatWasOvertakenCanBeReadWithoutAFile(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := holdEditable(r, `{"note":"Hello."}`)
		difference := editFirst(r, id, "First "+strings.Repeat("word ", 560)+"last.").Card
		r.Answer(id, review.ChoiceDeny)
		typed := r.Press(r.Press(difference, "Next page").Card, "Show what you typed").Card
		r.Says(typed, "note: First word")
		r.Says(r.Press(typed, "Next page").Card, "word last.")
	})
}

func TestAMessageThatFindsNoRoomOpensAgainAsItWasTyped(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask\n")
		open := click(r, "w:"+r.Submit("make deploy", "s1").ReviewID+":1:0:").Form
		for range review.MaxWaitingMessages {
			testkit.Must(r.Kit.SendMessage(r.Context(), r.Ada.Actor, "hermes", "s1", "Earlier."))(r)
		}
		refused := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), changingFirst(open, "Use staging."))
		again := r.Press(refused.Card, "Open it again").Form
		if len(refused.Problems) != 1 || again == nil || fmt.Sprint(again.Fields[0].Initial) != "[Use staging.]" {
			r.Fatalf("got the problems %q, and then %+v", refused.Problems, again)
		}
		r.Submit("make deploy", "s1")
		r.Says(r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), changingFirst(again, "Use staging.")).Card, "on its way")
	})
}
