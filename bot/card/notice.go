package card

import (
	"github.com/countersign-bot/countersign/review"
)

// Escalation warns that a review still waits, or will soon expire. It names the review, and has a way to it in case the card is out of sight.
func Escalation(n *review.Notification, r *review.Review) Card {
	title := line(words("%s", n.Title))
	if n.Kind == review.NotificationReminder {
		title = line(words("Reminder: this expires "), when(r.ExpiresAt), words(", and then counts as denied"))
	}
	var s body
	s.text(Quote, whole, gist(r), whoWants(r)...)
	blocks, _ := s.preview()
	return Card{
		Summary: summary(n.Title + ": " + gist(r)), Tone: Warning, Title: title, Blocks: blocks,
		Buttons: []Button{controlOf(VerbView, r).button("Open")},
	}
}

// Retracted takes the place of a card that its channel or person may no longer see.
func Retracted() Card {
	const text = "This is no longer shown here."
	return Card{Summary: text, Title: line(words(text))}
}

// Notification is an agent's report as its channel sees it.
func Notification(n *review.Notification) Card {
	b := notificationBook(n)
	card := Card{Summary: summary(n.Agent + ": " + n.Title), Tone: b.tone, Title: b.title}
	if isMarkdown(n) {
		card.Summary = summary(n.Agent + ": " + flatten(n.Title))
	}
	if n.AboutPause() {
		card.Summary = summary(n.Title)
	}
	var missing int
	if card.Blocks, missing = b.body.preview(); missing > 0 {
		card.Buttons = []Button{b.turn.button(labelFullView)}
	}
	return card
}

// notificationBook quotes an agent's title as well as its body, so that neither can pass for one of our cards.
func notificationBook(n *review.Notification) book {
	b := book{turn: Control{Verb: VerbReadMessage, ID: n.ID, Version: 1}, fileName: n.ID + ".txt"}
	if n.AboutPause() {
		return pauseBook(b, n)
	}
	says := "reports"
	switch n.Level {
	case review.LevelSuccess:
		b.tone, says = Good, "reports a success"
	case review.LevelWarning:
		b.tone, says = Warning, "warns"
	case review.LevelError:
		b.tone, says = Bad, "reports an error"
	}
	if n.Kind == review.NotificationDigest {
		says = "sums up its session"
	}
	if n.Kind == review.NotificationUnapproved {
		says = "ran a call that was denied"
	}
	b.title = line(name(n.Agent), words(" %s", says))
	if !isMarkdown(n) {
		b.body.text(Quote, whole, n.Title)
		b.body.text(Quote, document, n.Body)
		b.body.joined()
		return b
	}
	var w rowWriter
	heading := line(Span{Kind: Untrusted, Text: flatten(n.Title), Bold: true})
	w.add(Row{Line: heading})
	w.markdown(n.Body)
	b.body = w.sections(room{document.runes + heading.runes(), document.lines + 1}, nil)
	return b
}

// isMarkdown holds for an agent's own words. Our notifications quote a call or a reason, which stays literal.
func isMarkdown(n *review.Notification) bool {
	return n.Kind != review.NotificationUnapproved && !n.AboutPause()
}

// NotificationPage is one page of a notification with nothing cut.
func NotificationPage(n *review.Notification, page int) *Card {
	b := notificationBook(n)
	if isMarkdown(n) {
		b.body.source("The title", n.Title)
		b.body.source("The text", n.Body)
	}
	return b.page(page, "")
}
