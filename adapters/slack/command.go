package slack

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/bot"
)

// escapedEntity is a user, channel, group or link as Slack sends it to a command that has should_escape: <@U012AB3CD|dana>.
var escapedEntity = regexp.MustCompile(`<([@#!]|https?:|mailto:)([^<>|\s]+)(?:\|([^<>]*))?>`)

// commandText is what the user typed, with each user as a bot.Mention. An app from an older manifest sends it unescaped.
func commandText(sent string) string {
	text := escapedEntity.ReplaceAllStringFunc(sent, func(entity string) string {
		parts := escapedEntity.FindStringSubmatch(entity)
		switch sign, id, label := parts[1], parts[2], parts[3]; sign {
		case "@":
			return bot.Mention(id)
		case "#":
			return sign + cmp.Or(label, id)
		case "!":
			return cmp.Or(label, "@"+id)
		default:
			return cmp.Or(label, sign+id)
		}
	})
	return strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)
}
