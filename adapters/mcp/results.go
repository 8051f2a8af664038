package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type reviewResult struct {
	client.Review
	Messages []client.Message `json:"messages,omitempty" doc:"What people wrote to this session. Each is given once, and approves nothing."`
	Next     string           `json:"next" doc:"What to do now."`
}

// guided adds what to do next, and the messages that wait for the review's session.
func guided(ctx context.Context, api *client.Client, r *client.Review, err error) (*reviewResult, error) {
	if err != nil {
		return nil, err
	}
	messages := api.MessagesBeside(ctx, r)
	next := nextStep(r) + linkedVersion(r) + "\n\n" + client.MessagesNote(messages)
	return &reviewResult{Review: *r, Messages: messages, Next: strings.TrimSpace(next)}, nil
}

func nextStep(r *client.Review) string {
	switch {
	case r.Paused != nil && (r.Open() || r.Approved()):
		return r.Paused.Advice + " This review is kept: once you are resumed, call get_review with this id."
	case r.Open():
		return `Not decided yet, so don't go ahead. Call get_review with this id and "wait": "50s", as often as it takes.`
	case r.Status != client.StatusAnswered:
		return "It was " + r.Status + " before anyone decided. That is not an approval. Ask anew if you still need the answer."
	case r.Form != nil:
		return "The answer is in answer_values. Heed any answer_comment too."
	case r.Kind == client.KindClarification:
		return "The answer is in answer_comment."
	case r.Approved() && r.Hold != nil && len(r.Hold.ReleasedBy) > 0:
		return "A grant covers this. Send the same action to request_action again, in the same session, and run it only on allow."
	case r.Approved() && r.Hold != nil && r.Hold.Edit != nil && len(r.Hold.Edit.Changes) > 0:
		return "Approved with the changes in hold.edit. Send your original action to request_action again, with the same editable, and on allow run the action that it returns."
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

type verdictResult struct {
	client.Verdict
	Next string `json:"next,omitempty" doc:"What people changed, and what they wrote to you."`
}

func guidedVerdict(v *client.Verdict) *verdictResult {
	next := v.Notes()
	if v.Allowed() && v.Action != nil {
		next = `Run the action in this result's field "action", once, and not the one that you sent.` + "\n\n" + next
	}
	result := &verdictResult{Verdict: *v, Next: next}
	result.ForModel = "" // This model reads the whole result, and would get it twice.
	return result
}
