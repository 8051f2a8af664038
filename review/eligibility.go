package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
)

// voter is someone's standing at the moment of a check.
type voter struct {
	identity.PersonRef
	admin bool
	teams []string
	// ballot is the number of their vote on the review at hand, from 1. It is 0 for a vote yet to come.
	ballot int
	// twins are those with whom they count as one. They are looked up only where that matters.
	twins []identity.Twin
	// visitor is a member of the channel who is not registered.
	visitor bool
	// origin and restsOnChat describe the credential at hand.
	origin                        identity.Origin
	restsOnChat, emailThroughChat bool
}

func (v voter) on(team string) bool { return slices.Contains(v.teams, team) }

// voterOf reads the actor's standing afresh.
func (e *Engine) voterOf(tx Reader, actor identity.Actor) (voter, error) {
	if actor.IsVisitor() {
		return voter{PersonRef: actor.Ref(), visitor: true}, nil
	}
	if actor.Person == nil {
		return voter{}, errKeyCannotAnswer()
	}
	v, err := e.standing(tx, actor.Person.ID, actor.Via, actor.Groups())
	v.origin, v.restsOnChat = actor.Origin(), actor.RestsOnChat()
	return v, err
}

func errKeyCannotAnswer() error {
	return refuse.With(refuse.CodeNotEligible, "Only people decide: an agent's key can never answer.").
		WithFix(refuse.Fix{Terminal: "Use a person's token, from `countersign person token NAME`."})
}

func (e *Engine) standing(tx Reader, personID string, via identity.Via, groups []string) (voter, error) {
	p, err := refuse.OrNil(tx.People().Get(personID))
	if err != nil {
		return voter{}, err
	}
	if p == nil {
		return voter{}, refuse.With(refuse.CodeNotEligible, "You are no longer registered. Ask an admin to add you again.")
	}
	v := asVoter(p)
	if len(groups) == 0 {
		return v, nil
	}
	rules, err := e.rulebook.inForce(tx)
	if err != nil {
		return voter{}, err
	}
	v.teams = append(v.teams, rules.teamsThrough(via, groups)...)
	return v, nil
}

func asVoter(p *identity.Person) voter {
	return voter{PersonRef: p.Ref(), admin: p.Admin, teams: slices.Clone(p.Teams), emailThroughChat: p.EmailThroughChat}
}

func (r *Review) plainQuestion() bool { return r.Kind == KindQuestion && !r.Private && r.Team == "" }

// asksStarter reports whether the review goes to the key's owner, since nothing names anyone else.
func (r *Review) asksStarter() bool {
	return r.Starter.ID != "" && r.Team == "" && r.Kind != KindAdminChange && (r.Held == nil || len(r.Held.Approvers) == 0)
}

// barred says why someone can't approve a review or, if not approving, refuse it. It is nil when they can.
func (r *Review) barred(v voter, approving bool) error {
	starter := r.Starter.ID != "" && v.ID == r.Starter.ID
	switch {
	case v.visitor && !r.plainQuestion():
		return refuse.With(refuse.CodeNotEligible, "Only registered people can decide this. Ask an admin to add you.")
	case r.votedBy(v.ID):
		return refuse.With(refuse.CodeNotEligible, "You already voted on this, and a vote is final. It still waits for other people.")
	case approving && r.barredAsTwin(v) != nil:
		return r.barredAsTwin(v)
	case r.Kind == KindAction:
		return r.barredFromAction(v, starter, approving)
	case r.Kind == KindAdminChange && !v.admin:
		return refuse.With(refuse.CodeNotEligible, "Only an admin can decide an admin change.")
	case r.Kind == KindAdminChange && starter && approving:
		return refuse.With(refuse.CodeNotEligible, "You proposed this change, so a second admin has to approve it.")
	case r.seats()[0].fits(v):
		return nil
	case r.asksStarter():
		return r.onlyStarter()
	}
	return refuse.With(refuse.CodeNotEligible, "You are not on the team %s, and only its members can answer this.", phrase.Either(r.Teams()))
}

