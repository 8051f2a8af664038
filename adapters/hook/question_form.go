package hook

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
)

// nonePicked is the answer of someone who leaves the whole form empty.
const nonePicked = "None of these"

// picksForm asks for any of a question's options, and for an answer in one's own words.
type picksForm struct {
	Type       string `json:"type"`
	Properties struct {
		Picks formField `json:"picks"`
		Other formField `json:"other"`
	} `json:"properties"`
}

// pickedValues fills in a picksForm.
type pickedValues struct {
	Picks []string `json:"picks"`
	Other string   `json:"other"`
}

type formField struct {
	Type  string     `json:"type"`
	Title string     `json:"title,omitempty"`
	Enum  []string   `json:"enum,omitempty"`
	Items *formField `json:"items,omitzero"`
}

// formRequest asks a question that takes several picks. A form's list has room for labels alone, so
// the descriptions and previews stand above it, or in a file if they are too long for that.
func (q question) formRequest() (client.ReviewRequest, error) {
	var labels, parts []string
	for _, option := range q.Options {
		label := strings.TrimSpace(option.Label)
		labels = append(labels, label)
		if option.Description != "" || option.Preview != "" {
			parts = append(parts, strings.TrimSpace(label+": "+option.Description), fenced(option.Preview))
		}
	}
	form := picksForm{Type: "object"}
	form.Properties.Picks = formField{Type: "array", Title: "Pick any", Items: &formField{Type: "string", Enum: labels}}
	form.Properties.Other = formField{Type: "string", Title: otherChoice}
	schema, err := json.Marshal(form)
	described := paragraphs(parts...)
	r := client.ReviewRequest{Kind: client.KindClarification, Question: q.Question, Context: paragraphs(q.Header, described), Form: schema}
	if utf8.RuneCountInString(r.Context) > review.MaxContext {
		const name = "options.txt"
		r.Context, r.Attachments = paragraphs(q.Header, "The options are described in "+name+"."), []client.Attachment{{Name: name, Text: described}}
	}
	return r, err
}

// fenced keeps a preview's layout where the text around it is drawn as Markdown.
func fenced(preview string) string {
	if preview == "" {
		return ""
	}
	fence := "```"
	for strings.Contains(preview, fence) {
		fence += fence
	}
	return fence + "\n" + preview + "\n" + fence
}

// pickedIn is the choice or the picks of an answer, as Claude Code spells them. It is empty if the comment is the answer.
func pickedIn(r *client.Review) (string, error) {
	if r.AnswerChoice != "" && r.AnswerChoice != otherChoice {
		return r.AnswerChoice, nil
	}
	var values pickedValues
	data, err := json.Marshal(r.AnswerValues)
	if err == nil {
		err = json.Unmarshal(data, &values)
	}
	return strings.Join(slices.DeleteFunc(append(values.Picks, values.Other), func(pick string) bool { return pick == "" }), ", "), err
}
