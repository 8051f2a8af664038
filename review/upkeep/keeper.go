// Package upkeep is the work on the database as a whole: verifying and exporting the record, backup and
// restore, retention, and rotating the secret. It works beside running engines, and needs none itself.
package upkeep

import (
	"context"
	"sync/atomic"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

// anchorLock orders those who move the anchor: retention and rotation.
const anchorLock = "anchor"

// Keeper looks after one database.
type Keeper struct {
	store  Store
	config review.Config
	keys   ledger.Keyring
	ledger *ledger.Ledger
	// marks remembers vouchedMarks. Only a rotation changes them, and that ends this keeper.
	marks atomic.Pointer[[]ledger.Checkpoint]
}

// Open returns the keeper of a database that review.Open has set up, given the same config.
func Open(ctx context.Context, store Store, config review.Config) (*Keeper, error) {
	k, err := newKeeper(store, config)
	if err != nil {
		return nil, err
	}
	settings := store.Ledger().Reader(ctx).Settings()
	if err := k.keys.InForce(settings); err != nil {
		return nil, err
	}
	if k.keys, err = k.keys.WithRetired(settings); err != nil {
		return nil, err
	}
	return k, nil
}

func newKeeper(store Store, config review.Config) (*Keeper, error) {
	keys, err := ledger.DeriveKeys(config.Secret)
	if err != nil {
		return nil, err
	}
	return &Keeper{store: store, config: config.WithDefaults(), keys: keys, ledger: ledger.New(store.Ledger(), keys)}, nil
}

// Installed reports whether a database was ever set up.
func Installed(ctx context.Context, store Store) (bool, error) {
	return ledger.Installed(store.Ledger().Reader(ctx).Settings())
}

// job is one transaction, with the events that it will store.
type job struct {
	Tx
	config review.Config
	// keys signs the events. A rotation replaces it.
	keys   ledger.Keyring
	actor  identity.Actor
	events []ledger.Event
}

func (k *Keeper) run(tx Tx, actor identity.Actor, fn func(*job) error) (*job, error) {
	j := &job{Tx: tx, config: k.config, keys: k.keys, actor: actor}
	if err := fn(j); err != nil {
		return nil, err
	}
	return j, j.keys.Enqueue(tx.Chain(), j.events)
}

// write runs a short job.
func (k *Keeper) write(ctx context.Context, actor identity.Actor, fn func(*job) error) error {
	return k.store.Write(ctx, func(tx Tx) error {
		_, err := k.run(tx, actor, fn)
		return err
	})
}

// maintain runs one of the operator's long jobs. Its events are sealed before it commits.
func (k *Keeper) maintain(ctx context.Context, fn func(*job) error) error {
	return k.store.Maintain(ctx, func(tx Tx) error {
		j, err := k.run(tx, identity.Operator(), fn)
		if err != nil {
			return err
		}
		return j.keys.SealAll(tx)
	})
}

// stamped fills in when an event happened, and who caused it.
func (j *job) stamped(event ledger.Event) ledger.Event {
	event.At, event.Actor, event.Via = j.config.Now(), j.actor.Name(), string(j.actor.Via)
	return event
}

func (j *job) record(event ledger.Event) { j.events = append(j.events, j.stamped(event)) }

func (j *job) lapse(l review.Lapse) (review.Lapsed, error) {
	lapsed, events, err := l.Apply(j.Tx, j.config)
	j.events = append(j.events, events...)
	return lapsed, err
}

// note puts a piece of maintenance on record, and seals it.
func (k *Keeper) note(ctx context.Context, actor identity.Actor, summary, detail string) error {
	err := k.write(ctx, actor, func(j *job) error {
		j.record(ledger.Event{Type: ledger.EventMaintenance, Summary: summary, Detail: detail})
		return nil
	})
	if err == nil {
		_, err = k.ledger.Seal(ctx)
	}
	return err
}

// noteCommand is note for a command that only the operator may give.
func (k *Keeper) noteCommand(ctx context.Context, actor identity.Actor, summary, detail string) error {
	if err := actor.MustBeOperator(); err != nil {
		return err
	}
	return k.note(ctx, actor, summary, detail)
}
