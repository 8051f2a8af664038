package review

import (
	"context"
	"encoding/json"
	"time"

	"github.com/countersign-bot/countersign/review/privacy"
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
	// DeliverJoinResult tells someone who asked to join what came of it, by direct message.
	DeliverJoinResult DeliveryKind = "join"
	// DeliverHead keeps the head of a session's thread up to date.
	DeliverHead DeliveryKind = "head"

	// The rest are gatherings: one message in place of many that would take too long to post.

	// DeliverBurst stands for the cards of open reviews.
	DeliverBurst DeliveryKind = "burst"
	// DeliverSummary stands for the cards of reviews that closed before they were posted.
	DeliverSummary DeliveryKind = "summary"
	// DeliverWarnings stands for escalations and reminders.
	DeliverWarnings DeliveryKind = "warnings"
	// DeliverReports stands for agents' routine notifications.
	DeliverReports DeliveryKind = "reports"
)

// Priority orders a lane, lowest first. The values are stored.
type Priority int

// The priorities.
const (
	// PriorityLive is for the first post of what waits for people, and for a call that ran without approval.
	PriorityLive Priority = iota
	// PriorityWaiting is for more news of what waits: edits of open cards, escalations and reminders.
	PriorityWaiting
	// PriorityCounts is for edits of heads and gatherings.
	PriorityCounts
	// PriorityNews is for what asks nothing of people: closed cards, notifications and callbacks.
	PriorityNews
	// PriorityTidying is for finding out whether a failed attempt had posted a card that is now gathered.
	PriorityTidying
)

// Delivery says that a route should show revision Wanted of something.
type Delivery struct {
	ID    string
	Kind  DeliveryKind
	Route Route
	// On a head or a gathering, these name one of the things that it stands for. Before retention removes that, it looks for another.
	ReviewID, NotificationID string
	// Agent is whose work it shows. Agents take turns in a lane, so that none holds up the others.
	Agent    string
	Priority Priority
	// Alone keeps it out of gatherings. GatheredIn is the ID of the one that stands for it, if any.
	Alone      bool
	GatheredIn string
	// Session is set on a head, and on a gathering that belongs in a thread. Tally is set on gatherings.
	Session string
	Tally   Tally
	// SurfacedAt is when a head or a gathering was posted, or something of a head's session last showed in the channel.
	SurfacedAt time.Time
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

// HeadID is the ID of the head of a session's thread on a route.
func HeadID(agent, session string, route Route) string {
	return DeliveryID(DeliverHead, agent+"/"+session, route)
}

// Lane is where the route's deliveries queue.
func (r Route) Lane() Lane { return Lane{r.Surface, r.Destination()} }

// Lane is one destination of one surface. Lanes are served independently.
type Lane struct{ Surface, Destination string }

// Outbox is the queue that delivery workers on all nodes share.
type Outbox interface {
	// DueLanes lists the lanes that have a delivery due and unclaimed.
	DueLanes(ctx context.Context, now time.Time) ([]Lane, error)
	// Claim leases the due delivery whose turn it is in a lane, until the given time. It returns refuse.ErrNoRow when there is none.
	Claim(ctx context.Context, lane Lane, now, until time.Time) (*Delivery, error)
	// HasDue reports whether a lane has a delivery of some priority due and unclaimed.
	HasDue(ctx context.Context, lane Lane, priority Priority, now time.Time) (bool, error)
	// Seize adds a head unless it exists, and leases it ahead of its turn. It returns refuse.ErrNoRow while another worker holds it.
	Seize(ctx context.Context, head Delivery, now, until time.Time) (*Delivery, error)
	// Touch makes a head or a gathering due again, and returns it. It returns refuse.ErrNoRow where there is none.
	Touch(ctx context.Context, id string, now time.Time) (*Delivery, error)
	// Surfaced stores SurfacedAt.
	Surfaced(ctx context.Context, id string, now time.Time) error
	// Scatter undoes a gathering: what it stood for is due again.
	Scatter(ctx context.Context, id string, now time.Time) error
	// Renew extends a lease and stores State. It returns refuse.ErrNoRow when the lease was lost.
	Renew(ctx context.Context, d *Delivery, until time.Time) error
	// Release ends a lease and stores Shown, State, Attempts, NextAt, Error and Lasting.
	// It reports whether the lane still owes anything, and returns refuse.ErrNoRow when the lease was lost.
	Release(ctx context.Context, d *Delivery) (more bool, err error)
	// Delivery reads one by ID, or returns refuse.ErrNoRow.
	Delivery(ctx context.Context, id string) (*Delivery, error)
}

// DeliveryReader reads deliveries.
type DeliveryReader interface {
	// OfReview lists a review's cards, notices and callback, and the gatherings that stand for any of them.
	OfReview(reviewID string) ([]Delivery, error)
	// WaitingUnder counts the open reviews that a head or a gathering stands for, and lists the oldest of them as List does.
	WaitingUnder(d *Delivery, limit int) (Waiting, error)
	// CountGatherable counts, up to a limit, the deliveries of one lane, kind and priority that have never gone out and may be gathered.
	CountGatherable(like *Delivery, limit int) (int, error)
	// NewestGathering finds the last one with the same kind, route, agent and session.
	NewestGathering(like Delivery) (*Delivery, error)
}

// DeliveryStore queues deliveries.
type DeliveryStore interface {
	DeliveryReader
	// Want adds a delivery, or raises Wanted on the one with its ID.
	Want(d Delivery) error
	// Resend makes an undelivered one due at once, if the viewer may see it.
	Resend(viewer privacy.Viewer, id string, now time.Time) (Delivery, error)
	// HastenWarnings makes the escalations and reminders that were queued for later due at once.
	HastenWarnings(now time.Time) error
	// TouchHeads makes the heads of a session's threads due again, and lists their lanes.
	TouchHeads(agent, session string, now time.Time) ([]Lane, error)
	// Gatherable locks what CountGatherable counts, but for what other workers hold. Each comes with its Review as List gives it, or an empty one.
	Gatherable(claimed *Delivery, now time.Time, limit int) ([]Delivery, error)
	// Gather adds a gathering or makes it due again, and has it stand for some deliveries. That delivers those that were never tried.
	Gather(gathering Delivery, memberIDs []string, now time.Time) error
}
