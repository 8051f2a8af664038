package review

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/privacy"
)

// Store keeps the engine's records.
type Store interface {
	// Write makes fn's writes as one change, and returns once that is on disk. fn may run more than once.
	Write(ctx context.Context, fn func(Tx) error) error
	// ForRequest lets the first lookup of a credential under this context bring along what the request needs next,
	// such as the review that it names. That serves one read of the review, or one Write, which checks that it still holds.
	ForRequest(ctx context.Context, reviewID string) context.Context
	// Reader reads what has been committed.
	Reader(ctx context.Context) Reader
	// Ledger is the same database, for sealing events.
	Ledger() ledger.Store
	// Hint tells other nodes, with no guarantee, that a key was revoked or which reviews closed.
	Hint(reviewIDs []string)
	// Hints carries what any node hinted. It is nil where polling has to do.
	Hints() <-chan []string
	Outbox
}

// Reader is a view of the records that can't write. A lookup of one that does not exist returns refuse.ErrNoRow.
type Reader interface {
	identity.Reader
	ledger.Reader
	Reviews() ReviewsReader
	Deliveries() DeliveryReader
	Policies() PolicyReader
	Sessions() SessionReader
	Grants() GrantReader
	Budgets() budget.Reader
	Pauses() pause.Reader
	Notifications() NotificationReader
	Artifacts() ArtifactReader
	Attachments() AttachmentReader
	Events() ledger.EventReader
}

// Tx is a transaction.
type Tx interface {
	ledger.Tx
	// Reader reads within this transaction, and so sees what it has written.
	Reader() Reader
	// LockAgent is Lock for an agent's sessions, calls and new reviews.
	LockAgent(agent string) error
	// Expect names records that will be read under the agent's lock, so that they can be loaded at once.
	Expect(needs Needs) error
	Reviews() Reviews
	Actions() ActionStore
	Calls() CallStore
	Deliveries() DeliveryStore
	People() identity.PersonStore
	Keys() identity.KeyStore
	Credentials() identity.CredentialStore
	Policies() PolicyStore
	Sessions() SessionStore
	Grants() GrantStore
	Budgets() budget.Store
	Pauses() pause.Store
	Notifications() NotificationStore
	Artifacts() ArtifactStore
	Attachments() AttachmentStore
	Claims() ClaimStore
}

// Needs are what a verdict on an action starts from: the agent's session, if it names one, the latest review of a digest, and a call.
type Needs struct{ Agent, Session, Digest, Call string }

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
	// Text is looked for in all that people may remember a review by, as package search compares it.
	Text string
	// Approval selects unused ones. An unspent one has lapsed if it was given no later than LapsedUntil.
	Approval    UnusedApproval
	LapsedUntil time.Time
	// LinkType and LinkID select the reviews of one artifact.
	LinkType, LinkID string
	// Since bounds the time of creation, and ClosedSince that of closing.
	Since, ClosedSince time.Time
	// IDs selects those reviews, and Audiences the open ones with one of those values of Review.AudienceKey.
	IDs, Audiences []string
	// For leaves out the private reviews that a viewer may not read.
	For *privacy.Viewer
	// OnlyPrivate leaves out the public ones.
	OnlyPrivate bool
	// Before continues a list, which is newest first.
	Before *Position
	Limit  int
}

// Lister gets, lists and counts reviews. It is all that a room above the core needs.
type Lister interface {
	Get(id string) (*Review, error)
	// List gives a large review as its Brief, which Update refuses.
	List(q Query) ([]*Review, error)
	// Count stops counting at the query's Limit.
	Count(q Query) (int, error)
}

// ReviewsReader also has the lookups that only the engine makes.
type ReviewsReader interface {
	Lister
	ByIdempotencyKey(agent, key string) (*Review, error)
	// Audiences lists the distinct audience keys of open reviews that start with one of the words.
	Audiences(firstWords []string) ([]string, error)
	// VotedOn lists the IDs of the actions with a vote that are open, or were approved since a time and can be spent.
	// An empty agent or voterID does not restrict.
	VotedOn(agent, voterID string, approvedSince time.Time) ([]string, error)
	// HasOpen reports whether an agent has at least n open reviews.
	HasOpen(agent string, n int) (bool, error)
	// Due lists the IDs of open reviews whose expiry, reminder or next escalation threshold has come.
	Due(now time.Time, thresholds []time.Duration, limit int) ([]string, error)
}

// Reviews keeps reviews.
type Reviews interface {
	ReviewsReader
	Insert(r *Review) error
	Update(r *Review) error
	// GetLocked also keeps other transactions from changing the review.
	GetLocked(id string) (*Review, error)
}

// ActionStore finds reviews by the action that they hold.
type ActionStore interface {
	// Latest is the ID of the newest review of an action.
	Latest(digest string) (string, error)
	// Outdated lists the IDs of open or spendable reviews that saw another version of a target.
	Outdated(target, version string) ([]string, error)
}

// PolicyReader reads the versions of the policy.
type PolicyReader interface {
	// Newest is the number of the version in force, or 0.
	Newest() (int, error)
	Get(version int) (*PolicyVersion, error)
}

// PolicyStore keeps the versions of the policy.
type PolicyStore interface {
	PolicyReader
	Insert(v *PolicyVersion) error
}

// SessionReader reads agents' sessions.
type SessionReader interface {
	// Get with no agent returns the newest session of that ID.
	Get(agent, id string) (*Session, error)
	// Named lists the sessions of that ID, newest first. An empty agent does not restrict.
	Named(agent, id string) ([]*Session, error)
}

// SessionStore keeps agents' sessions.
type SessionStore interface {
	SessionReader
	Save(s *Session) error
	Delete(agent, id string) error
}

// GrantReader reads grants.
type GrantReader interface {
	Get(id string) (*Grant, error)
	// Unended lists grants that nothing has ended, though their time may be up. Empty arguments don't restrict.
	Unended(agent, session string) ([]*Grant, error)
	// InReach is Unended for an agent's standing grants, followed by those of one session, if it is given.
	InReach(agent, session string) ([]*Grant, error)
}

// GrantStore keeps grants.
type GrantStore interface {
	GrantReader
	Save(g *Grant) error
	// GetLocked also keeps other transactions from using or ending the grant.
	GetLocked(id string) (*Grant, error)
}

// NotificationReader reads notifications.
type NotificationReader interface {
	Get(id string) (*Notification, error)
}

// NotificationStore keeps notifications.
type NotificationStore interface {
	NotificationReader
	Insert(n *Notification) error
	// MarkRead reports false if the person had marked it already.
	MarkRead(id, personID string) (bool, error)
	// SentSince lists when an agent sent notifications of a kind, oldest first.
	SentSince(agent string, kind NotificationKind, since time.Time) ([]time.Time, error)
}

// ArtifactReader reads artifacts.
type ArtifactReader interface {
	Get(artifactType, id string) (*Artifact, error)
}

// ArtifactStore keeps artifacts.
type ArtifactStore interface {
	ArtifactReader
	Save(a *Artifact) error
}

// ClaimStore remembers for a while which names have been claimed.
type ClaimStore interface {
	// Claim reports whether this caller is the first.
	Claim(name string, until time.Time) (bool, error)
	Claimed(name string) (bool, error)
	DeleteExpired(now time.Time) error
}
