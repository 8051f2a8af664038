package storage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/review/refuse"
)

// errOutOfOrder ends a transaction that would have to wait out of order. It runs again, and takes its locks first.
var errOutOfOrder = errors.New("a lock was taken out of order")

// lock is a name, a review or a grant. Transactions wait for locks in that order, so none can wait for another in a circle.
type lock struct{ grantID, reviewID, name string }

func (l lock) compare(other lock) int {
	return cmp.Or(cmp.Compare(l.grantID, other.grantID), cmp.Compare(l.reviewID, other.reviewID), cmp.Compare(l.name, other.name))
}

// locks is what one transaction holds on PostgreSQL. SQLite has one writer, and needs none.
type locks struct {
	// held is in order.
	held []lock
	// missed is set once a lock that was out of order was not free, whatever became of that error.
	missed bool
}

// add reports whether the transaction may wait for the lock: it holds it already, or none that comes after it.
func (l *locks) add(wanted lock) (mayWait bool) {
	i, holds := slices.BinarySearchFunc(l.held, wanted, lock.compare)
	if !holds {
		l.held = slices.Insert(l.held, i, wanted)
	}
	return holds || i == len(l.held)-1
}

func (l *locks) miss() error {
	l.missed = true
	return errOutOfOrder
}

// Lock implements review.Tx.
func (t *tx) Lock(name string) error {
	switch {
	case !t.pool.postgres:
		return nil
	case t.draft != nil:
		return t.draft.abandon()
	case t.locks.add(lock{name: name}):
		return t.exec(`SELECT pg_advisory_xact_lock(hashtextextended(?, 0))`, name)
	}
	free, err := one(t, value[bool], `SELECT `+tryLock, name)
	if err == nil && !free {
		return t.locks.miss()
	}
	return err
}

const tryLock = `pg_try_advisory_xact_lock(hashtextextended(?, 0))`

// unlessFrozen starts each query that locks a review. PostgreSQL takes its lock on the queue before any row's, and never runs it.
// So a Freeze waits for all who hold a review, and those who wait for a Freeze hold none.
const unlessFrozen = `WITH unfrozen AS (SELECT 1 FROM event_queue FOR KEY SHARE) `

// lockReview gives the doc of a review's row, which then stays as it is until the commit.
func (t *tx) lockReview(id string) (string, error) {
	doc := reviewDoc(id)
	switch {
	case !t.pool.postgres:
		return t.look(doc)
	case t.draft != nil:
		return t.guardReview(id)
	}
	return t.lockRow(lock{reviewID: id}, doc)
}

// lockGrant is lockReview for a grant. Its doc changes with each use, and so serves as its version.
func (t *tx) lockGrant(id string) (string, error) {
	doc := grantDoc(id)
	switch {
	case !t.pool.postgres:
		return t.look(doc)
	case t.draft == nil:
		return t.lockRow(lock{grantID: id}, doc)
	}
	if err := t.load(doc); err != nil {
		return "", err
	}
	t.draft.rows = append(t.draft.rows, id)
	t.draft.guard(`(`+unlessFrozen+doc.query+` FOR UPDATE SKIP LOCKED) IS NOT DISTINCT FROM ?`, id, t.draft.facts.find(doc).text)
	return t.look(doc)
}

// lockRow locks the row of a doc in a transaction.
func (t *tx) lockRow(row lock, doc lookup) (string, error) {
	if t.locks.add(row) {
		return one(t, value[string], unlessFrozen+doc.query+` FOR UPDATE`, doc.args...)
	}
	text, err := one(t, value[string], unlessFrozen+doc.query+` FOR UPDATE SKIP LOCKED`, doc.args...)
	if errors.Is(err, refuse.ErrNoRow) {
		return "", t.locks.miss()
	}
	return text, err
}

// reviewVersion changes with every write to the row, which a review's Revision does not.
func reviewVersion(id string) lookup {
	return lookupOf(`SELECT xmin::text FROM reviews WHERE id = ?`, id)
}

func (t *tx) guardReview(id string) (string, error) {
	if len(t.draft.guards) >= maxHeld {
		return "", t.draft.abandon()
	}
	version, doc := reviewVersion(id), reviewDoc(id)
	if err := t.load(version, doc); err != nil {
		return "", err
	}
	t.draft.rows = append(t.draft.rows, id)
	t.draft.guard(`(`+unlessFrozen+version.query+` FOR UPDATE SKIP LOCKED) IS NOT DISTINCT FROM ?`, id, t.draft.facts.find(version).text)
	return t.look(doc)
}

// retake takes, in order, the locks that the transaction's last run held or missed.
func (t *tx) retake(wanted []lock) error {
	for _, l := range wanted {
		var err error
		switch {
		case l.name != "":
			err = t.Lock(l.name)
		case !t.locks.add(l):
		case l.grantID != "":
			err = t.exec(unlessFrozen+`SELECT 1 FROM grants WHERE id = ? FOR UPDATE`, l.grantID)
		default:
			err = t.exec(unlessFrozen+`SELECT 1 FROM reviews WHERE id = ? FOR UPDATE`, l.reviewID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
