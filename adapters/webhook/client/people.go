package client

import "time"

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
