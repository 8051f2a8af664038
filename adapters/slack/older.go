package slack

import (
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// This file goes with the members of Form, Submission and Reply that came before Fields.

func olderFields(form *card.Form) (fields []card.Field) {
	if len(form.Fields) > 0 || form.CommentLabel == "" {
		return nil
	}
	if len(form.Options) > 0 {
		fields = append(fields, card.Field{ID: "option", Input: card.OneInput, Label: form.OptionsLabel, Required: true, Options: form.Options})
	}
	return append(fields, card.Field{ID: "comment", Input: card.TextInput, Label: form.CommentLabel, Required: form.CommentRequired, MaxLength: form.MaxComment})
}

func withOlderMembers(s bot.Submission) bot.Submission {
	s.Option, s.Comment = strings.Join(s.Values["option"], ""), strings.Join(s.Values["comment"], "")
	return s
}

func olderProblems(reply bot.Reply) map[string]string {
	if len(reply.Problems) == 0 && reply.CommentProblem != "" {
		return map[string]string{"comment": reply.CommentProblem}
	}
	return reply.Problems
}
