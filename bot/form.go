package bot

import (
	"context"
	"fmt"
	"strconv"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
)

// form starts a form that recalls what is being answered.
func (v visit) form(title string, c control) *Form {
	return &Form{
		Control: c.String(), Title: title, Submit: "Send", CommentLabel: "Comment", MaxComment: review.MaxComment,
		Blocks: []Block{{Kind: Quote, Line: headline(v.review.Review), Text: summary(v.review.Question)}},
	}
}

// commentForm is for one choice, or for a clarification's typed answer.
func (v visit) commentForm(index int) *Form {
	f := v.form("Add a comment", v.control.as(verbChoose, index))
	if v.review.Kind == review.KindClarification {
		f.Title, f.CommentLabel, f.CommentRequired = "Your answer", "Answer", true
		f.Blocks[0].Text = clip(v.review.subject[0].Text, 500)
		return f
	}
	choice := v.review.Choices[index]
	answer := line(words("Your answer: "), bold(untrusted(sheet.ChoiceTitle(v.review.Review, choice.Label), maxLabelShown)))
	f.Blocks = append(f.Blocks, paragraph(dotted(answer, line(untrusted(choice.Note, maxNoteShown)))...))
	if choice.NeedsComment() {
		f.Title, f.CommentLabel, f.CommentRequired = "Send it back", "Say why, so the agent can act on it", true
	}
	return f
}

// offerComment opens the form in which any choice can be made with a comment.
func (v visit) offerComment(ctx context.Context) (Reply, error) {
	if !v.review.Open() {
		return standingAnswer(v.review.Review), nil
	}
	standing, err := v.engine.Standing(ctx, v.actor, v.review.Review)
	if err != nil {
		return Reply{}, err
	}
	if !standing.CanApprove && !standing.CanRefuse {
		return Reply{}, &review.Error{Code: review.CodeNotEligible, Detail: standing.Why}
	}
	offers := v.review.available(v.review.unread(v.control) || !standing.CanApprove)
	switch len(offers) {
	case 0:
		return v.show(ctx, 0, "")
	case 1:
		return Reply{Form: v.commentForm(offers[0].index)}, nil
	}
	f := v.form(labelComment, v.control)
	f.OptionsLabel = "Your answer"
	numbered := anyNumbered(v.review.offers)
	for _, o := range offers {
		label := o.label
		if numbered {
			label = fmt.Sprintf("%d. %s", o.index+1, label)
		}
		f.Options = append(f.Options, Option{Label: clipBytes(label, maxPlainBytes), Value: strconv.Itoa(o.index)})
	}
	return Reply{Form: f}, nil
}
