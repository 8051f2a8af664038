package storage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/privacy"
)

type deliveries struct{ *tx }

const deliveryColumns = `id, kind, surface, destination, review_id, notification_id, agent, wanted, shown, state, attempts,
	next_at, error, lasting, created_at, wanted_at, lease, priority, alone, gathered_in, session_id, tally, surfaced_at`

// These conditions are spelt out in queries, so that the partial indexes apply.
const (
	standsForOthers = `kind NOT IN ('card', 'notice', 'callback')`
	gatheredIn      = `gathered_in = ? AND gathered_in <> ''`
)

func scanDelivery(row scanner) (review.Delivery, error) { return scanDeliveryAnd(row) }

func scanDeliveryAnd(row scanner, more ...any) (d review.Delivery, err error) {
	var destination, state, tally string
	err = row.Scan(append([]any{&d.ID, &d.Kind, &d.Route.Surface, &destination, &d.ReviewID, &d.NotificationID, &d.Agent, &d.Wanted, &d.Shown, &state,
		&d.Attempts, instant{&d.NextAt}, &d.Error, &d.Lasting, instant{&d.CreatedAt}, instant{&d.WantedAt}, &d.Lease,
		&d.Priority, &d.Alone, &d.GatheredIn, &d.Session, &tally, instant{&d.SurfacedAt}}, more...)...)
	if user, direct := strings.CutPrefix(destination, "@"); direct {
		d.Route.User = user
	} else {
		d.Route.Channel = destination
	}
	if state != "" {
		d.State = []byte(state)
	}
	if tally != "" && err == nil {
		err = document[review.Tally]{&d.Tally}.Scan(tally)
	}
	return d, err
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// turnGap is how far apart one agent's waiting deliveries stand in a lane. It is longer than any of
// them takes, so that another agent's finds room near the front.
const turnGap = time.Minute

const ifOwed = `CASE WHEN deliveries.shown < deliveries.wanted THEN `

// want takes no argument after its VALUES, as holdRow demands. Once a live card is out, its changes yield to those that are not.
// A change to a gathered card costs no call, and goes ahead of the message that counts it.
var want = fmt.Sprintf(`INSERT INTO deliveries (id, kind, surface, destination, review_id, notification_id, agent, priority, alone,
		wanted, created_at, wanted_at, next_at, turn)
	VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
		coalesce((SELECT max(turn) FROM deliveries WHERE agent = ? AND surface = ? AND destination = ? AND priority = ? AND shown < wanted) + ?, ?))
	ON CONFLICT (id) DO UPDATE SET wanted = excluded.wanted, alone = excluded.alone,
		priority = CASE WHEN deliveries.shown > 0 AND (excluded.priority = %d OR deliveries.gathered_in <> '') THEN %d ELSE excluded.priority END,
		wanted_at = `+ifOwed+`deliveries.wanted_at ELSE excluded.wanted_at END,
		next_at = `+ifOwed+`deliveries.next_at ELSE excluded.next_at END,
		turn = `+ifOwed+`deliveries.turn ELSE excluded.turn END`, review.PriorityLive, review.PriorityWaiting)

// Want leaves alone the times and the turn of a delivery that is due or backing off already.
func (s deliveries) Want(d review.Delivery) error {
	return s.holdRow(d.ID, want,
		d.ID, string(d.Kind), d.Route.Surface, d.Route.Destination(), d.ReviewID, d.NotificationID, d.Agent, int(d.Priority), flag(d.Alone),
		d.Wanted, d.CreatedAt, d.WantedAt, d.NextAt,
		d.Agent, d.Route.Surface, d.Route.Destination(), int(d.Priority), turnGap.Microseconds(), d.WantedAt)
}

// dueAgain updates a head or a gathering, which has no revision of its own. Its arguments are dueAgainAt.
const dueAgain = `wanted = deliveries.wanted + 1, priority = ` + ifOwed + `deliveries.priority ELSE ? END,
	wanted_at = ` + ifOwed + `deliveries.wanted_at ELSE ? END,
	next_at = ` + ifOwed + `deliveries.next_at ELSE ? END,
	turn = ` + ifOwed + `deliveries.turn ELSE ? END`

func dueAgainAt(now time.Time) []any { return []any{int(review.PriorityCounts), now, now, now} }

const touchHeads = `UPDATE deliveries SET ` + dueAgain + ` WHERE ` + standsForOthers + ` AND kind = ? AND agent = ? AND session_id = ?`

func (s deliveries) TouchHeads(agent, session string, now time.Time) ([]review.Lane, error) {
	return all(s.tx, scanLane, touchHeads+` RETURNING surface, destination`, append(dueAgainAt(now), string(review.DeliverHead), agent, session)...)
}

func (s deliveries) HastenWarnings(now time.Time) error {
	return s.exec(`UPDATE deliveries SET next_at = ? WHERE shown < wanted AND kind = ? AND priority = ? AND attempts = 0 AND next_at > ?`,
		now, string(review.DeliverNotice), int(review.PriorityWaiting), now)
}

const ofReview = `SELECT ` + deliveryColumns + ` FROM deliveries WHERE review_id = ? AND NOT (` + standsForOthers + `)
	UNION ALL SELECT ` + deliveryColumns + ` FROM deliveries WHERE id IN (SELECT gathered_in FROM deliveries WHERE review_id = ?) ORDER BY id`

func (s deliveries) OfReview(reviewID string) ([]review.Delivery, error) {
	return shared(s.tx, scanDelivery, ofReview, reviewID, reviewID)
}

func (s deliveries) Failing(viewer privacy.Viewer, limit int) ([]review.Delivery, error) {
	w := undelivered(viewer)
	return all(s.tx, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries`+w.String()+` AND error <> '' ORDER BY created_at DESC LIMIT ?`, append(w.args, limit)...)
}

func undelivered(viewer privacy.Viewer) (w where) {
	w.add(true, `shown < wanted`)
	w.seenBy(&viewer, seesDelivery, "deliveries")
	return w
}

func (s deliveries) Resend(viewer privacy.Viewer, id string, now time.Time) (review.Delivery, error) {
	w := undelivered(viewer)
	return one(s.tx, scanDelivery, `UPDATE deliveries SET next_at = ?`+w.String()+` AND id = ? RETURNING `+deliveryColumns, slices.Concat([]any{now}, w.args, []any{id})...)
}

func (s deliveries) Backlog(viewer privacy.Viewer) ([]feed.Backlog, error) {
	w := undelivered(viewer)
	return all(s.tx, func(row scanner) (b feed.Backlog, err error) {
		err = row.Scan(&b.Surface, &b.Waiting, &b.Failing, instant{&b.Oldest})
		return b, err
	}, `SELECT surface, count(*), count(nullif(error, '')), min(wanted_at) FROM deliveries`+w.String()+` GROUP BY surface ORDER BY surface`, w.args...)
}
