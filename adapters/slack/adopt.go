package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/slack-go/slack"
)

const (
	markType  = "countersign_card"
	markField = "part"
	// The search for a lost post covers this much, and allows for clocks that differ.
	searchPages    = 10
	searchPageSize = 200
	clockSlack     = time.Minute
)

// mark is what the next part to be posted can be found by, since Slack has no idempotency key.
func (a *attempt) mark() slack.SlackMetadata {
	return slack.SlackMetadata{EventType: markType, EventPayload: map[string]any{markField: a.nextPart()}}
}

func (a *attempt) nextPart() string { return fmt.Sprintf("%s-%d", a.Key, len(a.state.Parts)) }

// passing tells the faults that are worth waiting out from those, such as somebody's message that
// slack-go can't read, which would hold a card back for good.
func passing(err error) bool {
	_, unreached := errors.AsType[net.Error](err)
	status, _ := errors.AsType[slack.StatusCodeError](err)
	return unreached || errors.Is(err, context.Canceled) || errors.Is(err, io.ErrUnexpectedEOF) ||
		status.Code >= http.StatusInternalServerError || failure(err, "").RetryAfter > 0 ||
		refusedWith(err, "internal_error", "fatal_error", "service_unavailable", "request_timeout")
}

// adopt records the part that an earlier attempt posted without learning so, if there is one.
func (a *attempt) adopt(ctx context.Context) error {
	channel, found, err := a.find(ctx, a.UnsureSince, func(m slack.Message) bool {
		return m.Metadata.EventType == markType && m.Metadata.EventPayload[markField] == a.nextPart()
	})
	switch {
	case err != nil && !passing(err):
		// A second copy is better than none: either one decides the same review, once.
		a.log.Warn("Can't look for a card that may be posted already", "error", failure(err, channel))
		return nil
	case err != nil || found == nil:
		return err
	}
	if a.state.Thread, a.threads = "", nil; found.ThreadTimestamp != "" && found.ThreadTimestamp != found.Timestamp {
		a.state.Thread, a.threads = found.ThreadTimestamp, []string{found.ThreadTimestamp}
	}
	return a.record(ctx, channel, found.Timestamp, found.SubType == slack.MsgSubTypeThreadBroadcast)
}

// find looks for a message of ours in the thread that was last aimed at, and then in the channel.
func (a *attempt) find(ctx context.Context, since time.Time, wanted func(slack.Message) bool) (channel string, found *slack.Message, err error) {
	self, err := a.directory.self(ctx)
	if err != nil {
		return a.channel(), nil, err
	}
	if channel, err = a.conversationID(ctx); err != nil {
		return channel, nil, err
	}
	// Anyone can read a mark and copy it.
	ours := func(m slack.Message) bool { return (m.BotID == self.BotID || m.User == self.UserID) && wanted(m) }
	oldest := since.Add(-clockSlack).Unix()
	if thread := cmp.Or(a.state.Thread, a.nextThread()); thread != "" {
		found, err = search(ours, func(cursor string) ([]slack.Message, string, error) {
			return a.repliesPage(ctx, channel, thread, oldest, cursor)
		})
		if found != nil || err != nil && !refusedWith(err, "thread_not_found") {
			return channel, found, err
		}
	}
	found, err = search(ours, func(cursor string) ([]slack.Message, string, error) {
		return a.historyPage(ctx, channel, oldest, cursor)
	})
	return channel, found, err
}

// conversationID is the channel, or the direct conversation with the route's user. Only a post takes the user's own ID.
func (a *attempt) conversationID(ctx context.Context) (string, error) {
	channel := a.channel()
	if channel != a.Route.User {
		return channel, nil
	}
	direct, _, _, err := a.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{channel}})
	if err != nil || direct == nil {
		return channel, cmp.Or(err, errNoTimestamp)
	}
	a.state.Channel = direct.ID
	return direct.ID, nil
}

func search(wanted func(slack.Message) bool, page func(cursor string) ([]slack.Message, string, error)) (*slack.Message, error) {
	cursor := ""
	for range searchPages {
		messages, next, err := page(cursor)
		if i := slices.IndexFunc(messages, wanted); i >= 0 {
			return &messages[i], nil
		}
		if cursor = next; err != nil || cursor == "" {
			return nil, err
		}
	}
	return nil, nil
}

func (a *attempt) repliesPage(ctx context.Context, channel, thread string, oldest int64, cursor string) ([]slack.Message, string, error) {
	messages, _, next, err := a.api.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{
		ChannelID: channel, Timestamp: thread, Oldest: fmt.Sprintf("%d.000000", oldest), Cursor: cursor, Limit: searchPageSize, IncludeAllMetadata: true,
	})
	return messages, next, err
}

// historyPage reads back from the newest message, and ends with the page that reaches the doubtful attempt.
func (a *attempt) historyPage(ctx context.Context, channel string, oldest int64, cursor string) ([]slack.Message, string, error) {
	page, err := a.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
		ChannelID: channel, Cursor: cursor, Limit: searchPageSize, IncludeAllMetadata: true,
	})
	if err != nil {
		return nil, "", err
	}
	if count := len(page.Messages); count > 0 {
		reached, err := strconv.ParseFloat(page.Messages[count-1].Timestamp, 64)
		if err == nil && int64(reached) < oldest {
			return page.Messages, "", nil
		}
	}
	return page.Messages, page.ResponseMetaData.NextCursor, nil
}
