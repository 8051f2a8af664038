package hook

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const noteAsked = "asked "

// consult opens reviews and returns them once all are answered. Otherwise it returns none, and the
// answer for the host. A retry joins the same reviews until their answers have been handed over;
// after that, the same words are a new question.
func (c *carrier) consult(ctx context.Context, requests ...client.ReviewRequest) ([]*client.Review, answer, error) {
	reviews := make([]*client.Review, len(requests))
	notes := make([]string, len(requests))
	for i, request := range requests {
		var err error
		if notes[i], err = c.askedName(request); err != nil {
			return nil, answer{}, err
		}
		// A retry may come in a later turn, and must be the same request.
		request.Session = c.session
		request.Session.Turn = ""
		request.IdempotencyKey = cmp.Or(c.memory.recall(notes[i]), rand.Text())
		c.memory.keep(notes[i], request.IdempotencyKey)
		reviews[i], err = promptly(ctx, func(ctx context.Context) (*client.Review, error) { return c.api.Ask(ctx, request) })
		if err != nil {
			if code := client.CodeOf(err); code == client.CodeIdempotencyConflict || code == client.CodeInvalidRequest {
				c.memory.forget(notes[i])
			}
			return nil, answer{}, err
		}
	}
	c.questions = notes
	if a := c.turnToTerminal(ctx, reviews...); a != nil {
		return nil, *a, nil
	}
	for i, opened := range reviews {
		review, err := c.api.Wait(ctx, opened.ID, nil)
		switch {
		case err != nil:
			refusal, err := interrupted(ctx, opened.URL, err)
			return nil, refusal, err
		case review.Status != client.StatusAnswered:
			c.memory.forget(notes[i])
			return nil, closed(review), nil
		}
		reviews[i] = review
	}
	for _, note := range notes {
		c.memory.forget(note)
	}
	c.collectMessages(ctx)
	return reviews, answer{}, nil
}

// askedName names the note by which a retry of this request joins its review.
func (c *carrier) askedName(request client.ReviewRequest) (string, error) {
	content, err := json.Marshal(request, json.Deterministic(true))
	return noteAsked + digest(c.session.Subagent, string(content)), err
}
