package review

import (
	"context"
	"time"
)

// Store keeps the engine's records.
type Store interface {
	// Write runs fn in a transaction and returns once that is on disk. fn may run more than once.
	Write(ctx context.Context, fn func(Tx) error) error
	// Reader reads what has been committed.
	Reader(ctx context.Context) Tx
	// Hint tells other nodes, with no guarantee, that events were written and which reviews closed.
	Hint(reviewIDs []string)
	// Hints carries what any node hinted. It is nil where polling has to do.
	Hints() <-chan []string
	Outbox
	Archive
}

// Tx is a view of the records. A lookup of one that does not exist returns ErrNoRow.
type Tx interface {
	// Lock waits for other transactions that took the same name, and holds it until this one ends.
	Lock(name string) error
	Reviews() Reviews
	Actions() ActionStore
	Calls() CallStore
	Deliveries() DeliveryStore
	People() PersonStore
	Keys() KeyStore
	Credentials() CredentialStore
	Policies() PolicyStore
	Sessions() SessionStore
	Grants() GrantStore
	Notifications() NotificationStore
	Artifacts() ArtifactStore
	Chain() ChainStore
	Events() EventStore
	Settings() SettingStore
	Claims() ClaimStore
	Audit() AuditStore
	Retention() RetentionStore
	Tables() TableStore
}

// Position is a place in a list that is ordered by time and then by ID.
type Position struct {
	At time.Time
	ID string
}

// Query selects reviews. Zero fields don't restrict.
type Query struct {
	Status Status
	// Closed selects every status but open. Closed reviews are ordered by when they closed.
	Closed  bool
	Kinds   []Kind
	Outcome Outcome
	Agent   string
	Session string
	Rule    string
	// Revises selects the revisions of a plan.
	Revises string
	// Text is looked for in the question, the context, the comment and the agent's name, whatever its case.
	Text string
	// LinkType and LinkID select the reviews of one artifact.
	LinkType, LinkID string
	// Since bounds the time of creation, and ClosedSince that of closing.
	Since, ClosedSince time.Time
	// Voted selects the reviews with a vote: that of VoterID, if it is given. A few others may be selected too.
	Voted   bool
	VoterID string
	// Before continues a list, which is newest first.
	Before *Position
	Limit  int
}

// Reviews keeps reviews.
type Reviews interface {
	Insert(r *Review) error
	Update(r *Review) error
	Get(id string) (*Review, error)
	// GetLocked also keeps other transactions from changing the review.
	GetLocked(id string) (*Review, error)
	ByIdempotencyKey(agent, key string) (*Review, error)
	List(q Query) ([]*Review, error)
	// IDs is List without the content. With no Limit, it lists them all.
	IDs(q Query) ([]string, error)
	CountOpen(agent string) (int, error)
	// Due lists the IDs of open reviews whose expiry, reminder or next escalation threshold has come.
	Due(now time.Time, thresholds []time.Duration, limit int) ([]string, error)
	// Queue counts the open reviews of each kind.
	Queue() ([]QueueCount, error)
}

// QueueCount is how many reviews of a kind wait, and since when.
type QueueCount struct {
	Kind   Kind
	Count  int
	Oldest time.Time
}

// ActionStore finds reviews by the action that they hold.
type ActionStore interface {
	// Latest is the ID of the newest review of an action.
	Latest(digest string) (string, error)
	// Outdated lists the IDs of open or spendable reviews that saw another version of a target.
	Outdated(target, version string) ([]string, error)
}

// DeliveryStore queues deliveries.
type DeliveryStore interface {
	// Want adds a delivery, or raises Wanted on the one with its ID.
	Want(d Delivery) error
	OfReview(reviewID string) ([]Delivery, error)
	// Failing lists undelivered ones whose last attempt failed, newest first.
	Failing(limit int) ([]Delivery, error)
	// Resend makes an undelivered one due at once.
	Resend(id string, now time.Time) error
	Backlog() ([]Backlog, error)
}

// Backlog is what a surface has yet to show.
type Backlog struct {
	Surface          string
	Waiting, Failing int
	Oldest           time.Time
}

// PersonStore keeps people.
type PersonStore interface {
	Save(p *Person) error
	Delete(id string) error
	Get(id string) (*Person, error)
	// All is ordered by name.
	All() ([]*Person, error)
}

// KeyStore keeps agents' keys.
type KeyStore interface {
	Save(k *Key) error
	// Touch sets LastUsedAt alone.
	Touch(id string, at time.Time) error
	ByHash(hash string) (*Key, error)
	// OfAgent and All include revoked keys, oldest first.
	OfAgent(agent string) ([]*Key, error)
	All() ([]*Key, error)
}

