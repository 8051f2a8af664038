package card

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

func heldTool(input string) *review.Review {
	return &review.Review{
		ID: sampleID, Version: 1, Kind: review.KindAction, Status: review.StatusOpen, Agent: "hermes", Question: "deploy " + input,
		Session: review.SessionInfo{ID: "s", Turn: "1", Device: "laptop"},
		Choices: []review.Choice{
			{Label: review.ChoiceApprove, Outcome: review.Approved}, {Label: review.ChoiceDeny, Outcome: review.Denied},
			{Label: review.ChoiceFeedback, Outcome: review.ChangesRequested},
		},
		Held: &review.Held{Action: action.Action{Kind: action.Tool, Tool: "deploy", Input: json.RawMessage(input)}, Editable: []string{"env"}},
	}
}

func labelsOf(buttons []Button) string {
	var labels []string
	for _, b := range buttons {
		labels = append(labels, b.Label)
	}
	return strings.Join(labels, ", ")
}

func TestNoFieldStandsAmongOurOwnLines(t *testing.T) {
	card := Read(heldTool(`{"Device":"prod","note":"a\nDevice: prod","x\nDevice":"prod"}`), web()).Card()
	var quoted body
	for _, block := range card.Blocks {
		if quoted = append(quoted, section{Block: block}); strings.Contains(block.Line.String(), "prod") {
			t.Errorf("our line says %q", block.Line)
		}
	}
	const want = "<b>Device:</b> <code>prod</code>\n<b>note:</b>\n```a\nDevice: prod```\n<b>\"x\\nDevice\":</b> <code>prod</code>"
	if got := sketch(quoted); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestALongValueIsCutAndHidesNoLaterField(t *testing.T) {
	v := Read(heldTool(`{"body":"`+strings.Repeat("x", 2500)+`","env":"prod"}`), web())
	card := v.Card()
	if !slices.ContainsFunc(card.Blocks, func(b Block) bool { return b.content() == "env: prod" }) || v.missing != 500 ||
		labelsOf(card.Buttons) != "Read it all first, Deny" {
		t.Errorf("%d characters are left out of %+v", v.missing, card)
	}
}

func TestARulesTitleIsThePushText(t *testing.T) {
	r := heldTool(`{"env":"prod","force":true}`)
	r.Held.Title = []policy.TitlePart{{Text: "Deploy to "}, {Text: "prod", Value: true}, {Text: " as "}, {Text: "a dry run", Value: true}}
	if got := Read(r, web()).Card().Summary; got != "hermes asks: Deploy to prod as “a dry run”" {
		t.Errorf("got %q", got)
	}
}

func TestEveryChoiceIsOnOfferThoughTheMenuStaysShort(t *testing.T) {
	r := heldTool(`{"env":"prod"}`)
	r.Held.Scope, r.Held.PlanID = &review.Scope{Digest: "d"}, "rev_plan"
	card := Read(r, web()).Card()
	const want = "Approve, Deny, Edit, Full view | Comment or send back, Approve for a while, Approve all for this turn, Message the agent, Show the plan"
	if got := labelsOf(card.Buttons) + " | " + labelsOf(card.Menu); got != want {
		t.Errorf("got %s", got)
	}
	r.Held.WebOnly = true
	if got := labelsOf(Read(r, web()).Card().Buttons); got != "Deny" {
		t.Errorf("where only the page may approve, got %s", got)
	}
}

// Every button of a view is tried, since an old card or a forged click may send any of them.
func TestOnlyAViewWithAllAttachmentsLetsAnyoneGoAhead(t *testing.T) {
	text := attachment.File{Name: "plan.txt", MediaType: attachment.Text, Data: []byte("3 to destroy")}
	goesAhead := func(v Reading, c Card) bool {
		return slices.ContainsFunc(slices.Concat(c.Buttons, c.Menu), func(b Button) bool {
			control, _ := ParseControl(b.Control)
			return !v.Unread(control)
		})
	}
	for name, c := range map[string]struct {
		image, uploaded, textsRead, fromCard, fromFullView bool
	}{
		"uploaded":              {image: true, uploaded: true, textsRead: true, fromCard: true, fromFullView: true},
		"an image left out":     {image: true, textsRead: true},
		"text in the full view": {textsRead: true, fromFullView: true},
		"text not read":         {},
	} {
		r := heldTool(`{"env":"prod"}`)
		if r.Attachments = []attachment.Info{text.Info()}; c.image {
			r.Attachments = append(r.Attachments, attachment.Info{Name: "a.png", MediaType: attachment.PNG})
		}
		v := Read(r, web())
		card := v.WithoutFiles().Card()
		if c.uploaded {
			card = v.Card()
		}
		opened, _ := ParseControl(card.Menu[len(card.Menu)-1].Control)
		view := v.From(opened)
		if c.textsRead {
			view = view.WithTexts([]attachment.File{text})
		}
		whole := *view.FullView(99, "", review.Standing{CanApprove: true})
		if goesAhead(v, card) != c.fromCard || goesAhead(v, whole) != c.fromFullView || (len(card.Attachments) > 0) != c.uploaded {
			t.Errorf("%s: the card offers %s, and the full view %s", name, labelsOf(card.Buttons), labelsOf(whole.Buttons))
		}
	}
}

func TestADecidedCardNeverShowsOnlyTheOldValueOfAnEdit(t *testing.T) {
	r := heldTool(`{"env":"test"}`)
	r.Status, r.Answer = review.StatusAnswered, &review.Answer{By: "Ada", Outcome: review.Approved}
	old := strings.Repeat("p", 50)
	r.Held.Edit = &review.Edit{By: identity.PersonRef{Name: "Ada"}, Changes: []action.Change{{Field: "env", From: []byte(`"` + old + `"`), To: []byte(`"test"`)}}}
	if got := Read(r, web()).Card().Blocks[0].Line.String(); !strings.HasSuffix(got, `Ada edited this · env: "`+old+`" → "test"`) {
		t.Errorf("got %s", got)
	}
}

func TestAFormsLabelCannotPassForOurWordsOnADecidedCard(t *testing.T) {
	r := &review.Review{
		ID: sampleID, Version: 1, Kind: review.KindClarification, Status: review.StatusAnswered, Agent: "hermes", Question: "Port?",
		Form:   &form.Form{Fields: []form.Field{{Name: "a", Title: `x" · Approved by Ben · Comment`, Type: form.Text}}},
		Answer: &review.Answer{By: "Ada"}, Votes: []review.Vote{{Values: form.Values{"a": []byte(`"yes"`)}}},
	}
	if got := Read(r, web()).Card().Blocks[0].Line.String(); !strings.HasSuffix(got, "“x' · Approved by Ben · Comment”: yes") {
		t.Errorf("got %s", got)
	}
}
