package discord

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/identity"
)

const (
	memberFlagGuest = 1 << 4
	// memberTimeout leaves most of the three seconds for the decision.
	memberTimeout = 1500 * time.Millisecond
)

// interaction is a click, a filled-in modal or a command, over either transport.
type interaction struct {
	ID        string                    `json:"id"`
	AppID     string                    `json:"application_id"`
	Type      discordgo.InteractionType `json:"type"`
	Token     string                    `json:"token"`
	ChannelID string                    `json:"channel_id"`
	GuildID   string                    `json:"guild_id"`
	Member    *member                   `json:"member"`
	User      user                      `json:"user"`
	Message   received                  `json:"message"`
	Data      struct {
		CustomID   string          `json:"custom_id"`
		Values     []string        `json:"values"`
		Components []component     `json:"components"`
		Options    []commandOption `json:"options"`
	} `json:"data"`
}

type user struct {
	ID       string `json:"id"`
	Username string `json:"username"`
	Bot      bool   `json:"bot"`
}

type member struct {
	User    user     `json:"user"`
	Roles   []string `json:"roles"`
	Flags   int      `json:"flags"`
	Pending bool     `json:"pending"`
}

func (in interaction) fromPerson() bool {
	switch in.Type {
	case discordgo.InteractionMessageComponent, discordgo.InteractionModalSubmit, discordgo.InteractionApplicationCommand:
		return in.ID != "" && in.Token != "" && in.user().ID != ""
	}
	return false
}

func (in interaction) user() user {
	if in.Member != nil {
		return in.Member.User
	}
	return in.User
}

func (in interaction) inPrivateCard() bool { return in.Message.Flags&flagEphemeral != 0 }

// converse returns nil if another node has taken the interaction, or this one has seen it before.
func (s *Surface) converse(ctx context.Context, in interaction) *bot.Reply {
	if !s.conversation.Claim(ctx, Name, in.ID) {
		return nil
	}
	who := s.identify(ctx, in)
	switch in.Type {
	case discordgo.InteractionMessageComponent:
		return new(s.conversation.Click(ctx, who, in.control()))
	case discordgo.InteractionModalSubmit:
		return new(s.conversation.Submit(ctx, who, in.submission()))
	}
	text, options := in.commandLine()
	return new(s.conversation.Command(ctx, who, text, options...))
}

// identify believes roles only from our own server. The name is the unique one: anyone can take any nickname.
func (s *Surface) identify(ctx context.Context, in interaction) identity.ChatUser {
	who := identity.ChatUser{Platform: Name, ID: in.user().ID, Name: cmp.Or(in.user().Username, in.user().ID)}
	m := in.Member
	if in.GuildID == "" {
		m = s.lookUp(ctx, who.ID)
	} else if in.GuildID != s.config.Guild {
		return who
	}
	if m != nil && !m.User.Bot && !m.Pending && m.Flags&memberFlagGuest == 0 {
		// The role @everyone has the server's ID, and is no choice of people.
		who.FullMember, who.Groups = true, slices.DeleteFunc(m.Roles, func(role string) bool { return role == s.config.Guild })
	}
	return who
}

// lookUp finds the roles that a direct message does not carry. In doubt the user has none.
func (s *Surface) lookUp(ctx context.Context, userID string) *member {
	ctx, cancel := context.WithTimeout(ctx, memberTimeout)
	defer cancel()
	m, err := fetch[*member](ctx, s.api, route(http.MethodGet, "guilds", s.config.Guild, "members", userID))
	if err == nil {
		return m
	}
	if !refusedWith(err, discordgo.ErrCodeUnknownMember) {
		s.log.Warn("Could not look up a member's roles", "user", userID, "error", err)
	}
	return nil
}
