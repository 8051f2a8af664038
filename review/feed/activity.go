package feed

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
)

// DefaultWindow is how far back the activity goes unless told otherwise.
const DefaultWindow = 7 * 24 * time.Hour

// ActivityFilter selects events. With a Session or a ReviewID it is a timeline, which has no default
// window and no summary. Admin events show only when Kind or ReviewID asks for them.
type ActivityFilter struct {
	Agent    string
	Kind     ledger.EventKind
	Session  string
	ReviewID string
	// Since and Until bound the time. Without Since, it goes back by Window, or by DefaultWindow.
	Since, Until time.Time
	Window       time.Duration
	review.Paging
}

// Activity is a page of events, with a summary of the whole window.
type Activity struct {
	review.Page[ledger.Event]
	Summary string
	// Headline is the summary if that is short. Otherwise it is a total, and Breakdown holds the summary's sentences.
	Headline  string
	Breakdown []string
	Counts    []ledger.EventCount
}

// Activity lists what happened, newest first, for people and the operator.
func (f *Feed) Activity(ctx context.Context, actor identity.Actor, filter ActivityFilter) (Activity, error) {
	q, limit, err := filter.eventQuery(f.engine.Now())
	if err = cmp.Or(actor.MustOversee(), err); err != nil {
		return Activity{}, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return Activity{}, err
	}
	q.For = &viewer
	// Only sealed events are listed, so seal first to include the newest. If that fails, list the rest.
	if _, err := f.engine.Ledger().Seal(ctx); err != nil {
		f.log.Debug("the newest events are not sealed", "error", err)
	}
	store := f.store.Reader(ctx).Events()
	events, err := store.List(q)
	if err != nil {
		return Activity{}, err
	}
	a := Activity{Page: review.PageOf(events, review.Fitting(events, limit, eventSize), func(event ledger.Event) review.Position {
		return review.Position{At: event.At, ID: strconv.FormatInt(event.Seq, 10)}
	})}
	if err := addHeldActions(f.store.Reader(ctx).Reviews(), viewer, a.Items); err != nil {
		return Activity{}, err
	}
	if filter.timeline() {
		return a, nil
	}
	if a.Counts, err = store.Count(viewer, q.Agent, q.Since, q.Until); err != nil {
		return Activity{}, err
	}
	a.Counts = slices.DeleteFunc(a.Counts, func(c ledger.EventCount) bool { return !lists(q, c.Type.Kind()) })
	a.summarize(q, filter.period(q.Since))
	return a, nil
}

// lists reports whether a query selects events of a kind.
func lists(q ledger.EventQuery, kind ledger.EventKind) bool {
	return (q.Kind == "" || q.Kind == kind) && (!q.SkipAdmin || kind != ledger.EventsAdmin)
}

func (filter ActivityFilter) timeline() bool { return filter.Session != "" || filter.ReviewID != "" }

func (filter ActivityFilter) eventQuery(now time.Time) (ledger.EventQuery, int, error) {
	before, limit, err := filter.Parse()
	q := ledger.EventQuery{
		Agent: input.FoldName(filter.Agent), Kind: filter.Kind, Session: filter.Session, ReviewID: filter.ReviewID, Since: filter.Since, Until: filter.Until,
		SkipAdmin: filter.Kind == "" && filter.ReviewID == "", Limit: limit + 1,
	}
	switch {
	case err != nil:
		return q, 0, err
	case filter.Kind != "" && !slices.Contains(ledger.EventKinds(), filter.Kind):
		return q, 0, refuse.Invalid("kind is %q. Use one of %v.", clip.Line(string(filter.Kind), 40), ledger.EventKinds())
	case filter.Window < 0:
		return q, 0, refuse.Invalid("The window is negative. Give a duration such as 24h.")
	}
	if before != nil {
		if q.BeforeSeq, err = strconv.ParseInt(before.ID, 10, 64); err != nil {
			return q, 0, review.ErrBadCursor()
		}
	}
	if q.Since.IsZero() && (filter.Window > 0 || !filter.timeline()) {
		q.Since = cmp.Or(filter.Until, now).Add(-cmp.Or(filter.Window, DefaultWindow))
	}
	return q, limit, nil
}

func (filter ActivityFilter) period(since time.Time) string {
	const layout = "2006-01-02 15:04 MST"
	switch {
	case !filter.Until.IsZero():
		return "between " + since.UTC().Format(layout) + " and " + filter.Until.UTC().Format(layout)
	case !filter.Since.IsZero():
		return "since " + since.UTC().Format(layout)
	}
	return "in the last " + strings.TrimPrefix(phrase.Span(cmp.Or(filter.Window, DefaultWindow)), "1 ")
}

// eventSize counts the parts of an event that can be long.
func eventSize(event ledger.Event) int {
	if event.Call == nil || event.Call.Action == nil {
		return len(event.Detail)
	}
	return len(event.Detail) + len(event.Call.Action.Canonical())
}
