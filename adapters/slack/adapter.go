package slack

import (
	"log/slog"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/platform"
)

// Name is the platform's name in policies, JSON, flags and settings.
const Name = "slack"

// Adapter declares the platform, its IDs and its settings.
func Adapter() bot.Adapter {
	return bot.Adapter{
		Platform: platform.Platform{
			Name: Name, Title: "Slack", LinksByEmail: true, AlwaysDescribed: true,
			User: platform.Shape{
				Noun: "member", Pattern: `[UW][A-Z0-9_]{1,39}`, Upper: true,
				Hint: `It looks like U012AB3CD: open their profile and choose "Copy member ID".`,
			},
			Channel: platform.Shape{Noun: "channel", Pattern: `[CG][A-Z0-9]+`, Hint: "Give the channel's ID, such as C012AB3CD, from its details in Slack"},
			Group:   platform.Shape{Noun: "group", Pattern: `S[A-Z0-9]+`, Hint: "Give the user group's ID, such as S0614TZR7"},
		},
		Settings:      []string{"BOT_TOKEN", "APP_TOKEN", "SIGNING_SECRET", "CHANNEL"},
		OtherSettings: []string{"API_URL"},
		Connect: func(s map[string]string, conversation bot.Conversation, log *slog.Logger) (bot.Surface, error) {
			return New(Config{
				BotToken: s["BOT_TOKEN"], AppToken: s["APP_TOKEN"], SigningSecret: s["SIGNING_SECRET"], Channel: s["CHANNEL"], APIURL: s["API_URL"],
			}, conversation, log)
		},
	}
}

// Pattern implements bot.Endpoint.
func (s *Surface) Pattern() string {
	if s.config.SigningSecret == "" {
		return ""
	}
	return "/slack/"
}
