package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/budget"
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
	// counted are the actions under a limit. They are compared last, oldest first, since each bears on the next.
	counted []pastAction
}

// pastAction is what the two policies make of one action.
type pastAction struct {
	agent         string
	at            time.Time
	before, after policy.Decision
	peopleRefused bool
}

func prompts(d policy.Decision) int {
	if d.Effect == policy.Ask && d.Settle != policy.ByLevel {
		return 1
	}
	return 0
}

func (t *impactTally) add(in policy.Input, at time.Time, peopleRefused bool) {
	a := pastAction{in.Agent, at, t.present.Decide(in), t.proposed.Decide(in), peopleRefused}
	if t.seen++; a.before.Charges != nil || a.after.Charges != nil {
		t.counted = append(t.counted, a)
	} else {
		t.compare(a.before, a.after, peopleRefused)
	}
}

func (t *impactTally) compareCounted() {
	slices.SortStableFunc(t.counted, func(a, b pastAction) int { return a.at.Compare(b.at) })
	present, proposed := budget.Tally{}, budget.Tally{}
	for _, a := range t.counted {
		t.compare(a.meet(present, a.before), a.meet(proposed, a.after), a.peopleRefused)
	}
}

// meet puts an action to the budgets, and counts it unless people would have been asked and refused.
func (a pastAction) meet(totals budget.Tally, d policy.Decision) policy.Decision {
	if d = d.PastBudget(totals.Overruns(a.agent, a.at, d.Charges)); !a.peopleRefused || prompts(d) == 0 {
		totals.Add(a.agent, a.at, d.Charges)
	}
	return d
}

func (t *impactTally) compare(before, after policy.Decision, peopleRefused bool) {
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
			tally.add(r.PolicyInput(), r.CreatedAt, r.Answer != nil && r.Outcome() != Approved)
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
				tally.add(policy.Input{Agent: event.Agent, Workspace: event.Call.Workspace, Action: *event.Call.Action, Sandboxed: event.Call.Confined}, event.At, false)
			}
		}
		if len(events) < q.Limit {
			break
		}
	}
	tally.compareCounted()
	return tally.String() + totalsLeftBehind(present, proposed), nil
}

// totalsLeftBehind tells of the limits that a policy drops or starts afresh, which a rename does unnoticed.
func totalsLeftBehind(present, proposed *policy.Policy) (sentences string) {
	for _, l := range present.Limits() {
		if !slices.ContainsFunc(proposed.Limits(), l.SharesTotals) {
			sentences += fmt.Sprintf(" What the budget of rule %q has counted no longer holds anything back.", l.Rule)
		}
	}
	return sentences
}
