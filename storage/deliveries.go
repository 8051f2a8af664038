package storage

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
)

type deliveries struct{ *tx }

const deliveryColumns = `id, kind, surface, destination, review_id, notification_id, agent, wanted, shown, state, attempts,
	next_at, error, lasting, created_at, wanted_at, lease`

func scanDelivery(row scanner) (review.Delivery, error) { return scanDeliveryAnd(row) }

func scanDeliveryAnd(row scanner, more ...any) (d review.Delivery, err error) {
	var destination, state string
	err = row.Scan(append([]any{&d.ID, &d.Kind, &d.Route.Surface, &destination, &d.ReviewID, &d.NotificationID, &d.Agent, &d.Wanted, &d.Shown, &state,
		&d.Attempts, instant{&d.NextAt}, &d.Error, &d.Lasting, instant{&d.CreatedAt}, instant{&d.WantedAt}, &d.Lease}, more...)...)
	if user, direct := strings.CutPrefix(destination, "@"); direct {
		d.Route.User = user
	} else {
		d.Route.Channel = destination
	}
	if state != "" {
		d.State = []byte(state)
	}
	return d, err
}

// turnGap is how far apart one agent's waiting deliveries stand in a lane. It is longer than any of
// them takes, so that another agent's finds room near the front.
const turnGap = time.Minute

// Want leaves alone the times and the turn of a delivery that is due or backing off already.
func (s deliveries) Want(d review.Delivery) error {
	const ifOwed = `CASE WHEN deliveries.shown < deliveries.wanted THEN `
	return s.holdRow(d.ID, `INSERT INTO deliveries (id, kind, surface, destination, review_id, notification_id, agent, wanted, created_at, wanted_at, next_at, turn)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
			coalesce((SELECT max(turn) FROM deliveries WHERE agent = ? AND surface = ? AND destination = ? AND shown < wanted) + ?, ?))
		ON CONFLICT (id) DO UPDATE SET wanted = excluded.wanted,
			wanted_at = `+ifOwed+`deliveries.wanted_at ELSE excluded.wanted_at END,
			next_at = `+ifOwed+`deliveries.next_at ELSE excluded.next_at END,
			turn = `+ifOwed+`deliveries.turn ELSE excluded.turn END`,
		d.ID, string(d.Kind), d.Route.Surface, d.Route.Destination(), d.ReviewID, d.NotificationID, d.Agent, d.Wanted, d.CreatedAt, d.WantedAt, d.NextAt,
		d.Agent, d.Route.Surface, d.Route.Destination(), turnGap.Microseconds(), d.WantedAt)
}

func (s deliveries) OfReview(reviewID string) ([]review.Delivery, error) {
	return shared(s.tx, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE review_id = ? ORDER BY id`, reviewID)
}

func (s deliveries) Failing(limit int) ([]review.Delivery, error) {
	return all(s.tx, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE shown < wanted AND error <> '' ORDER BY created_at DESC LIMIT ?`, limit)
}

func (s deliveries) Resend(id string, now time.Time) error {
	return s.execOne(`UPDATE deliveries SET next_at = ? WHERE id = ? AND shown < wanted`, now, id)
}

func (s deliveries) Backlog() ([]feed.Backlog, error) {
	return all(s.tx, func(row scanner) (b feed.Backlog, err error) {
		err = row.Scan(&b.Surface, &b.Waiting, &b.Failing, instant{&b.Oldest})
		return b, err
	}, `SELECT surface, count(*), count(nullif(error, '')), min(wanted_at) FROM deliveries WHERE shown < wanted GROUP BY surface ORDER BY surface`)
}
