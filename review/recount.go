package review

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

const noLongerEnough = "The rules or the approvers' standing changed, and the approvals given are no longer enough."

// count marks void the approvals that can't take any of the seats, and counts the seats that stay empty.
// The caller stores the review.
func (c *commit) count(r *Review, seats []seat, webOnly bool) (missing int, err error) {
	people, err := rosterForCount(c.Reader(), r, seats)
	if err != nil {
		return 0, err
	}
	var voters []voter
	for i := range r.Votes {
		vote := &r.Votes[i]
		if vote.Outcome != Approved || vote.Void != "" {
			continue
		}
		v, err := c.engine.standing(c.Reader(), vote.By.ID, vote.Via, vote.Groups)
		v.twins = c.engine.twinsOn(seats, people, v.ID, vote.At)
		switch v.ballot = i + 1; {
		case refuse.CodeOf(err) == refuse.CodeNotEligible:
			vote.Void = "They are no longer registered."
		case err != nil:
			return 0, err
		case webOnly && vote.Via != identity.ViaWeb:
			vote.Void = "The rule now demands the signed-in web page."
		case webOnly && !vote.Origin.BeyondChat():
			vote.Void = "The rule demands a sign-in that is known not to rest on a chat account."
		default:
			vote.Void = whyUnseated(v, seats)
		}
		if vote.Void == "" {
			vote.CountsOnce, voters = whyCountsOnce(v, voters), append(voters, v)
			continue
		}
		c.voidVote(r, vote, vote.Void)
	}
	return emptySeatsCountingOnce(seats, voters), nil
}

func (c *commit) voidVote(r *Review, vote *Vote, why string) {
	vote.Void = why
	event := r.Event(ledger.EventUpdated)
	event.Subject, event.Detail = vote.By.ID, "The approval of "+vote.By.Name+" is void. "+why
	c.record(event)
}

// whyUnseated is empty for someone who fits a seat.
func whyUnseated(v voter, seats []seat) string {
	switch {
	case slices.ContainsFunc(seats, func(s seat) bool { return s.fits(v) }):
		return ""
	case slices.ContainsFunc(seats, func(s seat) bool { return s.bars(v) }):
		return "They own the agent or made its key, or count as one with someone who does, and the rule bars self-approval."
	case seats[0].onlyID != "":
		return "This is now for the agent's owner to decide."
	}
	return "They are no longer on a team that decides this: it needs " + teamsOf(seats) + "."
}

// teamsOf words the teams that some seats need, as in "finance and sre or leads".
func teamsOf(seats []seat) string {
	var needs []string
	for _, s := range seats {
		if !s.open() {
			needs = withNew(needs, phrase.Either(s.allTeams()))
		}
	}
	return phrase.List(needs)
}

// tally brings an open action's votes, StillNeeded and Shortfall up to date. The caller stores the review.
func (c *commit) tally(r *Review, starterAndStandIn identity.Roster) (err error) {
	h := r.Held
	if h.KeyMakers, err = keyMakers(c.Reader(), r, h.Approvers); err != nil {
		return err
	}
	if h.StillNeeded, err = c.count(r, r.seats(), h.WebOnly); err != nil || h.StillNeeded == 0 {
		return err
	}
	return c.noteShortfall(r, starterAndStandIn)
}

// recount is reassess that stores what changed, and decides an action whose approvals have become enough.
func (c *commit) recount(r *Review) error {
	needed, standing, makers := r.Held.StillNeeded, len(r.StandingVotes()), len(r.Held.KeyMakers)
	before := r.reach()
	err := c.reassess(r)
	switch {
	case err != nil:
		return err
	case r.Held.StillNeeded == 0:
		return c.decide(r)
	case !before.equal(r.reach()):
		return c.announceReach(r, before)
	case len(r.StandingVotes()) != standing:
		return c.revise(r)
	case r.Held.StillNeeded != needed, len(r.Held.KeyMakers) != makers:
		return c.amend(r, "Who may approve it changed.")
	}
	return nil
}

