package hook

import (
	"context"
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const planTool = "ExitPlanMode"

type planInput struct {
	Plan string `json:"plan"`
}

func (in planInput) request() client.ReviewRequest {
	return client.ReviewRequest{Kind: client.KindPlan, Question: titleOf(in.Plan), Plan: &client.Plan{Markdown: in.Plan}}
}

// reviewPlan has people review the plan with which the model wants to leave plan mode.
func (c *carrier) reviewPlan(ctx context.Context, tool call) (answer, error) {
	var in planInput
	if err := tool.decode(&in); err != nil {
		return answer{}, err
	}
	if strings.TrimSpace(in.Plan) == "" {
		return answer{}, errors.New(planTool + " came with no plan. Write the plan file first")
	}
	reviews, refusal, err := c.consult(ctx, in.request())
	if reviews == nil {
		return refusal, err
	}
	review := reviews[0]
	comment := client.Quoted(review.AnswerComment)
	switch review.Outcome {
	case client.OutcomeApproved:
		a := allow(review.AnsweredBy + " approved this plan through Countersign.")
		a.input = tool.input
		if comment != "" {
			a.note = a.reason + " Comment: " + comment
		}
		return a, nil
	case client.OutcomeChangesRequested:
		return deny("%s sent this plan back through Countersign. Revise it, then call %s again. Feedback: %s", review.AnsweredBy, planTool, comment), nil
	}
	return deny("%s rejected this plan through Countersign. Do not carry it out or submit it again. %s", review.AnsweredBy, comment), nil
}

// titleOf is the heading that a plan opens with, if it has one of a title's length.
func titleOf(markdown string) string {
	const maxTitleBytes = 500
	first, _, _ := strings.Cut(strings.TrimSpace(markdown), "\n")
	title, isHeading := strings.CutPrefix(first, "# ")
	if !isHeading || len(title) > maxTitleBytes {
		return ""
	}
	return strings.TrimSpace(title)
}
