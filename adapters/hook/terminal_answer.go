package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
)

// terminalAnswer is what became of a review at the host's prompt. With neither a choice nor a comment
// it got no answer, and is withdrawn.
type terminalAnswer struct{ Review, Choice, Comment string }

func actionAnswers(call *openCall, end ending) []terminalAnswer {
	switch {
	case !call.prompted():
		return nil
	case end.refused:
		return []terminalAnswer{{call.Reviews[0], review.ChoiceDeny, end.words}}
	case end.answered():
		return []terminalAnswer{{call.Reviews[0], review.ChoiceApprove, ""}}
	}
	return unanswered(call)
}

func unanswered(call *openCall) (answers []terminalAnswer) {
	for _, id := range call.Reviews {
		answers = append(answers, terminalAnswer{Review: id})
	}
	return answers
}

// closeConsultation records what the user made of the model's questions or plan.
func (c *carrier) closeConsultation(ctx context.Context, call *openCall, end ending) error {
	for _, question := range call.Questions {
		c.memory.forget(question)
	}
	switch {
	case !call.prompted():
		return nil
	case call.Tool == planTool && end.words != "":
		return c.sendAnswers(ctx, []terminalAnswer{{call.Reviews[0], review.ChoiceFeedback, end.words}})
	case end.outcome != client.CallOK:
		return c.sendAnswers(ctx, unanswered(call))
	case call.Tool == planTool:
		return c.closePlan(ctx, call)
	}
	return c.closeQuestions(ctx, call)
}

// closePlan records the plan that the user approved. They may have edited it at the prompt, and it is then another plan.
func (c *carrier) closePlan(ctx context.Context, call *openCall) error {
	var approved planInput
	_ = json.Unmarshal(c.event.Response, &approved, jsontext.AllowInvalidUTF8(true)) // Without a plan, nothing is approved.
	request := approved.request()
	name, err := c.askedName(request)
	if err == nil && slices.Contains(call.Questions, name) {
		return c.sendAnswers(ctx, []terminalAnswer{{Review: call.Reviews[0], Choice: review.ChoiceApprove}})
	}
	if err := c.sendAnswers(ctx, unanswered(call)); err != nil || strings.TrimSpace(approved.Plan) == "" {
		return err
	}
	request.Session = c.session
	edited, err := c.api.Ask(ctx, request)
	if err != nil {
		return err
	}
	return c.sendAnswers(ctx, []terminalAnswer{{Review: edited.ID, Choice: review.ChoiceApprove}})
}

// questionsResult is what the host says that its user answered, by the questions' texts.
type questionsResult struct {
	questionsInput
	Answers     map[string]string `json:"answers"`
	Annotations map[string]struct {
		Notes      string `json:"notes"`
		Unanswered string `json:"unanswered"`
	} `json:"annotations"`
	// IdleMillis is set where the host went on because nobody was there.
	IdleMillis float64 `json:"afkTimeoutMs"`
}

func (c *carrier) closeQuestions(ctx context.Context, call *openCall) error {
	var result questionsResult
	answers := unanswered(call)
	if json.Unmarshal(c.event.Response, &result, jsontext.AllowInvalidUTF8(true)) != nil || len(result.Questions) != len(answers) {
		return c.sendAnswers(ctx, answers)
	}
	for i, q := range result.Questions {
		answers[i].Choice, answers[i].Comment = result.answerTo(q)
	}
	err := c.sendAnswers(ctx, answers)
	for i, q := range result.Questions {
		err = cmp.Or(err, c.tellOfOtherAnswer(ctx, call.Reviews[i], q))
	}
	return err
}

func (r questionsResult) answerTo(q question) (choice, comment string) {
	picked, extra := strings.TrimSpace(r.Answers[q.Question]), r.Annotations[q.Question]
	request, _ := q.request() // It has been made before.
	switch {
	case picked == "" || extra.Unanswered != "" || r.IdleMillis > 0:
		return "", ""
	case request.Kind == client.KindClarification:
		return "", paragraphs(picked, extra.Notes)
	case picked != otherChoice && slices.Contains(request.Choices, picked):
		return picked, extra.Notes
	}
	return otherChoice, paragraphs(picked, extra.Notes)
}

// tellOfOtherAnswer passes on an answer from elsewhere that could not close the prompt, as when that had further questions.
func (c *carrier) tellOfOtherAnswer(ctx context.Context, id string, q question) error {
	r, err := c.api.Get(ctx, id, 0)
	if err != nil || r.Status != client.StatusAnswered || r.HostReported {
		return err
	}
	picked, err := pickedIn(r)
	c.keepUntold(r.AnsweredBy + " had already answered \"" + q.Question + "\" through Countersign: " +
		client.Quoted(cmp.Or(paragraphs(picked, r.AnswerComment), nonePicked)))
	return err
}

// sendAnswers reports the terminal's answers. A review that people closed first is no failure: the server then voids their unspent approval.
func (c *carrier) sendAnswers(ctx context.Context, answers []terminalAnswer) (failures error) {
	for i, a := range answers {
		var err error
		if a.Choice == "" && a.Comment == "" {
			_, err = c.api.Withdraw(ctx, a.Review)
		} else {
			_, err = c.api.AnswerAtHost(ctx, a.Review, client.HostAnswer{Session: c.session, Choice: a.Choice, Comment: clip.Prose(a.Comment, review.MaxComment)})
		}
		if c.keepUnsent(answers[i:], err) {
			return err
		}
		if client.CodeOf(err) != client.CodeNotOpen {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// keepUnsent keeps answers for a later event, if err says that the server could not be reached.
func (c *carrier) keepUnsent(answers []terminalAnswer, err error) (unreachable bool) {
	if len(answers) == 0 || !outage(err) && !errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	for i := range answers {
		answers[i].Comment = mask.Text(answers[i].Comment)
	}
	c.calls().keep(&openCall{ID: rand.Text(), Since: time.Now(), Unsent: answers})
	return true
}

func (c *carrier) resendAnswers(ctx context.Context) (err error) {
	for _, call := range c.calls().all() {
		if len(call.Unsent) > 0 && c.calls().take(call.ID) != nil {
			err = errors.Join(err, c.sendAnswers(ctx, call.Unsent))
		}
	}
	return err
}
