package webhook

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

func (a *API) routeActions() {
	handle(a, route{pattern: "POST /actions", id: "act", summary: "Submit an action, or learn what came of it", who: agents, bodyLimit: maxLargeBody}, a.act)
	handle(a, route{pattern: "POST /actions/give-back", id: "giveBack", summary: "Say that a try did not run, so that a retry can collect any approval that it won",
		who: agents}, a.giveBack)
	handle(a, route{pattern: "POST /reviews/{id}/stop-waiting", id: "stopWaiting", summary: "Say that a session no longer waits for a held action",
		who: agents, optionalBody: true}, a.stopWaiting)
	handle(a, route{pattern: "POST /actions/changed-files", id: "reportChangedFiles", summary: "Say that a call did not run, since its bound files have changed",
		who: agents}, a.reportChangedFiles)
	handle(a, route{pattern: "POST /reviews/{id}/host-answer", id: "answerAtHost", summary: "Record an answer that was given at the agent's terminal",
		who: harness}, a.answerAtHost)
	handle(a, route{pattern: "POST /calls", id: "reportCall", summary: "Record how a call ended", who: harness, bodyLimit: maxLargeBody}, a.reportCall)
}

type actParams struct {
	Wait           string `query:"wait" doc:"How long to wait for people: such as 30s, and 5m at most."`
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat of the winning try's key gets the same reply, so that a dropped response burns no permit."`
}

func (a *API) act(ctx context.Context, actor identity.Actor, p *actParams, q *client.ActionRequest) (*client.Verdict, error) {
	wait, err := duration("wait", p.Wait)
	if err != nil {
		return nil, err
	}
	files, err := engineAttachments(q.Attachments)
	if err != nil {
		return nil, err
	}
	return one(a.wire.verdict)(a.engine.Submit(ctx, actor, review.ActionRequest{
		Action: engineAction(q.Action), Session: engineSessionInfo(q.Session),
		IdempotencyKey: p.IdempotencyKey, CallbackURL: q.CallbackURL, CallID: q.CallID, Sandboxed: q.Sandboxed, Wait: wait,
		Private: q.Private, Editable: q.Editable, Attachments: files, AttachmentsOf: q.AttachmentsOf, SharedCallID: q.SharedCallID, SharedKey: q.SharedKey,
		RulesOnly: q.RulesOnly,
	}))
}

func (w wire) verdict(v review.Verdict) client.Verdict {
	out := client.Verdict{
		Decision: string(v.Decision), Code: string(v.Code), Reason: v.Reason, Rule: v.Rule,
		ReviewID: v.ReviewID, Permit: v.Permit, Comment: v.Comment, Needs: v.Needs, StatusRead: v.StatusRead, Counted: v.Counted, CheckFiles: v.CheckFiles,
		Action: wireAction(v.Action), Changes: client.ListOf(each(v.Changes, wireFieldChange)), EditedBy: v.EditedBy,
		Messages: client.ListOf(each(v.Messages, wireMessage)),
	}
	if v.ReviewID != "" {
		out.URL = w.engine.URLs().Review(v.ReviewID)
	}
	out.ForModel = forModel(&out)
	return out
}

// forModel words a verdict as the hook and the wrapper do, so that programs in other languages need not.
func forModel(v *client.Verdict) string {
	parts := []string{v.EditNote(), v.CommentNote(), client.MessagesNote(v.Messages.All())}
	if v.Decision == client.DecisionDeny {
		parts = slices.Insert(parts, 0, v.Denial())
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

type giveBackParams struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"The key of the try that has ended. It can spend no approval afterwards."`
}

func (a *API) giveBack(ctx context.Context, actor identity.Actor, p *giveBackParams, _ *none) (*none, error) {
	return nil, a.engine.GiveBack(ctx, actor, p.IdempotencyKey)
}

func (a *API) stopWaiting(ctx context.Context, actor identity.Actor, p *byID, b *client.Departure) (*client.Review, error) {
	return one(a.wire.review)(a.engine.StopWaiting(ctx, actor, p.ID, b.Session.ID))
}

func (a *API) reportChangedFiles(ctx context.Context, actor identity.Actor, _ *none, b *client.ChangedFiles) (*none, error) {
	return nil, a.engine.ReportChangedFiles(ctx, actor, review.ChangedFiles{Session: b.Session.ID, CallID: b.CallID, Paths: b.Paths})
}

func (a *API) answerAtHost(ctx context.Context, actor identity.Actor, p *byID, b *client.HostAnswer) (*client.Review, error) {
	return one(a.wire.review)(a.engine.AnswerAtHost(ctx, actor, p.ID, review.HostAnswer{Session: b.Session.ID, Choice: b.Choice, Comment: b.Comment}))
}

func (a *API) reportCall(ctx context.Context, actor identity.Actor, _ *none, b *client.CallReport) (*none, error) {
	return nil, a.engine.ReportCall(ctx, actor, review.CallReport{
		Action: engineAction(b.Action), Session: engineSessionInfo(b.Session), CallID: b.CallID, AskedAs: b.AskedAs,
		Outcome: ledger.CallOutcome(b.Outcome), Detail: b.Detail, Prompted: b.Prompted,
	})
}
