package review

import (
	"context"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

// MarkNotificationRead marks one notification as read for a person, and with older set all that came before it too.
// Marking it again changes nothing.
func (e *Engine) MarkNotificationRead(ctx context.Context, actor identity.Actor, id string, older bool) (*Notification, error) {
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	n, err := e.Notification(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	if older {
		return n, e.Identity().MarkRead(ctx, actor, n.CreatedAt)
	}
	return n, e.write(ctx, actor, func(c *commit) error {
		marked, err := c.Notifications().MarkRead(n.ID, actor.Person.ID)
		if marked {
			// The event does not say which, since a private one is not for every reader of the record.
			c.record(ledger.Event{Type: ledger.EventPersonChanged, Subject: actor.Person.ID, Summary: actor.Person.Name + " read a notification"})
		}
		return err
	})
}
