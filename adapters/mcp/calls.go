package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// maxWait ends a wait before the minute after which common clients give up on a call.
const maxWait = 50 * time.Second

type waiting struct {
	Wait string `json:"wait,omitempty" doc:"How long to wait for people, such as 30s. Longer than 50s counts as 50s. By default it returns at once."`
}

func (w waiting) duration() (time.Duration, error) {
	wait, err := time.ParseDuration(cmp.Or(w.Wait, "0s"))
	if err != nil || wait < 0 {
		return 0, invalid(`The field "wait" must be a duration such as "30s".`)
	}
	return min(wait, maxWait), nil
}

type askInput struct {
	client.ReviewRequest
	waiting
	Key string `json:"idempotency_key,omitempty" doc:"Any text of your own. A repeat with the same one returns the first review again."`
}

type reviewResult struct {
	client.Review
	Next string `json:"next" doc:"What to do now."`
}

func guided(r *client.Review, err error) (*reviewResult, error) {
	if err != nil {
		return nil, err
	}
	return &reviewResult{Review: *r, Next: nextStep(r) + linkedVersion(r)}, nil
}

func nextStep(r *client.Review) string {
	switch {
	case r.Open():
		return `Not decided yet, so don't go ahead. Call get_review with this id and "wait": "50s", as often as it takes.`
	case r.Status != client.StatusAnswered:
		return "It was " + r.Status + " before anyone decided. That is not an approval. Ask anew if you still need the answer."
	case r.Kind == client.KindClarification:
		return "The answer is in answer_comment."
	case r.Kind == client.KindAction && r.Approved():
		return "Approved. Send the same action to request_action again, and run it only on allow."
	case r.Approved():
		return "Approved. Go ahead, and heed any answer_comment."
	case r.Outcome == client.OutcomeDenied:
		return "Refused. Don't go ahead, and don't ask the same thing again."
	case r.Outcome == client.OutcomeChangesRequested && r.Kind == client.KindPlan:
		return "Sent back. Follow answer_comment, then call submit_plan with revises set to this id."
	case r.Outcome == client.OutcomeChangesRequested:
		return "Sent back. Follow answer_comment, then ask again."
	}
	return "Act on answer_choice and any answer_comment. The choice approves nothing beyond what it says."
}

// linkedVersion says which text an answer is about, since the model may have written others.
func linkedVersion(r *client.Review) string {
	if r.Status != client.StatusAnswered || r.LinkedVersion == 0 {
		return ""
	}
	about := fmt.Sprintf(" The answer is about version %d of the %s, and no other.", r.LinkedVersion, r.LinkedType)
	if r.LinkedEdited {
		about += " It was registered or edited while the review was open."
	}
	if r.LinkedBody != "" {
		about += " It has changed since: the text that was answered is in linked_body."
	}
	return about
}

// ask opens a review of the given kind, or of the caller's if that is empty.
func (o Options) ask(kind string) func(context.Context, *client.Client, askInput) (*reviewResult, error) {
	return func(ctx context.Context, api *client.Client, in askInput) (*reviewResult, error) {
		wait, err := in.duration()
		if err != nil {
			return nil, err
		}
		if in.Kind = cmp.Or(in.Kind, kind); kind != "" && in.Kind != kind {
			return nil, invalid(`This tool asks only for a %s. Leave out the field "kind".`, kind)
		}
		in.Session, in.IdempotencyKey = cmp.Or(in.Session, o.Session), in.Key
		review, err := api.Ask(ctx, in.ReviewRequest)
		if err == nil && wait > 0 {
			// If the wait fails, the caller still needs the ID of what it has asked.
			if later, err := api.Get(ctx, review.ID, wait); err == nil {
				review = later
			}
		}
		return guided(review, err)
	}
}

type reviewID struct {
	ID string `json:"id" doc:"The review's id."`
}

func (r reviewID) check() error {
	if r.ID == "" {
		return invalid(`The field "id" is required: the id that came back when you asked.`)
	}
	return nil
}

type getInput struct {
	reviewID
	waiting
}

func getReview(ctx context.Context, api *client.Client, in getInput) (*reviewResult, error) {
	wait, err := in.duration()
	if err := cmp.Or(in.check(), err); err != nil {
		return nil, err
	}
	return guided(api.Get(ctx, in.ID, wait))
}

func withdrawReview(ctx context.Context, api *client.Client, in reviewID) (*reviewResult, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	return guided(api.Withdraw(ctx, in.ID))
}

type sendFunc func(*client.Client, context.Context, client.NotificationRequest) (*client.Notification, error)

func (o Options) tell(send sendFunc) func(context.Context, *client.Client, client.NotificationRequest) (*client.Notification, error) {
	return func(ctx context.Context, api *client.Client, in client.NotificationRequest) (*client.Notification, error) {
		in.Session = cmp.Or(in.Session, o.Session)
		return send(api, ctx, in)
	}
}

type artifactInput struct {
	Type string `json:"type" enum:"note,document"`
	ID   string `json:"id" doc:"Your own name for it."`
	client.ArtifactRequest
}

func putArtifact(ctx context.Context, api *client.Client, in artifactInput) (*client.Artifact, error) {
	if in.Type == "" || in.ID == "" {
		return nil, invalid(`The fields "type" (note or document) and "id" are required.`)
	}
	return api.PutArtifact(ctx, in.Type, in.ID, in.ArtifactRequest)
}

type actionInput struct {
	client.ActionRequest
	waiting
	Key string `json:"idempotency_key,omitempty" doc:"Any text of your own. A repeat of the try that was allowed gets the same reply. Never use one for two runs."`
}

func (o Options) requestAction(ctx context.Context, api *client.Client, in actionInput) (*client.Verdict, error) {
	wait, err := in.duration()
	if err != nil {
		return nil, err
	}
	in.Session, in.IdempotencyKey = cmp.Or(in.Session, o.Session), in.Key
	return api.Act(ctx, in.ActionRequest, wait)
}
