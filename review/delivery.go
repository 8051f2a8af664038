package review

import (
	"context"
	"encoding/json"
	"time"
)

// SurfaceCallback is the surface of deliveries to a review's callback URL.
const SurfaceCallback = "callback"

// Route is where something is shown. With neither Channel nor User, it is the surface's default channel.
type Route struct {
	Surface string `json:"surface"`
	Channel string `json:"channel,omitempty"`
	// User takes it as a direct message.
	User string `json:"user,omitempty"`
}

// Destination names the route within its surface.
func (r Route) Destination() string {
	if r.User != "" {
		return "@" + r.User
	}
	return r.Channel
}

// DeliveryKind is what a delivery carries.
type DeliveryKind string

// The kinds of delivery.
const (
	// DeliverCard keeps a review's card up to date.
	DeliverCard DeliveryKind = "card"
	// DeliverNotice posts a notification: with a ReviewID, as a reply under that review's card on the same route.
	DeliverNotice DeliveryKind = "notice"
	// DeliverCallback posts a closed review to its callback URL.
	DeliverCallback DeliveryKind = "callback"
)

// Delivery says that a route should show revision Wanted of something.
type Delivery struct {
	ID             string
	Kind           DeliveryKind
	Route          Route
	ReviewID       string
	NotificationID string
	// Agent is whose work it shows. Agents take turns in a lane, so that none holds up the others.
	Agent string
	// The delivery is due while Shown is below Wanted.
	Wanted, Shown int
	// State is the worker's own record, such as the IDs of posted messages.
	State json.RawMessage
	// Attempts counts failures since the last success.
	Attempts int
	NextAt   time.Time
	// Error is the last failure, with its fix and no secret. Lasting marks one that needs an operator.
	Error     string
	Lasting   bool
	CreatedAt time.Time
	// WantedAt is when it last became due, which gives the delivery lag.
	WantedAt time.Time
	// Lease is the claim of the worker that holds it.
	Lease string
	// Review is what Claim read along with it, if anything. Engine.Subject says whether that will do.
	Review *Review
}

// Delivered reports whether the route shows what it should.
func (d Delivery) Delivered() bool { return d.Shown >= d.Wanted }

// DeliveryID is the fixed ID of the delivery of a review or notification to a route.
func DeliveryID(kind DeliveryKind, subjectID string, route Route) string {
	return string(kind) + "/" + subjectID + "/" + route.Surface + "/" + route.Destination()
}

// Lane is one destination of one surface. Lanes are served independently.
type Lane struct{ Surface, Destination string }

// Outbox is the queue that delivery workers on all nodes share.
type Outbox interface {
	// DueLanes lists the lanes that have a delivery due and unclaimed.
	DueLanes(ctx context.Context, now time.Time) ([]Lane, error)
	// Claim leases the due delivery whose turn it is in a lane, until the given time. It returns refuse.ErrNoRow when there is none.
	Claim(ctx context.Context, lane Lane, now, until time.Time) (*Delivery, error)
	// Renew extends a lease and stores State. It returns refuse.ErrNoRow when the lease was lost.
	Renew(ctx context.Context, d *Delivery, until time.Time) error
	// Release ends a lease and stores Shown, State, Attempts, NextAt, Error and Lasting.
	// It reports whether the lane still owes anything, and returns refuse.ErrNoRow when the lease was lost.
	Release(ctx context.Context, d *Delivery) (more bool, err error)
	// Delivery reads one by ID, or returns refuse.ErrNoRow.
	Delivery(ctx context.Context, id string) (*Delivery, error)
}
