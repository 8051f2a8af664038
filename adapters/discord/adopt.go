package discord

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"
)

const (
	historyPage  = 100
	historyPages = 10
	// clockSkew is how far Discord's clock may be behind ours.
	clockSkew = 5 * time.Minute
)

// nonce names the next message to be posted.
func (a *attempt) nonce() string { return a.message.Key + strconv.Itoa(a.state.Count) }

// mark is the nonce as a component ID, which Discord keeps for good, while it forgets a nonce within minutes.
func (a *attempt) mark() uint32 {
	sum := sha256.Sum256([]byte(a.nonce()))
	return binary.BigEndian.Uint32(sum[:])>>2 | 1<<30
}

// isMarked recognises the next message to be posted, as a card or as its announcement.
func (a *attempt) isMarked(m received) bool {
	if len(m.Components) != 1 {
		return false
	}
	top := m.Components[0]
	return top.ID == a.mark() || top.Type == typeRow && len(top.Components) == 1 && top.Components[0].CustomID == a.nonce()
}

// adoptUnrecorded records the message that an earlier attempt posted without hearing back. A card that belongs in a
// thread may have gone to the channel instead, so it looks in both.
func (a *attempt) adoptUnrecorded(ctx context.Context) error {
	if a.message.UnsureSince.IsZero() {
		return nil
	}
	for _, channel := range []string{a.thread, a.state.Channel} {
		if channel == "" {
			continue
		}
		found, err := a.findMarked(ctx, channel)
		if found != nil {
			return a.record(ctx, *found)
		}
		outOfReach := refusedWith(err, discordgo.ErrCodeUnknownChannel, discordgo.ErrCodeMissingAccess, discordgo.ErrCodeMissingPermissions)
		if err != nil && (!outOfReach || channel != a.thread && !a.message.OnlyIfPosted) {
			return err
		}
	}
	return nil
}

func (a *attempt) findMarked(ctx context.Context, channel string) (*received, error) {
	list := route(http.MethodGet, "channels", channel, "messages")
	list.query = url.Values{"limit": {strconv.Itoa(historyPage)}}
	for range historyPages {
		page, err := fetch[[]received](ctx, a.api, list)
		if err != nil {
			return nil, err
		}
		for _, m := range slices.Backward(page) {
			if a.isMarked(m) {
				return &m, nil
			}
		}
		if len(page) < historyPage || page[len(page)-1].Timestamp.Before(a.message.UnsureSince.Add(-clockSkew)) {
			break
		}
		list.query.Set("before", page[len(page)-1].ID)
	}
	return nil, nil
}
