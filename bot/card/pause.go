package card

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/plural"
)

const (
	// pausesShown and maxPause keep room for the list that they stand above.
	pausesShown = 3
	maxPause    = 160
	// maxPauseChange holds a pause with its whole reason.
	maxPauseChange = 2 * pause.MaxReason
)

// PauseChange tells whoever paused or resumed what came of it.
func PauseChange(c pause.Change) *Card {
	tone, title := Good, "Not paused"
	if c.Paused() {
		tone, title = Warning, "Paused"
	}
	reply := say(tone, title, paragraph(untrusted(c.String(), maxPauseChange)))
	reply.Title, reply.Summary = dotted(reply.Title, line(name(pause.Whom(c.Agent)))), summary(c.String())
	return reply
}

// ShowPauses puts the pauses that hold at the top of a card.
func (c *Card) ShowPauses(pauses pause.List) {
	var blocks []Block
	for _, p := range pauses[:min(len(pauses), pausesShown)] {
		blocks = append(blocks, paragraph(bold(words("Paused")), words(" · "), untrusted(p.String(), maxPause)))
	}
	if more := len(pauses) - pausesShown; more > 0 {
		blocks = append(blocks, smallPrint(words("And %s.", plural.Count(more, "more pause"))))
	}
	c.Blocks = slices.Concat(blocks, c.Blocks)
}

// pauseBook is a channel's notice of a pause or its end. Its title is ours, and the reason is a person's.
func pauseBook(b book, n *review.Notification) book {
	b.tone, b.title = Good, line(untrusted(n.Title, maxPause))
	b.body.text(Quote, document, n.Body)
	if n.Kind == review.NotificationPaused {
		b.tone = Bad
		b.body.add(smallPrint(words("Nothing is allowed until someone resumes. What waits stays open.")))
	}
	return b
}
