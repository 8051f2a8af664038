package review

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

// ClaimForm is true the first time that a person sends the form with this ID, on any node. It is remembered until the time given.
func (e *Engine) ClaimForm(ctx context.Context, actor identity.Actor, id string, until time.Time) (bool, error) {
	if err := actor.MustBePerson(); err != nil {
		return false, err
	}
	return produce(ctx, e, actor, func(c *commit) (bool, error) {
		return c.Claims().Claim("form/"+actor.Person.ID+"/"+ledger.Digest(id), until)
	})
}

// ClaimInteraction is true for exactly one caller across nodes. A platform that hands each click to every node needs it.
func (e *Engine) ClaimInteraction(ctx context.Context, platform identity.Via, id string) (bool, error) {
	return produce(ctx, e, server, func(c *commit) (bool, error) {
		return c.Claims().Claim(string(platform)+"/"+id, c.now.Add(15*time.Minute))
	})
}
