package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/delivery"
)

// posted is the stored record of a card's messages.
type posted struct {
	// Channel holds all the parts. If that is a session's thread, Parent is the channel that the thread is in.
	Channel string `json:"channel"`
	Parent  string `json:"parent,omitempty"`
	Parts   []part `json:"parts"`
	// Count is how many messages the card has ever had, so that no nonce is used for two.
	Count int `json:"count"`
	// Thread is the thread that was started from this card.
	Thread string `json:"thread,omitempty"`
	// About is the thread, or the card in one, that this card points to from the channel.
	About place `json:"about,omitzero"`
	// Unheard says that the card's roles were not notified in the thread, and have yet to be in the channel.
	Unheard bool `json:"unheard,omitempty"`
}

type part struct {
	ID string `json:"id"`
	// Digest is what the message is known to show. It lets a long card resume after a rate limit.
	Digest string `json:"digest,omitempty"`
	// Files are the uploads that the message is known to hold.
	Files []listedFile `json:"files,omitempty"`
}

// received is a message as Discord returns it.
type received struct {
	ID         string      `json:"id"`
	Channel    string      `json:"channel_id"`
	Flags      int         `json:"flags"`
	Timestamp  time.Time   `json:"timestamp"`
	Components []component `json:"components"`
}

// attempt is one call of Show.
type attempt struct {
	*Surface
	message delivery.Message
	state   posted
	// thread is where the card's first message should go, if not in the channel.
	thread string
}

// Show implements bot.Surface.
func (s *Surface) Show(ctx context.Context, m delivery.Message) error {
	a := &attempt{Surface: s, message: m}
	if len(m.State) > 0 {
		if err := json.Unmarshal(m.State, &a.state); err != nil {
			return fmt.Errorf("reading the record of a Discord card: %w", err)
		}
	}
	// A card stays where it was posted, even after the default channel has changed.
	if len(a.state.Parts) == 0 && m.Route.User == "" {
		a.state.Channel = cmp.Or(m.Route.Channel, s.config.Channel)
		a.choosePlace()
	}
	err := a.reconcile(ctx)
	switch {
	case err == nil:
		return nil
	case len(a.state.Parts) > 0 && refusedWith(err, discordgo.ErrCodeUnknownMessage, discordgo.ErrCodeUnknownChannel):
		return a.abandon(ctx)
	case a.state.Parent != "" && refusedWith(err, codeThreadLocked, codeThreadArchived):
		return &delivery.Failure{Problem: "The card's thread in Discord is locked.", Gone: true}
	case m.Route.User != "":
		return explain(err, "user "+m.Route.User)
	}
	return explain(err, "channel "+cmp.Or(a.state.Parent, a.state.Channel))
}

