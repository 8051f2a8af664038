package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// AsksToJoin reports whether a review is a newcomer's request to be registered.
func (r *Review) AsksToJoin() bool { return r.Change != nil && r.Change.Join != nil }

// NewcomerError is the refusal of someone who is not registered, and who can ask to join.
type NewcomerError struct {
	Newcomer joining.Newcomer
	// Ticket is for AskToJoinByTicket, and Waiting says that they have asked already. Single sign-on alone sets them.
	Ticket  string
	Waiting bool

	refusal error
}

func (e *NewcomerError) Error() string { return e.refusal.Error() }

func (e *NewcomerError) Unwrap() error { return e.refusal }

// ArriveByProvider is SignInByProvider, after registering a newcomer whose group may join by itself. Any other gets a *NewcomerError, or why they can't ask.
func (e *Engine) ArriveByProvider(ctx context.Context, id identity.ProviderIdentity, browser string) (string, error) {
	named, err := e.rulebook.Groups(ctx, identity.WayProvider)
	if err != nil {
		return "", err
	}
	id.Groups = slices.DeleteFunc(named, func(group string) bool { return id.Guest || !slices.Contains(id.Groups, group) })
	session, refusal := e.identity.SignInByProvider(ctx, id, browser)
	if _, unknown := errors.AsType[*identity.UnknownAccountError](refusal); !unknown {
		return session, refusal
	}
	n := joining.FromProvider(id)
	if p, err := e.joinByGroup(ctx, n, id.Groups); err != nil {
		return "", err
	} else if p != nil {
		return e.identity.SignInByProvider(ctx, id, browser)
	}
	waiting, _, err := requestOf(e.store.Reader(ctx), n, e.Now())
	if err != nil {
		return "", err
	}
	return "", &NewcomerError{Newcomer: n, Ticket: n.Ticket(e.keys.Hash, e.Now()), Waiting: waiting != nil, refusal: refusal}
}

// joinByGroup registers a newcomer who is in a group that the policy lets join. It gives nil for anyone who has to ask.
func (e *Engine) joinByGroup(ctx context.Context, n joining.Newcomer, groups []string) (*identity.Person, error) {
	admitted := func(tx Reader) (bool, error) {
		rules, err := e.rulebook.inForce(tx)
		return err == nil && joining.InAny(groups, rules.JoinGroups(n.Way)), err
	}
	if n.Guest || len(groups) == 0 {
		return nil, nil
	}
	if ok, err := admitted(e.store.Reader(ctx)); !ok {
		return nil, err
	}
	return produce(ctx, e, n.Visitor(), func(c *commit) (*identity.Person, error) {
		people, err := c.lockPeople()
		if p := people.Find(n.Is); p != nil || err != nil {
			return p, err
		}
		ok, policyErr := admitted(c.Reader())
		removed, removedErr := c.wasRemoved(n)
		if err := errors.Join(policyErr, removedErr); err != nil || !ok || removed || people.Find(n.SharesAddressWith) != nil {
			return nil, err
		}
		p := n.Person(people, c.now)
		if err := p.Check(people, e.config.Platforms); err != nil {
			return nil, err
		}
		applied, err := c.apply(e.personChange("Add "+p.Name+", whose group in "+e.config.Platforms.WayTitle(n.Way)+" may join", nil, p), "")
		return applied.Person, err
	})
}

// AskToJoin puts a chat user's request before the admins, of whom one decides. If theirs waits already, it gives that one.
func (e *Engine) AskToJoin(ctx context.Context, user identity.ChatUser) (*Review, error) {
	return e.askToJoin(ctx, joining.FromChat(user))
}

// AskToJoinByTicket is AskToJoin for someone who came by single sign-on.
func (e *Engine) AskToJoinByTicket(ctx context.Context, ticket string) (*Review, error) {
	n, err := joining.FromTicket(ticket, e.keys.Hash, e.Now())
	if err != nil {
		return nil, err
	}
	return e.askToJoin(ctx, n)
}

func (e *Engine) askToJoin(ctx context.Context, n joining.Newcomer) (*Review, error) {
	// Whoever asks again and again waits for no lock, and holds up no admin.
	if waiting, _, err := requestOf(e.store.Reader(ctx), n, e.Now()); waiting != nil || err != nil {
		return waiting, err
	}
	return produce(ctx, e, n.Visitor(), func(c *commit) (*Review, error) {
		people, err := c.lockPeople()
		if err != nil {
			return nil, err
		}
		if p := people.Find(n.Is); p != nil {
			return nil, refuse.Invalid("You are registered already, as %s.", p.Name)
		}
		waiting, others, err := requestOf(c.Reader(), n, c.now)
		if waiting != nil || err != nil {
			return waiting, err
		}
		return c.openRequest(n, people, others)
	})
}

