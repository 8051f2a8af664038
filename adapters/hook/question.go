package hook

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/clip"
)

const (
	questionTool = "AskUserQuestion"
	// otherChoice lets people answer in their own words, as they can in the terminal.
	otherChoice  = "Something else"
	maxNoteRunes = 200
)

type questionsInput struct {
	Questions []question `json:"questions"`
}

type question struct {
	Question string `json:"question"`
	Header   string `json:"header"`
	Options  []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
		Preview     string `json:"preview"`
	} `json:"options"`
	MultiSelect bool `json:"multiSelect"`
}

// request turns a question into a review. It cuts nothing, since the model takes an answer as
// consent to the whole option. The server refuses one that is too long.
func (q question) request() (client.ReviewRequest, error) {
	r := client.ReviewRequest{Question: q.Question, Context: q.Header}
	switch {
	case len(q.Options) == 0:
		r.Kind = client.KindClarification
		return r, nil
	case q.MultiSelect:
		return q.formRequest()
	}
	r.ChoiceNotes, r.ChoicePreviews = map[string]string{otherChoice: "Type your own answer."}, map[string]string{}
	r.ChoiceOutcomes = map[string]string{otherChoice: client.OutcomeChangesRequested}
	for _, option := range q.Options {
		label := strings.TrimSpace(option.Label)
		if strings.EqualFold(label, otherChoice) {
			continue
		}
		r.Choices = append(r.Choices, label)
		note, preview := clip.Prose(option.Description, maxNoteRunes), option.Preview
		if strings.TrimSpace(note) != "" {
			r.ChoiceNotes[label] = note
		}
		if note != option.Description {
			preview = paragraphs(option.Description, preview)
		}
		if preview != "" {
			r.ChoicePreviews[label] = preview
		}
	}
	r.Choices = append(r.Choices, otherChoice)
	return r, nil
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// askQuestions puts all of a call's questions to people at once, and fills in their answers.
func (c *carrier) askQuestions(ctx context.Context, tool call) (answer, error) {
	var in questionsInput
	if err := tool.decode(&in); err != nil {
		return answer{}, err
	}
	if len(in.Questions) == 0 {
		return answer{}, errors.New("the input of " + questionTool + " has no questions")
	}
	requests := make([]client.ReviewRequest, len(in.Questions))
	for i, q := range in.Questions {
		var err error
		if requests[i], err = q.request(); err != nil {
			return answer{}, err
		}
	}
	reviews, refusal, err := c.consult(ctx, requests...)
	if reviews == nil {
		return refusal, err
	}
	a := allow("People answered through Countersign.")
	answers := map[string]string{}
	for i, review := range reviews {
		asked := in.Questions[i].Question
		picked, err := pickedIn(review)
		if err != nil {
			return answer{}, err
		}
		answers[asked] = cmp.Or(picked, review.AnswerComment, nonePicked)
		switch {
		case picked == "" || review.AnswerComment == "":
		case c.event.headless: // The prompt tool's allow has no place for a note.
			answers[asked] += " (" + review.AnsweredBy + " added: " + review.AnswerComment + ")"
		default:
			a.note += review.AnsweredBy + " added, on \"" + asked + "\": " + client.Quoted(review.AnswerComment) + "\n"
		}
	}
	// The host presents annotations as the user's own notes, so any that the model wrote are dropped.
	a.input, err = withField(tool.input, "answers", answers, "annotations")
	return a, err
}
