// Package pairing gives a command that has no credential a harness key, once a person confirms that in a browser.
// It follows the device flow of RFC 8628. The key is made only when the command collects it, so it is never stored.
package pairing

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A pairing lasts TTL, and its command asks about it every Interval.
const (
	TTL      = 10 * time.Minute
	Interval = 2 * time.Second
)

// State is how far a pairing has come. It only moves forward.
type State string

// The states.
const (
	Waiting   State = "waiting"
	Confirmed State = "confirmed"
	Declined  State = "declined"
	// Collecting lasts while the key is made.
	Collecting State = "collecting"
	Collected  State = "collected"
	Cancelled  State = "cancelled"
)

// Request is what a command says of itself. Anyone can send one, so none of it is believed.
type Request struct {
	Machine string `json:"machine"`
	Host    string `json:"host"`
	// Agent is the name that it would like, if any.
	Agent string `json:"agent,omitempty"`
}

// Pairing is a request as it is stored.
type Pairing struct {
	Request
	// Code is what people see, and Hash is that of the secret which only the command has.
	Code      string    `json:"code"`
	Hash      string    `json:"hash"`
	State     State     `json:"state"`
	ExpiresAt time.Time `json:"expires_at"`
	// Owner confirmed it, for the Agent that they chose. Replace lets it take the place of that agent's harness key.
	Owner   identity.PersonRef `json:"owner,omitzero"`
	Replace bool               `json:"replace,omitempty"`
	KeyID   string             `json:"key_id,omitempty"`
}

// owner is the actor of whoever confirmed. The engine checks that they are still registered.
func (p *Pairing) owner() identity.Actor {
	return identity.Actor{Person: &identity.Person{ID: p.Owner.ID, Name: p.Owner.Name}, Via: identity.ViaWeb}
}

// Store holds the pairings, for all nodes. It returns refuse.ErrNoRow for one that does not exist.
type Store interface {
	Insert(ctx context.Context, p *Pairing) error
	ByCode(ctx context.Context, code string) (*Pairing, error)
	ByHash(ctx context.Context, hash string) (*Pairing, error)
	// Update returns refuse.ErrNoRow unless the stored state is still from.
	Update(ctx context.Context, p *Pairing, from State) error
	DeleteExpired(ctx context.Context, now time.Time) error
}

// Desk is the pairings of an installation.
type Desk struct {
	store                  Store
	engine                 *review.Engine
	starts, polls, guesses throttle
}

// New returns the desk of an engine. Its limits hold on each node.
func New(store Store, engine *review.Engine) *Desk {
	return &Desk{
		store: store, engine: engine,
		starts: throttle{every: time.Second, burst: 60}, polls: throttle{every: Interval / 2, burst: 3}, guesses: throttle{every: 3 * time.Second, burst: 20},
	}
}

// Started is a pairing at the one moment when its Secret is known.
type Started struct {
	*Pairing
	Secret, URL string
}

// Start opens a pairing, for anyone.
func (d *Desk) Start(ctx context.Context, r Request) (Started, error) {
	if err := cmp.Or(d.offered(), r.check()); err != nil {
		return Started{}, err
	}
	now := d.engine.Now()
	if !d.starts.allow("", now) {
		return Started{}, refuse.TooOften(10*time.Second, "Too many installs are starting at once. Try again in a minute.")
	}
	if err := d.store.DeleteExpired(ctx, now); err != nil {
		return Started{}, err
	}
	secret := rand.Text() + rand.Text()
	r.Agent = input.FoldName(r.Agent)
	p := &Pairing{Request: r, Code: newCode(), Hash: ledger.Digest(secret), State: Waiting, ExpiresAt: now.Add(TTL)}
	return Started{p, secret, d.engine.URLs().Connect(p.Code)}, d.store.Insert(ctx, p)
}

func (d *Desk) offered() error {
	if !d.engine.Enabled(review.FeatureWeb) {
		return refuse.With(refuse.CodeFeatureNotAvailable, "This server withholds its web page, so nobody can sign in. Ask an admin for a harness key.")
	}
	return d.engine.OffersOwnKeys()
}

func (r Request) check() error {
	err := cmp.Or(input.Required(input.Text("machine", r.Machine, 255)), input.Required(input.Text("host", r.Host, 64)), input.Identifier("host", r.Host))
	if err != nil || r.Agent == "" {
		return err
	}
	return input.Slug("an agent", input.FoldName(r.Agent))
}

func errOver() error {
	return refuse.With(refuse.CodeNotFound, "This code is unknown, was used already, or has expired. A code works once, within %.0f minutes. Run the command again.", TTL.Minutes())
}

// live passes a pairing on unless it is missing or has expired.
func (d *Desk) live(p *Pairing, err error) (*Pairing, error) {
	if errors.Is(err, refuse.ErrNoRow) || err == nil && !d.engine.Now().Before(p.ExpiresAt) {
		return nil, errOver()
	}
	return p, err
}

// move succeeds for only one of those who race to take a pairing out of its state.
func (d *Desk) move(ctx context.Context, p *Pairing, to State) error {
	from := p.State
	p.State = to
	err := d.store.Update(ctx, p, from)
	if errors.Is(err, refuse.ErrNoRow) {
		return errOver()
	}
	return err
}

// Collect makes the key of a confirmed pairing, once. While the pairing waits, the key is nil.
func (d *Desk) Collect(ctx context.Context, secret string) (*identity.NewKey, error) {
	p, err := d.live(d.store.ByHash(ctx, ledger.Digest(secret)))
	switch {
	case err != nil:
		return nil, err
	case !d.polls.allow(p.Code, d.engine.Now()):
		return nil, refuse.TooOften(Interval, "Ask about a pairing only every %s.", Interval)
	case p.State == Waiting:
		return nil, nil
	case p.State == Declined:
		return nil, refuse.With(refuse.CodeNotEligible, "It was declined in the browser, so no key was made.")
	case p.State != Confirmed:
		return nil, errOver()
	}
	// A caller who leaves now can still cancel, but only if the key's ID is stored.
	ctx = context.WithoutCancel(ctx)
	if err := d.move(ctx, p, Collecting); err != nil {
		return nil, err
	}
	key, err := d.engine.CreateOwnKey(ctx, p.owner(), identity.KeySpec{Agent: p.Agent, Harness: true, Replace: p.Replace, Label: p.Host + " on " + p.Machine})
	if err != nil {
		return nil, err
	}
	p.KeyID = key.ID
	if err := d.move(ctx, p, Collected); err != nil {
		return nil, cmp.Or(d.engine.RevokeOwnKey(ctx, p.owner(), key.ID), err)
	}
	return &key, nil
}

// Cancel ends a pairing for the command that began it, and revokes the key if that was made.
func (d *Desk) Cancel(ctx context.Context, secret string) error {
	ctx = context.WithoutCancel(ctx)
	for {
		p, err := d.live(d.store.ByHash(ctx, ledger.Digest(secret)))
		if err != nil || p.State == Cancelled {
			return err
		}
		switch err = d.move(ctx, p, Cancelled); {
		case refuse.CodeOf(err) == refuse.CodeNotFound: // It has just moved on, so read it again.
		case err != nil || p.KeyID == "":
			return err
		default:
			return d.engine.RevokeOwnKey(ctx, p.owner(), p.KeyID)
		}
	}
}
