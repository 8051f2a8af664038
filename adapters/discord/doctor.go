package discord

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
)

// Doctor implements bot.Surface. It changes nothing and posts nothing.
func (s *Surface) Doctor(ctx context.Context, channels []string) []bot.Check {
	app, err := s.application(ctx)
	if err != nil {
		return []bot.Check{finding("Discord token", explain(err, "application"))}
	}
	checks := []bot.Check{finding("Discord token", nil), finding("Discord clicks", s.checkTransport(app))}
	guild, err := s.guild(ctx)
	if err != nil {
		return append(checks, finding("Discord server", s.explainGuild(err, app)))
	}
	checks = append(checks, finding("Discord server", nil), s.checkCommand(ctx, app))
	all := append([]string{s.config.Channel}, channels...)
	for i, id := range all {
		if !slices.Contains(all[:i], id) {
			checks = append(checks, s.checkChannel(ctx, guild, id))
		}
	}
	return checks
}

func finding(name string, failure *delivery.Failure) bot.Check {
	if failure == nil {
		return bot.Check{Name: name}
	}
	return bot.Check{Name: name, Problem: failure.Problem, Fix: failure.Fix}
}

// checkTransport finds settings under which cards appear but no click ever arrives: Discord uses one transport alone.
func (s *Surface) checkTransport(app application) *delivery.Failure {
	switch {
	case s.key == nil && app.Endpoint != "":
		return lasting("The application has an Interactions Endpoint URL, so no click comes over the Gateway.",
			"Clear it under General Information in the Discord Developer Portal, or set COUNTERSIGN_DISCORD_PUBLIC_KEY.")
	case s.key != nil && !strings.EqualFold(app.VerifyKey, hex.EncodeToString(s.key)):
		return lasting("COUNTERSIGN_DISCORD_PUBLIC_KEY is not this application's key.", fixKey)
	case s.key != nil && app.Endpoint == "":
		return lasting("The application has no Interactions Endpoint URL, so no click comes over HTTP.",
			"With the server running, save https://YOUR-HOST/discord/interactions under General Information in the Discord Developer Portal.")
	}
	return nil
}

// guild returns the server with its roles, and the bot as its only member.
func (s *Surface) guild(ctx context.Context) (*discordgo.Guild, error) {
	guild, err := fetch[discordgo.Guild](ctx, s.api, route(http.MethodGet, "guilds", s.config.Guild))
	if err != nil {
		return nil, err
	}
	me, err := fetch[discordgo.User](ctx, s.api, route(http.MethodGet, "users", "@me"))
	if err != nil {
		return nil, err
	}
	membership, err := fetch[member](ctx, s.api, route(http.MethodGet, "guilds", s.config.Guild, "members", me.ID))
	guild.Members = []*discordgo.Member{{GuildID: guild.ID, User: &me, Roles: membership.Roles}}
	return &guild, err
}

func (s *Surface) checkCommand(ctx context.Context, app application) bot.Check {
	type named struct {
		Name string `json:"name"`
	}
	var failure *delivery.Failure
	if registered, err := fetch[[]named](ctx, s.api, s.commands(http.MethodGet, app)); err != nil {
		failure = s.explainGuild(err, app)
	} else if !slices.Contains(registered, named{bot.CommandName}) {
		failure = lasting("/"+bot.CommandName+" is not registered yet.", "`countersign serve` registers it when it starts.")
	}
	check := finding("Discord command", failure)
	check.Warning = failure != nil
	return check
}

func (s *Surface) checkChannel(ctx context.Context, guild *discordgo.Guild, id string) bot.Check {
	name := "Discord channel " + id
	channel, err := fetch[discordgo.Channel](ctx, s.api, route(http.MethodGet, "channels", id))
	send := permission{discordgo.PermissionSendMessages, "Send Messages", true}
	inThread := err == nil && channel.IsThread()
	if inThread {
		// A thread has the permissions of the channel that it is in.
		send = permission{discordgo.PermissionSendMessagesInThreads, "Send Messages in Threads", true}
		channel, err = fetch[discordgo.Channel](ctx, s.api, route(http.MethodGet, "channels", channel.ParentID))
	} else if err == nil && channel.Type != discordgo.ChannelTypeGuildText && channel.Type != discordgo.ChannelTypeGuildNews {
		err = lasting("It is not a text channel or a thread.", fmt.Sprintf(fixID, "text channel"))
	}
	if err == nil && channel.GuildID != guild.ID {
		err = lasting("It is not in Discord server "+guild.ID+".", "Use a channel of the server in COUNTERSIGN_DISCORD_GUILD.")
	}
	if err != nil {
		return finding(name, explain(err, "channel "+id))
	}
	granted, err := permissionsIn(*guild, &channel)
	if err != nil {
		return finding(name, explain(err, "channel "+id))
	}
	check := checkPermissions(name, granted, send)
	if !inThread {
		check = checkThreads(check, granted)
	}
	return check
}

func permissionsIn(guild discordgo.Guild, channel *discordgo.Channel) (int64, error) {
	guild.Channels = []*discordgo.Channel{channel}
	state := discordgo.NewState()
	added := state.GuildAdd(&guild)
	granted, err := state.UserChannelPermissions(guild.Members[0].User.ID, channel.ID)
	return granted, errors.Join(added, err)
}

type permission struct {
	bit   int64
	name  string
	vital bool // No card appears without it.
}

func (p permission) in(granted int64) bool {
	return granted&(p.bit|discordgo.PermissionAdministrator) != 0
}

const fixOverwrite = "Allow that for the bot's role under Permissions in the channel's settings."

// checkThreads adds what threads would need to a channel's check. Cards work without them, so that alone is a warning.
func checkThreads(check bot.Check, granted int64) bot.Check {
	var missing []string
	for _, p := range []permission{
		{bit: discordgo.PermissionCreatePublicThreads, name: "Create Public Threads"},
		{bit: discordgo.PermissionSendMessagesInThreads, name: "Send Messages in Threads"},
	} {
		if !p.in(granted) {
			missing = append(missing, p.name)
		}
	}
	if missing == nil {
		return check
	}
	check.Warning = check.Warning || check.Problem == ""
	check.Problem = strings.TrimSpace(check.Problem + " Every card goes in the channel itself. With " + strings.Join(missing, " and ") +
		", each session would get a thread of its own.")
	check.Fix = fixOverwrite
	return check
}

func checkPermissions(name string, granted int64, send permission) bot.Check {
	var missing []string
	vital := false
	for _, p := range []permission{
		{discordgo.PermissionViewChannel, "View Channel", true},
		send,
		{discordgo.PermissionEmbedLinks, "Embed Links", false},
		{discordgo.PermissionAttachFiles, "Attach Files", false},
		{discordgo.PermissionReadMessageHistory, "Read Message History", false},
	} {
		if !p.in(granted) {
			missing, vital = append(missing, p.name), vital || p.vital
		}
	}
	if missing == nil {
		return bot.Check{Name: name}
	}
	return bot.Check{Name: name, Problem: "The bot lacks " + strings.Join(missing, ", ") + " there.",
		Fix: fixOverwrite, Warning: !vital}
}
