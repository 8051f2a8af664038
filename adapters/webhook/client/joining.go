package client

import (
	"context"
	"net/http"
	"time"
)

// NewPerson describes someone to invite.
type NewPerson struct {
	Name  string   `json:"name"`
	Admin bool     `json:"admin,omitzero"`
	Teams []string `json:"teams,omitempty"`
	Email string   `json:"email,omitempty"`
}

// Invitation is a link with which someone first signs in. It works once.
type Invitation struct {
	Name      string    `json:"name" doc:"The person whom it is for."`
	URL       string    `json:"url,omitempty" doc:"The link, shown once, when it is made."`
	ExpiresAt time.Time `json:"expires_at"`
	Review    *Review   `json:"review,omitzero" doc:"The review that waits for a second admin. The link works once that is approved."`
}

// ImportPeople registers the people of a list as one admin change. The list is CSV, or a line for each: name, email, teams.
func (c *Client) ImportPeople(ctx context.Context, list string) (*Applied, error) {
	return post[Applied](ctx, c, v1("people", "batch"), struct {
		List string `json:"list"`
	}{list})
}

// Invite makes an invitation, and registers the person if they are new. It takes an admin's token.
func (c *Client) Invite(ctx context.Context, p NewPerson) (*Invitation, error) {
	return post[Invitation](ctx, c, v1("invitations"), p)
}

// RevokeInvitation ends a person's invitation.
func (c *Client) RevokeInvitation(ctx context.Context, name string) error {
	_, err := c.send(ctx, request{method: http.MethodDelete, path: v1("invitations", name)})
	return err
}

// ConfirmPerson is an admin's word that someone who was invited, or who joined by themselves, is a person of their own.
func (c *Client) ConfirmPerson(ctx context.Context, name string) (*Person, error) {
	return call[Person](ctx, c, request{method: http.MethodPost, path: v1("people", name, "confirm")})
}
