package gate

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

var errAuditSkipped = forbidden("No rule allows sending this project's list of packages to that registry, so the install goes on without its audit. " +
	"Nothing was sent. Run `npm audit` to ask for approval.")

// skipAudit refuses the audit that npm adds to an install, where it would only leave a card. npm does not
// wait for that card or try again, so nobody could use the approval.
func (g *Gate) skipAudit(ctx context.Context, who caller, req request, a action.Action) error {
	command := req.header.Get("Npm-Command")
	if req.method != http.MethodPost || command == "" || command == "audit" || a.LargeBody.Unread() || !facts.IsAuditPath(req.url.Path) {
		return nil
	}
	asks, err := g.engine.Rulebook().AsksByDefault(ctx, policy.Input{Agent: who.actor.Name(), Workspace: who.session.Workspace, Action: a})
	if asks {
		g.outcomes.record(who, review.CallReport{Action: action.Action{Kind: action.HTTP, Method: a.Method, URL: a.URL}, Outcome: ledger.CallDenied, Detail: errAuditSkipped.Detail}, false)
		return errAuditSkipped
	}
	return err
}
