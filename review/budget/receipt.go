package budget

import (
	"errors"
	"slices"
	"time"
)

const (
	// RetryTime is how long after a charge a repeat of its call may be a retry.
	RetryTime = 15 * time.Minute
	// MaxRepeats is how often a call's ID may come again as a retry. A host asks about one call a few
	// times at most, while an agent that gives every call the same ID would go on for ever.
	MaxRepeats = 3
)

// ErrGivenBack refuses a request that arrives after its try was given back.
var ErrGivenBack = errors.New("the try was given back")

// Receipt lets the retry of a call be told from a second run. There are three kinds: one for a try's
// idempotency key, one for a call's ID, and a credit for each action whose tries were charged but given back.
type Receipt struct {
	// Name and Action are keyed hashes.
	Name   string    `json:"name"`
	Action string    `json:"action,omitempty"`
	At     time.Time `json:"at"`
	// Left is how many more calls it pays for. That of a try is never used up.
	Left int `json:"left,omitempty"`
	// Approved says that an approval let the call pass. Its retry needs that approval again.
	Approved bool `json:"approved,omitempty"`
	// Call is set on a try's receipt. It names the receipt of the call that the try belongs to.
	Call      string `json:"call,omitempty"`
	GivenBack bool   `json:"given_back,omitempty"`
}

func (r *Receipt) pays(action string, now time.Time) bool {
	return r != nil && r.Action == action && r.Left > 0 && now.Sub(r.At) < RetryTime
}

func (b Book) tryName(key string) string { return b.name("budget try", key) }

func (b Book) creditName(action string) string { return b.name("budget credit", action) }

// name is empty for an empty ID.
func (b Book) name(kind, id string) string {
	if id == "" {
		return ""
	}
	return b.Hashes(kind, b.Agent, id)[0]
}

// GiveBack notes that a try ran nothing. Its charge stays, and pays for the next try of the same action.
// So giving back makes no room for anything else.
func (b Book) GiveBack(try string) error {
	found, err := b.receipt(b.tryName(try))
	if err != nil {
		return err
	}
	if err := b.Store.SaveReceipt(&Receipt{Name: b.tryName(try), At: b.Now, GivenBack: true}); err != nil || found == nil || found.GivenBack {
		return err
	}
	if found.Call != "" {
		call, err := b.receipt(found.Call)
		// Another try of the call was allowed on this charge, and may have run.
		if err != nil || call == nil || !call.At.Equal(found.At) || call.Left < MaxRepeats && !found.Approved {
			return err
		}
		if err := b.Store.SaveReceipt(&Receipt{Name: call.Name, At: b.Now}); err != nil {
			return err
		}
	}
	credit := &Receipt{Name: b.creditName(found.Action), Action: found.Action, At: found.At, Left: 1, Approved: found.Approved}
	earlier, err := b.receipt(credit.Name)
	if err != nil {
		return err
	}
	if earlier.pays(found.Action, b.Now) {
		credit.Left, credit.Approved = earlier.Left+1, earlier.Approved || found.Approved
		// It lasts as long as its oldest charge, or old ones could be kept alive for ever.
		credit.At = slices.MinFunc([]time.Time{earlier.At, found.At}, time.Time.Compare)
	}
	return b.Store.SaveReceipt(credit)
}

func (b Book) receipt(name string) (*Receipt, error) {
	_, found, err := b.Store.Load(nil, []string{name})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}
