package discord

import (
	"log/slog"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/platform"
)

// Name is the platform's name in policies, JSON, flags and settings.
const Name = "discord"

// Adapter declares the platform, its IDs and its settings.
func Adapter() bot.Adapter {
	const copyID = "Give the number that Copy ID gives in Discord's developer mode"
	return bot.Adapter{
		Platform: platform.Platform{
			Name: Name, Title: "Discord", AlwaysDescribed: true, FormInputs: maxModalComponents,
			User: platform.Shape{
				Noun: "user", Pattern: `[0-9]{1,20}`, Digits: true,
				Hint: `It is all digits: turn on Developer Mode and choose "Copy User ID".`,
			},
			Channel: platform.Shape{Noun: "channel", Pattern: `[0-9]+`, Hint: copyID},
			Group:   platform.Shape{Noun: "role", Pattern: `[0-9]+`, Hint: copyID},
		},
		Settings:      []string{"BOT_TOKEN", "GUILD", "CHANNEL", "PUBLIC_KEY"},
		OtherSettings: []string{"API_URL"},
		Connect: func(s map[string]string, conversation bot.Conversation, log *slog.Logger) (bot.Surface, error) {
			return New(Config{
				Token: s["BOT_TOKEN"], Guild: s["GUILD"], Channel: s["CHANNEL"], PublicKey: s["PUBLIC_KEY"], APIURL: s["API_URL"],
			}, conversation, log)
		},
	}
}

// Pattern implements bot.Endpoint.
func (s *Surface) Pattern() string {
	if s.key == nil {
		return ""
	}
	return "POST /discord/interactions"
}
