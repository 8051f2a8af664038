package review

import (
	"slices"
	"time"
)

// Tally counts the reviews of a gathering, as they were when it took them in.
type Tally struct {
	Total int `json:"total"`
	// First and Last are when the oldest and the newest were asked.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Audiences holds the Addressees of those that were open.
	Audiences []string `json:"audiences,omitempty"`

	// The rest say how the closed ones ended. Answered is for answers that neither approve nor refuse.
	Approved  int `json:"approved,omitempty"`
	Automatic int `json:"automatic,omitempty"`
	Denied    int `json:"denied,omitempty"`
	SentBack  int `json:"sent_back,omitempty"`
	Answered  int `json:"answered,omitempty"`
	Expired   int `json:"expired,omitempty"`
	TakenBack int `json:"taken_back,omitempty"`
}

// Addressees is the same for two open reviews whose cards would mention the same people.
func (r *Review) Addressees() string { return r.AudienceKey() + r.Starter.ID }

func (t Tally) reaches(r *Review) bool { return slices.Contains(t.Audiences, r.Addressees()) }

func (t *Tally) add(r *Review) {
	t.Total++
	if t.First.IsZero() || r.CreatedAt.Before(t.First) {
		t.First = r.CreatedAt
	}
	if r.CreatedAt.After(t.Last) {
		t.Last = r.CreatedAt
	}
	switch {
	case r.Open():
		if !t.reaches(r) {
			t.Audiences = append(t.Audiences, r.Addressees())
		}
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
