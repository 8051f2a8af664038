package client

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// NotificationRequest tells people something. It asks for no answer.
type NotificationRequest struct {
	Title   string      `json:"title"`
	Body    string      `json:"body,omitempty"`
	Level   string      `json:"level,omitempty" enum:"info,success,warning,error" doc:"By default, info."`
	Session SessionInfo `json:"session,omitzero" doc:"Its id ties the notification to a session."`
}

// Notification is a stored notification or digest.
type Notification struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind" enum:"notification,digest,escalation,reminder,unapproved,paused,resumed"`
	Agent     string    `json:"agent,omitempty"`
	Session   string    `json:"session,omitempty"`
	Title     string    `json:"title"`
	Body      string    `json:"body,omitempty"`
	Level     string    `json:"level" enum:"info,success,warning,error"`
	ReviewID  string    `json:"review_id,omitempty" doc:"The review that a warning or reminder is about."`
	Unread    bool      `json:"unread,omitzero" doc:"In a person's list: they have not marked it as read."`
	CreatedAt time.Time `json:"created_at"`
}

// Notify sends a notification to chat and stores it. An agent may send 10 a minute.
func (c *Client) Notify(ctx context.Context, n NotificationRequest) (*Notification, error) {
	return post[Notification](ctx, c, v1("notifications"), n)
}

// Digest sends an end-of-session summary to chat and stores it.
func (c *Client) Digest(ctx context.Context, n NotificationRequest) (*Notification, error) {
	return post[Notification](ctx, c, v1("digests"), n)
}

// Notifications lists notifications and digests, newest first.
func (c *Client) Notifications(ctx context.Context, p Paging) (*Page[Notification], error) {
	return get[Page[Notification]](ctx, c, v1("notifications"), p.params())
}

// MarkRead marks a notification as read for the calling person, and with older set all that came before it too.
func (c *Client) MarkRead(ctx context.Context, id string, older bool) (*Notification, error) {
	query := params("older", strconv.FormatBool(older))
	return call[Notification](ctx, c, request{method: http.MethodPost, path: v1("notifications", id, "read"), query: query})
}