// recheck holds an unspent approval to what a decision demands, and voids it if its votes are no longer enough.
func (c *commit) recheck(r *Review, d policy.Decision, ownerID string) (err error) {
	h, standing := r.Held, len(r.StandingVotes())
	if h.KeyMakers, err = keyMakers(c.Reader(), r, d.Approvers); err != nil {
		return err
	}
	standIn, err := c.standInStill(r, d, ownerID)
	if err != nil {
		return err
	}
	further := addDue(r.scheduled(d.Escalate), r.Votes, r.ClosedAt)
	// The key may have changed hands: neither its earlier nor its present owner approves their own agent.
	for _, starterID := range slices.Compact([]string{r.Starter.ID, ownerID}) {
		missing, err := c.count(r, widened(seatsFor(d.Approvers, starterID, h.KeyMakers...), further, standIn.ID), d.WebOnly)
		if err != nil {
			return err
		}
		h.StillNeeded = max(h.StillNeeded, missing)
	}
	switch {
	case h.StillNeeded > 0:
		return c.retire(r, noLongerEnough)
	case len(r.StandingVotes()) != standing:
		return c.revise(r)
	}
	return nil
}

// standInStill is who stands in now, on an approved action that had a stand-in.
func (c *commit) standInStill(r *Review, d policy.Decision, ownerID string) (identity.PersonRef, error) {
	if r.StandIn.ID == "" || ownerID != r.Starter.ID {
		return identity.PersonRef{}, nil
	}
	people, err := c.starterAndStandIn(r)
	_, standIn := absenceOf(ownerID, people, d.WebOnly, c.now)
	return standIn, err
}

// reviewVotes judges an action's votes by the policy, the people and the keys as they are now.
// Those behind a permit that was spent, or has lapsed, stay as they were.
func (c *commit) reviewVotes(id string) error {
	r, err := c.lockIfKept(id)
	switch {
	case err != nil || r == nil:
		return err
	case r.Open():
		return c.refresh(r)
	case !r.Spendable() || !c.now.Before(c.engine.config.PermitExpiry(r)):
		return nil
	}
	rules, rulesErr := c.engine.rulebook.inForce(c.Reader())
	keys, keysErr := identity.LiveKeys(c.Keys(), r.Agent)
	if err := cmp.Or(rulesErr, keysErr); err != nil || len(keys) == 0 {
		return err
	}
	switch d := c.decisionOn(r, rules); {
	case d.Effect != policy.Allow && d.Effect != policy.Ask:
		return c.retire(r, "The policy now denies this action. "+d.Reason)
	case r.Released() && d.Effect == policy.Ask && !d.Settleable():
		return c.retire(r, noLongerCovered)
	case r.Released():
		return nil
	case d.Effect == policy.Allow:
		return c.recheck(r, r.demands(), keys[0].OwnerID)
	default:
		return c.recheck(r, d, keys[0].OwnerID)
	}
}

// recentApprovals narrows a query to the approved actions whose permits may not have lapsed yet.
func (e *Engine) recentApprovals(q Query) Query {
	q.Kinds, q.Closed, q.Outcome, q.ClosedSince = []Kind{KindAction}, true, Approved, e.Now().Add(-e.config.PermitTTL)
	return q
}

// standingChanged has the votes on an agent's actions, or those of a person, judged again once this has committed.
// An empty agent or voterID does not restrict.
func (c *commit) standingChanged(agent, voterID string) {
	c.afterwards(func(ctx context.Context) error { return c.engine.recountVotes(ctx, c.actor, agent, voterID) })
}

func (e *Engine) recountVotes(ctx context.Context, actor identity.Actor, agent, voterID string) error {
	ids, err := e.store.Reader(ctx).Reviews().VotedOn(agent, voterID, e.Now().Add(-e.config.PermitTTL))
	for _, id := range ids {
		err = errors.Join(err, e.rejudge(ctx, actor, id))
	}
	return err
}
