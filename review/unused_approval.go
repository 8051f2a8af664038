package review

// UnusedApproval is what became of an approval that its agent never spent.
type UnusedApproval string

const (
	// ApprovalVoid lost its support: its target, its rules or the standing of its approvers changed.
	ApprovalVoid UnusedApproval = "void"
	// ApprovalLapsed was not collected in time.
	ApprovalLapsed UnusedApproval = "lapsed"
)

// CanLapse reports whether an approval waits to be spent, for a limited time. A grant's release has no such limit.
func (r *Review) CanLapse() bool { return r.Spendable() && !r.Released() }

// ApprovalLapsed reports whether the agent came for its approval too late, or has yet to come and is too late.
func (r *Review) ApprovalLapsed() bool { return r.Lapsed || r.Held != nil && r.Held.VoidByLapse }

// noteLapse fills in LapsesAt and Lapsed.
func (e *Engine) noteLapse(r *Review) {
	if r.CanLapse() {
		r.LapsesAt = e.config.PermitExpiry(r)
		r.Lapsed = !e.Now().Before(r.LapsesAt)
	}
}
