package identity

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
)

// AdminLock orders all changes to people, keys and the policy.
const AdminLock = "admin"

// Store keeps people, keys and credentials. A lookup of one that does not exist returns refuse.ErrNoRow.
type Store interface {
	// Write runs fn in a transaction and returns once that is on disk. fn may run more than once.
	Write(ctx context.Context, fn func(Tx) error) error
	// Reader reads what has been committed.
	Reader(ctx context.Context) Reader
}

// Reader is a view that can't write.
type Reader interface {
	People() PersonReader
	Keys() KeyReader
	Credentials() CredentialReader
}

// Tx is a transaction.
type Tx interface {
	// Lock waits for other transactions that took the same name, and holds it until this one ends.
	Lock(name string) error
	People() PersonStore
	Keys() KeyStore
	Credentials() CredentialStore
	// Record adds an event, which is stored together with the rest of the transaction.
	Record(by Actor, event ledger.Event)
}

// PersonReader reads people.
type PersonReader interface {
	Get(id string) (*Person, error)
	// All, First and Having are ordered by name.
	All() (Roster, error)
	First(n int) (Roster, error)
	// Having finds the people who have one of the values in any field, such as an ID, an address or a team. The caller checks which field.
	Having(values ...string) (Roster, error)
}

// PersonStore keeps people.
type PersonStore interface {
	PersonReader
	Save(p *Person) error
	Delete(id string) error
}

// KeyReader reads agents' keys.
type KeyReader interface {
	ByHash(hash string) (*Key, error)
	// OfAgent and All include revoked keys, oldest first.
	OfAgent(agent string) ([]*Key, error)
	All() ([]*Key, error)
	// Agents names each agent that has or had a key, in no order.
	Agents() ([]string, error)
}

// KeyStore keeps agents' keys.
type KeyStore interface {
	KeyReader
	Save(k *Key) error
	// Touch sets LastUsedAt alone.
	Touch(id string, at time.Time) error
}

// CredentialReader reads people's tokens, sign-in links and browser sessions.
type CredentialReader interface {
	// ByHash also returns the person whom it belongs to.
	ByHash(hash string) (*Credential, *Person, error)
	OfPerson(personID string) ([]*Credential, error)
}

// CredentialStore keeps people's tokens, sign-in links and browser sessions.
type CredentialStore interface {
	CredentialReader
	Insert(c *Credential) error
	// Update brings back none that was deleted.
	Update(c *Credential) error
	// Delete returns refuse.ErrNoRow if another transaction came first.
	Delete(id string) error
	DeleteExpired(now time.Time) error
}
