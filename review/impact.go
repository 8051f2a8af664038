package review

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/impact"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/privacy"
)

// impactBatch bounds the events that one query reads.
const impactBatch = 500

const (
	// LookBack is the span of history that a policy's impact and the insights are drawn from.
	LookBack = 30 * 24 * time.Hour
	// MaxLookedAt bounds the reviews, and the calls, that they read.
	MaxLookedAt = 20000
)

// impact says what a proposed policy would have done to the last 30 days.
func (e *Engine) impact(ctx context.Context, present, proposed *policy.Policy) (string, error) {
	if _, err := e.ledger.Seal(ctx); err != nil {
		return "", err
	}
	tx, since := e.store.Reader(ctx), e.Now().Add(-LookBack)
	anyone := &privacy.Viewer{} // All who can read the change read this sentence too.
	comparison := impact.Between(present, proposed)
	for r, err := range NewestWhole(tx.Reviews(), Query{For: anyone, Kinds: []Kind{KindAction}, Since: since}) {
		if err != nil {
			return "", err
		}
		if comparison.Seen() == MaxLookedAt {
			break
		}
		if !r.Held.Test() {
			comparison.Add(r.PolicyInput(), r.CreatedAt, r.Answer != nil && r.Outcome() != Approved)
		}
		if r.Omitted > 0 {
			comparison.Outlined++
		}
	}
	q := ledger.EventQuery{For: anyone, Kind: ledger.EventsToolCall, Since: since, Limit: impactBatch}
	for range MaxLookedAt / impactBatch {
		events, err := tx.Events().List(q)
		if err != nil {
			return "", err
		}
		for _, event := range events {
			// Calls with a review were counted above.
			if q.BeforeSeq = event.Seq; event.ReviewID == "" && event.Call != nil && event.Call.Action != nil {
				comparison.Add(policy.Input{Agent: event.Agent, Workspace: event.Call.Workspace, Action: *event.Call.Action, Sandboxed: event.Call.Confined}, event.At, false)
			}
		}
		if len(events) < q.Limit {
			break
		}
	}
	return comparison.Finish(), nil
}
