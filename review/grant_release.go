package review

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A release closes a waiting action as approved, with no vote and no permit. It grants nothing by itself:
// the agent sends the action again, and the raw action then has to meet the rules and the grants as they stand.

const noLongerCovered = "No grant covers it any longer."

// ReleasingGrant is a grant that released a waiting action, as it was then. Its JSON is hashed into the record.
type ReleasingGrant struct {
	ID    string    `json:"id"`
	By    string    `json:"by"`
	Scope string    `json:"scope"`
	Span  GrantSpan `json:"span"`
	// ReviewID is the review that the grant was given on.
	ReviewID string `json:"review_id"`
}

// Released reports whether grants closed the review, with no vote.
func (r *Review) Released() bool { return r != nil && r.Held != nil && len(r.Held.ReleasedBy) > 0 }

// awaitsCollection reports whether the review holds a release that this session has yet to collect.
func (r *Review) awaitsCollection(sessionID string) bool {
	return r.Released() && r.Spendable() && r.Held.waiterOf(sessionID) >= 0
}

// overFor reports whether a session need wait no longer: the review has closed, or stays open only for others.
func (r *Review) overFor(sessionID string) bool {
	released := func(w Waiter) bool { return w.Released && w.Session == sessionID && sessionID != "" }
	return !r.Open() || r.Held != nil && slices.ContainsFunc(r.Held.Waiters, released)
}

// mayBeReleased needs no more than a Brief.
func (r *Review) mayBeReleased() bool {
	h := r.Held
	return r.Open() && r.Paused == nil && !h.Contested && h.Edit == nil && len(h.Approvers) == 0 && !h.WebOnly && h.Boundary == "" && !r.PastBudget()
}

// uncovered is nil for an action that no grant settles. A review from before there were releases has only its scope.
func (h *Held) uncovered() *Uncovered {
	if h.Uncovered == nil && h.Scope != nil {
		return &Uncovered{Exact: *h.Scope}
	}
	return h.Uncovered
}

// releaseAfterGrant gives the review on which a grant was just given, with the number of actions that this released.
// It gets through a page of them, and leaves the rest to the sweep.
func (e *Engine) releaseAfterGrant(ctx context.Context, r *Review) *Review {
	own := *r // Those who waited on it hold r too.
	tried, room, finished := 0, allowance(MaxPageBytes), true
	var err error
	own.ReleasedOthers, err = e.releaseCovered(context.WithoutCancel(ctx), r.Agent, func(waiting *Review) bool {
		if waiting.Session.Device != r.Session.Device || waiting.Session.Workspace != r.Session.Workspace {
			return false
		}
		tried++
		fits := tried <= MaxPageSize && room.take(waiting)
		finished = finished && fits
		return fits
	})
	if err != nil {
		e.config.Logger.Warn("some waiting actions meet a new grant only at the next sweep or retry", "agent", r.Agent, "error", err)
	}
	if err != nil || !finished {
		e.releasesSwept.Store(false)
	}
	return &own
}

// sweepReleases does what a crash, or the bound on one answer's work, has left undone.
func (e *Engine) sweepReleases(ctx context.Context) error {
	if e.releasesSwept.Swap(true) {
		return nil
	}
	grants, failures := e.store.Reader(ctx).Grants().Unended("", "")
	for _, agent := range slices.Compact(mapped(grants, func(g *Grant) string { return g.Agent })) {
		_, err := e.releaseCovered(ctx, agent, func(*Review) bool { return true })
		failures = errors.Join(failures, err)
	}
	if failures != nil {
		e.releasesSwept.Store(false)
	}
	return failures
}

// releaseCovered releases the wanted ones of an agent's waiting actions that its grants cover, one change each.
func (e *Engine) releaseCovered(ctx context.Context, agent string, wanted func(*Review) bool) (released int, failures error) {
	tx := e.store.Reader(ctx)
	var grants []*Grant
	for listed, err := range AllReviews(tx.Reviews(), Query{Status: StatusOpen, Kinds: []Kind{KindAction}, Agent: agent}) {
		if err == nil && grants == nil {
			grants, err = tx.Grants().Unended(agent, "")
		}
		if err != nil || grants == nil {
			return released, errors.Join(failures, err)
		}
		if !listed.mayBeReleased() || !listed.seemsCovered(grants) || !wanted(listed) {
			continue
		}
		closed, err := produce(ctx, e, server, func(c *commit) (bool, error) { return c.releaseIfOpen(agent, listed.ID) })
		if failures = errors.Join(failures, err); closed && err == nil {
			released++
		}
	}
	return released, failures
}

