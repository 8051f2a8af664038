package slack_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

func numbered(count int) (options []card.Option) {
	for i := range count {
		options = append(options, card.Option{Label: fmt.Sprint("Option ", i), Value: fmt.Sprint(i)})
	}
	return options
}

// open shows Ada a form of fields whose labels are their IDs.
func (r *rig) open(fields ...card.Field) slacktest.View {
	r.Helper()
	for i := range fields {
		fields[i].Label = fields[i].ID
	}
	r.mu.Lock()
	r.replies["Edit"] = bot.Reply{Form: &card.Form{Control: "sent", Title: "Edit", Submit: "Send", Fields: fields}}
	r.mu.Unlock()
	return *r.press(r.ada, r.post(question("Ship it?", "Edit")).Screen, "Edit").Modal
}

func TestEachInputStartsFilledInAndComesBackAsItWas(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		var fields []card.Field
		wantTypes, wantValues := map[string]string{}, map[string][]string{}
		add := func(id, kind string, f card.Field, initial ...string) {
			f.ID, f.Initial = id, initial
			fields, wantTypes[id], wantValues[id] = append(fields, f), kind, initial
		}
		add("line", "plain_text_input", card.Field{Input: card.LineInput, MaxLength: 20, Hint: "<b> & *c*"}, "a <b> & c")
		add("broken", "plain_text_input", card.Field{Input: card.LineInput, MaxLength: 2}, "two\nlines")
		add("empty", "plain_text_input", card.Field{Input: card.TextInput})
		add("number", "number_input", card.Field{Input: card.NumberInput}, "-12.5")
		add("integer", "number_input", card.Field{Input: card.IntegerInput}, "12900")
		add("fraction", "number_input", card.Field{Input: card.IntegerInput}, "1.5")
		add("huge", "plain_text_input", card.Field{Input: card.IntegerInput}, "9007199254740993")
		add("exponent", "plain_text_input", card.Field{Input: card.NumberInput}, "1e21")
		add("date", "datepicker", card.Field{Input: card.DateInput}, "2026-12-31")
		add("noDate", "datepicker", card.Field{Input: card.DateInput})
		add("badDate", "plain_text_input", card.Field{Input: card.DateInput}, "2026-02-30")
		add("few", "radio_buttons", card.Field{Input: card.OneInput, Required: true, Options: numbered(10)}, "3")
		add("many", "static_select", card.Field{Input: card.OneInput, Required: true, Options: numbered(11)}, "10")
		add("optional", "static_select", card.Field{Input: card.OneInput, Options: numbered(2)})
		add("boxes", "checkboxes", card.Field{Input: card.SeveralInput, Options: numbered(10)}, "0", "9")
		add("noBoxes", "checkboxes", card.Field{Input: card.SeveralInput, Options: numbered(1)})
		add("menu", "multi_static_select", card.Field{Input: card.SeveralInput, Options: numbered(25)}, "1", "24")
		modal, types := r.open(fields...), map[string]string{}
		for _, input := range modal.Inputs {
			types[input.Label] = input.Type
		}
		r.must(r.ada.Submit())
		if diff := cmp.Diff(wantTypes, types) + cmp.Diff(wantValues, r.all()[1].Values); diff != "" || modal.Inputs[0].Hint != "<b> & *c*" {
			r.Error(diff, modal.Inputs[0].Hint)
		}
	})
}

func TestProblemsStandAtTheirFieldsAndNothingTypedIsLost(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["sent"] = bot.Reply{Card: remark("No"), Problems: map[string]string{"cents": "Too much.", "unknown": "Try later."}}
		r.open(card.Field{ID: "cents", Input: card.IntegerInput}, card.Field{ID: "why", Input: card.TextInput})
		r.must(r.ada.Fill("cents", "99999"))
		r.must(r.ada.Submit())
		modal, _ := r.ada.Modal()
		if !cmp.Equal(modal.Problems, map[string]string{"cents": "Too much.", "why": "Try later."}) || modal.Inputs[0].Values[0] != "99999" {
			r.Errorf("modal = %+v", modal)
		}
	})
}

func TestCardWithButtonsTakesAFormsPlace(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.replies["sent"] = bot.Reply{Card: new(question("129 → 100", "Confirm"))}
		r.open(card.Field{ID: "cents", Input: card.IntegerInput})
		r.must(r.ada.Submit())
		difference, _ := r.ada.Modal()
		if got := r.press(r.ada, difference.Screen, "Confirm").Modal; len(difference.Inputs) > 0 || got == nil || got.Text != "Heard Confirm" {
			r.Errorf("after %+v Ada sees %+v", difference, got)
		}
	})
}

func TestReplyThatNoAcknowledgementCanCarryDoesNotPassForSuccess(t *testing.T) {
	r, c := socketRig(t), question("Check your changes", "Confirm")
	c.Blocks = []card.Block{{Line: slices.Repeat(card.Line{{Kind: card.Untrusted, Struck: true, Bold: true, Text: "<"}}, 300)}}
	r.replies["sent"] = bot.Reply{Card: &c}
	r.open(card.Field{ID: "cents", Input: card.IntegerInput})
	r.must(r.ada.Submit())
	if modal, open := r.ada.Modal(); !open || !modal.Has("too large") || len(modal.Buttons) > 0 {
		t.Errorf("open = %v, modal = %.200q", open, modal.Text)
	}
}
