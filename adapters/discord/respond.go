package discord

import (
	"context"
	"encoding/json"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// maxPromptFile is the largest file that is uploaded within the three seconds. A larger one follows by itself.
const maxPromptFile = 256 << 10

type response[T any] struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data T                                 `json:"data,omitzero"`
}

type deferral struct {
	Flags int `json:"flags"`
}

// exchange is our side of one interaction. It never changes what a public card says: the delivery worker does that.
type exchange struct {
	api *api
	in  interaction
	// answered is told once the first response is dealt with: its body, if it is to go back over HTTP, or else nil.
	answered func(body json.RawMessage)
	overHTTP bool
}

// respond decides first and speaks after. Only if that is slow does it ask Discord for more time, which claims nothing.
func (s *Surface) respond(ctx context.Context, e exchange) {
	defer e.answered(nil)
	started := time.Now()
	ready := make(chan *bot.Reply, 1)
	go func() {
		defer close(ready)
		defer s.survive()
		ready <- s.converse(ctx, e.in)
	}()
	var reply *bot.Reply
	var err error
	select {
	case reply = <-ready:
		err = e.replyAtOnce(ctx, reply)
		if refusedWith(err, discordgo.ErrCodeInteractionHasAlreadyBeenAcknowledged) && time.Since(started) > s.timing.patience/2 {
			err = e.replyLate(ctx, reply) // A node that was still waiting for its claim has asked for more time.
		}
	case <-time.After(s.timing.patience):
		// Whether this worked shows in the reply that follows.
		_ = e.askForTime(ctx)
		e.answered(nil)
		reply = <-ready
		err = e.replyLate(ctx, reply)
	}
	if err != nil && !refusedWith(err, discordgo.ErrCodeInteractionHasAlreadyBeenAcknowledged) {
		s.log.Warn("Could not reply to a person; what they decided is stored", "interaction", e.in.ID, "error", err)
	}
	if reply != nil && e.in.fromMenu() && !e.in.inPrivateCard() { // The reply has replaced a private card.
		if err := e.clearMenu(ctx); err != nil {
			s.log.Debug("Could not clear a card's menu", "interaction", e.in.ID, "error", err)
		}
	}
}

// survive keeps one interaction's panic from ending the server.
func (s *Surface) survive() {
	if cause := recover(); cause != nil {
		s.log.Error("Handling an interaction panicked", "cause", cause, "stack", string(debug.Stack()))
	}
}

func (e exchange) replyAtOnce(ctx context.Context, reply *bot.Reply) error {
	if reply == nil {
		return nil
	}
	if reply.Form != nil {
		return e.first(ctx, withBody(e.callback(), response[modal]{discordgo.InteractionResponseModal, layOutForm(*reply.Form)}), true)
	}
	messages := e.messages(*reply.Card)
	opening := response[message]{discordgo.InteractionResponseChannelMessageWithSource, messages[0].private()}
	if e.in.inPrivateCard() {
		opening = response[message]{discordgo.InteractionResponseUpdateMessage, messages[0]}
	}
	r := withBody(e.callback(), opening)
	r.files = messages[0].files
	if err := e.first(ctx, r, len(messages) == 1); err != nil {
		return err
	}
	return e.followUp(ctx, messages[1:])
}

// first sends the first response. Where more follows, it must be known to have arrived, which only the callback tells.
func (e exchange) first(ctx context.Context, r request, last bool) error {
	if e.overHTTP && last && r.files == nil {
		e.answered(r.body)
		return nil
	}
	_, err := e.api.do(ctx, r)
	e.answered(nil)
	return err
}

func (e exchange) askForTime(ctx context.Context) error {
	more := response[deferral]{discordgo.InteractionResponseDeferredChannelMessageWithSource, deferral{flagEphemeral}}
	if e.in.inPrivateCard() {
		more = response[deferral]{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	}
	_, err := e.api.do(ctx, withBody(e.callback(), more))
	return err
}

func (e exchange) replyLate(ctx context.Context, reply *bot.Reply) error {
	if reply == nil {
		return nil
	}
	c := reply.Card
	if reply.Form != nil {
		// A modal can only be the first response.
		c = &card.Card{Tone: card.Warning, Title: card.Line{{Text: "The form took too long to open, and nothing was decided. Press the button again."}}}
		if e.in.inPrivateCard() {
			return e.followUp(ctx, e.messages(*c))
		}
	}
	messages := e.messages(*c)
	if err := e.webhook(ctx, messages[0], http.MethodPatch, "messages", "@original"); err != nil {
		return err
	}
	return e.followUp(ctx, messages[1:])
}

func (e exchange) followUp(ctx context.Context, messages []message) error {
	for _, m := range messages {
		if err := e.webhook(ctx, m.private(), http.MethodPost); err != nil {
			return err
		}
	}
	return nil
}

// messages draws a private card. A file that has to follow by itself is sent on opening, not with every page.
func (e exchange) messages(c card.Card) []message {
	var messages []message
	c.Attachments = nil // A reply has no way to read them.
	// A private card's menu could not be cleared after it opened a form.
	parts := layOut(menuAsButtons(c.FoldMenu()))
	for _, container := range parts {
		messages = append(messages, newMessage(container))
	}
	if c.File == nil {
		return messages
	}
	last := len(parts) - 1
	roomy := component{Components: []component{parts[last]}}.fits()
	if roomy && len(c.File.Text) <= maxPromptFile {
		messages[last] = messages[last].withFile(*c.File)
	} else if !e.in.inPrivateCard() {
		messages = append(messages, newMessage().withFile(*c.File))
	}
	return messages
}

func (e exchange) callback() request {
	r := route(http.MethodPost, "interactions", e.in.ID, e.in.Token, "callback")
	r.anonymous = true
	return r
}

func (e exchange) webhook(ctx context.Context, m message, method string, path ...string) error {
	r := m.as(route(method, append([]string{"webhooks", e.in.AppID, e.in.Token}, path...)...))
	r.anonymous = true
	_, err := e.api.do(ctx, r)
	return err
}
