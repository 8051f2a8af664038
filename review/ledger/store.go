package ledger

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/privacy"
)

// Store keeps the chain.
type Store interface {
	// Write runs fn in a transaction and returns once that is on disk. fn may run more than once.
	Write(ctx context.Context, fn func(Tx) error) error
	// Reader reads what has been committed.
	Reader(ctx context.Context) Reader
}

// Reader is a view that can't write.
type Reader interface {
	Chain() ChainReader
	Settings() SettingReader
}

// Tx is a transaction.
type Tx interface {
	// Lock waits for other transactions that took the same name, and holds it until this one ends.
	Lock(name string) error
	Chain() ChainStore
	Settings() SettingStore
}

// Entry is an event in its stored form. Until it is sealed, it has only Body and MAC.
type Entry struct {
	Event Event
	// Body is the event as JSON: the very bytes that are hashed.
	Body      string
	Hash, MAC string
}

// ChainReader reads the sealed events.
type ChainReader interface {
	// Progress returns the last sealed number, and whether any event is queued.
	Progress() (seq int64, queued bool, err error)
	// Head is the last sealed entry, or the zero Entry.
	Head() (Entry, error)
	// After lists sealed entries in order.
	After(seq int64, limit int) ([]Entry, error)
}

// ChainStore queues events as they commit, and seals them into one numbered chain.
type ChainStore interface {
	ChainReader
	// Enqueue returns refuse.ErrNoRow, and adds nothing, unless a setting has the given value.
	Enqueue(entries []Entry, setting, value string) error
	// Freeze waits for the transactions that have enqueued or locked a review, and makes all others wait for this one.
	Freeze() error
	// Drain removes and returns the oldest queued entries.
	Drain(limit int) ([]Entry, error)
	Append(entries []Entry) error
}

// SettingReader reads facts about the installation.
type SettingReader interface {
	// Get returns refuse.ErrNoRow for one that was never set.
	Get(name string) (string, error)
}

// SettingStore keeps facts about the installation.
type SettingStore interface {
	SettingReader
	Set(name, value string) error
}

// EventQuery selects sealed events. Zero fields don't restrict.
type EventQuery struct {
	Agent    string
	Kind     EventKind
	Session  string
	ReviewID string
	// For leaves out the private events that a viewer may not read.
	For *privacy.Viewer
	// SkipAdmin leaves out events of the kind EventsAdmin.
	SkipAdmin bool
	// The window holds Since but not Until.
	Since, Until time.Time
	// BeforeSeq continues a list, which is newest first.
	BeforeSeq int64
	Limit     int
}

// EventReader finds sealed events.
type EventReader interface {
	List(q EventQuery) ([]Event, error)
}
