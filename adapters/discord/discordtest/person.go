package discordtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Profile describes an account. With a name alone it is a full member of the guild.
type Profile struct {
	Name         string
	ID           string // Made up if empty.
	Roles        []string
	Guild        string // Another guild's ID makes it an outsider, whose interactions come from there.
	Bot          bool
	Guest        bool // Joined by a guest invite.
	Pending      bool // Has not passed the guild's membership screening.
	ClosedDirect bool // Takes no direct messages.
}

// User is a person at a Discord client.
type User struct {
	ID            string
	DirectChannel string // The ID of their direct messages with the bot.

	server  *Server
	profile Profile
}

// AddUser adds an account.
func (s *Server) AddUser(profile Profile) *User {
	defer s.write()()
	profile.Guild = cmp.Or(profile.Guild, GuildID)
	u := &User{ID: cmp.Or(profile.ID, s.newID()), DirectChannel: s.newID(), server: s, profile: profile}
	s.users[u.ID] = u
	s.channels[u.DirectChannel] = &channel{id: u.DirectChannel, recipient: u}
	return u
}

// SetRoles replaces the user's roles.
func (u *User) SetRoles(roles ...string) {
	defer u.server.write()()
	u.profile.Roles = roles
}

// Leave takes the user out of the guild. Their direct messages stay.
func (u *User) Leave() {
	defer u.server.write()()
	u.profile.Guild = ""
}

func (u *User) member() wireMember {
	const guestFlag = 1 << 4
	m := wireMember{User: wireUser{u.ID, u.profile.Name, u.profile.Bot}, Roles: append([]string{}, u.profile.Roles...), Pending: u.profile.Pending}
	if u.profile.Guest {
		m.Flags = guestFlag
	}
	return m
}

// Click presses the one button, or picks the one menu option, with this label. It uses the message as the person last
// saw it, so a button that an edit has since removed can still be pressed, as on a client that lags.
func (u *User) Click(ctx context.Context, m Message, label string) (*Interaction, error) {
	matches := slices.DeleteFunc(slices.Clone(m.Buttons), func(b Button) bool { return b.Label != label })
	if len(matches) != 1 {
		return nil, fmt.Errorf("%d buttons are labelled %q among %q", len(matches), label, m.Labels())
	}
	return u.Press(ctx, m, matches[0])
}

// Press is Click for a button that the caller has picked.
func (u *User) Press(ctx context.Context, m Message, b Button) (*Interaction, error) {
	if b.URL != "" || b.Disabled {
		return nil, fmt.Errorf("the button %q is a link or disabled, and sends nothing", b.Label)
	}
	data := wireData{CustomID: b.CustomID, ComponentType: typeButton}
	if b.Option != "" {
		if err := u.pick(ctx, m.stored, b); err != nil {
			return nil, err
		}
		data.ComponentType, data.Values = typeSelect, []string{b.Option}
	}
	return u.server.deliver(ctx, &Interaction{user: u, kind: interactionComponent, channel: m.stored.channel, source: m.stored}, data)
}

// pick selects an entry of a menu. A client sends nothing for the entry that is still selected, and clears it only when
// the message is updated: https://github.com/discord/discord-api-docs/issues/4801
func (u *User) pick(ctx context.Context, m *stored, b Button) error {
	ctx, cancel := context.WithTimeout(ctx, 5*responseDeadline)
	defer cancel()
	if u.server.Wait(ctx, func() bool { defer u.server.read()(); return m.selected[u] != b.Option }) != nil {
		return fmt.Errorf("%q is still selected, so picking it sends nothing", b.Label)
	}
	defer u.server.write()()
	m.selected[u] = b.Option
	return nil
}

// Command types a slash command, such as "/countersign login", in a channel. Words after the name fill the first
// option, and "name:" starts another, as in "/countersign pause agent:support reason:Too many refunds". A user is <@ID>.
func (u *User) Command(ctx context.Context, channelID, line string) (*Interaction, error) {
	unlock := u.server.read()
	data, err := parseCommand(u.server.commands, line)
	c := u.server.channels[channelID]
	unlock()
	if err != nil {
		return nil, err
	}
	return u.server.deliver(ctx, &Interaction{user: u, kind: interactionCommand, channel: c}, data)
}

func parseCommand(registered []command, line string) (wireData, error) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(line, "/"), " ")
	at := slices.IndexFunc(registered, func(c command) bool { return c.Name == name })
	if at < 0 {
		return wireData{}, fmt.Errorf("/%s is not registered", name)
	}
	data, options := wireData{Name: name, Type: 1}, registered[at].Options
	// A command that has subcommands can't be run bare.
	if rest == "" && slices.ContainsFunc(options, func(o command) bool { return o.Type == optionSubcommand || o.Required }) || rest != "" && len(options) == 0 {
		return data, fmt.Errorf("the client would not send %q", line)
	}
	for _, word := range strings.Fields(rest) {
		label, value, labelled := strings.Cut(word, ":")
		if at := slices.IndexFunc(options, func(o command) bool { return labelled && o.Name == label }); at >= 0 {
			data.Options = append(data.Options, wireOption{Name: label, Type: options[at].Type, Value: value})
			continue
		}
		if data.Options == nil {
			data.Options = []wireOption{{Name: options[0].Name, Type: options[0].Type}}
		}
		last := &data.Options[len(data.Options)-1]
		last.Value = strings.TrimSpace(last.Value + " " + word)
	}
	for i := range data.Options {
		given := &data.Options[i]
		if !given.fits(options[slices.IndexFunc(options, func(o command) bool { return o.Name == given.Name })]) {
			return data, fmt.Errorf("the client would not send %q", line)
		}
	}
	return data, nil
}

// fits checks a value as the client does, and turns a mention into the ID that is sent for it.
func (given *wireOption) fits(o command) bool {
	if o.Type == optionUser {
		id, mentioned := strings.CutPrefix(given.Value, "<@")
		given.Value = strings.TrimSuffix(id, ">")
		return mentioned
	}
	return o.Type == optionString && given.Value != "" &&
		(o.Choices == nil || slices.ContainsFunc(o.Choices, func(c choice) bool { return c.Value == given.Value }))
}
