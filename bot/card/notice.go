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
	s.text(Quote, whole, n.Body, headline(r)...)
	blocks, _ := s.preview()
	return Card{
		Summary: summary(n.Title + ": " + n.Body), Tone: Warning, Title: title, Blocks: blocks,
		Buttons: []Button{controlOf(VerbView, r).button("Open")},
	}
}

// Notification is an agent's report as its channel sees it.
func Notification(n *review.Notification) Card {
	b := notificationBook(n)
	card := Card{Summary: summary(n.Agent + ": " + n.Title), Tone: b.tone, Title: b.title}
	var missing int
	if card.Blocks, missing = b.body.preview(); missing > 0 {
		card.Buttons = []Button{b.turn.button(labelFullView)}
	}
	return card
}

// notificationBook quotes an agent's title as well as its body, so that neither can pass for one of our cards.
func notificationBook(n *review.Notification) book {
	b := book{turn: Control{Verb: VerbReadMessage, ID: n.ID, Version: 1}, fileName: n.ID + ".txt"}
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
	b.body.text(Quote, whole, n.Title)
	b.body.text(Quote, document, n.Body)
	return b
}

// NotificationPage is one page of a notification with nothing cut.
func NotificationPage(n *review.Notification, page int) *Card {
	return notificationBook(n).page(page, "")
}
