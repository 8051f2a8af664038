package card

import (
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/visible"
)

const notSent = "What you typed was not sent. It is here for you to copy."

// HandBack adds text that was not sent to a private card, for its author to copy.
// It reports whether the text fits. One that does not is attached as a file.
func (c *Card) HandBack(text string) (fits bool) {
	typed := Block{Kind: Code, Line: line(words(notSent)), Text: visible.Text(text)}
	if c.Weight()+typed.Weight() > MaxPrivateWeight || utf8.RuneCountInString(typed.Text) > MaxBlockText {
		c.File = &File{Name: "what-you-typed.txt", Text: text}
		return false
	}
	c.Blocks = append(c.Blocks, typed)
	return true
}

// OfferTranscript adds a button to a text that HandBack had no room for, since a platform may leave the file out.
func (c *Card) OfferTranscript(pressed Control) {
	pressed.Seen = ""
	c.Buttons = append(c.Buttons, pressed.as(VerbTranscript, 0).button("Show what you typed"))
}

// TranscriptPage is page c.Index of a text that was not sent.
func TranscriptPage(c Control, text string) *Card {
	pages := book{title: line(words(notSent)), tone: Warning, turn: c}
	if text != "" {
		pages.body = body{{Block: Block{Kind: Code, Text: visible.Text(text)}}}
	}
	return pages.page(c.Index, "")
}

// WayBack gives a card that reports a failure a button to what was typed before, since it takes the place of the card that had one.
func (c *Card) WayBack(pressed Control) {
	if pressed.Verb == VerbApproveEdit {
		// Only the difference itself has a button that approves.
		pressed.Verb, pressed.Seen = VerbDifference, ""
	}
	c.Buttons = append(c.Buttons, primary(pressed.button("Try again")))
}
