// Package unsent keeps what a person has typed into a chat form, until they send it.
//
// What people type may hold a secret, and masking it would change their answer. So each form is encrypted with a
// ticket of its own, which only that person's buttons hold. The database and its backups can't be read without it.
package unsent

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// A form is kept for TTL. Beyond MaxPerPerson, a person's oldest go first.
const (
	TTL          = 24 * time.Hour
	MaxPerPerson = 200
)

// Form is a form as far as it is filled in. It never changes: each step keeps a new one.
type Form struct {
	// Version is that of the review, and Seen the proof that it was shown whole.
	Version int    `json:"version"`
	Seen    string `json:"seen,omitempty"`
	// Typed holds what each input held, by its ID.
	Typed map[string][]string `json:"typed"`
}

// Row is a Form as it is stored.
type Row struct {
	Name, PersonID string
	ExpiresAt      time.Time
	Encrypted      []byte
}

// Store holds the rows, for all nodes.
type Store interface {
	// Insert also deletes all but the newest rows of that person.
	Insert(ctx context.Context, row Row, newest int) error
	// Get gives the encrypted form, or refuse.ErrNoRow if there is none or it has expired.
	Get(ctx context.Context, name string, now time.Time) ([]byte, error)
	DeleteExpired(ctx context.Context, now time.Time) error
}

// Forms is the unsent forms of an installation.
type Forms struct {
	store Store
	now   func() time.Time
}

// New returns the forms in a store.
func New(store Store, now func() time.Time) *Forms { return &Forms{store: store, now: now} }

// Keep stores a person's form for a review. The ticket has 26 letters and digits, and opens it for that person and review alone.
func (f *Forms) Keep(ctx context.Context, personID, reviewID string, form Form) (ticket string, err error) {
	ticket = rand.Text()
	name, key, err := derive(ticket, personID, reviewID)
	if err != nil {
		return "", err
	}
	plain, err := json.Marshal(form)
	if err != nil {
		return "", err
	}
	row := Row{Name: name, PersonID: personID, ExpiresAt: f.now().Add(TTL), Encrypted: key.Seal(nil, nil, plain, nil)}
	return ticket, f.store.Insert(ctx, row, MaxPerPerson)
}

// Open reads what Keep stored.
func (f *Forms) Open(ctx context.Context, personID, reviewID, ticket string) (form Form, err error) {
	name, key, err := derive(ticket, personID, reviewID)
	if err != nil {
		return form, err
	}
	encrypted, err := f.store.Get(ctx, name, f.now())
	if err != nil {
		return form, refuse.OrNotFound(err, "This form is no longer kept, so nothing was sent. An unsent form lasts %.0f hours. Start again from the card.", TTL.Hours())
	}
	plain, err := key.Open(nil, nil, encrypted, nil)
	if err != nil {
		return form, fmt.Errorf("decrypt an unsent form: %w", err)
	}
	err = json.Unmarshal(plain, &form)
	return form, err
}

// Sweep deletes the forms that have expired.
func (f *Forms) Sweep(ctx context.Context) error { return f.store.DeleteExpired(ctx, f.now()) }

// derive makes a row's name and its key. Neither reveals the other.
func derive(ticket, personID, reviewID string) (name string, key cipher.AEAD, err error) {
	const size = 32
	both, err := hkdf.Key(sha256.New, []byte(ticket), nil, fmt.Sprintf("countersign unsent form %q %q", personID, reviewID), 2*size)
	if err != nil {
		return "", nil, err
	}
	block, err := aes.NewCipher(both[size:])
	if err != nil {
		return "", nil, err
	}
	key, err = cipher.NewGCMWithRandomNonce(block)
	return hex.EncodeToString(both[:size]), key, err
}
