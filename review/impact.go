package review

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/plural"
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

// impactTally compares two policies on past actions, as far as their masked records allow.
type impactTally struct {
	present, proposed *policy.Policy

	seen, prompts, allowedThoughDenied, newlyDenied, noLongerDenied int
	// outlined counts the large actions that were compared without their contents.
	outlined int
}

func prompts(d policy.Decision) int {
	if d.Effect == policy.Ask && d.Settle != policy.ByLevel {
		return 1
	}
	return 0
}

func (t *impactTally) add(in policy.Input, peopleRefused bool) {
	before, after := t.present.Decide(in), t.proposed.Decide(in)
	t.seen++
	t.prompts += prompts(after) - prompts(before)
	switch {
	case after.Effect == policy.Deny && before.Effect != policy.Deny:
		t.newlyDenied++
	case peopleRefused && after.Effect != policy.Deny && prompts(after) == 0:
		t.allowedThoughDenied++
	case before.Effect == policy.Deny && after.Effect != policy.Deny:
		t.noLongerDenied++
	}
}

func (t *impactTally) String() string {
	if t.seen == 0 {
		return "No action in the last 30 days to compare on."
	}
	parts := []string{"as many prompts"}
	if t.prompts < 0 {
		parts[0] = plural.Count(-t.prompts, "fewer prompt")
	} else if t.prompts > 0 {
		parts[0] = plural.Count(t.prompts, "more prompt")
	}
	if t.allowedThoughDenied > 0 {
		parts = append(parts, fmt.Sprintf("would have allowed %d that people denied", t.allowedThoughDenied))
	}
	if t.newlyDenied > 0 {
		parts = append(parts, fmt.Sprintf("would have denied %d more", t.newlyDenied))
	}
	if t.noLongerDenied > 0 {
		parts = append(parts, fmt.Sprintf("would not have denied %d that rules deny now", t.noLongerDenied))
	}
	sentence := fmt.Sprintf("On %s of the last 30 days: %s.", plural.Count(t.seen, "action"), strings.Join(parts, "; "))
	if t.outlined > 0 {
		sentence += fmt.Sprintf(" This leaves out the contents of %s.", plural.Count(t.outlined, "large action"))
	}
	return sentence
}

// impact says what a proposed policy would have done to the last 30 days.
func (e *Engine) impact(ctx context.Context, present, proposed *policy.Policy) (string, error) {
	if _, err := e.ledger.Seal(ctx); err != nil {
		return "", err
	}
	tx, since := e.store.Reader(ctx), e.Now().Add(-LookBack)
	anyone := &privacy.Viewer{} // All who can read the change read this sentence too.
	tally := &impactTally{present: present, proposed: proposed}
	for r, err := range NewestWhole(tx.Reviews(), Query{For: anyone, Kinds: []Kind{KindAction}, Since: since}) {
		if err != nil {
			return "", err
		}
		if tally.seen == MaxLookedAt {
			break
		}
		if !r.Held.Test() {
			tally.add(r.PolicyInput(), r.Answer != nil && r.Outcome() != Approved)
		}
		if r.Omitted > 0 {
			tally.outlined++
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
				tally.add(policy.Input{Agent: event.Agent, Workspace: event.Call.Workspace, Action: *event.Call.Action, Sandboxed: event.Call.Confined}, false)
			}
		}
		if len(events) < q.Limit {
			break
		}
	}
	return tally.String(), nil
}