// seemsCovered spares a change for most actions that would stay as they are. A Brief does not say what has to be covered.
func (r *Review) seemsCovered(grants []*Grant) bool {
	var near []policy.Granted
	for _, g := range grants {
		if g.holdsIn(r.Session) && (g.Standing() || r.Held.waiterOf(g.Session) >= 0) {
			near = append(near, g.granted())
		}
	}
	u := r.Held.uncovered()
	return near != nil && (r.Omitted > 0 || u != nil && policy.Covering(near, u.Exact, u.Parts) != nil)
}

func (c *commit) releaseIfOpen(agent, id string) (closed bool, err error) {
	if err := c.lockAgentNamed(agent); err != nil {
		return false, err
	}
	err = c.ifOpen(id, func(r *Review) (err error) {
		if err = cmp.Or(c.refresh(r), c.reweigh(r)); err == nil {
			closed, err = c.release(r)
		}
		return err
	})
	return closed, err
}

// releaseOnRetry deals with an open review whose action grants cover for the session that has just sent it.
func (c *commit) releaseOnRetry(s *submission, r *Review) error {
	if r.Held.Edit != nil { // It was edited back to what it was.
		return c.supersede(r, "No longer needed. A grant covers it.")
	}
	r.Held.Sandboxed = s.Sandboxed
	if err := c.reconsider(r, s.decision, s.policyVersion); err != nil {
		return err
	}
	_, err := c.release(r)
	return err
}

// release lets the sessions that wait on an action go on, where grants cover it for them.
// It closes the review only if that leaves nobody else who may still need an answer.
func (c *commit) release(r *Review) (closed bool, err error) {
	h := r.Held
	if !r.mayBeReleased() || h.uncovered() == nil {
		return false, nil
	}
	var used []*Grant
	var covered []int
	stillWanted := false
	for i, w := range h.Waiters {
		if w.Released {
			continue
		}
		grants, running, err := c.grantsForWaiter(r, w.Session)
		if err != nil {
			return false, err
		}
		if stillWanted = stillWanted || running && grants == nil; grants != nil {
			covered = append(covered, i)
		}
		used = append(used, grants...)
	}
	if covered == nil {
		return false, nil
	}
	slices.SortFunc(used, func(a, b *Grant) int { return cmp.Compare(a.ID, b.ID) })
	used = slices.CompactFunc(used, func(a, b *Grant) bool { return a.ID == b.ID })
	// Only standing grants are known to cover the sessions that the list leaves out.
	if !stillWanted && (!h.MoreWaiters || !slices.ContainsFunc(used, func(g *Grant) bool { return !g.Standing() })) {
		return true, c.closeAsReleased(r, used)
	}
	for _, i := range covered {
		h.Waiters[i].Released, h.Waiters[i].Left = true, true
	}
	event := r.Event(ledger.EventWaiterReleased)
	event.Session, event.Detail = h.Waiters[covered[0]].Session, coveredBy(used)+" Other sessions still wait."
	return false, c.update(r, event)
}

// grantsForWaiter also reports whether the session is still running. One that has no ID always may be.
func (c *commit) grantsForWaiter(r *Review, sessionID string) (grants []*Grant, running bool, err error) {
	rules, err := c.engine.rulebook.inForce(c.Reader())
	session := &Session{}
	if err == nil && sessionID != "" {
		session, err = refuse.OrNil(c.Sessions().Get(r.Agent, sessionID))
	}
	if err != nil || session == nil || !session.EndedAt.IsZero() {
		return nil, false, err
	}
	grants, err = c.coveringGrants(grantQuery{Uncovered: r.Held.uncovered(), agent: r.Agent, ownerID: r.Starter.ID, where: r.Session, session: session, policyVersion: rules.version, private: r.Private})
	return grants, true, err
}

func (c *commit) closeAsReleased(r *Review, grants []*Grant) error {
	var givers []string
	for _, g := range grants {
		r.Held.ReleasedBy = append(r.Held.ReleasedBy, ReleasingGrant{ID: g.ID, By: g.By.Name, Scope: g.Covers(), Span: g.Span, ReviewID: g.ReviewID})
		if !slices.Contains(givers, g.By.Name) {
			givers = append(givers, g.By.Name)
		}
		g.Uses, g.LastUsedAt, g.Uncollected = g.Uses+1, c.now, append(g.Uncollected, r.ID)
		if err := c.Grants().Save(g); err != nil {
			return err
		}
	}
	r.Answer = &Answer{Choice: ChoiceApprove, Outcome: Approved, By: phrase.List(givers)}
	r.Held.StillNeeded, r.Reason = 0, clip.Line(coveredBy(grants), briefLimit)
	event := r.Event(ledger.EventReleased)
	event.Actor, event.Via, event.Subject = r.Answer.By, string(server.Via), grants[0].ID
	event.Choice, event.Outcome, event.Detail = ChoiceApprove, string(Approved), r.Reason
	return c.finish(r, StatusAnswered, event)
}
