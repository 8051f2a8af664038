package discord

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/delivery"
)

const (
	historyPage  = 100
	historyPages = 10
	// clockSkew is how far Discord's clock may be behind ours.
	clockSkew = 5 * time.Minute
)

// posted is the stored record of a card's messages.
type posted struct {
	Channel string `json:"channel"`
	Parts   []part `json:"parts"`
	// Count is how many messages the card has ever had, so that no nonce is used for two.
	Count int `json:"count"`
}

type part struct {
	ID string `json:"id"`
	// Digest is what the message is known to show. It lets a long card resume after a rate limit.
	Digest string `json:"digest,omitempty"`
}

// received is a message as Discord returns it.
type received struct {
	ID         string      `json:"id"`
	Flags      int         `json:"flags"`
	Timestamp  time.Time   `json:"timestamp"`
	Components []component `json:"components"`
}

// attempt is one call of Show.
type attempt struct {
	api     *api
	message delivery.Message
	state   posted
}

// Show implements bot.Surface.
func (s *Surface) Show(ctx context.Context, m delivery.Message) error {
	a := &attempt{api: s.api, message: m}
	if len(m.State) > 0 {
		if err := json.Unmarshal(m.State, &a.state); err != nil {
			return fmt.Errorf("reading the record of a Discord card: %w", err)
		}
	}
	// A card stays where it was posted, even after the default channel has changed.
	if len(a.state.Parts) == 0 && m.Route.User == "" {
		a.state.Channel = cmp.Or(m.Route.Channel, s.config.Channel)
	}
	err := a.reconcile(ctx)
	switch {
	case err == nil:
		return nil
	case len(a.state.Parts) > 0 && refusedWith(err, discordgo.ErrCodeUnknownMessage, discordgo.ErrCodeUnknownChannel):
		return a.abandon(ctx)
	case m.Route.User != "":
		return explain(err, "user "+m.Route.User)
	}
	return explain(err, "channel "+a.state.Channel)
}

func (a *attempt) reconcile(ctx context.Context) error {
	if err := a.openDirectChannel(ctx); err != nil {
		return err
	}
	if err := a.adoptUnrecorded(ctx); err != nil {
		return err
	}
	wanted := layOut(a.message.Card)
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
	return a.trim(ctx, len(wanted))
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

// nonce names the next message to be posted.
func (a *attempt) nonce() string { return a.message.Key + strconv.Itoa(a.state.Count) }

// mark is the nonce as a component ID, which Discord keeps for good, while it forgets a nonce within minutes.
func (a *attempt) mark() uint32 {
	sum := sha256.Sum256([]byte(a.nonce()))
	return binary.BigEndian.Uint32(sum[:])>>2 | 1<<30
}

func (a *attempt) adoptUnrecorded(ctx context.Context) error {
	if a.message.UnsureSince.IsZero() {
		return nil
	}
	list, mark := a.messages(http.MethodGet), a.mark()
	list.query = url.Values{"limit": {strconv.Itoa(historyPage)}}
	for range historyPages {
		page, err := fetch[[]received](ctx, a.api, list)
		if err != nil {
			return err
		}
		for _, m := range slices.Backward(page) {
			if len(m.Components) == 1 && m.Components[0].ID == mark {
				return a.record(ctx, m)
			}
		}
		if len(page) < historyPage || page[len(page)-1].Timestamp.Before(a.message.UnsureSince.Add(-clockSkew)) {
			break
		}
		list.query.Set("before", page[len(page)-1].ID)
	}
	return nil
}

func (a *attempt) post(ctx context.Context, container component) error {
	container.ID = a.mark()
	m := newMessage(container)
	m.Nonce, m.EnforceNonce = a.nonce(), true
	if len(a.state.Parts) == 0 {
		m.Mentions, m.Reference = mentionsOf(a.message.Card), a.parent()
	} else {
		// Other cards may stand between this message and the first.
		m.Reference = &reference{MessageID: a.state.Parts[0].ID}
	}
	got, err := fetch[received](ctx, a.api, withBody(a.messages(http.MethodPost), m))
	if refusedWith(err, codeNeedsHistory) {
		m.Reference = nil
		got, err = fetch[received](ctx, a.api, withBody(a.messages(http.MethodPost), m))
	}
	if err != nil {
		return err
	}
	if err := a.record(ctx, got); err != nil {
		return err
	}
	// For a nonce that it knows, Discord returns the earlier message, which may show an older card.
	return a.edit(ctx, len(a.state.Parts)-1, container, false)
}

func (a *attempt) parent() *reference {
	var under posted
	if json.Unmarshal(a.message.Under, &under) != nil || under.Channel != a.state.Channel || len(under.Parts) == 0 {
		return nil
	}
	return &reference{MessageID: under.Parts[0].ID}
}

func (a *attempt) record(ctx context.Context, m received) error {
	p := part{ID: m.ID}
	if len(m.Components) == 1 {
		p.Digest = m.Components[0].digest()
	}
	a.state.Parts = append(a.state.Parts, p)
	a.state.Count++
	return a.save(ctx)
}

// edit forgets the digest before the request, which may take effect even if it fails. A card of one
// message has no progress to keep, so its digest stays forgotten, which saves two writes for each edit.
func (a *attempt) edit(ctx context.Context, i int, container component, only bool) error {
	p, digest := &a.state.Parts[i], container.digest()
	if p.Digest == digest {
		return nil
	}
	if p.Digest != "" {
		p.Digest = ""
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	if _, err := a.api.do(ctx, withBody(a.messages(http.MethodPatch, p.ID), newMessage(container))); err != nil || only {
		return err
	}
	p.Digest = digest
	return a.save(ctx)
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
