package card

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
)

// A Batch is the actions that one click on "Approve all" covers.
type Batch struct {
	// from is the review whose card led to the batch.
	from   string
	listed []Reading
	// tooLong counts the actions that are left out, because each is too long or has attachments.
	tooLong int
}

// BatchOf lists the actions that are compatible with the review of that ID, and short enough to show whole.
func BatchOf(id string, compatible []*review.Review, site Site) Batch {
	b := Batch{from: id}
	for _, r := range compatible {
		if one := Read(r, site); one.listable() {
			b.listed = append(b.listed, one)
		}
	}
	b.tooLong = len(compatible) - len(b.listed)
	return b
}

// Versions names the listed actions as they are shown.
func (b Batch) Versions() []review.Seen {
	seen := make([]review.Seen, len(b.listed))
	for i, one := range b.listed {
		seen[i] = review.Seen{ID: one.ID, Version: one.Version}
	}
	return seen
}

// ShownBy is the batch without the actions that arrived after a button was shown.
// It reports whether that is exactly the list which the button stood under.
func (b Batch) ShownBy(c Control) (shown Batch, same bool) {
	b.listed = b.listed[:min(c.Version, len(b.listed))]
	return b, c.Seen == Fingerprint(b.Versions())
}

// Page is one page of the list, under a notice if there is one. The button that approves follows the last action.
func (b Batch) Page(number int, notice string) *Card {
	c := Control{Verb: VerbListAll, ID: b.from, Version: len(b.listed), Seen: Fingerprint(b.Versions())}
	list := book{title: line(words("Approve all compatible actions for this turn")), tone: Waiting, turn: c}
	for i, one := range b.listed {
		list.body.add(paragraph(bold(words("Action %d of %d", i+1, len(b.listed)))))
		list.body = append(append(list.body, one.subject...), one.site.draw(one.sheet.Warnings())...)
	}
	if b.tooLong > 0 {
		list.body.add(smallPrint(words("Not covered: %s too long to list, or with attachments. Decide on each by itself.", plural.Phrase(b.tooLong, "action that is", "actions that are"))))
	}
	confirm := c.as(VerbApproveAll, 0).button("Approve " + plural.Count(len(b.listed), "action"))
	confirm.Style = Primary
	list.buttons = []Button{confirm}
	return list.page(number, notice)
}

// ApprovedAll says what became of the actions that a Batch listed.
func ApprovedAll(voted []*review.Review, listed int) *Card {
	var blocks []Block
	open := 0
	for _, r := range voted {
		if r.Open() {
			open++
		}
	}
	if open > 0 {
		blocks = append(blocks, paragraph(words("%s for more people.", plural.Phrase(open, "still waits", "still wait"))))
	}
	if passed := listed - len(voted); passed > 0 {
		blocks = append(blocks, paragraph(words("%s passed over, having closed or changed meanwhile.", plural.Phrase(passed, "was", "were"))))
	}
	return say(Good, "You approved "+plural.Count(len(voted), "action")+".", blocks...)
}
