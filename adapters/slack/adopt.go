package slack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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
	channel, ts, err := a.find(ctx)
	switch {
	case err != nil && !passing(err):
		// A second copy is better than none: either one decides the same review, once.
		a.log.Warn("Can't look for a card that may be posted already", "error", failure(err, channel))
		return nil
	case err != nil || ts == "":
		return err
	}
	return a.record(ctx, channel, ts)
}

func (a *attempt) find(ctx context.Context) (channel, ts string, err error) {
	channel = a.channel()
	self, err := a.directory.self(ctx)
	if err != nil {
		return channel, "", err
	}
	if channel == a.Route.User {
		direct, _, _, err := a.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{channel}})
		if err != nil || direct == nil {
			return channel, "", err
		}
		channel = direct.ID
	}
	if a.thread != "" {
		ts, err = a.search(self.BotID, func(cursor string) ([]slack.Message, string, error) { return a.repliesPage(ctx, channel, cursor) })
		if ts != "" || err != nil && !refusedWith(err, "thread_not_found") {
			return channel, ts, err
		}
	}
	ts, err = a.search(self.BotID, func(cursor string) ([]slack.Message, string, error) { return a.historyPage(ctx, channel, cursor) })
	return channel, ts, err
}

// search takes only our own bot's messages: anyone can read a mark and copy it.
func (a *attempt) search(botID string, page func(cursor string) ([]slack.Message, string, error)) (string, error) {
	cursor := ""
	for range searchPages {
		messages, next, err := page(cursor)
		for _, m := range messages {
			if m.BotID == botID && m.Metadata.EventType == markType && m.Metadata.EventPayload[markField] == a.nextPart() {
				return m.Timestamp, nil
			}
		}
		if cursor = next; err != nil || cursor == "" {
			return "", err
		}
	}
	return "", nil
}

func (a *attempt) repliesPage(ctx context.Context, channel, cursor string) ([]slack.Message, string, error) {
	messages, _, next, err := a.api.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{
		ChannelID: channel, Timestamp: a.thread, Cursor: cursor, Limit: searchPageSize, IncludeAllMetadata: true,
	})
	return messages, next, err
}

// historyPage reads back from the newest message, and ends with the page that reaches the doubtful attempt.
func (a *attempt) historyPage(ctx context.Context, channel, cursor string) ([]slack.Message, string, error) {
	page, err := a.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
		ChannelID: channel, Cursor: cursor, Limit: searchPageSize, IncludeAllMetadata: true,
	})
	if err != nil {
		return nil, "", err
	}
	if count := len(page.Messages); count > 0 {
		oldest, err := strconv.ParseFloat(page.Messages[count-1].Timestamp, 64)
		if err == nil && int64(oldest) < a.UnsureSince.Add(-clockSlack).Unix() {
			return page.Messages, "", nil
		}
	}
	return page.Messages, page.ResponseMetaData.NextCursor, nil
}
