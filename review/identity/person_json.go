package identity

import (
	"bytes"

	json "github.com/go-json-experiment/json/v1"

	"github.com/countersign-bot/countersign/review/platform"
)

// personFields is a Person without its JSON methods.
type personFields Person

// MarshalJSON writes each chat account as a member NAME_id, after the teams. Admin changes hash these bytes, so the order must stay.
func (p Person) MarshalJSON() ([]byte, error) {
	whole, err := json.Marshal(personFields(p))
	if err != nil || len(p.Accounts) == 0 {
		return whole, err
	}
	start, err := json.Marshal(personFields{ID: p.ID, Name: p.Name, Admin: p.Admin, Teams: p.Teams})
	if err != nil {
		return nil, err
	}
	return p.Accounts.Insert(whole, bytes.LastIndex(start, []byte(`,"created_at"`))), nil
}

// UnmarshalJSON keeps every chat account, even on a platform that this build does not know.
func (p *Person) UnmarshalJSON(data []byte) (err error) {
	if err = json.Unmarshal(data, (*personFields)(p)); err == nil {
		p.Accounts, err = platform.IDsIn(data)
	}
	return err
}