// requestOf finds a newcomer's open request. Without one, it refuses them if they may not ask, and lists the others that are open.
func requestOf(tx Reader, n joining.Newcomer, now time.Time) (waiting *Review, others []*Review, err error) {
	var earlier []joining.Request
	for r, err := range AllReviews(tx.Reviews(), Query{Kinds: []Kind{KindAdminChange}, Since: now.Add(-joining.RequestTTL - joining.AskAgainAfter)}) {
		if err != nil {
			return nil, nil, err
		}
		if !r.AsksToJoin() {
			continue
		}
		request := joining.Request{Newcomer: *r.Change.Join, Open: r.Open() && !r.overdue(now), MadeAt: r.CreatedAt}
		switch {
		case request.Open && n.Same(request.Newcomer):
			return r, nil, nil
		case request.Open:
			others = append(others, r)
		case r.Outcome() == Denied:
			request.DeniedAt = r.ClosedAt
		}
		earlier = append(earlier, request)
	}
	return nil, others, n.MayAsk(earlier, now)
}

func (c *commit) openRequest(n joining.Newcomer, people identity.Roster, others []*Review) (*Review, error) {
	// Those who wait keep their names, or accepting one would outdate the request of a namesake.
	named := slices.Clone(people)
	for _, other := range others {
		if other.Change.Person != nil {
			named = append(named, &identity.Person{Name: other.Change.Person.Name})
		}
	}
	p, platforms := n.Person(named, c.now), c.engine.config.Platforms
	removed, err := c.wasRemoved(n)
	if err := errors.Join(err, p.Check(people, platforms)); err != nil {
		return nil, err
	}
	wanted := c.engine.personChange("Let "+p.Name+" join, who came by "+platforms.WayTitle(n.Way), nil, p)
	wanted.Join, wanted.Warnings = &n, n.Warnings(named, removed)
	starter := identity.PersonRef{ID: c.actor.Ref().ID, Name: p.Name}
	r, err := c.newReview(Review{Kind: KindAdminChange, Starter: starter, Question: wanted.Summary, Change: wanted, ExpiresAt: c.now.Add(joining.RequestTTL)})
	if err != nil {
		return nil, err
	}
	r.Choices[0].Note = "They are registered at once, with no admin right. One admin is enough."
	return r, c.open(r, ledger.EventChangeProposed)
}

// vouchFor settles what an admin's one click proves about a newcomer.
func (c *commit) vouchFor(n *joining.Newcomer, p *identity.Person, people identity.Roster) {
	if p.SignOn.Subject != "" && c.actor.RestsOnChat() {
		p.SignOn.Origin, p.EmailThroughChat = identity.OriginChat, p.Email != ""
	}
	if admin := people.ByID(c.actor.Ref().ID); admin != nil && people.MayConfirm(admin, p) && len(n.Resembles(people)) == 0 {
		p.Arrival = nil
	}
}

// tellNewcomer sends someone who asked in chat what came of it.
func (c *commit) tellNewcomer(r *Review) error {
	if !r.AsksToJoin() || !r.Change.Join.InChat() {
		return nil
	}
	route := Route{Surface: r.Change.Join.Way, User: r.Change.Join.Account}
	return c.want(Delivery{Kind: DeliverJoinResult, Route: route, ReviewID: r.ID, Wanted: 1, Priority: PriorityNews, Alone: true})
}

// noteRemoved keeps a removed person from joining by themselves again. It stores only hashes of what they were known by.
func (c *commit) noteRemoved(p *identity.Person) error {
	for _, trace := range joining.Traces(p) {
		if _, err := c.Claims().Claim(removedClaim(trace), c.now.AddDate(100, 0, 0)); err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) wasRemoved(n joining.Newcomer) (bool, error) {
	for _, trace := range n.Traces() {
		if removed, err := c.Claims().Claimed(removedClaim(trace)); removed || err != nil {
			return removed, err
		}
	}
	return false, nil
}

func removedClaim(trace string) string { return "removed/" + ledger.Digest(trace) }
