package review

import (
	"context"
	"iter"
	"time"
)

// Archive is the part of a Store for work on the whole database, which takes as long as it takes.
type Archive interface {
	// Snapshot lets fn read everything as it was at one moment, and holds up no writer.
	Snapshot(ctx context.Context, fn func(Tx) error) error
	// Maintain is Write with no time limit.
	Maintain(ctx context.Context, fn func(Tx) error) error
}

// Filed is a sealed entry with the columns by which queries find it.
type Filed struct {
	Entry
	Index EventIndex
	// OrderedAt is the latest time of any event up to this one. Nth is its number among those of its agent and type.
	OrderedAt time.Time
	Nth       int64
}

// EventIndex repeats what queries need of an event.
type EventIndex struct {
	Type                     EventType
	Kind                     EventKind
	Agent, Session, ReviewID string
}

// History is what is stored under one review's ID.
type History struct {
	ID string
	// Review is nil if there is no row.
	Review *Review
	// Misfiled says that the row can't be read, or that its columns disagree with its content.
	Misfiled bool
	// Events are the sealed ones, in order.
	Events []Event
}

// AuditStore reads the record as it is stored, damage and all.
type AuditStore interface {
	// After lists sealed entries in order.
	After(seq int64, limit int) ([]Filed, error)
	// Window turns a span of time into the numbers from which, and below which, its events lie.
	Window(since, until time.Time) (from, below int64, err error)
	Queued() ([]Entry, error)
	// Totals counts all events ever sealed.
	Totals() ([]EventCount, error)
	History(id string) (History, error)
	// Histories walks every ID that a review or an event has.
	Histories() iter.Seq2[History, error]
}

// RetentionStore removes what has outlived its use.
type RetentionStore interface {
	// DeleteReview also deletes its deliveries, and the grant if one is named.
	DeleteReview(id, grantID string) error
	// DeleteNotification also deletes its deliveries. It does nothing while one of them is due.
	DeleteNotification(id string) (deleted bool, err error)
	DeleteEventsThrough(seq int64) error
}

// TableStore copies all tables, as lines of JSON that either kind of database can load.
type TableStore interface {
	Schema() (version int64, err error)
	Empty() (bool, error)
	Dump(emit func(line []byte) error) error
	// Load fails with ErrBadLine for a line that no Dump wrote.
	Load(lines iter.Seq2[[]byte, error]) error
}

// maintain is write for the operator's long transactions. Their events are sealed before they commit.
func (e *Engine) maintain(ctx context.Context, fn func(*commit) error) error {
	return e.store.Maintain(ctx, func(tx Tx) error {
		c := &commit{Tx: tx, engine: e, keys: e.keys, actor: Operator(), now: e.Now()}
		if err := fn(c); err != nil {
			return err
		}
		if err := c.enqueueEvents(); err != nil {
			return err
		}
		return c.sealAll()
	})
}

func (c *commit) sealAll() (err error) {
	for more := true; more && err == nil; {
		_, more, err = c.keys.sealBatch(c)
	}
	return err
}

// note puts an operator's command on record, and seals it.
func (e *Engine) note(ctx context.Context, actor Actor, summary, detail string) error {
	if err := actor.mustBeOperator(); err != nil {
		return err
	}
	err := e.write(ctx, actor, func(c *commit) error {
		c.record(Event{Type: EventMaintenance, Summary: summary, Detail: detail})
		return nil
	})
	if err == nil {
		_, err = e.Seal(ctx)
	}
	return err
}

func (a Actor) mustBeOperator() error {
	if !a.operator() {
		return refuse(CodeNotEligible, "Only the operator may do this, with a command on the server.")
	}
	return nil
}

// Installed reports whether a database was ever set up.
func Installed(ctx context.Context, store Store) (bool, error) {
	check, err := setting(store.Reader(ctx), settingSecretCheck)
	return check != "", err
}

// Lapsed counts what a restore or a new secret put out of force.
type Lapsed struct{ Approvals, Grants int }

// lapse voids every unspent approval, and ends every grant.
func (c *commit) lapse(reason string) (lapsed Lapsed, err error) {
	for listed, err := range allReviews(c.Reviews(), Query{Kinds: []Kind{KindAction}, Outcome: Approved}) {
		if err == nil && listed.Spendable() {
			if listed, err = c.lockIfKept(listed.ID); err == nil && listed != nil {
				lapsed.Approvals++
				err = c.retire(listed, reason)
			}
		}
		if err != nil {
			return lapsed, err
		}
	}
	err = c.endGrants("", "", func(*Grant) bool {
		lapsed.Grants++
		return true
	}, reason)
	return lapsed, err
}

func (l Lapsed) String() string {
	return "Voided " + counted(l.Approvals, "unspent approval") + " and ended " + counted(l.Grants, "grant") + "."
}