// CredentialStore keeps people's tokens, sign-in links and browser sessions.
type CredentialStore interface {
	Insert(c *Credential) error
	// ByHash also returns the person whom it belongs to.
	ByHash(hash string) (*Credential, *Person, error)
	OfPerson(personID string) ([]*Credential, error)
	// Delete returns ErrNoRow if another transaction came first.
	Delete(id string) error
	DeleteExpired(now time.Time) error
}

// PolicyStore keeps the versions of the policy.
type PolicyStore interface {
	Insert(v *PolicyVersion) error
	// Newest is the number of the version in force, or 0.
	Newest() (int, error)
	Get(version int) (*PolicyVersion, error)
	// List is newest first.
	List(limit int) ([]*PolicyVersion, error)
}

// SessionStore keeps agents' sessions.
type SessionStore interface {
	Save(s *Session) error
	// Get with no agent returns the newest session of that ID.
	Get(agent, id string) (*Session, error)
	Delete(agent, id string) error
}

// GrantStore keeps grants.
type GrantStore interface {
	Save(g *Grant) error
	Get(id string) (*Grant, error)
	// Unended lists grants that nothing has ended, though their time may be up. Empty arguments don't restrict.
	Unended(agent, session string) ([]*Grant, error)
}

// NotificationStore keeps notifications.
type NotificationStore interface {
	Insert(n *Notification) error
	Get(id string) (*Notification, error)
	// List is newest first. With no agent, it lists everyone's.
	List(agent string, before *Position, limit int) ([]*Notification, error)
	// SentSince lists when an agent sent notifications of a kind, oldest first.
	SentSince(agent string, kind NotificationKind, since time.Time) ([]time.Time, error)
	// CountSince stops counting at most.
	CountSince(since time.Time, most int) (int, error)
}

// ArtifactStore keeps artifacts.
type ArtifactStore interface {
	Save(a *Artifact) error
	Get(artifactType, id string) (*Artifact, error)
	ByBadge(token string) (*Artifact, error)
	// List has the last edited first. A Position's ID is "type/id".
	List(agent string, before *Position, limit int) ([]*Artifact, error)
}

// Entry is an event in its stored form. Until it is sealed, it has only Body and MAC.
type Entry struct {
	Event Event
	// Body is the event as JSON: the very bytes that are hashed.
	Body      string
	Hash, MAC string
}

// ChainStore queues events as they commit, and seals them into one numbered chain.
type ChainStore interface {
	// Enqueue returns ErrNoRow, and adds nothing, unless a setting has the given value.
	Enqueue(entries []Entry, setting, value string) error
	// Freeze waits for the transactions that have enqueued, and makes all others wait for this one.
	Freeze() error
	// Progress returns the last sealed number, and whether any event is queued.
	Progress() (seq int64, queued bool, err error)
	// Drain removes and returns the oldest queued entries.
	Drain(limit int) ([]Entry, error)
	// Head is the last sealed entry, or the zero Entry.
	Head() (Entry, error)
	Append(entries []Entry) error
	// After lists sealed entries in order.
	After(seq int64, limit int) ([]Entry, error)
}

// EventQuery selects sealed events. Zero fields don't restrict.
type EventQuery struct {
	Agent    string
	Kind     EventKind
	Session  string
	ReviewID string
	// SkipAdmin leaves out events of the kind EventsAdmin.
	SkipAdmin bool
	// The window holds Since but not Until.
	Since, Until time.Time
	// BeforeSeq continues a list, which is newest first.
	BeforeSeq int64
	Limit     int
}

// EventCount is how often an agent's work led to a type of event.
type EventCount struct {
	Agent string
	Type  EventType
	Count int64
	// Of the newest Examined answers, Denied were denials. Both are zero for other types.
	Examined, Denied int64
}

// EventStore reads sealed events.
type EventStore interface {
	List(q EventQuery) ([]Event, error)
	// Count covers a whole window, in a time that does not grow with it.
	Count(agent string, since, until time.Time) ([]EventCount, error)
}

// SettingStore keeps facts about the installation.
type SettingStore interface {
	Get(name string) (string, error)
	Set(name, value string) error
}

// ClaimStore remembers for a while which names have been claimed.
type ClaimStore interface {
	// Claim reports whether this caller is the first.
	Claim(name string, until time.Time) (bool, error)
	DeleteExpired(now time.Time) error
}
