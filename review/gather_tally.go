package review

import (
	"cmp"
	"time"
)

// Tally counts the reviews or notifications of a gathering, as they were when it took them in.
type Tally struct {
	Total int `json:"total"`
	// First and Last are when the oldest and the newest were made.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`

	// The rest say how the closed ones ended. Answered is for answers that neither approve nor refuse.
	Approved  int `json:"approved,omitempty"`
	Automatic int `json:"automatic,omitempty"`
	Denied    int `json:"denied,omitempty"`
	SentBack  int `json:"sent_back,omitempty"`
	Answered  int `json:"answered,omitempty"`
	Expired   int `json:"expired,omitempty"`
	TakenBack int `json:"taken_back,omitempty"`
}

func (t *Tally) add(member Delivery) {
	r := member.Review
	made := cmp.Or(r.CreatedAt, member.CreatedAt)
	t.Total++
	if t.First.IsZero() || made.Before(t.First) {
		t.First = made
	}
	if made.After(t.Last) {
		t.Last = made
	}
	switch {
	case member.ReviewID == "", r.Open():
	case r.Status == StatusExpired:
		t.Expired++
	case r.Answer == nil:
		t.TakenBack++
	case r.Answer.Automatic:
		t.Automatic++
	case r.Outcome() == Approved:
		t.Approved++
	case r.Outcome() == Denied:
		t.Denied++
	case r.Outcome() == ChangesRequested:
		t.SentBack++
	default:
		t.Answered++
	}
}
