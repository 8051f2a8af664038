package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

type activityPage struct {
	feed.Activity
	Filters filters
	Pager   pager
}

func showActivity(v *visit) error {
	window, err := time.ParseDuration(cmp.Or(v.query("window"), "0"))
	if err != nil {
		return refusal(refuse.CodeInvalidRequest, "The period can't be read. Choose one from the list.")
	}
	agents, agentsErr := v.agentMenu()
	activity, err := v.feed.Activity(v.ctx, v.actor, feed.ActivityFilter{
		Agent: v.query("agent"), Kind: ledger.EventKind(v.query("kind")), Window: window, Paging: v.paging(),
	})
	if err = cmp.Or(agentsErr, err); err != nil {
		return err
	}
	form := v.filters(agents, v.menu("kind", "Kind", []option{
		{"", "All kinds"}, {"question", "Questions"}, {"answer", "Answers"}, {"tool_call", "Tool calls"},
		{"notification", "Notifications"}, {"artifact", "Artifacts"}, {"session", "Sessions"}, {"admin", "Administration"},
	}), v.menu("window", "Period", []option{
		{"1h", "Last hour"}, {"24h", "Last 24 hours"}, {"", "Last 7 days"}, {"720h", "Last 30 days"}, {"8760h", "Last year"},
	}))
	shown := interest{paced: topicActivity(strings.ToLower(v.query("agent")), ledger.EventKind(v.query("kind")))}
	return v.show("activity", frame{Title: "Activity", Section: "activity", Interest: shown, Page: activityPage{activity, form, v.pager(activity.Next)}})
}

type sessionPage struct {
	ID, Agent string
	// Status is nil for a session that was deleted or never registered, which has only a timeline.
	Status  *review.SessionStatus
	State   mark
	Events  []ledger.Event
	Pager   pager
	Mailbox mailbox
}

func showSession(v *visit) error {
	page := sessionPage{ID: v.r.PathValue("id"), Agent: v.query("agent")}
	status, statusErr := v.engine.Session(v.ctx, v.actor, page.Agent, page.ID)
	switch {
	case statusErr == nil:
		page.Status, page.Agent = status, status.Agent
	case refuse.CodeOf(statusErr) != refuse.CodeNotFound || page.ID == "":
		return statusErr
	}
	timeline, err := v.feed.Activity(v.ctx, v.actor, feed.ActivityFilter{Agent: page.Agent, Session: page.ID, Paging: v.paging()})
	if err != nil {
		return err
	}
	if statusErr != nil && len(timeline.Items) == 0 && v.query("cursor") == "" {
		return statusErr
	}
	page.Events, page.Pager = timeline.Items, v.pager(timeline.Next)
	if page.State, err = v.sessionState(page); err != nil {
		return err
	}
	if page.Mailbox, err = v.mailbox(page.Agent, page.ID, sessionPath(page.Agent, page.ID)); err != nil {
		return err
	}
	// The session also waits on reviews that another one opened.
	shown := interest{subject: []topic{topicSession(page.ID)}, paced: topicReviewsOf(page.Agent)}
	return v.show("session", frame{Title: "Session " + clip.Runes(page.ID, 40), Section: "activity", Agent: page.Agent, Interest: shown, Page: page})
}

func (v *visit) sessionState(page sessionPage) (mark, error) {
	switch s := page.Status; {
	case s == nil:
	case !s.EndedAt.IsZero() && len(s.Pending) > 0:
		return mark{"Ended, with " + plural.Count(len(s.Pending), "review") + " still open", "", toneNeutral}, nil
	case !s.EndedAt.IsZero():
		return mark{"Ended", "", toneNeutral}, nil
	case s.Paused != nil:
		return mark{"Paused", "pause", toneWarn}, nil
	case len(s.Pending) > 0:
		return mark{"Action required", "clock", toneWarn}, nil
	default:
		return mark{"Running", "activity", toneGood}, nil
	}
	// Deleting a session records its end, which notifications alone never do.
	own, err := v.feed.Activity(v.ctx, v.actor, feed.ActivityFilter{Agent: page.Agent, Session: page.ID, Kind: ledger.EventsSession})
	if slices.ContainsFunc(own.Items, func(e ledger.Event) bool { return e.Type == ledger.EventSessionEnded }) {
		return mark{"Deleted", "", toneNeutral}, err
	}
	return mark{"Known only from what it sent", "", toneNeutral}, err
}

// listPage is a page of things that can be filtered by agent.
type listPage[T any] struct {
	Items   []T
	Filters filters
	Pager   pager
}

func showList[T any](v *visit, name string, shown interest, found review.Page[T], err error) error {
	agents, agentsErr := v.agentMenu()
	if err = cmp.Or(err, agentsErr); err != nil {
		return err
	}
	return v.show(name, frame{Title: capitalized(name), Section: name, Interest: shown, Page: listPage[T]{found.Items, v.filters(agents), v.pager(found.Next)}})
}

func showNotifications(v *visit) error {
	found, err := v.feed.Notifications(v.ctx, v.actor, v.query("agent"), v.paging())
	return showList(v, "notifications", interest{subject: []topic{topicNotified}}, found, err)
}

// markRead marks one notification, or all up to the newest that was on the page, so that one which came since stays unread.
func markRead(v *visit) error {
	one, back := v.posted("one"), localPath(v.posted("back"))
	n, err := v.engine.MarkNotificationRead(v.ctx, v.actor, cmp.Or(one, v.posted("newest")), one == "")
	if err != nil {
		return err
	}
	if one != "" {
		back += "#" + n.ID
	}
	return v.done(back, "")
}
