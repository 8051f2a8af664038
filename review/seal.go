package review

import (
	"context"
	"encoding/json"
	"strconv"
)

const (
	sealLock  = "seal"
	sealBatch = 500
)

// chainHash ties an event to its number and to all before it. It needs no key, so that a saved
// checkpoint outlives a change of the secret; chainMAC is what nobody with only the database can forge.
func chainHash(previous string, seq int64, body string) string {
	return sha(previous + "\n" + strconv.FormatInt(seq, 10) + "\n" + body)
}

func (k keyring) chainMAC(hash string) string { return mac(k.audit, "chain", hash) }

func (k keyring) queueMAC(body string) string { return mac(k.audit, "queue", body) }

// Seal numbers and chains every event committed so far, and returns the last number.
// Events are numbered after they commit, so that a cursor never skips one and commits need not queue on a counter.
func (e *Engine) Seal(ctx context.Context) (int64, error) {
	head, queued, err := e.store.Reader(ctx).Chain().Progress()
	for err == nil && queued {
		err = e.store.Write(ctx, func(tx Tx) (err error) {
			head, queued, err = e.keys.sealBatch(tx)
			return err
		})
	}
	return head, err
}

// admit reads a queued entry's event, and reports whether a holder of the secret wrote it.
func (k keyring) admit(entry *Entry) bool {
	return sameMAC(entry.MAC, k.queueMAC(entry.Body)) && json.Unmarshal([]byte(entry.Body), &entry.Event) == nil
}

func (k keyring) sealBatch(tx Tx) (head int64, more bool, err error) {
	if err := tx.Lock(sealLock); err != nil {
		return 0, false, err
	}
	if err := k.inForce(tx); err != nil {
		return 0, false, err
	}
	last, err := tx.Chain().Head()
	if err != nil {
		return 0, false, err
	}
	entries, err := tx.Chain().Drain(sealBatch)
	if err != nil {
		return 0, false, err
	}
	for i := range entries {
		entry := &entries[i]
		genuine := k.admit(entry)
		entry.Event.Seq = last.Event.Seq + 1
		entry.Hash, entry.MAC = chainHash(last.Hash, entry.Event.Seq, entry.Body), ""
		// An entry that someone slipped into the queue is kept without a MAC, which verification reports.
		if genuine {
			entry.MAC = k.chainMAC(entry.Hash)
		}
		last = *entry
	}
	return last.Event.Seq, len(entries) == sealBatch, tx.Chain().Append(entries)
}
