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
	head, _, err := l.seal(ctx)
	return head, err
}

// seal also returns the last batch that it sealed itself.
func (l *Ledger) seal(ctx context.Context) (head int64, batch []Entry, err error) {
	head, queued, err := l.store.Reader(ctx).Chain().Progress()
	for ; err == nil && queued; queued = len(batch) == sealBatch {
		err = l.store.Write(ctx, func(tx Tx) (err error) {
			head, batch, err = l.keys.sealBatch(tx)
			return err
		})
	}
	return head, batch, err
}

// Follow seals, and then hands over in batches every event after seq. It stops at the first error.
func (l *Ledger) Follow(ctx context.Context, seq int64, hear func([]Entry) error) error {
	head, own, err := l.seal(ctx)
	for err == nil && seq < head {
		next := own
		if len(own) == 0 || own[0].Event.Seq != seq+1 {
			if next, err = l.store.Reader(ctx).Chain().After(seq, sealBatch); len(next) == 0 {
				break
			}
		}
		seq, err = next[len(next)-1].Event.Seq, hear(next)
	}
	return err
}

// CallbackKey is the key that signs callbacks. Receivers are given it; it reveals no other key.
func (l *Ledger) CallbackKey() []byte { return l.keys.callback }

// GateSeed is what the gate makes its certificate authority from. It reveals no other key.
func (l *Ledger) GateSeed() []byte { return l.keys.gate }
