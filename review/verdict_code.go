package review

import "github.com/countersign-bot/countersign/review/ledger"

// VerdictCode tells a program why it got a decision. Verdict.Reason says the same to a reader.
type VerdictCode string

// The codes of a verdict. All but the first two come with Deny.
const (
	VerdictAllowed          VerdictCode = "ALLOWED"
	VerdictPending          VerdictCode = "PENDING"
	VerdictDeniedByRule     VerdictCode = "DENIED_BY_RULE"
	VerdictDeniedByPerson   VerdictCode = "DENIED_BY_PERSON"
	VerdictChangesRequested VerdictCode = "CHANGES_REQUESTED"
	VerdictExpired          VerdictCode = "EXPIRED"
	VerdictWithdrawn        VerdictCode = "WITHDRAWN"
	VerdictSuperseded       VerdictCode = "SUPERSEDED"
	VerdictPlanRequired     VerdictCode = "PLAN_REQUIRED"
	VerdictInvestigateMode  VerdictCode = "INVESTIGATE_MODE"
	VerdictPaused           VerdictCode = "PAUSED"
)

// denialCode is the code of a denial that this control made.
func denialCode(by ledger.SettledBy) VerdictCode {
	switch by {
	case ledger.ByPerson:
		return VerdictDeniedByPerson
	case ledger.ByExpiry:
		return VerdictExpired
	case ledger.ByPlanning:
		return VerdictPlanRequired
	case ledger.ByPause:
		return VerdictPaused
	case ledger.ByMode:
		return VerdictInvestigateMode
	default:
		return VerdictDeniedByRule
	}
}

// denialCode is the code for an action whose review closed without an approval.
func (r *Review) denialCode() VerdictCode {
	switch {
	case r.Status == StatusWithdrawn:
		return VerdictWithdrawn
	case r.Status == StatusSuperseded:
		return VerdictSuperseded
	case r.Status == StatusExpired:
		return VerdictExpired
	case r.Outcome() == ChangesRequested:
		return VerdictChangesRequested
	}
	return VerdictDeniedByPerson
}
