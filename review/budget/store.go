package budget

import "time"

// Entry is one charge in the account of one agent, rule and key. An account's entries carry a running
// total, so the first and the last of a window give its sum, however many lie between.
type Entry struct {
	// Account is a keyed hash. It is left out of the JSON, since a rotation of the secret renames it.
	Account string `json:"-"`
	Agent   string `json:"agent"`
	OwnerID string `json:"owner_id,omitempty"`
	// At is later than that of the entry before, whatever the nodes' clocks say.
	At    time.Time `json:"at"`
	Limit Limit     `json:"limit"`
	// Key is masked.
	Key string `json:"key,omitempty"`
	// Before and After are the running total.
	Before Amount `json:"before,omitempty"`
	After  Amount `json:"after"`
	// PrivateAt is the time of the account's latest private call so far.
	PrivateAt time.Time `json:"private_at,omitzero"`
}

// Window names the entries of an account that are later than Since.
type Window struct {
	Account string
	Since   time.Time
}

// Ends are the first entry of a window, and the last of its account. Either is nil if there is none.
type Ends struct{ First, Last *Entry }

func (e Ends) used() Amount {
	if e.First == nil {
		return ""
	}
	return e.Last.After.minus(e.First.Before)
}

func (e Ends) private() bool { return e.First != nil && !e.Last.PrivateAt.Before(e.First.At) }

// Reader reads accounts.
type Reader interface {
	// Load gives the ends of each window and the receipt of each name, or nil, all as of one moment.
	Load(windows []Window, receiptNames []string) ([]Ends, []*Receipt, error)
	// Latest lists the last entry of each account that has one after a time, newest first. An empty agent does not restrict.
	Latest(agent string, since time.Time, limit int) ([]*Entry, error)
}

// Store keeps accounts. Whoever charges one holds its agent's lock from before they read it.
type Store interface {
	Reader
	Add(entry *Entry) error
	Rename(account, to string) error
	SaveReceipt(r *Receipt) error
	DeleteBefore(entries, receipts time.Time) error
}
