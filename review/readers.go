package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Readers are those who alone may read a private review: its starter and their stand-in, the teams that it asks,
// whoever has had a hand in it, and the key that asked. They are stored with the review, so that lists can select by them.
func (r *Review) Readers() privacy.Circle {
	if !r.Private {
		return nil
	}
	groups := append(mapped(r.Teams(), privacy.Team), privacy.Person(r.Starter.ID))
	if r.AskedWith != "" {
		groups = append(groups, r.AskedWith)
	}
	for _, p := range r.NamedReaders() {
		groups = append(groups, privacy.Person(p.ID))
	}
	return privacy.Of(groups...)
}

// NamedReaders are the people who read a private review whatever their teams. Some may come twice.
func (r *Review) NamedReaders() []identity.PersonRef {
	people := []identity.PersonRef{r.Starter, r.StandIn}
	if h := r.Held; h != nil {
		if people = append(people, identity.PersonRef{ID: h.TesterID, Name: h.TestBy}); h.Edit != nil {
			people = append(people, h.Edit.By)
		}
	}
	for _, vote := range r.Votes {
		people = append(people, vote.By)
	}
	return slices.DeleteFunc(people, func(p identity.PersonRef) bool { return p.ID == "" })
}

// readersOf gives the readers of a private review, or else those of a notification. Either ID may be empty.
func readersOf(tx Reader, reviewID, notificationID string) (privacy.Circle, error) {
	if reviewID != "" {
		if found, err := tx.Reviews().List(Query{IDs: []string{reviewID}, OnlyPrivate: true, Limit: 1}); err != nil {
			return nil, err
		} else if len(found) > 0 {
			return found[0].Readers(), nil
		}
	}
	if notificationID == "" {
		return nil, nil
	}
	n, err := refuse.OrNil(tx.Notifications().Get(notificationID))
	if n == nil {
		return nil, err
	}
	return n.Private, nil
}

func (v voter) viewer() privacy.Viewer {
	return privacy.Viewer{Groups: append(mapped(v.teams, privacy.Team), privacy.Person(v.ID))}
}

// keyGroup stands for a key among the readers of what it sends. Keys that one person made count as one, since they saw them all.
func keyGroup(key *identity.Key) string {
	if key.MadeBy.ID == "" {
		return privacy.Key(key.ID)
	}
	return privacy.KeysMadeBy(key.MadeBy.ID)
}

// keyViewer lets a key read as its owner only if they or the operator made it. Else an admin could make one to read with.
func keyViewer(key *identity.Key) privacy.Viewer {
	if key.MadeBy.ID == "" || key.MadeBy.ID == key.OwnerID {
		return privacy.Viewer{Groups: ownerAndKey(key)}
	}
	return privacy.Viewer{Groups: []string{keyGroup(key)}}
}

// ownerAndKey are the readers of private work that has no review.
func ownerAndKey(key *identity.Key) privacy.Circle {
	return privacy.Of(privacy.Person(key.OwnerID), keyGroup(key))
}

// hiddenFrom reports whether a key may not read a review of its own agent.
func (r *Review) hiddenFrom(key *identity.Key) bool { return r != nil && !r.seenBy(keyViewer(key)) }

// mayQuote reports whether a review may show or name another, which it may unless that is private from some whom it asks, now or later.
func (r *Review) mayQuote(other *Review) bool {
	allTeams := func(r *Review) []string {
		return append(r.Teams(), mapped(r.Further, func(f FurtherTeam) string { return f.Team })...)
	}
	outside := func(team string) bool { return !slices.Contains(allTeams(other), team) }
	return !other.Private || r.Private && r.Starter.ID == other.Starter.ID && !slices.ContainsFunc(allTeams(r), outside)
}

func (r *Review) seenBy(v privacy.Viewer) bool { return v.Sees(r.Readers()) }

// Viewer says which private records an actor may read, for a query or for Viewer.Sees. Being an admin adds none.
func (e *Engine) Viewer(ctx context.Context, actor identity.Actor) (privacy.Viewer, error) {
	return e.viewerOf(e.store.Reader(ctx), actor)
}

func (e *Engine) viewerOf(tx Reader, actor identity.Actor) (privacy.Viewer, error) {
	switch {
	case actor.Key != nil:
		return keyViewer(actor.Key), nil
	case actor.Person == nil:
		return privacy.Viewer{All: actor.IsOperator()}, nil
	}
	v, err := e.voterOf(tx, actor)
	if refuse.CodeOf(err) == refuse.CodeNotEligible {
		return privacy.Viewer{}, nil
	}
	return v.viewer(), err
}

// admitReader returns refuse.ErrNoRow unless the actor may see the review, so that it looks like one that does not exist.
func (e *Engine) admitReader(tx Reader, actor identity.Actor, r *Review) error {
	if !inScope(actor, r) {
		return refuse.ErrNoRow
	}
	return e.admitTo(tx, actor, r.Readers())
}

// admitTo is admitReader for any record. It reads nothing for a public one.
func (e *Engine) admitTo(tx Reader, actor identity.Actor, readers privacy.Circle) error {
	if len(readers) == 0 {
		return nil
	}
	viewer, err := e.viewerOf(tx, actor)
	if err == nil && !viewer.Sees(readers) {
		return refuse.ErrNoRow
	}
	return err
}

// inScope reports whether a review is of the sort that an actor may see: an agent its own, and a visitor plain questions.
func inScope(a identity.Actor, r *Review) bool {
	switch {
	case a.Key != nil:
		return r.Agent == a.Key.Agent
	case a.IsVisitor():
		return r.plainQuestion()
	}
	return a.MustOversee() == nil
}

// lockReadable is lockReview for a review that this commit's actor may see.
func (c *commit) lockReadable(id string) (*Review, error) {
	r, err := c.lockReview(id)
	if err != nil {
		return nil, err
	}
	if err := c.engine.admitReader(c.Reader(), c.actor, r); err != nil {
		return nil, reviewNotFound(err, id)
	}
	return r, nil
}

// lockToAnswer lets anyone try a public review, so that the refusal goes on record. An outsider's try at a private one leaves none.
func (c *commit) lockToAnswer(id string) (*Review, error) {
	r, err := c.lockReview(id)
	if err != nil || !r.Private {
		return r, err
	}
	if err := c.engine.admitReader(c.Reader(), c.actor, r); err != nil {
		return nil, reviewNotFound(err, id)
	}
	return r, nil
}
