package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Whom an open review reaches changes with time and with people: a further team falls due, its starter goes away or
// comes back, a team loses a member. The review stores where that stands, for its cards and for lists. Every vote
// works it out afresh first, so a late sweep gives nobody a say that they should not have.

// reach is whom a review reaches at one moment.
type reach struct {
	calledOn  []callee
	added     int
	awayUntil time.Time
	shortfall Shortfall
}

func (r *Review) reach() reach {
	now := reach{calledOn: r.calledOn(), awayUntil: r.AwayUntil, shortfall: r.Shortfall}
	for _, f := range r.Further {
		if f.Added {
			now.added++
		}
	}
	return now
}

func (a reach) equal(b reach) bool {
	return slices.Equal(a.calledOn, b.calledOn) && a.added == b.added && a.awayUntil.Equal(b.awayUntil) && a.shortfall == b.shortfall
}

// reachChangesAt is when time alone next changes who may answer, or zero.
func (r *Review) reachChangesAt() time.Time {
	next := r.AwayUntil
	for _, f := range r.Further {
		if !f.Added {
			next = sooner(next, f.At)
		}
	}
	return next
}

// NextDue is when the sweep has to look at the review for a reminder, a further team or the end of an absence. Zero is never.
func (r *Review) NextDue() time.Time { return sooner(r.RemindAt, r.reachChangesAt()) }

// sooner takes a zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (r *Review) lagsBehind(now time.Time) bool {
	at := r.reachChangesAt()
	return r.Open() && !at.IsZero() && !now.Before(at)
}

// reassess brings an open review's reach and, for an action, its votes up to date. The caller stores the review.
func (c *commit) reassess(r *Review) error {
	people, err := c.starterAndStandIn(r)
	if err != nil {
		return err
	}
	r.Further = addDue(r.Further, r.Votes, c.now)
	r.followAbsence(people, c.now)
	if r.Held != nil {
		return c.tally(r, people)
	}
	return c.noteShortfall(r, people)
}

// starterAndStandIn reads those two, for a review that is put to its starter.
func (c *commit) starterAndStandIn(r *Review) (identity.Roster, error) {
	if !r.asksStarter() {
		return nil, nil
	}
	starter, err := refuse.OrNil(c.People().Get(r.Starter.ID))
	if starter == nil {
		return nil, err
	}
	if !starter.AwayAt(c.now) || starter.Away.StandIn.ID == "" {
		return identity.Roster{starter}, nil
	}
	standIn, err := refuse.OrNil(c.People().Get(starter.Away.StandIn.ID))
	if standIn == nil {
		return identity.Roster{starter}, err
	}
	return identity.Roster{starter, standIn}, nil
}

func (r *Review) followAbsence(people identity.Roster, now time.Time) {
	r.AwayUntil, r.StandIn = time.Time{}, identity.PersonRef{}
	if r.asksStarter() {
		r.AwayUntil, r.StandIn = absenceOf(r.Starter.ID, people, r.Held != nil && r.Held.WebOnly, now)
	}
}

// absenceOf says until when someone is away, and who stands in. A stand-in's own stand-in does not.
func absenceOf(id string, people identity.Roster, webOnly bool, now time.Time) (time.Time, identity.PersonRef) {
	p := people.ByID(id)
	switch {
	case p == nil || !p.AwayAt(now):
		return time.Time{}, identity.PersonRef{}
	case people.ByID(p.Away.StandIn.ID) == nil, webOnly && p.Away.ThroughChat:
		return p.Away.Until, identity.PersonRef{}
	}
	return p.Away.Until, p.Away.StandIn
}

// followReach is reassess for a question, a clarification or a plan, and stores what changed.
func (c *commit) followReach(r *Review) error {
	if c.actor.Via != server.Via && !r.canFallShort() && r.StandIn.ID == "" && !r.lagsBehind(c.now) {
		return nil // Anyone may answer it, so a vote has nothing to read.
	}
	before := r.reach()
	if err := c.reassess(r); err != nil || before.equal(r.reach()) {
		return err
	}
	return c.announceReach(r, before)
}

// announceReach stores a review whose reach has changed, and pings whom it now calls on.
func (c *commit) announceReach(r *Review, before reach) error {
	now := r.reach()
	var news []string
	switch {
	case r.StandIn.ID != "" && !slices.Contains(before.calledOn, callee{personID: r.StandIn.ID}):
		news = append(news, fmt.Sprintf("%s stands in for %s.", r.StandIn.Name, r.Starter.Name))
	case now.awayUntil.IsZero() && !before.awayUntil.IsZero():
		news = append(news, r.Starter.Name+" is no longer away.")
	case !now.awayUntil.Equal(before.awayUntil):
		news = append(news, r.Starter.Name+" is away.")
	}
	switch {
	case now.shortfall == before.shortfall:
	case now.shortfall.Cause == "":
		news = append(news, "Enough people can answer it again.")
	default:
		news = append(news, now.shortfall.Cause)
	}
	if err := c.reroute(r, before.calledOn); err != nil {
		return err
	}
	if len(news) == 0 && len(r.newlyAdded(before.calledOn)) > 0 {
		return c.revise(r) // reroute has put that on record.
	}
	event := r.Event(ledger.EventUpdated)
	event.Actor, event.Via = server.Name(), string(server.Via)
	if event.Detail, event.Reassigned = strings.Join(news, " "), true; len(news) == 0 {
		event.Detail = "Who may answer it changed."
	}
	return c.update(r, event)
}
