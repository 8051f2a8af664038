package review

import (
	"cmp"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Event starts an event about a review.
func (r *Review) Event(eventType ledger.EventType) ledger.Event {
	return ledger.Event{Type: eventType, Agent: r.Agent, Session: r.Session.ID, ReviewID: r.ID, Summary: clip.Line(r.Question, 200), Private: r.Readers()}
}

// newReview makes a draft into a review by this commit's agent, or by no agent.
func (c *commit) newReview(draft Review) (*Review, error) {
	r := &draft
	r.ID, r.Status, r.Version, r.CreatedAt = identity.NewID("rev"), StatusOpen, 1, c.now
	if r.Kind != KindQuestion {
		r.Choices = fixedChoices(r.Kind)
	}
	key := c.actor.Key
	if key == nil {
		return r, nil
	}
	r.Agent, r.AskedWith = key.Agent, keyGroup(key)
	if key.OwnerID != "" {
		owner, err := c.People().Get(key.OwnerID)
		if err != nil {
			return nil, err
		}
		r.Starter = owner.Ref()
	}
	return r, nil
}

// open stores a new review and queues its cards.
func (c *commit) open(r *Review, eventType ledger.EventType) error {
	if limit := c.engine.config.Limits.OpenReviews; limit > 0 && r.Agent != "" && r.Open() {
		full, err := c.Reviews().HasOpen(r.Agent, limit)
		if err != nil {
			return err
		}
		if full {
			return refuse.TooOften(time.Minute, "%s already has %d open reviews, which is the limit (COUNTERSIGN_MAX_OPEN_REVIEWS). Wait for answers, or withdraw some.", r.Agent, limit)
		}
	}
	if err := c.route(r); err != nil {
		return err
	}
	r.Revision = 1
	if err := c.Reviews().Insert(r); err != nil {
		return err
	}
	event := r.Event(eventType)
	event.Version, event.Shown = r.Version, r.Shown()
	if r.Held != nil {
		event.Detail = r.Held.ReturnedBecause
	}
	if r.Answer != nil {
		event.Outcome, event.Detail = string(r.Answer.Outcome), r.Answer.Comment
		event.Actor, event.Via = r.Answer.By, string(server.Via)
	}
	c.record(event)
	return c.wantCards(r)
}

// update stores a changed review, has its cards brought up to date, and records why.
func (c *commit) update(r *Review, event ledger.Event) error {
	c.record(event)
	return c.revise(r)
}

// revise is update for a change that is on record already.
func (c *commit) revise(r *Review) error {
	// A private card follows its readers, since they have no shared channel to find it in.
	if r.Private && r.Open() {
		if err := c.route(r); err != nil {
			return err
		}
	}
	r.Revision++
	if err := c.Reviews().Update(r); err != nil {
		return err
	}
	return c.wantCards(r)
}

// amend is update for a change that is neither a vote nor the end.
func (c *commit) amend(r *Review, detail string) error {
	event := r.Event(ledger.EventUpdated)
	event.Detail = detail
	return c.update(r, event)
}

func (c *commit) finish(r *Review, status Status, event ledger.Event) error {
	r.Status, r.ClosedAt, event.Shown = status, c.now, r.Shown()
	c.noteClosed(r)
	if err := c.update(r, event); err != nil {
		return err
	}
	return cmp.Or(c.wantCallback(r), c.tellNewcomer(r))
}

func (c *commit) wantCallback(r *Review) error {
	if r.CallbackURL == "" || r.Withheld() {
		return nil
	}
	// A lane for each agent, so that one dead receiver holds up no other agent's.
	return c.want(Delivery{Kind: DeliverCallback, Route: Route{Surface: SurfaceCallback, Channel: r.Agent}, ReviewID: r.ID, Agent: r.Agent, Wanted: 1, Priority: PriorityNews})
}

func (c *commit) supersede(r *Review, reason string) error {
	return c.abandon(r, StatusSuperseded, r.Event(ledger.EventSuperseded), reason)
}

func (c *commit) abandon(r *Review, status Status, event ledger.Event, reason string) error {
	r.Reason, event.Detail = reason, reason
	return c.finish(r, status, event)
}

// lockReview reads a review for changing. It does what time has made due, so that a late sweep lets no late vote through.
func (c *commit) lockReview(id string) (*Review, error) {
	r, err := c.lockAndExpire(id)
	if err == nil && r.lagsBehind(c.now) {
		return r, c.refresh(r)
	}
	return r, err
}

// lockAndExpire is lockReview that calls on nobody new, and so needs no policy.
func (c *commit) lockAndExpire(id string) (*Review, error) {
	r, err := c.Reviews().GetLocked(id)
	if err != nil {
		return nil, reviewNotFound(err, id)
	}
	if c.now = c.engine.Now(); !r.overdue(c.now) {
		return r, nil
	}
	event := r.Event(ledger.EventExpired)
	event.Actor, event.Via = server.Name(), string(server.Via)
	return r, c.abandon(r, StatusExpired, event, "Nobody decided before it expired.")
}

// lockIfKept is lockReview for an ID that was read without a lock. It gives nil once retention has removed the review.
func (c *commit) lockIfKept(id string) (*Review, error) {
	r, err := c.lockReview(id)
	if refuse.CodeOf(err) == refuse.CodeNotFound {
		return nil, nil
	}
	return r, err
}

func reviewNotFound(err error, id string) error {
	return refuse.OrNotFound(err, "There is no review %q. Check the ID; an agent sees only its own, and a private one is only for its approvers.", clip.Line(id, 60))
}

// eachOpen locks the open reviews that a query selects, and hands them over in turn.
func (c *commit) eachOpen(q Query, fn func(*Review) error) error {
	q.Status = StatusOpen
	for listed, err := range AllReviews(c.Reviews(), q) {
		if err == nil {
			err = c.ifOpen(listed.ID, fn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ifOpen locks a review, and hands it over unless it has closed meanwhile.
func (c *commit) ifOpen(id string, fn func(*Review) error) error {
	r, err := c.lockIfKept(id)
	if err != nil || r == nil || !r.Open() {
		return err
	}
	return fn(r)
}
