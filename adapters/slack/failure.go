package slack

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/delivery"
)

const (
	// blindWait follows a rate limit that names no time.
	blindWait = 10 * time.Second

	fixBotToken = "Set COUNTERSIGN_SLACK_BOT_TOKEN to the Bot User OAuth Token from the app's OAuth & Permissions page."
	fixAppToken = "Turn on Socket Mode in the app's settings, and set COUNTERSIGN_SLACK_APP_TOKEN to an app-level token with the scope connections:write."
	fixInvite   = "Type /invite @Countersign in that channel."
	fixScopes   = "Add that under Bot Token Scopes on the app's OAuth & Permissions page, and reinstall the app."
)

// errNoTimestamp stands for a bare {"ok": false}, which slack-go takes for success.
var errNoTimestamp = errors.New("the reply names no message")

// refusedWith reports whether Slack answered with one of the error codes.
func refusedWith(err error, codes ...string) bool {
	refusal, ok := errors.AsType[slack.SlackErrorResponse](err)
	return ok && slices.Contains(codes, refusal.Err)
}

func tokenRefused(err error) bool {
	return refusedWith(err, "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type")
}

// failure says what went wrong with a call about a channel, in words that hold no secret.
func failure(err error, channel string) *delivery.Failure {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return rateLimited(limited.RetryAfter)
	}
	if status, ok := errors.AsType[slack.StatusCodeError](err); ok {
		return statusFailure(status.Code)
	}
	if refusal, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		return refusalFailure(refusal, channel)
	}
	// The URL is left out, since a response URL is a credential.
	if transport, ok := errors.AsType[*url.Error](err); ok {
		err = transport.Err
	}
	return &delivery.Failure{Problem: fmt.Sprintf("Slack did not answer properly: %v.", err)}
}

func rateLimited(wait time.Duration) *delivery.Failure {
	return &delivery.Failure{Problem: "Slack is limiting our rate.", RetryAfter: max(wait, time.Second), Everywhere: true}
}

func statusFailure(status int) *delivery.Failure {
	problem := fmt.Sprintf("Slack answered with HTTP %d.", status)
	switch {
	case status == http.StatusTooManyRequests:
		return rateLimited(blindWait)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return &delivery.Failure{Problem: problem}
	}
	return lasting(problem, "Check COUNTERSIGN_SLACK_API_URL and any proxy on the way.")
}

func refusalFailure(refusal slack.SlackErrorResponse, channel string) *delivery.Failure {
	if tokenRefused(refusal) {
		return lasting("Slack refused the bot token ("+refusal.Err+").", fixBotToken)
	}
	switch code := refusal.Err; code {
	case "ratelimited", "rate_limited":
		return rateLimited(blindWait)
	case "missing_scope":
		return lasting("The Slack app lacks the scope "+refusal.Needed+".", fixScopes)
	case "not_in_channel":
		return lasting("The bot is not in the Slack channel "+channel+".", fixInvite)
	case "channel_not_found", "user_not_found":
		return lasting("Slack shows the bot no channel or user "+channel+".", "Check the ID. If it is a private channel, type /invite @Countersign there.")
	case "is_archived", "is_inactive":
		return lasting("The Slack channel "+channel+" is archived.", "Unarchive it, or send cards to another channel.")
	case "messages_tab_disabled":
		return lasting("The Slack app can't send direct messages.", "Turn on the Messages tab on the app's App Home page.")
	case "restricted_action", "restricted_action_read_only_channel", "restricted_action_thread_only_channel", "posting_to_channel_denied",
		"ekm_access_denied", "cant_update_message", "cant_delete_message", "edit_window_closed":
		return lasting("Slack does not let the bot write in "+channel+" ("+code+").", "Ask a workspace admin to let the app post and edit there.")
	case "invalid_blocks", "invalid_arguments", "msg_blocks_too_long", "msg_too_long", "block_mismatch", "no_text", "view_too_large":
		details := strings.Join(append([]string{code}, refusal.ResponseMetadata.Messages...), "; ")
		return lasting("Slack refused the card ("+details+").", "Answer on the web page, and report this as a bug.")
	case "not_enabled":
		return lasting("The Slack app has no Home tab.", "Turn it on on the app's App Home page.")
	case "plan_upgrade_required":
		return lasting("This Slack plan has no user groups.", "Take slack_group out of the policy, and put its members on the team under Settings → People.")
	}
	return &delivery.Failure{Problem: "Slack answered with the error " + refusal.Err + "."}
}

func lasting(problem, fix string) *delivery.Failure {
	return &delivery.Failure{Problem: problem, Fix: fix, Lasting: true}
}

// socketFailure is a failure to open a Socket Mode connection, which takes the other token.
func socketFailure(err error) *delivery.Failure {
	switch {
	case errors.Is(err, errSocketModeOff):
		return lasting("Socket Mode is off in the Slack app's settings, so no click arrives over it.",
			"Turn it on under Socket Mode there. Or take clicks over HTTP: set COUNTERSIGN_SLACK_SIGNING_SECRET, and leave out COUNTERSIGN_SLACK_APP_TOKEN.")
	case errors.Is(err, errTooManySockets):
		return lasting("Slack allows an app 10 Socket Mode connections, and this one has them all (too_many_websockets).",
			"Each node opens two. Stop other programs that use this app, or take clicks over HTTP with more than five nodes.")
	case errors.Is(err, errFlapping):
		return &delivery.Failure{Problem: "Socket Mode connections keep dropping as soon as they open.", Fix: "Check any proxy or firewall between this machine and Slack."}
	case tokenRefused(err) || refusedWith(err, "missing_scope"):
		return lasting("Slack refused the app-level token ("+err.Error()+").", fixAppToken)
	}
	return failure(err, "")
}
