package feed

import (
	"context"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// WaitingMessages lists, for people, what they wrote to a session that its agent has yet to collect.
func (f *Feed) WaitingMessages(ctx context.Context, actor identity.Actor, agent, sessionID string) ([]review.Message, error) {
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	session, err := refuse.OrNil(f.store.Reader(ctx).Sessions().Get(agent, sessionID))
	if session == nil {
		return nil, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	return session.MessagesFor(viewer), err
}
