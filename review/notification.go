package review

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// NotificationKind is where a notification comes from.
type NotificationKind string

// The kinds of notification.
const (
	// NotificationPlain and NotificationDigest are an agent's own words.
	NotificationPlain  NotificationKind = "notification"
	NotificationDigest NotificationKind = "digest"
	// NotificationEscalation and NotificationReminder are ours, about an open review.
	// Their Title is our text; their Body quotes the question.
	NotificationEscalation NotificationKind = "escalation"
	NotificationReminder   NotificationKind = "reminder"
	// NotificationUnapproved is ours too: a call ran without an allow. Its Body quotes the call, and it has a ReviewID if people were asked.
	NotificationUnapproved NotificationKind = "unapproved"
	// NotificationPaused and NotificationResumed say who paused or resumed an agent, or all. Their Body is the reason.
	NotificationPaused  NotificationKind = "paused"
	NotificationResumed NotificationKind = "resumed"
)

// Level is how much attention a notification asks for.
type Level string

// The levels.
const (
	LevelInfo    Level = "info"
	LevelSuccess Level = "success"
	LevelWarning Level = "warning"
	LevelError   Level = "error"
)

// The limits on notifications. Digests have a count of their own.
const (
	MaxNotificationBody    = 10000
	NotificationsPerMinute = 10
)

// Notification informs people, and asks nothing of them.
type Notification struct {
	ID        string           `json:"id"`
	Kind      NotificationKind `json:"kind"`
	Agent     string           `json:"agent,omitempty"`
	Session   string           `json:"session,omitempty"`
	OwnerID   string           `json:"owner_id,omitempty"`
	ReviewID  string           `json:"review_id,omitempty"`
	Title     string           `json:"title"`
	Body      string           `json:"body,omitempty"`
	Level     Level            `json:"level"`
	CreatedAt time.Time        `json:"created_at"`
	// Private lists who alone may read it. While its review is private, that review's readers count instead.
	Private privacy.Circle `json:"private,omitempty"`
	// ForTeams and ForPerson are set where a warning pings only those who have just been added to a review.
	ForTeams  []string `json:"for_teams,omitempty"`
	ForPerson string   `json:"for_person,omitempty"`
	// ReadBy is filled in lists, with the IDs of the people who marked it as read by itself.
	ReadBy []string `json:"-"`
	// Unread is filled by the feed, for the person who asks.
	Unread bool `json:"-"`
}

// AboutPause reports whether it tells of a pause, or of its end.
func (n *Notification) AboutPause() bool {
	return n.Kind == NotificationPaused || n.Kind == NotificationResumed
}

// Notice is a notification or a digest as an agent sends it.
type Notice struct {
	Title, Body string
	// Level is LevelInfo by default.
	Level   Level
	Session string
	// Digest marks an end-of-session summary.
	Digest bool
}

// Notify stores an agent's notification or digest, and sends it to chat.
func (e *Engine) Notify(ctx context.Context, actor identity.Actor, notice Notice) (*Notification, error) {
	level := cmp.Or(notice.Level, LevelInfo)
	err := cmp.Or(actor.MustBeAgent(), e.offers(FeatureNotify), input.Required(input.Text("title", notice.Title, maxTitle)),
		input.Fit(input.Text("body", notice.Body, MaxNotificationBody)), input.Identifier("session", notice.Session))
	if err != nil {
		return nil, err
	}
	if level != LevelInfo && level != LevelSuccess && level != LevelWarning && level != LevelError {
		return nil, refuse.Invalid("level is %q. Use info, success, warning or error.", clip.Line(string(level), 40))
	}
	n := &Notification{
		ID: identity.NewID("ntf"), Kind: NotificationPlain, Agent: actor.Key.Agent, Session: notice.Session, OwnerID: actor.Key.OwnerID,
		Title: mask.Text(notice.Title), Body: mask.Text(notice.Body), Level: level,
	}
	eventType := ledger.EventNotified
	if notice.Digest {
		n.Kind, eventType = NotificationDigest, ledger.EventDigest
	}
	return produce(ctx, e, actor, func(c *commit) (*Notification, error) {
		if err := c.checkNotificationRate(n.Kind); err != nil {
			return nil, err
		}
		if n.Private, err = c.readersOfNotice(notice); err != nil {
			return nil, err
		}
		c.record(ledger.Event{Type: eventType, Agent: n.Agent, Session: n.Session, Subject: n.ID, Summary: n.Title, Detail: clip.Line(n.Body, 500), Private: n.Private})
		if n.Private != nil {
			return n, c.notifyOwner(n)
		}
		var routes []Route
		for _, surface := range e.config.Surfaces {
			route, err := c.routeToOwner(surface, n.Agent, n.OwnerID)
			if err != nil {
				return nil, err
			}
			routes = append(routes, route)
		}
		return n, c.notify(n, routes)
	})
}

// checkNotificationRate counts in the database, so that ten means ten across all nodes.
func (c *commit) checkNotificationRate(kind NotificationKind) error {
	if err := c.lockAgent(); err != nil {
		return err
	}
	sent, err := c.Notifications().SentSince(c.actor.Key.Agent, kind, c.now.Add(-time.Minute))
	if err != nil || len(sent) < NotificationsPerMinute {
		return err
	}
	wait := sent[len(sent)-NotificationsPerMinute].Add(time.Minute).Sub(c.now)
	return refuse.TooOften(wait, "%s has sent %s in the last minute, which is the limit. Wait %s, or sum them up in one.",
		c.actor.Key.Agent, plural.Count(len(sent), string(kind)), (wait + time.Second - 1).Truncate(time.Second))
}

// warning starts a notification of ours about an open review.
func (r *Review) warning() *Notification {
	return &Notification{ID: identity.NewID("ntf"), Agent: r.Agent, Session: r.Session.ID, ReviewID: r.ID, Body: clip.Line(r.Question, 300), Level: LevelWarning, Private: r.Readers()}
}

func (c *commit) notify(n *Notification, routes []Route) error { return c.notifyAfter(0, n, routes) }

func (c *commit) notifyAfter(delay time.Duration, n *Notification, routes []Route) error {
	n.CreatedAt = c.now
	if err := c.Notifications().Insert(n); err != nil {
		return err
	}
	notice := Delivery{Kind: DeliverNotice, ReviewID: n.ReviewID, NotificationID: n.ID, Agent: n.Agent, Wanted: 1, NextAt: c.now.Add(delay)}
	switch n.Kind {
	case NotificationEscalation, NotificationReminder:
		notice.Priority = PriorityWaiting
	case NotificationUnapproved, NotificationPaused, NotificationResumed:
		notice.Priority, notice.Alone = PriorityLive, true
	default:
		notice.Priority, notice.Alone = PriorityNews, n.Kind == NotificationDigest || n.Level == LevelWarning || n.Level == LevelError
	}
	notice.Alone = notice.Alone || n.Private != nil
	for _, notice.Route = range routes {
		if err := c.want(notice); err != nil {
			return err
		}
	}
	return nil
}

// Notification gives people and the operator one notification.
func (e *Engine) Notification(ctx context.Context, actor identity.Actor, id string) (*Notification, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	tx := e.store.Reader(ctx)
	n, err := tx.Notifications().Get(id)
	if err == nil && !actor.IsOperator() {
		var readers privacy.Circle
		if readers, err = readersOf(tx, n.ReviewID, n.ID); err == nil {
			err = e.admitTo(tx, actor, readers)
		}
	}
	if err != nil {
		return nil, refuse.OrNotFound(err, "There is no notification %q.", clip.Line(id, 60))
	}
	return n, nil
}