func (r *Review) onlyStarter() error {
	others, also := mapped(r.Teams(), func(team string) string { return "the team " + team }), ""
	if r.StandIn.ID != "" {
		others = slices.Insert(others, 0, "their stand-in "+r.StandIn.Name)
	}
	if len(others) > 0 {
		also = ", or for " + phrase.Either(others)
	}
	return refuse.With(refuse.CodeNotEligible, "This is for %s to decide, who owns the agent %s%s.", r.Starter.Name, r.Agent, also)
}

func (r *Review) barredFromAction(v voter, starter, approving bool) error {
	seats := r.seats()
	barred := slices.ContainsFunc(seats, func(s seat) bool { return s.bars(v) })
	switch {
	case (starter || barred) && !approving, slices.ContainsFunc(seats, func(s seat) bool { return s.fits(v) }):
		return nil
	case barred && starter:
		return refuse.With(refuse.CodeNotEligible, "You started this agent, so someone else has to approve. You can still deny it.")
	case barred:
		return errMadeTheKey(r.Agent)
	case r.asksStarter():
		return r.onlyStarter()
	}
	return refuse.With(refuse.CodeNotEligible, "You are not on the team that decides this: it needs %s.", teamsOf(seats))
}

// barredVia is barred, for a vote that arrives a certain way.
func (r *Review) barredVia(v voter, via identity.Via, approving bool, pageURL string) error {
	if err := r.barred(v, approving); err != nil {
		return err
	}
	switch webOnly := r.Held != nil && r.Held.WebOnly; {
	case !approving:
	case webOnly && via != identity.ViaWeb:
		return refuse.With(refuse.CodeNotEligible, "The rule demands that this be approved on the signed-in web page: %s", pageURL)
	case webOnly && v.restsOnChat:
		return errSignedInThroughChat(v)
	case r.Change != nil && r.Change.LoosensThroughChat && v.restsOnChat:
		return errLoosensWebOnly()
	}
	return nil
}

// Standing is what someone may do with a review right now.
type Standing struct {
	// CanApprove covers the choices whose outcome is Approved; CanRefuse covers all others.
	CanApprove, CanRefuse bool
	// CanGrant says that their approval may come with a grant, and CanGrantAlways with a standing one.
	CanGrant, CanGrantAlways bool
	// Why says why they can't approve, in words for the page and chat.
	Why string
}

// Standing tells a surface what to offer. Answer checks again.
func (e *Engine) Standing(ctx context.Context, actor identity.Actor, r *Review) (Standing, error) {
	if !r.Open() {
		return Standing{Why: r.Ending()}, nil
	}
	v, err := e.voterOf(e.store.Reader(ctx), actor)
	if refuse.CodeOf(err) == refuse.CodeNotEligible {
		return Standing{Why: refuse.OnPage(err).Detail}, nil
	} else if err != nil {
		return Standing{}, err
	}
	if r.Held != nil {
		// A key may have been made since the review was last stored.
		current, held := *r, *r.Held
		if held.KeyMakers, err = keyMakers(e.store.Reader(ctx), r, held.Approvers); err != nil {
			return Standing{}, err
		}
		current.Held, r = &held, &current
	}
	if v, err = e.withTwins(e.store.Reader(ctx), r, v); err != nil {
		return Standing{}, err
	}
	s := Standing{CanApprove: true, CanRefuse: r.barred(v, false) == nil}
	if why := r.barredVia(v, actor.Via, true, e.URLs().Review(r.ID)); why != nil {
		s.CanApprove, s.Why = false, refuse.OnPage(why).Detail
	}
	s.CanGrant = s.CanApprove && r.Held != nil && r.Held.Scope != nil && r.mayGrant(v)
	s.CanGrantAlways = s.CanGrant && r.Held.MayStand
	return s, nil
}
