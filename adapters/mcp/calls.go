package mcp

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
		return guided(ctx, api, review, err)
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
	review, err := api.Get(ctx, in.ID, wait)
	return guided(ctx, api, review, err)
}

func withdrawReview(ctx context.Context, api *client.Client, in reviewID) (*reviewResult, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	review, err := api.Withdraw(ctx, in.ID)
	return guided(ctx, api, review, err)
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
	Key string `json:"idempotency_key,omitempty" doc:"Any text of your own. A repeat of the try that spent an approval gets the same reply. Never use one for two runs."`
}

func (o Options) requestAction(ctx context.Context, api *client.Client, in actionInput) (*verdictResult, error) {
	wait, err := in.duration()
	if err != nil {
		return nil, err
	}
	in.Session, in.IdempotencyKey = cmp.Or(in.Session, o.Session), in.Key
	// Only a tool has input. There, even an empty one is the action's own content.
	if input := jsontext.Value(in.Action.Input); in.Action.Kind != client.ActionTool && (input.Kind() == 'n' || isEmpty(input)) {
		in.Action.Input = nil
	}
	// A model may give each run the same key and ID, and a budget would take them all for one.
	in.SharedCallID, in.SharedKey = true, in.Key != ""
	v, err := api.Act(ctx, in.ActionRequest, wait)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil { // No model will read this result.
		api.GiveBack(ctx, v)
		return nil, ctx.Err()
	}
	return guidedVerdict(v), nil
}
