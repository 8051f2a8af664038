package discord

import (
	"slices"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
)

const menuOption = "do"

type command struct {
	Type        int       `json:"type"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Options     []command `json:"options,omitempty"`
	Choices     []choice  `json:"choices,omitempty"`
}

type choice struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// slashCommand has one optional menu in place of subcommands, since a command with those can't be run bare.
// The arguments of them all follow it, as optional fields.
func slashCommand() command {
	menu := command{Type: int(discordgo.ApplicationCommandOptionString), Name: menuOption, Description: "What to do, if not to list what waits for you"}
	var fields []command
	for _, sub := range bot.Subcommands() {
		var texts []string
		if len(sub.Values) == 0 || len(sub.Arguments) > 0 {
			texts = []string{sub.Name}
		}
		for _, value := range sub.Values {
			texts = append(texts, sub.Name+" "+value)
		}
		for _, text := range texts {
			menu.Choices = append(menu.Choices, choice{Name: text + " · " + sub.Description, Value: text})
		}
		for _, argument := range sub.Arguments {
			if !slices.ContainsFunc(fields, func(field command) bool { return field.Name == argument.Name }) {
				fields = append(fields, argumentField(argument))
			}
		}
	}
	return command{Type: int(discordgo.ChatApplicationCommand), Name: bot.CommandName, Description: bot.Subcommands()[0].Description, Options: append([]command{menu}, fields...)}
}

func argumentField(argument bot.Argument) command {
	kind := discordgo.ApplicationCommandOptionString
	if argument.Kind == bot.ArgumentPerson {
		kind = discordgo.ApplicationCommandOptionUser
	}
	return command{Type: int(kind), Name: argument.Name, Description: argument.Description}
}

// commandOption is a field of the command that the user filled in. They come in the order in which that was done.
type commandOption struct {
	Name  string                                 `json:"name"`
	Type  discordgo.ApplicationCommandOptionType `json:"type"`
	Value string                                 `json:"value"`
}

func (in interaction) commandLine() (text string, options []bot.Option) {
	for _, option := range in.Data.Options {
		switch {
		case option.Name == menuOption:
			text = option.Value
		case option.Type == discordgo.ApplicationCommandOptionUser:
			options = append(options, bot.Option{Name: option.Name, Value: bot.Mention(option.Value)})
		default:
			options = append(options, bot.Option{Name: option.Name, Value: option.Value})
		}
	}
	return text, options
}
