package hook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// unlessPaused is for the few answers that let a call go on with no fresh verdict, which would have said that the agent is paused.
func (c *carrier) unlessPaused(ctx context.Context, a answer) (answer, error) {
	me, err := promptly(ctx, c.api.Me)
	switch {
	case err != nil:
		return answer{}, err
	case me.Paused != nil:
		return paused(me.Paused), nil
	}
	return a, nil
}

func paused(p *client.Pause) answer { return answer{reason: p.Denial()} }
