package discordtest

import (
	"cmp"
	"context"
	"errors"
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
		data.ComponentType, data.Values = typeSelect, []string{b.Option}
	}
	return u.server.deliver(ctx, &Interaction{user: u, kind: interactionComponent, channel: m.stored.channel, source: m.stored}, data)
}

// Command types a slash command, such as "/countersign login", in a channel. A word after the name picks a subcommand
// or a choice of the first option.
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
	name, word, _ := strings.Cut(strings.TrimPrefix(line, "/"), " ")
	at := slices.IndexFunc(registered, func(c command) bool { return c.Name == name })
	if at < 0 {
		return wireData{}, fmt.Errorf("/%s is not registered", name)
	}
	data, options := wireData{Name: name, Type: 1}, registered[at].Options
	// A command that has subcommands can't be run bare.
	if word == "" && !slices.ContainsFunc(options, func(o command) bool { return o.Type == optionSubcommand || o.Required }) {
		return data, nil
	}
	for _, o := range options {
		if o.Type == optionSubcommand && o.Name == word {
			data.Options = []wireOption{{Name: word, Type: optionSubcommand}}
			return data, nil
		}
		if o.Type == optionString && (o.Choices == nil || slices.ContainsFunc(o.Choices, func(c choice) bool { return c.Value == word })) {
			data.Options = []wireOption{{Name: o.Name, Type: optionString, Value: word}}
			return data, nil
		}
	}
	return data, fmt.Errorf("the client would not send %q", line)
}

// Modal is a form on the person's screen.
type Modal struct {
	Title    string
	Text     string   // All that it shows, as read.
	Required bool     // Whether its text box must be filled.
	Options  []string // The labels in its menu, if it has one.

	opener *Interaction
}

// Modal returns the form that the interaction opened, or nil.
func (i *Interaction) Modal() *Modal {
	defer i.server.read()()
	if i.modal == nil {
		return nil
	}
	m, lines := &Modal{Title: i.modal.Title, opener: i}, []string{i.modal.Title}
	walk(i.modal.Components, func(c component) {
		switch c.Type {
		case typeText:
			lines = append(lines, i.server.render(c.Content).text)
		case typeLabel:
			lines = append(lines, strings.TrimSpace(c.Label+"\n"+c.Description))
		case typeInput:
			m.Required = c.required()
		case typeSelect:
			for _, o := range c.Options {
				m.Options = append(m.Options, o.Label)
			}
		}
	})
	m.Text = strings.Join(lines, "\n")
	return m
}

func (c component) required() bool { return c.Required == nil || *c.Required }

// ErrRequired is the client's own refusal to submit a form whose required field is empty. Spaces get past it.
var ErrRequired = errors.New("this field is required")

// Submit types text in the form's box, picks the options with these labels, and submits it.
func (m *Modal) Submit(ctx context.Context, text string, picks ...string) (*Interaction, error) {
	opener := m.opener
	data := wireData{CustomID: opener.modal.CustomID}
	for _, c := range opener.modal.Components {
		field := wireField{Type: c.Type}
		if c.Component != nil {
			filled, err := fill(*c.Component, text, picks)
			if err != nil {
				return nil, err
			}
			field.Component = &filled
		}
		data.Components = append(data.Components, field)
	}
	return opener.server.deliver(ctx, &Interaction{user: opener.user, kind: interactionModal, channel: opener.channel, source: opener.source}, data)
}

func fill(c component, text string, picks []string) (wireField, error) {
	field := wireField{Type: c.Type, CustomID: c.CustomID}
	if c.Type == typeInput {
		field.Value = &text
		if text == "" && c.required() {
			return field, ErrRequired
		}
		return field, within("the typed text's length", len([]rune(text)), 0, cmp.Or(c.MaxLength, 4000))
	}
	for _, o := range c.Options {
		if slices.Contains(picks, o.Label) || o.Default && field.Values == nil {
			field.Values = []string{o.Value}
		}
	}
	if field.Values == nil && c.required() {
		return field, ErrRequired
	}
	return field, nil
}
