package discord

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/clip"
)

// https://discord.com/developers/docs/topics/threads
const (
	maxThreadName = 100
	// threadMinutes is how long a thread stays in the channel list after its last message.
	threadMinutes = 24 * 60
	// longestThreadWait is the longest rate limit that cards sit out for the sake of their thread.
	longestThreadWait = 5 * time.Second

	codeThreadFull     = 30033
	codeThreadArchived = 50083
	codeHasThread      = 160004
	codeThreadLocked   = 160005
)

// place is a thread, or a message in one.
type place struct {
	Thread  string `json:"thread"`
	Message string `json:"message,omitempty"`
}

// link is an address that Discord's clients draw as the thread's name, and open themselves.
func (p place) link(guild string) card.Line {
	label, url := "Thread: ", "https://discord.com/channels/"+guild+"/"+p.Thread
	if p.Message != "" {
		label, url = "Card: ", url+"/"+p.Message
	}
	return card.Line{{Text: label}, {Kind: card.Address, Text: url, URL: url}}
}

// choosePlace settles where a card that is not yet posted goes. A reply follows the card above it.
// A message can't show in both a thread and its channel, so a broadcast goes in the channel and points to the thread.
func (a *attempt) choosePlace() {
	var belongs place
	if head := recordOf(a.message.Thread); head.Channel == a.state.Channel {
		belongs.Thread = head.Thread
	}
	if above := recordOf(a.message.Under); len(above.Parts) > 0 {
		belongs = place{}
		if above.Parent == a.state.Channel {
			belongs = place{Thread: above.Channel, Message: above.Parts[0].ID}
		}
	}
	if a.message.Broadcast {
		a.state.About = belongs
	} else {
		a.thread = belongs.Thread
	}
}

// card is the card to draw, with the way to its thread if it stands outside that.
func (a *attempt) card() card.Card {
	c := a.message.Card
	if a.state.About.Thread == "" {
		return c
	}
	if len(c.Footer) > 0 {
		c.Footer = slices.Concat(c.Footer, card.Line{{Text: " · "}})
	}
	c.Footer = slices.Concat(c.Footer, a.state.About.link(a.config.Guild))
	return c
}

// postInPlace posts the next message: the first in its thread, or in the channel if the thread takes none, and the rest beside it.
func (a *attempt) postInPlace(ctx context.Context, container component) (received, error) {
	if len(a.state.Parts) > 0 || a.thread == "" || a.refused.lately(a.thread) {
		return a.postIn(ctx, a.state.Channel, container)
	}
	got, refusal := a.postIn(ctx, a.thread, container)
	if !refusedWith(refusal, discordgo.ErrCodeUnknownChannel, discordgo.ErrCodeMissingAccess, discordgo.ErrCodeMissingPermissions,
		codeThreadFull, codeThreadArchived, codeThreadLocked) {
		return got, refusal
	}
	got, err := a.postIn(ctx, a.state.Channel, container)
	if err == nil { // Only now is it known that the fault lies with the thread.
		a.refused.note(a.thread, refusalMemory)
		a.log.Info("A thread takes no messages, so its cards go in the channel", "thread", a.thread, "error", refusal)
	}
	return got, err
}

// startThread makes a head's thread. Where Discord refuses, a later edit of the head tries again.
func (a *attempt) startThread(ctx context.Context) error {
	head := a.state.Parts[0].ID
	if a.message.ThreadName == "" || a.message.Route.User != "" || a.state.Thread != "" || a.refused.lately(a.state.Channel) || a.refused.lately(head) {
		return nil
	}
	_, err := a.api.do(ctx, withBody(a.messages(http.MethodPost, head, "threads"), struct {
		Name    string `json:"name"`
		Minutes int    `json:"auto_archive_duration"`
	}{clip.To(cmp.Or(strings.TrimSpace(a.message.ThreadName), "Session"), maxThreadName, size), threadMinutes}))
	if err != nil && !refusedWith(err, codeHasThread) {
		return a.goWithoutThread(head, err)
	}
	a.state.Thread = head // A thread has the ID of the message that it starts from.
	return a.save(ctx)
}

// goWithoutThread returns only an error that another attempt may soon get past, or that concerns the head itself.
func (a *attempt) goWithoutThread(head string, err error) error {
	r, answered := errors.AsType[*refusal](err)
	if !answered || r.status == http.StatusUnauthorized || refusedWith(err, discordgo.ErrCodeUnknownMessage, discordgo.ErrCodeUnknownChannel) {
		return err
	}
	switch failure := explain(err, "thread"); {
	case failure.RetryAfter > longestThreadWait && !failure.Everywhere:
		a.refused.note(a.state.Channel, failure.RetryAfter)
	case !failure.Lasting:
		return err
	case refusedWith(err, discordgo.ErrCodeMissingAccess, discordgo.ErrCodeMissingPermissions, discordgo.ErrCodeCannotExecuteActionOnThisChannelType):
		a.refused.note(a.state.Channel, refusalMemory)
	default:
		a.refused.note(head, refusalMemory)
	}
	a.log.Info("Could not start a thread, so cards go in the channel; see `countersign doctor`", "channel", a.state.Channel, "error", err)
	return nil
}

// reopening makes an edit, and makes it again if the thread had to be taken out of the archive first.
func (a *attempt) reopening(ctx context.Context, edit func() error) error {
	archived := edit()
	if !refusedWith(archived, codeThreadArchived) {
		return archived
	}
	_, err := a.api.do(ctx, withBody(route(http.MethodPatch, "channels", a.state.Channel), struct {
		Archived bool `json:"archived"`
	}{false}))
	switch {
	case err == nil:
		return edit()
	case refusedWith(err, discordgo.ErrCodeMissingAccess, discordgo.ErrCodeMissingPermissions):
		return archived
	}
	return err
}

// callUnheard mentions a card's roles in the channel, where their size does not matter.
func (a *attempt) callUnheard(ctx context.Context) error {
	if !a.state.Unheard {
		return nil
	}
	call := a.message.Card
	call.Mentions = slices.DeleteFunc(slices.Clone(call.Mentions), func(m card.Mention) bool { return !m.Group })
	if len(call.Mentions) > 0 {
		m := plainMessage(call, place{Thread: a.state.Channel, Message: a.state.Parts[0].ID}.link(a.config.Guild))
		m.Nonce, m.EnforceNonce = a.message.Key+"call", true
		if _, err := a.api.do(ctx, m.as(route(http.MethodPost, "channels", a.state.Parent, "messages"))); err != nil {
			return err
		}
	}
	a.state.Unheard = false
	return a.save(ctx)
}
