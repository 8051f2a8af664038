// Package identity knows who calls the engine: people and agents, their keys and credentials, and signing in.
// Adding, changing and removing people and keys bears on reviews, so package review does that.
package identity

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/review/platform"
)

// Config is what a Directory needs besides its store.
type Config struct {
	// PublicURL is the address that sign-in links use.
	PublicURL string
	// Platforms are those on which people can have an account.
	Platforms platform.List
	// EmailSignsIn says that single sign-on, or a chat platform that is switched on, finds people by their address.
	EmailSignsIn bool
	// Rate is how many requests a second each agent may send to this node. Zero means no limit.
	Rate int
	// WebWithheld and NamedKeysWithheld are the refusals to give where the operator withholds those features.
	WebWithheld, NamedKeysWithheld error

	Now    func() time.Time
	Logger *slog.Logger
}

// Directory turns credentials into actors, and lets people manage their own.
type Directory struct {
	store  Store
	config Config
	rates  rates
	// revocations counts the revoked keys that this node has heard of.
	revocations atomic.Uint64
}

// NewDirectory returns the directory in a store.
func NewDirectory(store Store, config Config) *Directory {
	return &Directory{store: store, config: config}
}

// Platforms lists the chat platforms on which people can have an account, whether they are switched on or not.
func (d *Directory) Platforms() platform.List { return d.config.Platforms }

// produce is Write for a transaction with a result. After a failure there is none.
func produce[T any](ctx context.Context, store Store, fn func(Tx) (T, error)) (T, error) {
	var result, none T
	err := store.Write(ctx, func(tx Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}
