package review

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Request is a question, a clarification or a plan as an agent sends it. Its JSON is fingerprinted
// for idempotency keys, so a new field must be left out when empty.
type Request struct {
	// Kind is KindQuestion by default.
	Kind     Kind
	Question string
	Context  string
	// Choices is yes and no when nil.
	Choices        []string
	ChoiceNotes    map[string]string
	ChoiceOutcomes map[string]Outcome
	ChoicePreviews map[string]string `json:",omitempty"`
	LinkedType     string
	LinkedID       string
	Team           string
	// ExpiresIn is zero for a review that never expires.
	ExpiresIn   time.Duration
	CallbackURL string
	Session     SessionInfo
	Plan        *Plan
	Revises     string
	// Form is a JSON Schema for the values that a clarification asks for.
	Form        json.RawMessage   `json:",omitempty"`
	Attachments []attachment.File `json:",omitempty"`
	// Escalate lets further teams answer after a while.
	Escalate []policy.Step `json:",omitempty"`

	// Private keeps the review to its team and the agent's owner.
	Private bool `json:",omitempty"`

	IdempotencyKey string
}

// Ask opens a review for an agent. The same IdempotencyKey returns the first one again, as it now stands.
func (e *Engine) Ask(ctx context.Context, actor identity.Actor, q Request) (*Review, error) {
	if err := cmp.Or(actor.MustBeAgent(), e.offers(FeatureReviews)); err != nil {
		return nil, err
	}
	q = q.withDefaults()
	draft, err := e.draft(q)
	if err != nil {
		return nil, err
	}
	files, err := accept(q.Attachments)
	if err != nil {
		return nil, err
	}
	var keys, fingerprints []string
	if q.IdempotencyKey != "" {
		sent, err := json.Marshal(q)
		if err != nil {
			return nil, err
		}
		keys, fingerprints = e.keys.Hashes("ask", q.IdempotencyKey), e.keys.Hashes(string(sent))
		draft.IdempotencyKey, draft.Fingerprint = keys[0], fingerprints[0]
	}
	return produce(ctx, e, actor, func(c *commit) (*Review, error) {
		if err := c.lockAgent(); err != nil {
			return nil, err
		}
		for i, key := range keys {
			if first, err := c.repeated(key, fingerprints[i]); first != nil || err != nil {
				return first.knownTo(actor), err
			}
		}
		return c.ask(draft, q.ExpiresIn, files)
	})
}

// draft validates and masks a request, which needs no transaction.
func (e *Engine) draft(q Request) (Review, error) {
	err := cmp.Or(
		q.checkKind(),
		input.Required(input.Text("question", q.Question, MaxQuestion)),
		input.Fit(input.Text("context", q.Context, MaxContext)),
		input.Identifier("Idempotency-Key", q.IdempotencyKey),
		input.Identifier("revises", q.Revises),
		q.Session.check(),
		e.checkCallback(q.CallbackURL),
	)
	if err != nil {
		return Review{}, err
	}
	if q.ExpiresIn < 0 {
		return Review{}, refuse.Invalid("expires_in is negative. Give a duration such as 90s or 24h, or leave it out.")
	}
	r := Review{
		Kind: q.Kind, Question: mask.Text(q.Question), Context: mask.Text(q.Context),
		Team: input.FoldName(q.Team), CallbackURL: q.CallbackURL, Session: q.Session.masked(), Plan: q.Plan.masked(), Revises: q.Revises,
		Private: q.Private,
	}
	if r.Further, err = q.escalation(); err != nil {
		return Review{}, err
	}
	if q.Kind == KindQuestion {
		if r.Choices, err = q.choices(); err != nil {
			return Review{}, err
		}
	}
	if len(q.Form) > 0 {
		if r.Form, err = form.Parse(q.Form); err != nil {
			return Review{}, err
		}
	}
	if q.LinkedType != "" || q.LinkedID != "" {
		if err := checkArtifactName("linked_type", q.LinkedType, "linked_id", q.LinkedID); err != nil {
			return Review{}, err
		}
		r.Link = &Link{Type: q.LinkedType, ID: q.LinkedID}
	}
	return r, nil
}

func (q Request) withDefaults() Request {
	q.Kind = cmp.Or(q.Kind, KindQuestion)
	if q.Kind == KindPlan && q.Question == "" {
		q.Question = "May I go ahead with this plan?"
	}
	return q
}

