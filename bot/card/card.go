// Package card is what people see in chat, on no platform in particular: the types that an adapter
// draws, and the functions that turn a review, a notification or a reply into them.
// It decides nothing and reads no database.
package card

import (
	"time"

	"github.com/countersign-bot/countersign/review/attachment"
)

// The bounds that every Card and Form keeps. Lengths are in code points, and weights as Weight counts them.
const (
	// MaxControl bounds a control ID, which is printable ASCII and unique within its card.
	MaxControl = 100
	// MaxButtonLabel is short enough that no client clips it.
	MaxButtonLabel = 30
	// MaxBlockText bounds the Text of one Block.
	MaxBlockText = 2000
	// MaxLineWeight bounds one Line, and an Item's Label and Note together.
	MaxLineWeight = 1400
	// MaxItems and MaxButtons bound a card's Items and Buttons.
	MaxItems   = 10
	MaxButtons = 15
	// MaxMenu bounds a card's Menu, and MaxMenuControl each control in it.
	MaxMenu        = 10
	MaxMenuControl = 75
	// MaxMentions bounds a card's Mentions.
	MaxMentions = 20
	// MaxPrivateWeight bounds all the text of a private card, so that it fits one message.
	MaxPrivateWeight = 3400
)

// Tone is a card's mood, for an accent colour. The words say the same without it.
type Tone int

// The tones.
const (
	Neutral Tone = iota
	Waiting
	Good
	Bad
	Warning
)

// Card is a review, a notification or a private reply as people see it. An adapter draws its
// fields in this order and never cuts: what does not fit one message goes into several, with
// no button before the text that it decides on. Misleading characters are escaped already;
// the platform's own markup is not.
type Card struct {
	// Summary is for push notifications and screen readers: one untrusted line of 150 at most.
	Summary string
	Tone    Tone
	Title   Line
	// Mentions are the only people whom the card may ping.
	Mentions []Mention
	Blocks   []Block
	// Attachments are shown after the blocks and before any button. Message.Attachment has their content.
	Attachments []attachment.Info
	// Items each stand together with their own button.
	Items []Item
	// Buttons follow in plain rows.
	Buttons []Button
	// Menu holds the rarer choices, behind one control at the end of the buttons. Their style does not show.
	Menu []Button
	// MenuPrompt, if set, says what to pick from the Menu. Its entries must then never be drawn as buttons, and none opens a form.
	MenuPrompt string
	// Footer is small print. It may be empty.
	Footer Line
	// File, on a private card, holds the whole of a paged text. A platform may leave it out.
	File *File
}

// Continued heads each later message of a card that takes several, since another card may be posted between them.
func (c Card) Continued() Line {
	return line(words("Continued: "), Span{Kind: Untrusted, Text: c.Summary})
}

// Mention names one user, or one group or role, by the platform's ID.
type Mention struct {
	ID    string
	Group bool
}

// BlockKind says how a Block is drawn.
type BlockKind int

// The kinds of block.
const (
	// Paragraph is a Line.
	Paragraph BlockKind = iota
	// SmallPrint is a Line of less weight.
	SmallPrint
	// Quote is untrusted prose of several lines, set off so that it can't pass for our own.
	Quote
	// Code is untrusted text in a fixed font, with every space kept.
	Code
	// Diff is Code that holds a unified diff.
	Diff
	// Document is a Quote with styles and lists: an agent's Markdown, drawn from its Rows.
	Document
)

// Block is one part of a card's body.
type Block struct {
	Kind BlockKind
	// Line is the content of a Paragraph or SmallPrint. On the others it is a caption, and may be empty.
	Line Line
	// Text is the content of a Quote, Code or Diff, and is never empty there.
	Text string
	// Rows are the content of a Document, 30 at most.
	Rows []Row
	// Joined has the block follow the one before it with no gap, in the same block or component of the platform where that can hold both.
	Joined bool
}

// Row is a paragraph of a Document, or an entry of a list in it. An empty one is a gap.
type Row struct {
	Line Line
	// Depth is 0 outside a list, and 1 to 4 inside one.
	Depth int
	// Bullet or Number marks the start of an entry. With neither, the row goes on with the entry above it.
	Bullet bool
	Number int
}

// Item is a choice with its consequence, or an entry of a list, bound to one button.
type Item struct {
	Label Line
	// Note may be empty.
	Note   Line
	Button Button
}

// ButtonStyle is a button's emphasis.
type ButtonStyle int

// The styles of button.
const (
	Plain ButtonStyle = iota
	Primary
	Danger
)

// Button sends its Control to Conversation.Click.
type Button struct {
	// Label is untrusted plain text.
	Label   string
	Control string
	Style   ButtonStyle
}

// File is UTF-8 text to attach, of 8 MiB at most.
type File struct {
	Name string
	Text string
}

// Line is one line of text, made of spans that are joined with nothing between them.
type Line []Span

// SpanKind says what a Span holds.
type SpanKind int

// The kinds of span.
const (
	// Words are our own.
	Words SpanKind = iota
	// Untrusted is text from an agent or a person, to be shown literally.
	Untrusted
	// Literal is untrusted text in a fixed font.
	Literal
	// Time shows At in the reader's own zone. Text has it in UTC.
	Time
	// Link shows Text, which is ours and free of markup, and leads to URL, which is http or
	// https and has no space, bracket, quote or bar.
	Link
	// Address is a link that an agent chose. It shows its whole URL, which Text repeats.
	Address
)

// Span is a piece of a Line. Text is never empty, has no line break and is never markup.
type Span struct {
	Kind                 SpanKind
	Text                 string
	Bold, Italic, Struck bool
	At                   time.Time
	URL                  string
}
