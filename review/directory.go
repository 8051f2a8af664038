package review

import (
	"context"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

func (e *Engine) newDirectory() *identity.Directory {
	return identity.NewDirectory(directoryStore{e}, identity.Config{
		PublicURL: e.config.PublicURL, Platforms: e.config.Platforms, Rate: e.config.Limits.Rate, Now: e.config.Now, Logger: e.config.Logger,
		WebWithheld: e.offers(FeatureWeb), NamedKeysWithheld: e.offers(FeatureNamedKeys),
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
