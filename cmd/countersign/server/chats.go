package server

import (
	"log/slog"
	"os"
	"slices"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/platform"
)

// Chats is every chat platform of this build. Settings, flags, policy keys, the API and the page all follow from it.
var Chats = []bot.Adapter{slack.Adapter(), discord.Adapter()}

// Platforms describes the Chats, whether they are set up or not.
func Platforms() platform.List {
	platforms := make(platform.List, len(Chats))
	for i, adapter := range Chats {
		platforms[i] = adapter.Platform
	}
	return platforms
}

// A chat is a platform that is set up.
type chat struct {
	bot.Adapter
	settings map[string]string
}

func (c chat) connect(conversation bot.Conversation, log *slog.Logger) (bot.Surface, error) {
	return c.Connect(c.settings, conversation, log)
}

// chatsInEnvironment lists the platforms that have at least one of their Settings. Connect reports any that are missing.
func chatsInEnvironment() []chat {
	var chats []chat
	for _, adapter := range Chats {
		settings := map[string]string{}
		for _, name := range slices.Concat(adapter.Settings, adapter.OtherSettings) {
			settings[name] = os.Getenv(adapter.Variable(name))
		}
		if slices.ContainsFunc(adapter.Settings, func(name string) bool { return settings[name] != "" }) {
			chats = append(chats, chat{Adapter: adapter, settings: settings})
		}
	}
	return chats
}

func chatSettingNames() []string {
	var names []string
	for _, adapter := range Chats {
		for _, name := range slices.Concat(adapter.Settings, adapter.OtherSettings) {
			names = append(names, adapter.Variable(name))
		}
	}
	return names
}

// Surfaces are the chat platforms that this node is set up for.
func (srv *Server) Surfaces() []bot.Surface { return srv.surfaces }