func (a *attempt) reconcile(ctx context.Context) error {
	if err := a.openDirectChannel(ctx); err != nil {
		return err
	}
	if err := a.adoptUnrecorded(ctx); err != nil || a.message.OnlyIfPosted && len(a.state.Parts) == 0 {
		return err
	}
	if a.message.OnlyIfPosted {
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	wanted := layOut(a.card())
	for i, container := range wanted {
		var err error
		if i < len(a.state.Parts) {
			err = a.edit(ctx, i, container, len(wanted) == 1)
		} else {
			err = a.post(ctx, container)
		}
		if err != nil {
			return err
		}
	}
	if err := a.trim(ctx, len(wanted)); err != nil {
		return err
	}
	if err := a.callUnheard(ctx); err != nil {
		return err
	}
	return a.startThread(ctx)
}

func (a *attempt) openDirectChannel(ctx context.Context) error {
	if a.state.Channel != "" {
		return nil
	}
	channel, err := fetch[discordgo.Channel](ctx, a.api, withBody(route(http.MethodPost, "users", "@me", "channels"), struct {
		Recipient string `json:"recipient_id"`
	}{a.message.Route.User}))
	a.state.Channel = channel.ID
	return err
}

func (a *attempt) messages(method string, id ...string) request {
	return route(method, append([]string{"channels", a.state.Channel, "messages"}, id...)...)
}

func (a *attempt) post(ctx context.Context, container component) error {
	container.ID = a.mark()
	got, err := a.postInPlace(ctx, container)
	if err != nil {
		return orNoFiles(err, len(container.files()) > 0 && !a.announces())
	}
	if err := a.record(ctx, got); err != nil {
		return err
	}
	// It may be an announcement or, for a nonce that Discord knows, an earlier message with an older card.
	return a.edit(ctx, len(a.state.Parts)-1, container, false)
}

func (a *attempt) postIn(ctx context.Context, channel string, container component) (received, error) {
	send := func(replyTo *reference) (received, error) {
		m, err := a.opening(ctx, container)
		if err != nil {
			return received{}, err
		}
		m.Nonce, m.EnforceNonce, m.Reference = a.nonce(), true, replyTo
		return fetch[received](ctx, a.api, m.as(route(http.MethodPost, "channels", channel, "messages")))
	}
	got, err := send(a.replyTo(channel))
	if refusedWith(err, codeNeedsHistory) {
		return send(nil)
	}
	return got, err
}

// opening is what the next message is posted as. Only a card's first mentions anyone.
func (a *attempt) opening(ctx context.Context, container component) (message, error) {
	if a.announces() {
		return a.announcement(), nil
	}
	m, err := a.withFiles(ctx, container, nil)
	if len(a.state.Parts) == 0 {
		m.Mentions = mentionsOf(a.message.Card)
	}
	return m, err
}

// replyTo ties a later part to the first, since other cards may stand between them, and a first part to the card above it.
func (a *attempt) replyTo(channel string) *reference {
	above := a.state
	if len(above.Parts) == 0 {
		above = recordOf(a.message.Under)
	}
	if above.Channel != channel || len(above.Parts) == 0 {
		return nil
	}
	return &reference{MessageID: above.Parts[0].ID}
}

// recordOf reads another card's state. One that is missing or unreadable is a card with no messages.
func recordOf(state json.RawMessage) posted {
	var other posted
	if json.Unmarshal(state, &other) != nil {
		return posted{}
	}
	return other
}

// record believes the message about where it is: for a nonce that it knows, Discord may answer from another place.
func (a *attempt) record(ctx context.Context, m received) error {
	p := part{ID: m.ID}
	if len(m.Components) == 1 {
		p.Digest, p.Files = m.Components[0].digest(), m.Components[0].files()
	}
	if len(a.state.Parts) == 0 && m.Channel != "" && m.Channel != a.state.Channel {
		a.state.Parent, a.state.Channel = a.state.Channel, m.Channel
		a.state.Unheard = m.Flags&flagRolesUnheard != 0
	}
	a.state.Parts = append(a.state.Parts, p)
	a.state.Count++
	return a.save(ctx)
}

// edit forgets the digest, and the files that it drops, before the request, which may take effect even if it fails.
// A card of one message has no progress to keep, so its digest stays forgotten, which saves two writes for each edit.
func (a *attempt) edit(ctx context.Context, i int, container component, only bool) error {
	p, digest := &a.state.Parts[i], container.digest()
	if p.Digest == digest {
		return nil
	}
	if kept := container.keeps(p.Files); p.Digest != "" || len(kept) < len(p.Files) {
		p.Digest, p.Files = "", kept
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	didUpload, err := a.patch(ctx, i, container)
	if err != nil || only && !didUpload {
		return err
	}
	p.Digest = digest
	return a.save(ctx)
}

func (a *attempt) patch(ctx context.Context, i int, container component) (didUpload bool, err error) {
	p := &a.state.Parts[i]
	uploads := len(container.files()) > len(p.Files)
	var got received
	err = a.reopening(ctx, func() error {
		m, err := a.withFiles(ctx, container, p.Files)
		if i == 0 {
			m = m.replacingAnnouncement()
			m.Mentions = mentionsOf(a.message.Card) // An edit notifies nobody, but it does settle whom the message highlights.
		}
		if err == nil {
			got, err = fetch[received](ctx, a.api, m.as(a.messages(http.MethodPatch, p.ID)))
		}
		return err
	})
	if len(p.Files) > 0 && refusedWith(err, discordgo.ErrCodeInvalidFormBody) {
		p.Files = nil // Discord no longer has one of them, as when a moderator removed it.
		return a.patch(ctx, i, container)
	}
	if err == nil && uploads {
		p.Files = component{Components: got.Components}.files()
	}
	return uploads, orNoFiles(err, uploads)
}

// trim deletes the messages beyond those to keep, the last first, so that buttons never outlast their text.
func (a *attempt) trim(ctx context.Context, keep int) error {
	for last := len(a.state.Parts) - 1; last >= keep; last-- {
		if err := a.remove(ctx, a.state.Parts[last]); err != nil {
			return err
		}
		a.state.Parts = a.state.Parts[:last]
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) remove(ctx context.Context, p part) error {
	_, err := a.api.do(ctx, a.messages(http.MethodDelete, p.ID))
	if refusedWith(err, discordgo.ErrCodeUnknownMessage, discordgo.ErrCodeUnknownChannel) {
		return nil
	}
	return err
}

// abandon clears away what is left of a card that someone deleted a message of.
func (a *attempt) abandon(ctx context.Context) error {
	if len(a.state.Parts) > 1 {
		for i := range a.state.Parts {
			a.state.Parts[i].Digest = "" // If this attempt is cut short, the next must find them gone.
		}
		if err := a.save(ctx); err != nil {
			return err
		}
		for _, p := range slices.Backward(a.state.Parts) {
			if err := a.remove(ctx, p); err != nil {
				return explain(err, "channel "+a.state.Channel)
			}
		}
	}
	return &delivery.Failure{Problem: "The card was deleted from Discord.", Gone: true}
}

func (a *attempt) save(ctx context.Context) error {
	state, err := json.Marshal(a.state)
	if err != nil {
		return err
	}
	return a.message.Save(ctx, state)
}
