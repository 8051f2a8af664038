package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
)

// state records the messages of one card.
type state struct {
	// Channel is where they landed, which for a direct message is not the ID that they were sent to.
	Channel string `json:"channel,omitempty"`
	// Parts holds the timestamp of each, which is its ID.
	Parts []string `json:"parts,omitempty"`
	// Thread is the timestamp of the message in whose thread they are, or were about to be posted.
	Thread string `json:"thread,omitempty"`
	// Broadcast counts the parts, from the first, that show in the channel too.
	Broadcast int `json:"broadcast,omitempty"`
	// Small is set once Slack has refused a part as too long.
	Small bool    `json:"small,omitempty"`
	Files sharing `json:"files,omitzero"`
}

func readState(raw json.RawMessage) (st state, err error) {
	if len(raw) > 0 {
		if err = json.Unmarshal(raw, &st); err != nil {
			err = fmt.Errorf("reading the record of a Slack card: %w", err)
		}
	}
	return st, err
}

// attempt is one call of Show.
type attempt struct {
	*Surface
	delivery.Message
	state state
	// threads are where the next part may go, before it goes in the channel.
	threads []string
}

// Show makes one attempt to have a route show a card.
func (s *Surface) Show(ctx context.Context, m delivery.Message) error {
	recorded, err := readState(m.State)
	if err != nil {
		return err
	}
	a := &attempt{Surface: s, Message: m, state: recorded}
	if err := a.chooseThreads(); err != nil {
		return err
	}
	err = a.run(ctx)
	s.health.sawCall(err)
	return a.explain(err)
}

func (a *attempt) run(ctx context.Context) error {
	if !a.UnsureSince.IsZero() {
		if err := a.adopt(ctx); err != nil {
			return err
		}
	}
	if a.OnlyIfPosted {
		if len(a.state.Parts) == 0 {
			return nil
		}
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	if err := a.shareFiles(ctx); err != nil {
		return err
	}
	err := a.reconcile(ctx)
	if refusedWith(err, "msg_blocks_too_long") && !a.state.Small {
		a.state.Small = true
		err = a.reconcile(ctx)
	}
	if refusedWith(err, "message_not_found") {
		if err := a.trim(ctx, 0); err != nil {
			return err
		}
	}
	return err
}

// postError and ownError tell the steps whose failures are not like the others. An ownError is none of Slack's.
type (
	postError struct{ error }
	ownError  struct{ error }
)

func (e postError) Unwrap() error { return e.error }

func (a *attempt) explain(err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[ownError](err); ok {
		return own.error
	}
	if explained, ok := errors.AsType[*delivery.Failure](err); ok {
		return explained
	}
	if refusedWith(err, "message_not_found") {
		return &delivery.Failure{Problem: "The card was deleted in Slack.", Gone: true}
	}
	f := failure(err, a.channel())
	if _, ok := errors.AsType[postError](err); ok {
		f.Everywhere = false // Slack limits posts by channel.
	}
	return f
}

func (a *attempt) channel() string {
	return cmp.Or(a.state.Channel, a.Route.User, a.Route.Channel, a.config.Channel)
}

func (a *attempt) reconcile(ctx context.Context) error {
	size := maxMessageSize
	if a.state.Small {
		size /= 2
	}
	parts := split(a.Card, a.Key, size)
	for i, blocks := range parts {
		text := notification(a.Card)
		if i > 0 {
			text = notification(card.Card{Summary: a.Card.Summary}) // One ping is enough.
		}
		content := slack.MsgOptionCompose(slack.MsgOptionBlocks(blocks...), slack.MsgOptionText(text, false), slack.MsgOptionParse(false))
		var err error
		if i < len(a.state.Parts) {
			err = a.edit(ctx, a.state.Parts[i], content)
		} else {
			err = a.post(ctx, content)
		}
		if err != nil {
			return err
		}
	}
	if err := a.trim(ctx, len(parts)); err != nil {
		return err
	}
	return a.broadcast(ctx)
}

func (a *attempt) edit(ctx context.Context, ts string, content slack.MsgOption) error {
	_, edited, _, err := a.api.UpdateMessageContext(ctx, a.channel(), ts, content)
	if err == nil && edited == "" {
		return errNoTimestamp
	}
	return err
}

func (a *attempt) post(ctx context.Context, content slack.MsgOption) error {
	return a.inThread(ctx, func() error {
		options := []slack.MsgOption{content, slack.MsgOptionMetadata(a.mark()), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl()}
		broadcast := a.Broadcast && a.state.Thread != "" && a.state.Broadcast == len(a.state.Parts)
		if a.state.Thread != "" {
			options = append(options, slack.MsgOptionTS(a.state.Thread))
		}
		if broadcast {
			options = append(options, slack.MsgOptionBroadcast())
		}
		channel, ts, err := a.api.PostMessageContext(ctx, a.channel(), options...)
		switch {
		case err != nil:
			return postError{err}
		case ts == "":
			return errNoTimestamp
		}
		return a.record(ctx, channel, ts, broadcast)
	})
}

// trim deletes the parts beyond the first keep.
func (a *attempt) trim(ctx context.Context, keep int) error {
	for last := len(a.state.Parts) - 1; last >= keep; last-- {
		_, _, err := a.api.DeleteMessageContext(ctx, a.channel(), a.state.Parts[last])
		if err != nil && !refusedWith(err, "message_not_found") {
			return err
		}
		a.state.Parts, a.state.Broadcast = a.state.Parts[:last], min(a.state.Broadcast, last)
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) record(ctx context.Context, channel, ts string, broadcast bool) error {
	if broadcast {
		a.state.Broadcast++
	}
	a.state.Channel, a.state.Parts = channel, append(a.state.Parts, ts)
	return a.save(ctx)
}

func (a *attempt) save(ctx context.Context) error {
	encoded, err := json.Marshal(a.state)
	if err == nil {
		err = a.Save(ctx, encoded)
	}
	if err != nil {
		return ownError{err}
	}
	return nil
}
