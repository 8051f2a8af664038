package discord

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
)

const (
	codeInvalidRecipient = 50033
	codeNoMutualGuilds   = 50278
	codeNeedsHistory     = 160002

	fixPermissions = "In the channel's settings, give the bot View Channel, Send Messages, Embed Links, Attach Files and Read Message History."
)

// explain says what an error means for an operator. The place is where the request went, such as "channel 123".
func explain(err error, place string) *delivery.Failure {
	var failure *delivery.Failure
	if errors.As(err, &failure) {
		return failure
	}
	var r *refusal
	if !errors.As(err, &r) {
		return &delivery.Failure{Problem: err.Error()}
	}
	switch {
	case r.status == http.StatusTooManyRequests:
		wait := time.Duration(r.RetryAfter * float64(time.Second))
		return &delivery.Failure{Problem: "Discord is limiting our rate.", RetryAfter: wait, Everywhere: r.Global}
	case r.status == http.StatusUnauthorized:
		return lasting("Discord refused the bot token.", fixToken)
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout:
		return &delivery.Failure{Problem: r.Error()}
	}
	return explainCode(r, place)
}

func explainCode(r *refusal, place string) *delivery.Failure {
	switch r.Code {
	case discordgo.ErrCodeUnknownChannel:
		return lasting("Discord has no "+place+".",
			"Correct COUNTERSIGN_DISCORD_CHANNEL, or the team's discord_channel in the policy. "+fmt.Sprintf(fixID, "channel"))
	case discordgo.ErrCodeMissingAccess:
		return lasting("The bot has no access to Discord "+place+".", "Invite it to the server. "+fixPermissions)
	case discordgo.ErrCodeMissingPermissions:
		return lasting("The bot lacks a permission in Discord "+place+".", fixPermissions)
	case discordgo.ErrCodeCannotSendMessagesToThisUser, codeNoMutualGuilds:
		return lasting("Discord "+place+" takes no direct messages from the bot.",
			"They can allow direct messages in the server's privacy settings, or run /"+bot.CommandName+" dm off.")
	case discordgo.ErrCodeUnknownUser, codeInvalidRecipient:
		return lasting("Discord has no "+place+".", "Correct that person's Discord ID, under Settings → People.")
	case codeThreadArchived, codeThreadLocked:
		return lasting("Discord "+place+" is a locked thread.", "Unlock it, or use a text channel.")
	case discordgo.ErrCodeMaximumNumberOfEditsToMessagesOlderThanOneHourReached:
		return &delivery.Failure{Problem: "Discord is limiting edits to old messages.", RetryAfter: time.Minute}
	case discordgo.ErrCodeInvalidFormBody:
		return lasting(r.Error(), "Check the IDs of the channel, people and roles. If they are right, report this as a bug in Countersign.")
	}
	return lasting(r.Error(), "Run `countersign doctor`.")
}

func lasting(problem, fix string) *delivery.Failure {
	return &delivery.Failure{Problem: problem, Fix: fix, Lasting: true}
}
