package feed

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/privacy"
)

// Store reads what has been committed.
type Store interface {
	Reader(ctx context.Context) Reader
}

// Reader is a view of the records. A lookup of one that does not exist returns refuse.ErrNoRow.
type Reader interface {
	Reviews() ReviewReader
	Events() EventReader
	Sessions() review.SessionReader
	Notifications() NotificationReader
	Artifacts() ArtifactReader
	Policies() PolicyReader
	Budgets() budget.Reader
	Deliveries() DeliveryReader
}

// ReviewReader finds and counts reviews.
type ReviewReader interface {
	review.Lister
	// Queue counts the open reviews of each kind.
	Queue(viewer privacy.Viewer) ([]QueueCount, error)
}

// EventReader lists and counts sealed events.
type EventReader interface {
	ledger.EventReader
	// Count covers a whole window, in a time that grows only with what is private.
	Count(viewer privacy.Viewer, agent string, since, until time.Time) ([]ledger.EventCount, error)
}

// NotificationReader lists and counts notifications.
type NotificationReader interface {
	// List is newest first. With no agent, it lists everyone's.
	List(viewer privacy.Viewer, agent string, before *review.Position, limit int) ([]*review.Notification, error)
	// CountUnread counts those since a time that a person has not marked as read, up to most.
	CountUnread(viewer privacy.Viewer, personID string, since time.Time, most int) (int, error)
}

// ArtifactReader finds artifacts.
type ArtifactReader interface {
	review.ArtifactReader
	// ByBadge and List give a long artifact as its Brief.
	ByBadge(token string) (*review.Artifact, error)
	// List has the last edited first. A Position's ID is "type/id".
	List(viewer privacy.Viewer, agent string, before *review.Position, limit int) ([]*review.Artifact, error)
}

// PolicyReader finds the versions of the policy.
type PolicyReader interface {
	review.PolicyReader
	// List is newest first.
	List(limit int) ([]*review.PolicyVersion, error)
}

// DeliveryReader finds the deliveries that have not gone out.
type DeliveryReader interface {
	// Failing lists those whose last attempt failed, newest first.
	Failing(viewer privacy.Viewer, limit int) ([]review.Delivery, error)
	Backlog(viewer privacy.Viewer) ([]Backlog, error)
}