func (q Request) checkKind() error {
	switch q.Kind {
	case KindQuestion, KindClarification, KindPlan:
	default:
		return refuse.Invalid("kind is %q. Use question, clarification or plan; an action goes to POST /api/v1/actions.", clip.Line(string(q.Kind), 40))
	}
	if q.Kind != KindQuestion && len(q.Choices)+len(q.ChoiceNotes)+len(q.ChoiceOutcomes)+len(q.ChoicePreviews) > 0 {
		return refuse.Invalid("A %s takes no choices, choice_notes, choice_outcomes or choice_previews. Leave them out, or ask a question.", q.Kind)
	}
	if q.Kind != KindClarification && len(q.Form) > 0 {
		return refuse.Invalid("form belongs to the kind clarification. Set kind to clarification, or leave it out.")
	}
	if q.Kind == KindPlan {
		return q.Plan.check()
	}
	if q.Plan != nil || q.Revises != "" {
		return refuse.Invalid("plan and revises belong to the kind plan. Set kind to plan, or leave them out.")
	}
	return nil
}

func (e *Engine) checkCallback(rawURL string) error {
	if rawURL == "" {
		return nil
	}
	if err := input.Fit(input.Text("callback_url", rawURL, maxURL)); err != nil {
		return err
	}
	if e.config.CheckCallback == nil {
		return refuse.Invalid("callback_url can't be used: this server allows no callback host. Its operator can name some in COUNTERSIGN_CALLBACK_HOSTS.")
	}
	if err := e.config.CheckCallback(rawURL); err != nil {
		return refuse.Invalid("callback_url can't be used: %v", err)
	}
	if mask.Text(rawURL) != rawURL {
		return refuse.Invalid("callback_url seems to hold a secret, and it would be stored. Leave that out: callbacks are signed.")
	}
	return nil
}

func (c *commit) ask(draft Review, expiresIn time.Duration, files accepted) (*Review, error) {
	r, err := c.newReview(draft)
	if err != nil {
		return nil, err
	}
	if expiresIn > 0 {
		r.ExpiresAt = c.now.Add(expiresIn).Truncate(time.Microsecond)
	}
	earlier, err := c.findRevised(r)
	if err != nil {
		return nil, err
	}
	if err := c.resolveLink(r); err != nil {
		return nil, err
	}
	r.Private = r.Private || earlier != nil && earlier.Private
	if err := cmp.Or(c.checkTeam(r.Team), r.checkReaders(), c.attach(r, files), c.markNew(r)); err != nil {
		return nil, err
	}
	for _, further := range r.Further {
		if err := c.checkTeam(further.Team); err != nil {
			return nil, err
		}
	}
	r.Further = r.scheduled(r.steps())
	if err := c.reassess(r); err != nil {
		return nil, err
	}
	session, err := c.touchSession(r.Session, r.Private)
	if err != nil {
		return nil, err
	}
	session = session.asTold(r.Session, c.actor.Key.Harness)
	r.Session.IntentVouched = session.IntentVouched && session.Intent == r.Session.Intent
	if r.Kind != KindPlan {
		return r, c.open(r, ledger.EventAsked)
	}
	// Another node's clock may run ahead, and a plan counts only if it is no older than its session.
	if r.CreatedAt.Before(session.CreatedAt) {
		r.CreatedAt = session.CreatedAt
	}
	if err := c.linkRevision(r, earlier); err != nil {
		return nil, err
	}
	return r, c.open(r, ledger.EventPlanSubmitted)
}

// repeated finds the review that an idempotency key already stands for.
func (c *commit) repeated(key, fingerprint string) (*Review, error) {
	if key == "" {
		return nil, nil
	}
	first, err := refuse.OrNil(c.Reviews().ByIdempotencyKey(c.actor.Key.Agent, key))
	if first.hiddenFrom(c.actor.Key) {
		return nil, refuse.With(refuse.CodeIdempotencyConflict, "This Idempotency-Key was used with another key of this agent. Use a new one.")
	}
	if first != nil && first.Fingerprint != fingerprint {
		return nil, refuse.With(refuse.CodeIdempotencyConflict, "This Idempotency-Key was used for a different request (%s). Use a new key for a new request.", first.ID)
	}
	return first, err
}

// checkTeam refuses a team that nobody could answer for.
func (c *commit) checkTeam(name string) error {
	if name == "" {
		return nil
	}
	people, err := c.People().Having(name)
	if err != nil {
		return err
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	if team := rules.team(name); people.HeadCounts()[name] == 0 && len(team.Groups) == 0 {
		if err := input.Team(name); err != nil && name != input.Hyphenated(name) {
			return err
		}
		return refuse.Invalid("team %q has no members, so nobody could answer.", clip.Line(name, 70)).WithFix(refuse.Fix{
			Terminal: "Check the name, or add someone with `countersign person edit NAME --team TEAM`.",
			Page:     "Check the name, or put someone on it under Settings → People.",
		})
	}
	return nil
}
