package slack

import (
	"context"
	"net/url"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// recipient is the user who acted, and the two ways to reach them.
type recipient struct{ responseURL, channel, user string }

// privateMessage asks for no preview, which would have Slack fetch a sign-in link.
func privateMessage(c card.Card) *slack.WebhookMessage {
	return &slack.WebhookMessage{
		ResponseType: slack.ResponseTypeEphemeral, Text: notification(c), Blocks: &slack.Blocks{BlockSet: draw(c)},
		UnfurlLinks: new(false), UnfurlMedia: new(false),
	}
}

// whisper shows a message to one user. The response URL needs no access to the channel, but only the API
// is documented to reach into a thread. Each stands in for the other.
func (s *Surface) whisper(ctx context.Context, to recipient, message *slack.WebhookMessage) {
	respond := func() bool {
		return s.leadsToSlack(to.responseURL) && slack.PostWebhookCustomHTTPContext(ctx, to.responseURL, s.http, message) == nil
	}
	options := []slack.MsgOption{slack.MsgOptionBlocks(message.Blocks.BlockSet...), slack.MsgOptionText(message.Text, false), slack.MsgOptionParse(false)}
	inThread := message.ThreadTimestamp != ""
	if inThread {
		options = append(options, slack.MsgOptionTS(message.ThreadTimestamp))
	} else if respond() {
		return
	}
	if _, err := s.api.PostEphemeralContext(ctx, to.channel, to.user, options...); err != nil && (!inThread || !respond()) {
		s.log.Warn("Can't reply to a user", "user", to.user, "error", failure(err, to.channel))
	}
}

func (s *Surface) leadsToSlack(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	if u.Scheme == s.apiURL.Scheme && u.Host == s.apiURL.Host {
		return true
	}
	return u.Scheme == "https" && (strings.HasSuffix(u.Host, ".slack.com") || strings.HasSuffix(u.Host, ".slack-gov.com"))
}
