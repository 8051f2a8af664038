package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/platform"
)

func (e *Engine) newDirectory() *identity.Directory {
	linksByEmail := func(p platform.Platform) bool {
		return p.LinksByEmail && slices.Contains(e.config.Surfaces, identity.Via(p.Name))
	}
	return identity.NewDirectory(directoryStore{e}, identity.Config{
		PublicURL: e.config.PublicURL, Platforms: e.config.Platforms, Rate: e.config.Limits.Rate, Now: e.config.Now, Logger: e.config.Logger,
		EmailSignsIn: e.config.SingleSignOn || slices.ContainsFunc(e.config.Platforms, linksByEmail),
		WebWithheld:  e.offers(FeatureWeb), NamedKeysWithheld: e.offers(FeatureNamedKeys),
	})
}

// directoryStore runs the directory's writes as commits of the engine, so that their events are stored and announced like any other.
type directoryStore struct{ engine *Engine }

func (s directoryStore) Reader(ctx context.Context) identity.Reader {
	return s.engine.store.Reader(ctx)
}

func (s directoryStore) Write(ctx context.Context, fn func(identity.Tx) error) error {
	return s.engine.write(ctx, server, func(c *commit) error { return fn(directoryTx{c}) })
}

type directoryTx struct{ *commit }

func (t directoryTx) Lock(name string) error { return t.lock(name) }

func (t directoryTx) Record(by identity.Actor, event ledger.Event) {
	t.actor = by
	t.record(event)
	if event.Type == ledger.EventAbsence && by.Person != nil {
		t.followPeople()
	}
}
