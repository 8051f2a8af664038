package slack

import (
	"context"
	"encoding/json"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
)

const (
	// socketCount is two because slack-go closes a connection before it opens the next, and Slack
	// does not repeat a click that finds none open.
	socketCount = 2
	// Reconnecting is ours, since slack-go waits up to 5 minutes, and gives up on some errors.
	firstPause = 100 * time.Millisecond
	lastPause  = 15 * time.Second
)

// persist calls try until it returns nil or ctx ends. It passes the pause that would follow a failure.
func persist(ctx context.Context, try func(pause *time.Duration) error) {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := try(&pause)
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(pause, failure(err, "").RetryAfter)):
		}
	}
}

func (s *Surface) keepSocket(ctx context.Context, slot int) {
	persist(ctx, func(pause *time.Duration) error {
		connected, err := s.runSocket(ctx, slot)
		if ctx.Err() != nil {
			s.health.sawSocket(slot, false, nil)
			return ctx.Err()
		}
		if connected {
			*pause = firstPause
		}
		if f := socketFailure(err); s.health.sawSocket(slot, false, f) {
			s.log.Error("Socket Mode is not connected", "error", f)
		}
		return err
	})
}

// runSocket serves one client until it fails to connect or ctx ends, and reports whether it was ever connected.
func (s *Surface) runSocket(ctx context.Context, slot int) (connected bool, err error) {
	client := socketmode.New(s.api)
	// The connection outlives ctx, so that clicks in progress are still acknowledged.
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	var runErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		runErr = client.RunContext(life)
	}()
	defer func() {
		hangUp()
		<-ended
	}()
	for {
		select {
		case <-ctx.Done():
			s.drain()
			return connected, ctx.Err()
		case <-ended:
			return connected, runErr
		case event := <-client.Events:
			if failed, ok := event.Data.(*slack.ConnectionErrorEvent); ok {
				return connected, failed.ErrorObj
			}
			connected = connected || event.Type == socketmode.EventTypeHello
			s.onSocketEvent(ctx, client, slot, event)
		}
	}
}

func (s *Surface) onSocketEvent(ctx context.Context, client *socketmode.Client, slot int, event socketmode.Event) {
	var handle handler
	switch data := event.Data.(type) {
	case slack.InteractionCallback:
		handle = func(ctx context.Context, ack acknowledge) { s.onInteraction(ctx, &data, ack) }
	case slack.SlashCommand:
		handle = func(ctx context.Context, ack acknowledge) { s.onCommand(ctx, data, ack) }
	case slackevents.EventsAPIEvent:
		handle = func(ctx context.Context, ack acknowledge) { s.onEvent(ctx, data, ack) }
	case *socketmode.ErrorBadMessage:
		s.log.Warn("Can't read a Socket Mode payload", "error", data.Cause)
	}
	switch {
	case handle != nil:
		s.spawn(ctx, func(ctx context.Context) {
			handle(ctx, func(body json.RawMessage) { s.ackSocket(ctx, client, event.Request.EnvelopeID, body) })
		})
	case event.Type == socketmode.EventTypeConnecting:
		s.health.sawSocket(slot, false, nil)
	case event.Type == socketmode.EventTypeHello:
		s.health.sawSocket(slot, true, nil)
		s.log.Info("Socket Mode is connected", "connections", event.Request.NumConnections)
	}
}

func (s *Surface) ackSocket(ctx context.Context, client *socketmode.Client, envelopeID string, body json.RawMessage) {
	response := socketmode.Response{EnvelopeID: envelopeID}
	if body != nil {
		response.Payload = body
	}
	if err := client.SendCtx(ctx, response); err != nil {
		s.log.Warn("Can't acknowledge a Socket Mode payload", "error", err)
	}
}
