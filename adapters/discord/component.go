package discord

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
)

// https://discord.com/developers/docs/components/reference
const (
	maxMessageText       = 4000
	maxMessageComponents = 40
	maxRowButtons        = 5
	maxModalComponents   = 5

	typeRow        = 1
	typeButton     = 2
	typeSelect     = 3
	typeInput      = 4
	typeSection    = 9
	typeText       = 10
	typeGallery    = 12
	typeFile       = 13
	typeContainer  = 17
	typeLabel      = 18
	typeRadios     = 21
	typeCheckboxes = 22

	// flagRolesUnheard is set by Discord on a message in a thread that mentions a role too large to add to it.
	flagRolesUnheard = 1 << 8
	flagEphemeral    = 1 << 6
	flagNoEmbeds     = 1 << 2
	flagV2           = 1 << 15
)

// component is any component of a message or a modal, sent or received.
type component struct {
	Type        int           `json:"type"`
	ID          uint32        `json:"id,omitempty"`
	Content     string        `json:"content,omitempty"`
	Label       string        `json:"label,omitempty"`
	Description string        `json:"description,omitempty"`
	Placeholder string        `json:"placeholder,omitempty"`
	CustomID    string        `json:"custom_id,omitempty"`
	Style       int           `json:"style,omitempty"`
	Disabled    bool          `json:"disabled,omitempty"`
	AccentColor int           `json:"accent_color,omitempty"`
	Components  []component   `json:"components,omitempty"`
	Accessory   *component    `json:"accessory,omitempty"`
	Component   *component    `json:"component,omitempty"`
	File        *media        `json:"file,omitempty"`
	Items       []galleryItem `json:"items,omitempty"`
	Options     []option      `json:"options,omitempty"`
	Required    *bool         `json:"required,omitempty"`
	MinValues   *int          `json:"min_values,omitempty"`
	MaxValues   int           `json:"max_values,omitempty"`
	MaxLength   int           `json:"max_length,omitempty"`
	Value       string        `json:"value,omitempty"`
	Values      []string      `json:"values,omitempty"`
}

type option struct {
	Label   string `json:"label"`
	Value   string `json:"value"`
	Default bool   `json:"default,omitempty"`
}

func textDisplay(markup string) component { return component{Type: typeText, Content: markup} }

func button(b card.Button) component {
	style := discordgo.SecondaryButton
	switch b.Style {
	case card.Primary:
		style = discordgo.SuccessButton
	case card.Danger:
		style = discordgo.DangerButton
	}
	return component{Type: typeButton, Label: b.Label, CustomID: b.Control, Style: int(style)}
}

// walk visits the component and all that it holds.
func (c component) walk(visit func(component)) {
	visit(c)
	for _, child := range c.Components {
		child.walk(visit)
	}
	for _, child := range []*component{c.Accessory, c.Component} {
		if child != nil {
			child.walk(visit)
		}
	}
}

// fits reports whether the container is a legal message. Labels are counted, in case Discord does.
func (c component) fits() bool {
	count, text := 0, 0
	c.walk(func(c component) {
		count, text = count+1, text+size(c.Content)+size(c.Label)
		for _, o := range c.Options {
			text += size(o.Label)
		}
	})
	return count <= maxMessageComponents && text <= maxMessageText
}

// digest identifies what the component shows, and ignores the IDs that Discord fills in.
func (c component) digest() string {
	var shown []byte
	c.walk(func(c component) {
		shown = fmt.Appendf(shown, "%d %d %d %q %q %q\n", c.Type, c.Style, c.AccentColor, c.Content, c.Label, c.CustomID)
		for _, m := range c.media() {
			shown = fmt.Appendf(shown, "%q\n", m.name())
		}
		for _, o := range c.Options {
			shown = fmt.Appendf(shown, "%q %q\n", o.Label, o.Value)
		}
	})
	sum := sha256.Sum256(shown)
	return hex.EncodeToString(sum[:12])
}

// message is the body of a post, an edit or a reply.
type message struct {
	Flags        int             `json:"flags"`
	Content      json.RawMessage `json:"content,omitempty"`
	Embeds       json.RawMessage `json:"embeds,omitempty"`
	Components   []component     `json:"components"`
	Mentions     allowedMentions `json:"allowed_mentions"`
	Attachments  []listedFile    `json:"attachments"`
	Nonce        string          `json:"nonce,omitempty"`
	EnforceNonce bool            `json:"enforce_nonce,omitempty"`
	Reference    *reference      `json:"message_reference,omitempty"`

	files []*discordgo.File
}

type allowedMentions struct {
	// Parse always goes out as an empty list, so that only the IDs listed here are ever pinged.
	Parse [0]string `json:"parse"`
	Users []string  `json:"users,omitempty"`
	Roles []string  `json:"roles,omitempty"`
}

type reference struct {
	MessageID       string `json:"message_id"`
	FailIfNotExists bool   `json:"fail_if_not_exists"`
}

// newMessage pings nobody and, as an edit, drops any earlier file.
func newMessage(components ...component) message {
	return message{Flags: flagV2, Components: components, Attachments: []listedFile{}}
}

// as makes the message the body of a request.
func (m message) as(r request) request {
	r = withBody(r, m)
	r.files = m.files
	return r
}

func (m message) private() message {
	m.Flags |= flagEphemeral
	return m
}
