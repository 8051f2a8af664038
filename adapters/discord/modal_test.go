package discord

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

func options(n int) []card.Option {
	var all []card.Option
	for i := range n {
		all = append(all, card.Option{Label: fmt.Sprint("option ", i), Value: fmt.Sprint(i)})
	}
	return all
}

// opens has every click open the form, and returns it as it shows.
func (r *rig) opens(form card.Form) *discordtest.Modal {
	r.t.Helper()
	form.Control, form.Title = "r1:form", "Answer"
	r.script.reply = func(call heard) bot.Reply {
		if call.Click == "" {
			return say("Noted.")
		}
		return bot.Reply{Form: &form}
	}
	r.listen(r.surface())
	return r.click(r.ada, r.question(), "no").Modal()
}

func TestAFullFormOpensAndComesBackFilledIn(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		form := r.opens(card.Form{
			Blocks: []card.Block{{Kind: card.Quote, Text: "Deploy *now*?\nOr later?"}, {Line: card.Line{{Text: "b"}}}, {Kind: card.Code, Text: "c"}},
			Fields: []card.Field{
				{ID: "a", Input: card.OneInput, Label: "Region", Required: true, Options: options(2)},
				{ID: "b", Input: card.SeveralInput, Label: "Checks", Options: options(3), Initial: []string{"1"}},
				{ID: "c", Input: card.IntegerInput, Label: "Cents", Hint: "At most 12900", Initial: []string{"12900"}},
				{ID: "d", Input: card.TextInput, Label: "Why?", MaxLength: 2000},
			},
		})
		same(t, "inputs and one text", len(form.Fields)+1, Adapter().FormInputs)
		same(t, "form", form.Text, "Answer\nDeploy *now*?\nOr later?\nb\nc\nRegion\nChecks\nCents\nAt most 12900\nWhy?")
		_, unpicked := form.Fill(r.ctx, nil)
		same(t, "refused in the form", errors.Is(unpicked, discordtest.ErrRequired), true)
		i, err := form.Fill(r.ctx, map[string][]string{"Region": {"option 1"}, "Checks": {"option 0", "option 2"}, "Why?": {"not on\na Friday"}})
		r.must(err)
		same(t, "reply", r.onlyReply(i).Text, "Noted.")
		submitted := r.script.heard()[1].Submission
		same(t, "control", submitted.Control, "r1:form")
		same(t, "values", submitted.Values, map[string][]string{"a": {"1"}, "b": {"0", "2"}, "c": {"12900"}, "d": {"not on\na Friday"}})
	})
}

func TestEachFieldGetsAnInputThatHoldsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		field card.Field
		kind  string
	}{
		"date":            {card.Field{Input: card.DateInput, Initial: []string{"2026-12-31"}}, "line"},
		"lines in a line": {card.Field{Input: card.LineInput, Initial: []string{"a\nb"}}, "text"},
		"at its limit":    {card.Field{Input: card.LineInput, Initial: []string{"😀😀"}, MaxLength: 2}, "line"},
		"one of 1":        {card.Field{Input: card.OneInput, Required: true, Options: options(1), Initial: []string{"0"}}, "menu"},
		"one of 10":       {card.Field{Input: card.OneInput, Required: true, Options: options(10), Initial: []string{"9"}}, "radios"},
		"one of 11":       {card.Field{Input: card.OneInput, Required: true, Options: options(11), Initial: []string{"10"}}, "menu"},
		"one or none":     {card.Field{Input: card.OneInput, Options: options(2), Initial: []string{}}, "menu"},
		"several of 10":   {card.Field{Input: card.SeveralInput, Options: options(10), Initial: []string{}}, "checkboxes"},
		"several of 25":   {card.Field{Input: card.SeveralInput, Required: true, Options: options(25), Initial: []string{"3", "24"}}, "menu"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.field.ID, c.field.Label, c.field.Hint = "f", strings.Repeat("😀", 45), strings.Repeat("😀", 100)
			form := r.opens(card.Form{Fields: []card.Field{c.field}})
			same(t, "kind", form.Fields[0].Kind, c.kind)
			_, err := form.Fill(r.ctx, nil)
			r.must(err)
			same(t, "left as it was", r.script.heard()[1].Submission.Values["f"], c.field.Initial)
		})
	}
}

func TestAFormsTextKeepsToOneDisplayWhateverItsMarkup(t *testing.T) {
	r := newRig(t)
	stars := strings.Repeat("*", maxQuoteEscapes)
	form := card.Form{Blocks: slices.Repeat([]card.Block{{Kind: card.Quote, Text: stars}}, 3)}
	for _, id := range []string{"a", "b", "c", "d"} {
		form.Fields = append(form.Fields, card.Field{ID: id, Label: id})
	}
	same(t, "texts", strings.Count(r.opens(form).Text, stars), 3)
}

func TestASubmissionInRowsIsReadToo(t *testing.T) {
	t.Parallel()
	var in interaction
	if err := json.Unmarshal([]byte(`{"data":{"custom_id":"c","components":[{"type":1,"id":1,"components":[{"type":4,"custom_id":"comment","value":"why"}]}]}}`), &in); err != nil {
		t.Fatal(err)
	}
	same(t, "values", in.submission().Values, map[string][]string{"comment": {"why"}})
}

func TestARefusedFormOpensAgainFromItsPrivateCard(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.script.reply = func(call heard) bot.Reply {
			switch {
			case call.Click != "":
				return commentForm()
			case call.Submission.Values["why"][0] == "good":
				return say("Sent back.")
			}
			return bot.Reply{Problems: map[string]string{"why": "Say more."},
				Card: &card.Card{Title: card.Line{{Text: "Say more."}}, Menu: []card.Button{{Label: "Fix it", Control: "again"}}}}
		}
		r.listen(r.surface())
		submit := func(on discordtest.Message, label, typed string) discordtest.Message {
			i, err := r.click(r.ada, on, label).Modal().Submit(r.ctx, typed)
			r.must(err)
			return r.onlyReply(i)
		}
		refused := submit(r.question(), "no", "bad")
		accepted := submit(refused, "Fix it", "good")
		same(t, "replies", []string{refused.Text, accepted.Text, accepted.ID}, []string{"Say more.", "Sent back.", refused.ID})
	})
}

func TestAMenuEntryOpensItsFormTwiceInARow(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.script.reply = func(heard) bot.Reply { return commentForm() }
		r.listen(r.surface())
		c := everyday()
		c.Menu = []card.Button{{Label: "Add a comment", Control: "comment"}, {Label: "Full view", Control: "view"}}
		shown := r.show(r.delivery(c))[0]
		for n := range 2 {
			same(t, "form", r.click(r.ada, shown, "Add a comment").Modal().Title, "Send back")
			same(t, "control", r.script.heard()[n].Click, "comment")
		}
		same(t, "the card", r.channel()[0].Markup, shown.Markup)
	})
}
