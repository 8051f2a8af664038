package client

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/countersign-bot/countersign/review/platform"
)

// Person is someone who can decide.
type Person struct {
	Name  string   `json:"name"`
	Admin bool     `json:"admin"`
	Teams []string `json:"teams"`
	// Accounts holds their user ID on each chat platform, by the platform's name. In JSON each is a member NAME_id.
	Accounts map[string]string `json:"-"`
	// SlackID and DiscordID repeat two of the Accounts.
	SlackID        string    `json:"slack_id,omitempty"`
	DiscordID      string    `json:"discord_id,omitempty"`
	Email          string    `json:"email,omitempty"`
	Unconfirmed    bool      `json:"unconfirmed,omitzero" doc:"They were invited or joined by themselves, and count as one with some others until an admin confirms them."`
	DirectMessages bool      `json:"direct_messages" doc:"Their own agents' cards come by direct message."`
	Absence        Absence   `json:"absence,omitzero" doc:"Set while they are away."`
	SignOn         SignOn    `json:"sign_on,omitzero" doc:"Their account at the identity provider, once they are bound to one."`
	CreatedAt      time.Time `json:"created_at"`
}

// SignOn is an account at an identity provider.
type SignOn struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
}

// personFields is a Person without its JSON methods.
type personFields Person

// MarshalJSON writes the Accounts beside the other fields.
func (p Person) MarshalJSON() ([]byte, error) {
	accounts := platform.IDs(p.Accounts)
	for name, id := range map[string]string{"slack": p.SlackID, "discord": p.DiscordID} {
		accounts = accounts.With(name, cmp.Or(id, accounts[name]))
	}
	p.SlackID, p.DiscordID = "", ""
	// A nil list is sent as an empty one, as everywhere in the API.
	p.Teams = append([]string{}, p.Teams...)
	object, err := json.Marshal(personFields(p))
	if err != nil {
		return nil, err
	}
	return accounts.Insert(object, len(object)-1), nil
}

// UnmarshalJSON fills in the Accounts too.
func (p *Person) UnmarshalJSON(data []byte) (err error) {
	if err = json.Unmarshal(data, (*personFields)(p)); err == nil {
		p.Accounts, err = platform.IDsIn(data)
	}
	return err
}
