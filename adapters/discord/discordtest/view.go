package discordtest

import (
	"slices"
	"strings"
)

// Message is a message as a person sees it at one moment.
type Message struct {
	ID        string
	ChannelID string
	Thread    string // The ID of the message in whose thread it is.
	ReplyTo   string // The ID of the message that it answers.
	Private   bool   // Only the person who clicked sees it.
	Text      string // As read: markup applied, mentions as @name, button labels left out.
	Markup    string // As sent.
	Accent    int
	Buttons   []Button
	Files     []File   // Those that show.
	Pinged    []string // The IDs of the users and roles ever notified, and "everyone" or "here".
	Links     []string // The targets of links whose text hides them.
	Styled    []string // The text of every heading, small print, bold span, spoiler and rendered mention.
	Unquoted  string   // The text that stands outside every quote and code block.
	Blocks    int      // How many components its container holds.
	Push      string   // What a phone's notification said: the content that it was created with, which a V2 message lacks.
	Mentions  []string // Whom it highlights now.
	Edits     int      // How often its content was replaced.

	sent   body
	stored *stored
}

// Button is a button, or one option of a menu.
type Button struct {
	Label    string
	Beside   string // The text of the section that it belongs to.
	Style    int
	Disabled bool
	URL      string
	CustomID string
	Option   string // The option's value, in a menu.
}

// Labels lists the labels of the buttons that send an interaction.
func (m Message) Labels() []string {
	var labels []string
	for _, b := range m.Buttons {
		if b.URL == "" && !b.Disabled {
			labels = append(labels, b.Label)
		}
	}
	return labels
}

// Messages returns what everyone sees in a channel and in the threads started from its messages, oldest first.
func (s *Server) Messages(channelID string) []Message {
	defer s.read()()
	var messages []Message
	c := s.channels[channelID]
	for _, place := range append([]*channel{c}, c.threads...) {
		for _, m := range place.messages {
			messages = append(messages, s.view(m))
		}
	}
	slices.SortFunc(messages, func(a, b Message) int { return strings.Compare(a.ID, b.ID) })
	return messages
}

func (s *Server) view(m *stored) Message {
	if m.seen != nil && m.seen.Edits == m.edits {
		return *m.seen
	}
	v := Message{ID: m.id, ChannelID: m.channel.id, ReplyTo: m.replyTo, Private: m.flags&flagEphemeral != 0,
		Markup: m.markup(), Pinged: slices.Clone(m.pinged), Edits: m.edits, sent: m.body, stored: m}
	if m.channel.parent != nil {
		v.Thread = m.channel.id
	}
	v.Files = m.shownFiles()
	var lines []string
	read := func(markup string) {
		r := s.render(markup)
		lines, v.Links, v.Styled = append(lines, r.text), append(v.Links, r.links...), append(v.Styled, r.styled...)
		v.Unquoted += r.unquoted
	}
	if m.flags&flagV2 == 0 {
		read(m.content)
		v.Files = m.files
	}
	beside := map[string]string{}
	walk(m.components, func(c component) {
		switch c.Type {
		case typeContainer:
			v.Accent, v.Blocks = c.AccentColor, len(c.Components)
		case typeText:
			read(c.Content)
		case typeSection:
			beside[c.Accessory.CustomID+c.Accessory.URL] = s.render(body{components: c.Components}.markup()).text
		case typeButton:
			v.Buttons = append(v.Buttons, Button{c.Label, beside[c.CustomID+c.URL], c.Style, c.Disabled, c.URL, c.CustomID, ""})
		case typeSelect:
			for _, o := range c.Options {
				v.Buttons = append(v.Buttons, Button{Label: o.Label, Beside: o.Description, Disabled: c.Disabled, CustomID: c.CustomID, Option: o.Value})
			}
		}
	})
	v.Text = strings.Join(lines, "\n")
	v.Push, v.Mentions = s.render(m.push).text, slices.Clone(m.mentions)
	m.seen = &v
	return v
}
