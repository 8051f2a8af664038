package review

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultWindow is how far back the activity goes unless told otherwise.
const DefaultWindow = 7 * 24 * time.Hour

// ActivityFilter selects events. With a Session or a ReviewID it is a timeline, which has no default
// window and no summary. Admin events show only when Kind or ReviewID asks for them.
type ActivityFilter struct {
	Agent    string
	Kind     EventKind
	Session  string
	ReviewID string
	// Since and Until bound the time. Without Since, it goes back by Window, or by DefaultWindow.
	Since, Until time.Time
	Window       time.Duration
	Paging
}

// Activity is a page of events, with a summary of the whole window.
type Activity struct {
	Page[Event]
	Summary string
	Counts  []EventCount
}

// Activity lists what happened, newest first, for people and the operator.
func (e *Engine) Activity(ctx context.Context, actor Actor, f ActivityFilter) (Activity, error) {
	q, limit, err := e.eventQuery(f)
	if err = cmp.Or(actor.MustOversee(), err); err != nil {
		return Activity{}, err
	}
	// Whoever just did something should see it. If sealing fails, what is sealed can still be read.
	if _, err := e.ledger.Seal(ctx); err != nil {
		e.config.Logger.Debug("the newest events are not sealed", "error", err)
	}
	store := e.store.Reader(ctx).Events()
	events, err := store.List(q)
	if err != nil {
		return Activity{}, err
	}
	a := Activity{Page: pageOf(events, limit, func(event Event) Position { return Position{At: event.At, ID: strconv.FormatInt(event.Seq, 10)} })}
	if f.timeline() {
		return a, nil
	}
	if a.Counts, err = store.Count(q.Agent, q.Since, q.Until); err != nil {
		return Activity{}, err
	}
	a.Counts = slices.DeleteFunc(a.Counts, func(c EventCount) bool { return !q.lists(c.Type.Kind()) })
	a.Summary = summarize(a.Counts, q) + " " + f.period(q.Since)
	return a, nil
}

func (q EventQuery) lists(kind EventKind) bool {
	return (q.Kind == "" || q.Kind == kind) && (!q.SkipAdmin || kind != EventsAdmin)
}

func (f ActivityFilter) timeline() bool { return f.Session != "" || f.ReviewID != "" }

func (e *Engine) eventQuery(f ActivityFilter) (EventQuery, int, error) {
	before, limit, err := f.parse()
	q := EventQuery{
		Agent: foldName(f.Agent), Kind: f.Kind, Session: f.Session, ReviewID: f.ReviewID, Since: f.Since, Until: f.Until,
		SkipAdmin: f.Kind == "" && f.ReviewID == "", Limit: limit + 1,
	}
	switch {
	case err != nil:
		return q, 0, err
	case f.Kind != "" && !slices.Contains(EventKinds(), f.Kind):
		return q, 0, invalid("kind is %q. Use one of %v.", excerpt(string(f.Kind), 40), EventKinds())
	case f.Window < 0:
		return q, 0, invalid("The window is negative. Give a duration such as 24h.")
	}
	if before != nil {
		if q.BeforeSeq, err = strconv.ParseInt(before.ID, 10, 64); err != nil {
			return q, 0, errBadCursor()
		}
	}
	if q.Since.IsZero() && (f.Window > 0 || !f.timeline()) {
		q.Since = cmp.Or(f.Until, e.Now()).Add(-cmp.Or(f.Window, DefaultWindow))
	}
	return q, limit, nil
}

func (f ActivityFilter) period(since time.Time) string {
	const layout = "2006-01-02 15:04 MST"
	switch {
	case !f.Until.IsZero():
		return "between " + since.UTC().Format(layout) + " and " + f.Until.UTC().Format(layout)
	case !f.Since.IsZero():
		return "since " + since.UTC().Format(layout)
	}
	return "in the last " + strings.TrimPrefix(span(cmp.Or(f.Window, DefaultWindow)), "1 ")
}
