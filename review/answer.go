package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Ballot is a person's answer.
type Ballot struct {
	// Choice is a label exactly as offered. A clarification has none.
	Choice  string
	Comment string
	// Version is the one that they saw, or 0 if unknown.
	Version int
	// Grant, with approve, also grants the action's scope: the exact one or, with Wide, the wide one.
	Grant GrantSpan
	Wide  bool
	// Edits, with approve, are new values for fields of the action that its agent offered.
	Edits form.Values
	// Values fill in a clarification's form.
	Values form.Values
}

// Answer is the one door to deciding. It checks who, when and which version at this moment, and
// records refusals too. The review comes back open while it needs more people. With CodeNotOpen
// and CodeStale it comes back too, as it stands, for those who may read it.
func (e *Engine) Answer(ctx context.Context, actor identity.Actor, id string, b Ballot) (*Review, error) {
	b, err := b.cleaned()
	if err != nil {
		return nil, err
	}
	r, err := produce(ctx, e, actor, func(c *commit) (*Review, error) {
		r, err := c.lockToAnswer(id)
		if err != nil {
			return nil, err
		}
		return r, c.vote(r, b)
	})
	if err == nil && b.Grant != "" {
		r = e.releaseAfterGrant(ctx, r)
	}
	if r != nil && !inScope(actor, r) {
		r = nil
	}
	// An agent gets the same refusal whether or not the review exists.
	if actor.Key != nil && refuse.CodeOf(err) == refuse.CodeNotFound {
		err = errKeyCannotAnswer()
	}
	return r, err
}

func (b Ballot) cleaned() (Ballot, error) {
	if err := input.Fit(input.Text("comment", b.Comment, MaxComment)); err != nil {
		return b, err
	}
	b.Comment = mask.Text(strings.TrimSpace(b.Comment))
	switch {
	case b.Wide && b.Grant == "":
		return b, refuse.Invalid("scope goes with grant, which says for how long. Add a grant, such as thread, or leave scope out to approve once.")
	case len(b.Edits) == 0:
	case len(b.Edits) > MaxEditable:
		return b, refuse.Invalid("edits has %d fields, and the limit is %d. Send only those that you change.", len(b.Edits), MaxEditable)
	case b.Choice != ChoiceApprove:
		return b, refuse.Invalid("edits go with the choice approve, on an action. Leave them out, or say what to change in the comment.")
	case b.Grant != "":
		return b, refuse.Invalid("An edited action is approved once, with no grant. Leave out grant or edits.")
	}
	return b, b.Grant.check()
}

func (c *commit) vote(r *Review, b Ballot) error {
	v, choice, err := c.admit(r, b)
	edited, calledOn := false, r.calledOn()
	if err == nil {
		edited, err = c.edit(r, b.Edits)
	}
	if err == nil {
		b.Values, err = r.filledIn(b)
	}
	switch refuse.CodeOf(err) {
	case "":
	case refuse.CodeNotEligible, refuse.CodeNotOpen, refuse.CodeStale, refuse.CodeEditDenied:
		event := r.Event(ledger.EventRefused)
		if event.Detail = refuse.OnPage(err).Detail; slices.Contains(r.Labels(), b.Choice) {
			event.Choice = b.Choice
		}
		c.record(event)
		return recorded{err}
	default:
		return err
	}
	if edited && r.barredVia(v, c.actor.Via, true, "") != nil {
		return c.passOn(r, calledOn, b.Comment)
	}
	r.Votes = append(r.Votes, c.castVote(r, v, choice, b))
	if choice.Outcome == Approved {
		if err := c.approved(r, b); err != nil {
			return err
		}
		if r.Held != nil && r.Held.StillNeeded > 0 {
			event := voteEvent(r, ledger.EventVoted)
			if event.Shown = r.Shown(); edited {
				if err := c.reroute(r, calledOn); err != nil {
					return err
				}
			}
			return c.update(r, event)
		}
	}
	if err := c.decide(r); err != nil {
		return err
	}
	if r.Kind == KindAdminChange && choice.Outcome == Approved {
		_, err = c.apply(r.Change, r.Starter.Name)
	}
	return err
}

// admit checks a ballot against the review as it stands.
func (c *commit) admit(r *Review, b Ballot) (voter, Choice, error) {
	v, err := c.engine.voterOf(c.Reader(), c.actor)
	if err != nil {
		return v, Choice{}, err
	}
	if !inScope(c.actor, r) {
		return v, Choice{}, r.barred(v, true)
	}
	if err := c.refresh(r); err != nil {
		return v, Choice{}, err
	}
	switch {
	case r.Status == StatusSuperseded:
		return v, Choice{}, refuse.With(refuse.CodeStale, "%s", r.Ending())
	case !r.Open():
		return v, Choice{}, refuse.With(refuse.CodeNotOpen, "%s", r.Ending())
	case b.Version != 0 && b.Version != r.Version:
		return v, Choice{}, refuse.With(refuse.CodeStale, "You saw version %d, and this review is now at version %d. Read it again before you answer.", b.Version, r.Version)
	}
	if v, err = c.engine.withTwins(c.Reader(), r, v); err != nil {
		return v, Choice{}, err
	}
	if err := r.barredVia(v, c.actor.Via, b.Choice == ChoiceApprove, c.engine.URLs().Review(r.ID)); err != nil {
		return v, Choice{}, err
	}
	choice, err := r.choose(b)
	if err == nil {
		err = r.unseenChange(b, choice)
	}
	if err == nil && len(b.Edits) > 0 && r.Held == nil {
		err = refuse.Invalid("Only an action can be edited. Leave edits out, or say what to change in the comment.")
	}
	if err == nil {
		err = r.checkGrant(v, b, choice)
	}
	return v, choice, err
}

// refresh checks an open review against what may have changed since it was asked.
func (c *commit) refresh(r *Review) error {
	if err := cmp.Or(c.followOwner(r), c.followPause(r)); err != nil {
		return err
	}
	switch {
	case !r.Open():
		return nil
	case r.Kind == KindAction:
		return c.followPolicy(r)
	case r.Kind == KindAdminChange:
		if err := c.lock(identity.AdminLock); err != nil {
			return err
		}
		return c.retireIfStale(r)
	}
	if err := c.followLink(r); err != nil || !r.Open() {
		return err
	}
	return c.followReach(r)
}

func (c *commit) approved(r *Review, b Ballot) error {
	if r.Held == nil {
		return nil
	}
	if err := c.tally(r, nil); err != nil || b.Grant == "" {
		return err
	}
	return c.grant(r, b)
}

// decide makes the last vote the answer.
func (c *commit) decide(r *Review) error {
	last := r.lastStandingVote()
	r.Answer = &Answer{Choice: last.Choice, Outcome: last.Outcome, Comment: last.Comment, By: last.By.Name}
	return c.finish(r, StatusAnswered, voteEvent(r, ledger.EventAnswered))
}

func voteEvent(r *Review, eventType ledger.EventType) ledger.Event {
	last := r.lastStandingVote()
	event := r.Event(eventType)
	event.Actor, event.Via = last.By.Name, string(last.Via)
	event.Choice, event.Outcome, event.Detail = last.Choice, string(last.Outcome), last.Comment
	event.Version, event.Values = last.Version, last.Values.Text()
	return event
}
