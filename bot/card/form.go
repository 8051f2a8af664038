package card

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

// Form is a dialog with inputs.
type Form struct {
	// Control comes back in the Submission.
	Control string
	// Title and Submit are our own words, 24 at most.
	Title, Submit string
	// Blocks say what is being answered. They are three at most, and weigh 2,000 at most.
	Blocks []Block
	// Fields are the inputs, in order. With one line for all the Blocks, they are no more than the platform's FormInputs.
	Fields []Field
}

// Input is the kind of a Field.
type Input int

// The kinds of input. A platform that lacks one for numbers or dates uses a line of text.
const (
	LineInput Input = iota
	TextInput
	NumberInput
	IntegerInput
	// DateInput holds a date as 2026-12-31.
	DateInput
	// OneInput and SeveralInput pick from 1 to 25 Options.
	OneInput
	SeveralInput
)

// Field is one input of a Form.
type Field struct {
	// ID is 20 ASCII letters and digits at most, and unique in its form.
	ID    string
	Input Input
	// Label has 45 characters at most, and Hint 100. Both are untrusted plain text, and Hint may be empty.
	Label, Hint string
	Required    bool
	Options     []Option
	// Initial is the text that it holds at first, or the Values of the options that are picked.
	Initial []string
	// MaxLength bounds a text, and is 3,000 at most.
	MaxLength int
}

// Option is an entry of a Field's list.
type Option struct {
	// Label is untrusted plain text of 75 UTF-8 bytes at most.
	Label string
	Value string
}

// The IDs of the fields that are our own.
const (
	// FieldChoice holds the index of the choice that was picked.
	FieldChoice  = "choice"
	FieldComment = "comment"
)

func commentField(label string, required bool) Field {
	return Field{ID: FieldComment, Input: TextInput, Label: label, Required: required, MaxLength: review.MaxComment}
}

// recall stands at the top of a form, and says what is being answered.
func (v Reading) recall() Block {
	if v.Kind == review.KindClarification {
		return Block{Kind: Quote, Line: headline(v.Review), Text: clip.To(visible.Text(cmp.Or(strings.TrimSpace(flatten(v.Question)), v.Question)), maxFormWeight/2, Weight)}
	}
	return Block{Kind: Quote, Line: whoWants(v.Review), Text: cmp.Or(gist(v.Review), summary(v.Question))}
}

func (v Reading) form(title string, c Control, fields ...Field) *Form {
	return &Form{Control: c.String(), Title: title, Submit: "Send", Blocks: []Block{v.recall()}, Fields: fields}
}

// CommentForm is for one choice, or for a clarification's typed answer.
func (v Reading) CommentForm(c Control, index int) *Form {
	c = c.as(VerbChoose, index)
	if v.Kind == review.KindClarification {
		return v.form("Your answer", c, commentField("Answer", true))
	}
	choice := v.Choices[index]
	f := v.form("Add a comment", c, commentField("Comment", false))
	if choice.NeedsComment() {
		f = v.form("Send it back", c, commentField("Say why, so the agent can act on it", true))
	}
	answer := line(words("Your answer: "), bold(untrusted(sheet.ChoiceTitle(v.Review, choice.Label), maxLabelShown)))
	f.Blocks = append(f.Blocks, paragraph(dotted(answer, line(untrusted(choice.Note, maxNoteShown)))...))
	return f
}

// ChoiceForm lets any choice that is open to the person be made with a comment. It is nil if none is.
func (v Reading) ChoiceForm(c Control, mayApprove bool) *Form {
	offers := v.available(v.Unread(c) || !mayApprove)
	switch len(offers) {
	case 0:
		return nil
	case 1:
		return v.CommentForm(c, offers[0].index)
	}
	menu := Field{ID: FieldChoice, Input: OneInput, Label: "Your answer", Required: true}
	numbered := anyNumbered(v.offers)
	for _, o := range offers {
		label := o.label
		if numbered {
			label = fmt.Sprintf("%d. %s", o.index+1, label)
		}
		menu.Options = append(menu.Options, Option{Label: clip.To(label, maxPlainBytes, clip.InBytes), Value: strconv.Itoa(o.index)})
	}
	return v.form("Answer with a comment", c, menu, commentField("Comment", false))
}
