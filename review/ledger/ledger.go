// Package ledger is the record of all that happens: events, the signed chain that they are sealed
// into, and the keys that the installation's secret gives.
package ledger

import "context"

// Ledger is the record of one installation.
type Ledger struct {
	store Store
	keys  Keyring
}

// New returns the ledger in a store.
func New(store Store, keys Keyring) *Ledger { return &Ledger{store: store, keys: keys} }

// Seal numbers and chains every event committed so far, and returns the last number.
// Events are numbered after they commit, so that a cursor never skips one and commits need not queue on a counter.
func (l *Ledger) Seal(ctx context.Context) (int64, error) {
	head, queued, err := l.store.Reader(ctx).Chain().Progress()
	for err == nil && queued {
		err = l.store.Write(ctx, func(tx Tx) (err error) {
			head, queued, err = l.keys.sealBatch(tx)
			return err
		})
	}
	return head, err
}

// CallbackKey is the key that signs callbacks. Receivers are given it; it reveals no other key.
func (l *Ledger) CallbackKey() []byte { return l.keys.callback }

// GateSeed is what the gate makes its certificate authority from. It reveals no other key.
func (l *Ledger) GateSeed() []byte { return l.keys.gate }
