package budget

import (
	"cmp"
	"slices"
	"time"
)

// Book is one agent's budgets at one moment, under that agent's lock.
type Book struct {
	Store Store
	// Hashes gives a keyed hash under the present secret, and then under each earlier one.
	Hashes         func(parts ...string) []string
	Agent, OwnerID string
	Now            time.Time
}

// Call is an action that limits apply to.
type Call struct {
	Charges []Charge
	// Action is a keyed hash of all that it does.
	Action string
	// Try is its idempotency key, and ID what its carrier calls it. Either may be empty.
	Try, ID string
	// Ended says that each allow under this ID has had its outcome reported, so that this is another run.
	Ended   bool
	Private bool
}

// Bill is how a call stands with its budgets.
type Bill struct {
	// Overruns is empty if it fits them all, and if it is a Retry.
	Overruns []Overrun
	// Retry says that an earlier try of the call was allowed and charged.
	Retry bool

	book     Book
	call     Call
	accounts []account
	// try, id and credit are the receipts that could pay for it.
	try, id, credit *Receipt
	givenBack       bool
}

type account struct {
	Charge
	Ends
	name string
}

// Weigh reads a call's budgets with one query, and changes nothing.
func (b Book) Weigh(call Call) (*Bill, error) { return b.weigh(b.Store, call) }

// Overruns is Weigh for totals that are only shown. It needs neither the book's Store nor the agent's lock.
func (b Book) Overruns(from Reader, charges []Charge) ([]Overrun, error) {
	bill, err := b.weigh(from, Call{Charges: charges})
	if err != nil {
		return nil, err
	}
	return bill.Overruns, nil
}

func (b Book) weigh(from Reader, call Call) (*Bill, error) {
	var windows []Window
	for _, charge := range call.Charges {
		for _, name := range b.Hashes("budget", b.Agent, charge.series(), charge.Key) {
			windows = append(windows, Window{name, b.Now.Add(-charge.Per)})
		}
	}
	ends, receipts, err := from.Load(windows, []string{b.tryName(call.Try), b.name("budget call", call.ID), b.creditName(call.Action)})
	if err != nil {
		return nil, err
	}
	bill := &Bill{book: b, call: call, givenBack: receipts[0] != nil && receipts[0].GivenBack}
	paying := func(r *Receipt, usable bool) *Receipt {
		if !usable || !r.pays(call.Action, b.Now) {
			return nil
		}
		bill.Retry = bill.Retry || !r.Approved
		return r
	}
	// A charge that has left a window has made room there already.
	credit := receipts[2]
	stillCounts := credit != nil && !slices.ContainsFunc(windows, func(w Window) bool { return !credit.At.After(w.Since) })
	bill.try, bill.id, bill.credit = paying(receipts[0], !call.Ended), paying(receipts[1], !call.Ended), paying(credit, stillCounts)
	secrets := len(windows) / len(call.Charges)
	for i, charge := range call.Charges {
		own := ends[i*secrets : (i+1)*secrets]
		// An account has one name at a time: that under the secret of its last charge.
		a := account{Charge: charge, name: windows[i*secrets].Account, Ends: own[max(0, slices.IndexFunc(own, func(e Ends) bool { return e.Last != nil }))]}
		bill.accounts = append(bill.accounts, a)
		if over := charge.Against(a.used()); over != nil && (!bill.Retry || charge.Problem != "") {
			over.Private = a.private()
			bill.Overruns = append(bill.Overruns, *over)
		}
	}
	return bill, nil
}

// Repeats reports whether this is the very call that was allowed before, and not a new try in place of one that was given back.
func (bill *Bill) Repeats() bool { return bill != nil && bill.repeated() != nil }

func (bill *Bill) repeated() *Receipt {
	if r := cmp.Or(bill.try, bill.id); r != nil && !r.Approved {
		return r
	}
	return nil
}

// Pay counts a call that is allowed, unless a receipt pays for it. approved says that it spends an approval, and so is a run of its own.
func (bill *Bill) Pay(approved bool) error {
	b, call := bill.book, bill.call
	if bill.givenBack {
		return ErrGivenBack
	}
	if r := bill.repeated(); r != nil && !approved {
		if r == bill.try {
			return nil
		}
		r.Left--
		return b.Store.SaveReceipt(r)
	}
	paidAt := b.Now
	var err error
	if credit := bill.credit; credit != nil {
		credit.Left, paidAt = credit.Left-1, credit.At
		err = b.Store.SaveReceipt(credit)
	} else {
		err = bill.charge()
	}
	id := b.name("budget call", call.ID)
	if err == nil && id != "" {
		err = b.Store.SaveReceipt(&Receipt{Name: id, Action: call.Action, At: paidAt, Left: MaxRepeats, Approved: approved})
	}
	if err == nil && call.Try != "" {
		err = b.Store.SaveReceipt(&Receipt{Name: b.tryName(call.Try), Action: call.Action, At: paidAt, Left: 1, Approved: approved, Call: id})
	}
	return err
}

func (bill *Bill) charge() error {
	b := bill.book
	for _, a := range bill.accounts {
		if a.Problem != "" || a.Amount == "" {
			continue
		}
		entry := &Entry{Account: a.name, Agent: b.Agent, OwnerID: b.OwnerID, At: b.Now.Truncate(time.Microsecond), Limit: a.Limit, Key: a.ShownKey}
		if last := a.Last; last != nil {
			entry.Before, entry.PrivateAt = last.After, last.PrivateAt
			if !entry.At.After(last.At) {
				entry.At = last.At.Add(time.Microsecond)
			}
			if last.Account != a.name {
				if err := b.Store.Rename(last.Account, a.name); err != nil {
					return err
				}
			}
		}
		if entry.After = entry.Before.Plus(a.Amount); bill.call.Private {
			entry.PrivateAt = entry.At
		}
		if err := b.Store.Add(entry); err != nil {
			return err
		}
	}
	return nil
}

// minKept lets a window that is made longer count what came before.
const minKept = 31 * 24 * time.Hour

// Forget deletes the entries that none of the limits in force can reach, and the receipts that pay for nothing.
func Forget(store Store, limits []Limit, now time.Time) error {
	return store.DeleteBefore(now.Add(-max(minKept, longest(limits))), now.Add(-RetryTime))
}

func longest(limits []Limit) (window time.Duration) {
	for _, l := range limits {
		window = max(window, l.Per)
	}
	return window
}
