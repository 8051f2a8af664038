package upkeep

import (
	"context"
	"iter"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
)

// Store is the whole database.
type Store interface {
	// Ledger is the same database, for sealing events.
	Ledger() ledger.Store
	// Snapshot lets fn read everything as it was at one moment, and holds up no writer. It has no time limit.
	Snapshot(ctx context.Context, fn func(Reader) error) error
	// Write runs fn in a short transaction and returns once that is on disk. fn may run more than once.
	Write(ctx context.Context, fn func(Tx) error) error
	// Maintain is Write with no time limit.
	Maintain(ctx context.Context, fn func(Tx) error) error
}

// Reader is a snapshot, which can't write.
type Reader interface {
	Settings() ledger.SettingReader
	Policies() review.PolicyReader
	Attachments() review.AttachmentReader
	Audit() AuditReader
	Tables() TableReader
}

// Tx is a transaction. It reaches the engine's records too, which retention reads and a lapse changes.
type Tx interface {
	review.Tx
	Audit() AuditReader
	Retention() RetentionStore
	Tables() TableStore
}

// Filed is a sealed entry with the columns by which queries find it.
type Filed struct {
	ledger.Entry
	Index EventIndex
	// OrderedAt is the latest time of any event up to this one. Nth is its number among those of its agent and type.
	OrderedAt time.Time
	Nth       int64
}

// EventIndex repeats what queries need of an event.
type EventIndex struct {
	Type                     ledger.EventType
	Kind                     ledger.EventKind
	Agent, Session, ReviewID string
	// Readers are the groups of a private event, with a space between them.
	Readers string
}

// Link is a sealed entry with the hash of the one before it, which is empty if that is not stored.
type Link struct {
	ledger.Entry
	PreviousHash string
}

// History is what is stored under one review's ID.
type History struct {
	ID string
	// Review is nil if there is no row.
	Review *review.Review
	// Misfiled says that the row can't be read, or that its columns disagree with its content.
	Misfiled bool
	// Size is that of the stored review, in bytes.
	Size int
	// Events are the sealed ones, in order.
	Events []ledger.Event
}

// AuditReader reads the record as it is stored, damage and all.
type AuditReader interface {
	// After lists sealed entries in order.
	After(seq int64, limit int) ([]Filed, error)
	// Window turns a span of time into the numbers from which, and below which, its events lie.
	Window(since, until time.Time) (from, below int64, err error)
	Queued() ([]ledger.Entry, error)
	// Totals counts all events ever sealed.
	Totals() ([]ledger.EventCount, error)
	History(id string) (History, error)
	// LinksOf lists, in order, the entries that are filed under a review.
	LinksOf(reviewID string) ([]Link, error)
	// Histories walks every ID that a review or an event has.
	Histories() iter.Seq2[History, error]
}

// RetentionStore removes what has outlived its use.
type RetentionStore interface {
	// DeleteReview also deletes its deliveries and attachments, and the grant if one is named.
	// Both deletions keep a head or a gathering that still stands for another review.
	DeleteReview(id, grantID string, now time.Time) error
	// DeleteNotification also deletes its deliveries. It does nothing while one of them is due.
	DeleteNotification(id string, now time.Time) (deleted bool, err error)
	// NotificationsBefore is newest first.
	NotificationsBefore(before review.Position, limit int) ([]*review.Notification, error)
	DeleteEventsThrough(seq int64) error
}

// TableReader copies all tables out, as lines of JSON that either kind of database can load.
type TableReader interface {
	Schema() (version int64, err error)
	Dump(emit func(line []byte) error) error
}

// TableStore also loads them.
type TableStore interface {
	TableReader
	Empty() (bool, error)
	// Load fails with ErrBadLine for a line that no Dump wrote.
	Load(lines iter.Seq2[[]byte, error]) error
}
