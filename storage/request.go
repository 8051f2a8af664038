package storage

import (
	"context"
	"database/sql"
	"sync/atomic"

	"github.com/countersign-bot/countersign/review/identity"
)

// request carries what was read together with a request's credential to the one read or change that follows.
type request struct {
	reviewID      string
	authenticated atomic.Bool
	facts         atomic.Pointer[facts]
}

type requestKey struct{}

// ForRequest implements review.Store. On SQLite a statement is a function call, so there is nothing to gain.
func (db *DB) ForRequest(ctx context.Context, reviewID string) context.Context {
	if !db.readers.drafts {
		return ctx
	}
	return context.WithValue(ctx, requestKey{}, &request{reviewID: reviewID})
}

// request is nil within a change, and for a context that ForRequest did not make.
func (t *tx) request() *request {
	if t.sql != nil || t.draft != nil {
		return nil
	}
	r, _ := t.ctx.Value(requestKey{}).(*request)
	return r
}

// unauthenticated is request for the first lookup of a credential alone. Any later one reads nothing else.
func (t *tx) unauthenticated() *request {
	if r := t.request(); r != nil && !r.authenticated.Swap(true) {
		return r
	}
	return nil
}

// take hands out the facts once.
func (r *request) take() facts {
	if r != nil {
		if loaded := r.facts.Swap(nil); loaded != nil {
			return *loaded
		}
	}
	return nil
}

// readKey reads a key with the review that its agent waits on or, with none, with what a new review starts from.
func (r *request) readKey(t *tx, hash string) (*identity.Key, error) {
	const from = `agent_keys k WHERE hash = ?`
	k := &identity.Key{}
	cells := []any{document[identity.Key]{k}, instant{&k.LastUsedAt}}
	var loaded facts
	var err error
	if r.reviewID != "" {
		loaded = r.review()
		err = t.readWith(loaded, `doc, last_used_at`, from, hash, cells...)
	} else {
		var turn sql.NullInt64
		var owner sql.NullString
		loaded = facts{{lookup: newestPolicy, early: true}, {lookup: pausedNames}}
		err = t.readWith(loaded, `doc, last_used_at, (SELECT turn FROM agent_turns WHERE agent = k.agent),
			(SELECT doc FROM people WHERE id = k.doc::json->>'owner_id')`, from, hash, append(cells, &turn, &owner)...)
		if turn.Valid {
			t.pool.lineOf(k.Agent).heard(turn.Int64)
		}
		loaded = append(loaded, fact{personDoc(k.OwnerID), owner, true})
	}
	if err != nil {
		return nil, err
	}
	r.facts.Store(&loaded)
	return k, nil
}

// readToken reads a person's credential with what their vote starts from.
func (r *request) readToken(t *tx, hash string) (*identity.Credential, *identity.Person, error) {
	c, loaded := &identity.Credential{}, append(r.review(), fact{lookup: newestPolicy, early: true}, fact{lookup: pausedNames})
	var person string
	err := t.readWith(loaded, `c.doc, p.doc`, credentialByHash, hash, document[identity.Credential]{c}, &person)
	p, err := decoded[identity.Person](person, err)
	if err != nil {
		return nil, nil, err
	}
	loaded = append(loaded, fact{personDoc(p.ID), sql.NullString{String: person, Valid: true}, true})
	r.facts.Store(&loaded)
	return c, p, nil
}

// review is not marked early, since a change that locks it guards its version.
func (r *request) review() facts {
	if r.reviewID == "" {
		return nil
	}
	return facts{{lookup: reviewVersion(r.reviewID)}, {lookup: reviewDoc(r.reviewID)}}
}

// readWith reads one row into cells, and fills in some facts with the same statement.
func (t *tx) readWith(wanted facts, columns, from, arg string, cells ...any) error {
	more := wanted.columns()
	_, err := first(shared(t, func(row scanner) (struct{}, error) { return struct{}{}, row.Scan(append(cells, wanted.cells()...)...) },
		`SELECT `+columns+`, `+more.query+` FROM `+from, append(more.args, arg)...))
	return err
}
