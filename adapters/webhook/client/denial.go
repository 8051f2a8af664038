package client

import (
	"fmt"
	"strings"
)

// Denial tells an agent why its call was denied. The reason holds any comment of the person who said no.
func (v *Verdict) Denial() string {
	switch v.Code {
	case VerdictDeniedByPerson, VerdictChangesRequested, VerdictExpired, VerdictPaused:
		return "Countersign: " + Quoted(v.Reason) // These reasons say who refused or paused, or that nobody did.
	}
	return "Countersign denied this call. " + v.Reason
}

// CommentNote gives a model what its approvers wrote with an allow. It is empty if they wrote nothing.
func (v *Verdict) CommentNote() string {
	if !v.Allowed() || v.Comment == "" {
		return ""
	}
	return "Countersign: this call was approved with a comment: " + Quoted(v.Comment)
}

// PlanAdvice tells a model with Countersign's MCP tools how to submit the plan that its session lacks.
// It starts with a space, to follow Denial, and is empty for any other verdict.
func (v *Verdict) PlanAdvice(sessionID string) string {
	if v.Code != VerdictPlanRequired || sessionID == "" {
		return ""
	}
	return fmt.Sprintf(` Call Countersign's submit_plan tool with "session": {"id": %q}.`, sessionID)
}

// FailureAdvice tells a model that its call was stopped because no verdict could be had.
func FailureAdvice(cause error) string {
	return "Countersign could not check this call, so it was not run. This is not a person's refusal. Cause: " + strings.TrimSuffix(cause.Error(), ".") + "."
}

// RetryAdvice tells a model why its call was not run when a wait ended first. left is the review as
// Leave returned it, or nil if that is not known.
func RetryAdvice(left *Review, link string) string {
	switch {
	case left == nil:
		return "Countersign is still waiting: retry the same call. No decision arrived in time, and the retry collects any that was made: " + link
	case left.Open():
		return "Countersign is still waiting: retry the same call. Nobody has refused it, and the review stays open: " + link
	case left.Approved():
		return "Countersign did not run this, since the wait ended just as it was approved: retry the same call to collect the approval. " + link
	}
	return "Countersign did not run this. Its review was " + left.Status + " just as the wait ended, with no approval: retry the same call to learn more. " + link
}
