package discord

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	// Discord resets the token of a bot that identifies 1,000 times in a day, over all its nodes. Resuming is free.
	identifyEvery = 10 * time.Minute
	identifyBurst = 20
	// resumeTries is how often in a row a session may fail to resume before a new one is started: its address may be gone.
	resumeTries = 5
)

// A session is what Discord needs to replay the events that a dropped connection missed. It is zero if there is none.
type session struct {
	ID        string `json:"session_id"`
	ResumeURL string `json:"resume_gateway_url"`
	// sequence is the number of the last event received.
	sequence int64
	// tries counts the attempts to resume it since one last worked.
	tries int
}

// superviseGateway keeps a connection open until ctx ends, or until Discord says that trying again is useless.
func (s *Surface) superviseGateway(ctx context.Context) {
	identifies := rate.NewLimiter(rate.Every(identifyEvery), identifyBurst)
	redial := backoff.Redial{Pauses: s.timing.retries}
	var current session
	var nextIdentify time.Time
	for pause := time.Duration(0); backoff.Sleep(ctx, pause) == nil; {
		current.tries++
		c := &connection{surface: s, session: &current}
		failure := c.run(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.note(&s.connection, failure); failure.Lasting {
			return
		}
		if c.identified {
			nextIdentify = time.Now().Add(identifies.Reserve().Delay())
		}
		if current.tries >= resumeTries {
			current = session{}
		}
		if pause = max(redial.Next(c.lasted()), failure.RetryAfter); current.ID == "" {
			pause = max(pause, time.Until(nextIdentify))
		}
	}
}
