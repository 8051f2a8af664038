package slack

import (
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

const (
	appName = "Countersign"
	// The IDs of a form's fields, as both block and action.
	optionField  = "option"
	commentField = "comment"
	// overHome is the callback ID of a modal that began on the Home tab, which must then be kept current.
	overHome = "home"
)

// modalOf shows a reply as a modal.
func modalOf(reply bot.Reply, callbackID string) slack.ModalViewRequest {
	modal := slack.ModalViewRequest{Type: slack.VTModal, CallbackID: callbackID}
	if form := reply.Form; form != nil {
		modal.Title = plainText(fit(form.Title, maxTitleBytes))
		modal.Submit = plainText(fit(form.Submit, maxTitleBytes))
		modal.PrivateMetadata = form.Control
		modal.Blocks.BlockSet = drawForm(form)
		return modal
	}
	modal.Title = plainText(appName)
	modal.Blocks.BlockSet = draw(*reply.Card)
	return modal
}

func drawForm(form *card.Form) []slack.Block {
	var blocks []slack.Block
	for _, block := range form.Blocks {
		blocks = append(blocks, drawBlock(block))
	}
	if len(form.Options) > 0 {
		menu := slack.NewRadioButtonsBlockElement(optionField)
		for _, option := range form.Options {
			menu.Options = append(menu.Options, slack.NewOptionBlockObject(option.Value, plainText(fit(option.Label, maxLabelBytes)), nil))
		}
		blocks = append(blocks, slack.NewInputBlock(optionField, plainText(form.OptionsLabel), nil, menu))
	}
	field := slack.NewPlainTextInputBlockElement(nil, commentField)
	field.Multiline, field.MaxLength, field.FocusOnLoad = true, form.MaxComment, len(form.Options) == 0
	comment := slack.NewInputBlock(commentField, plainText(form.CommentLabel), nil, field)
	comment.Optional = !form.CommentRequired
	return append(blocks, comment)
}

func submissionOf(view slack.View) bot.Submission {
	submission := bot.Submission{Control: view.PrivateMetadata}
	if view.State != nil {
		submission.Option = view.State.Values[optionField][optionField].SelectedOption.Value
		submission.Comment = view.State.Values[commentField][commentField].Value
	}
	return submission
}

// wantsModal tells something to read or work in, such as a full view, from a passing remark.
func wantsModal(reply bot.Reply) bool {
	card := reply.Card
	return reply.Form != nil || card.File != nil || len(card.Buttons)+len(card.Items) > 0
}

// unstyled has the same words, in one span a line.
func unstyled(c card.Card) card.Card {
	c.Blocks, c.Items = slices.Clone(c.Blocks), slices.Clone(c.Items)
	lines := []*card.Line{&c.Title, &c.Footer}
	for i := range c.Blocks {
		lines = append(lines, &c.Blocks[i].Line)
	}
	for i := range c.Items {
		lines = append(lines, &c.Items[i].Label, &c.Items[i].Note)
	}
	for _, line := range lines {
		if len(*line) > 0 {
			*line = card.Line{{Kind: card.Untrusted, Text: line.String()}}
		}
	}
	return c
}
