package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
)

// A need is bot scopes, and what is lost without them.
type need struct {
	scopes   []string
	loss     string
	optional bool
}

func needs() []need {
	return []need{
		{[]string{"chat:write"}, "no card can be posted", false},
		{[]string{"users:read"}, "members can't be told from guests", false},
		{[]string{"commands"}, "/countersign does not work", true},
		{[]string{"files:write"}, "an agent's screenshots and files are not shown beside its card", true},
		{[]string{"users:read.email"}, "nobody is linked by email", true},
		{[]string{"usergroups:read"}, "slack_group in the policy adds nobody to a team", true},
		{[]string{"channels:history", "groups:history", "im:history", "im:write"}, "a crash while posting may leave a second copy of a card", true},
		{[]string{"channels:read", "groups:read"}, "doctor can't check every channel", true},
	}
}

// Doctor checks the tokens, the scopes, the default channel and the given further ones. It posts nothing.
func (s *Surface) Doctor(ctx context.Context, channels []string) []bot.Check {
	const name = "Slack bot token"
	self, err := s.api.AuthTestContext(ctx)
	if err != nil || self.TeamID == "" {
		return append([]bot.Check{failedCheck(name, failure(cmp.Or(err, errNoWorkspace), ""))}, s.checkAppToken(ctx)...)
	}
	granted := strings.FieldsFunc(self.Header.Get("X-OAuth-Scopes"), func(r rune) bool { return r == ',' || r == ' ' })
	checks := slices.Concat([]bot.Check{{Name: name}}, s.checkAppToken(ctx), checkScopes(granted))
	all := append([]string{s.config.Channel}, channels...)
	for i, channel := range all {
		if slices.Index(all, channel) == i {
			checks = append(checks, s.checkChannel(ctx, channel, granted))
		}
	}
	return checks
}

func failedCheck(name string, f *delivery.Failure) bot.Check {
	return bot.Check{Name: name, Problem: f.Problem, Fix: cmp.Or(f.Fix, "Check that this machine can reach Slack, and try again.")}
}

// checkAppToken asks for a connection's address but does not connect, which would take clicks from the server.
func (s *Surface) checkAppToken(ctx context.Context) []bot.Check {
	const name = "Slack app-level token"
	if s.config.AppToken == "" {
		return nil
	}
	if _, err := s.socketAddress(ctx); err != nil {
		check := failedCheck(name, socketFailure(err))
		check.Warning = s.worksDespite(err)
		return []bot.Check{check}
	}
	return []bot.Check{{Name: name}}
}

func checkScopes(granted []string) []bot.Check {
	const name = "Slack scopes"
	if len(granted) == 0 {
		return []bot.Check{{Name: name, Problem: "Slack did not list the token's scopes.", Fix: "Compare the app's Bot Token Scopes with the manifest.", Warning: true}}
	}
	var checks []bot.Check
	for _, need := range needs() {
		missing := slices.DeleteFunc(need.scopes, func(scope string) bool { return slices.Contains(granted, scope) })
		if len(missing) > 0 {
			problem := "The app lacks " + strings.Join(missing, ", ") + ", so " + need.loss + "."
			checks = append(checks, bot.Check{Name: name, Problem: problem, Fix: fixScopes, Warning: need.optional})
		}
	}
	if len(checks) == 0 {
		return []bot.Check{{Name: name}}
	}
	return checks
}

func (s *Surface) checkChannel(ctx context.Context, id string, granted []string) bot.Check {
	name := "Slack channel " + id
	if !isChannelID(id) {
		return bot.Check{Name: name, Problem: "That is no channel ID.", Fix: "Use " + whereChannelID + "."}
	}
	channel, err := s.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	switch {
	case err != nil:
	case channel.IsArchived:
		err = slack.SlackErrorResponse{Err: "is_archived"}
	case !channel.IsMember && !channel.IsIM && !slices.Contains(granted, "chat:write.public"):
		err = slack.SlackErrorResponse{Err: "not_in_channel"}
	case channel.IsExtShared:
		return bot.Check{
			Name: name, Warning: true,
			Problem: "The channel is shared with another organisation, whose members can read every card.",
			Fix:     "Use a channel of your own, unless they are meant to.",
		}
	default:
		return bot.Check{Name: name}
	}
	check := failedCheck(name, failure(err, id))
	check.Warning = refusedWith(err, "missing_scope")
	return check
}
