package client

import (
	"context"
	"net/http"
	"time"
)

// Person is someone who can decide.
type Person struct {
	Name           string    `json:"name"`
	Admin          bool      `json:"admin"`
	Teams          []string  `json:"teams"`
	SlackID        string    `json:"slack_id,omitempty"`
	DiscordID      string    `json:"discord_id,omitempty"`
	Email          string    `json:"email,omitempty"`
	DirectMessages bool      `json:"direct_messages" doc:"Their own agents' cards come by direct message."`
	CreatedAt      time.Time `json:"created_at"`
}

// PersonEdit changes the fields that are set. An empty identity removes it.
type PersonEdit struct {
	Admin          *bool     `json:"admin,omitzero"`
	Teams          *[]string `json:"teams,omitzero"`
	SlackID        *string   `json:"slack_id,omitzero"`
	DiscordID      *string   `json:"discord_id,omitzero"`
	Email          *string   `json:"email,omitzero"`
	DirectMessages *bool     `json:"direct_messages,omitzero"`
}

// PersonRequest registers someone.
type PersonRequest struct {
	Name string `json:"name"`
	PersonEdit
}

// People lists everyone, by name.
func (c *Client) People(ctx context.Context) (*Page[Person], error) {
	return get[Page[Person]](ctx, c, v1("people"), nil)
}

// AddPerson registers someone, as an admin change.
func (c *Client) AddPerson(ctx context.Context, p PersonRequest) (*Applied, error) {
	return post[Applied](ctx, c, v1("people"), p)
}

// EditPerson changes someone, as an admin change.
func (c *Client) EditPerson(ctx context.Context, name string, edit PersonEdit) (*Applied, error) {
	return call[Applied](ctx, c, request{method: http.MethodPatch, path: v1("people", name), body: edit})
}

// RemovePerson removes someone, as an admin change. Their agents' keys are revoked.
func (c *Client) RemovePerson(ctx context.Context, name string) (*Applied, error) {
	return call[Applied](ctx, c, request{method: http.MethodDelete, path: v1("people", name)})
}
