package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	quickjson "github.com/go-json-experiment/json/v1"

	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	sealLock  = "seal"
	sealBatch = 500
)

// chainHash ties an event to its number and to all events before it. It needs no key, so a saved
// checkpoint stays valid when the secret is rotated.
func chainHash(previous string, seq int64, body string) string {
	return Digest(previous + "\n" + strconv.FormatInt(seq, 10) + "\n" + body)
}

// chainMAC signs a hash, so that access to the database is not enough to rewrite the chain.
func (k Keyring) chainMAC(hash string) string { return mac(k.audit, "chain", hash) }

func (k Keyring) queueMAC(body string) string { return mac(k.audit, "queue", body) }

// Enqueue adds events to the queue, as part of the transaction that caused them. It fails with ErrOtherSecret
// after a rotation. Every change has an event, so a node with the old secret can change nothing.
func (k Keyring) Enqueue(chain ChainStore, events []Event) error {
	if len(events) == 0 {
		return nil
	}
	entries, err := k.signed(events)
	if err != nil {
		return err
	}
	err = chain.Enqueue(entries, settingSecretCheck, k.check)
	if errors.Is(err, refuse.ErrNoRow) {
		return ErrOtherSecret
	}
	return err
}

// signed is the form in which events wait to be sealed.
func (k Keyring) signed(events []Event) ([]Entry, error) {
	entries := make([]Entry, len(events))
	for i, event := range events {
		body, err := json.Marshal(event)
		if err != nil {
			return nil, err
		}
		entries[i] = Entry{Body: string(body), MAC: k.queueMAC(string(body))}
	}
	return entries, nil
}

// SealNext seals the events that choose returns, ahead of the queue. Nobody else seals from the call of
// choose until the transaction ends, so they come straight after all the sealed events that choose can see.
func (k Keyring) SealNext(tx Tx, choose func() ([]Event, error)) error {
	_, err := k.extend(tx, func() ([]Entry, error) {
		events, err := choose()
		if err != nil {
			return nil, err
		}
		return k.signed(events)
	})
	return err
}

// SealAll seals the whole queue within a transaction. Nobody else seals until that ends.
func (k Keyring) SealAll(tx Tx) error {
	for {
		if _, sealed, err := k.sealBatch(tx); err != nil || len(sealed) < sealBatch {
			return err
		}
	}
}

// Freeze is SealAll that first stops all other writers, until the transaction ends.
func (k Keyring) Freeze(tx Tx) error {
	if err := tx.Lock(sealLock); err != nil {
		return err
	}
	if err := tx.Chain().Freeze(); err != nil {
		return err
	}
	return k.SealAll(tx)
}

// Admit reads a queued entry's event, and reports whether a holder of the secret wrote it.
func (k Keyring) Admit(entry *Entry) bool {
	return sameMAC(entry.MAC, k.queueMAC(entry.Body)) && quickjson.Unmarshal([]byte(entry.Body), &entry.Event) == nil
}

func (k Keyring) sealBatch(tx Tx) (head int64, sealed []Entry, err error) {
	head, err = k.extend(tx, func() (_ []Entry, err error) {
		sealed, err = tx.Chain().Drain(sealBatch)
		return sealed, err
	})
	return head, sealed, err
}

// extend numbers, hashes and appends the entries that next returns, and returns the last number.
func (k Keyring) extend(tx Tx, next func() ([]Entry, error)) (head int64, err error) {
	if err := tx.Lock(sealLock); err != nil {
		return 0, err
	}
	if err := k.InForce(tx.Settings()); err != nil {
		return 0, err
	}
	last, err := tx.Chain().Head()
	if err != nil {
		return 0, err
	}
	entries, err := next()
	if err != nil {
		return 0, err
	}
	for i := range entries {
		entry := &entries[i]
		genuine := k.Admit(entry)
		entry.Event.Seq = last.Event.Seq + 1
		entry.Hash, entry.MAC = chainHash(last.Hash, entry.Event.Seq, entry.Body), ""
		// An entry that someone slipped into the queue is kept without a MAC, which verification reports.
		if genuine {
			entry.MAC = k.chainMAC(entry.Hash)
		}
		last = *entry
	}
	return last.Event.Seq, tx.Chain().Append(entries)
}

// LinkFault says what is wrong with an entry as the one that follows previous, if anything is.
func (k Keyring) LinkFault(a Anchor, previous Checkpoint, entry Entry) string {
	switch seq := entry.Event.Seq; {
	case seq <= previous.Seq:
		return fmt.Sprintf("Event %d was forged: it lies before the start of the chain.", seq)
	case seq == previous.Seq+2:
		return fmt.Sprintf("Event %d was removed.", seq-1)
	case seq > previous.Seq+2:
		return fmt.Sprintf("Events %d to %d were removed.", previous.Seq+1, seq-1)
	case entry.Hash != chainHash(previous.Hash, seq, entry.Body):
		return fmt.Sprintf("Event %d was edited or moved: its hash does not follow from its content and the event before it.", seq)
	case seq == a.Vouched.Seq && entry.Hash != a.Vouched.Hash:
		return fmt.Sprintf("Event %d or an earlier one was rewritten since the secret was rotated.", seq)
	case seq > a.Vouched.Seq && !sameMAC(entry.MAC, k.chainMAC(entry.Hash)):
		return fmt.Sprintf("Event %d was forged or rewritten: it was not signed with the secret.", seq)
	}
	return ""
}
