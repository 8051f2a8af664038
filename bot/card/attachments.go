package card

import (
	"slices"

	"github.com/countersign-bot/countersign/review/attachment"
)

// files says how a review's attachments reach whoever reads a view of it.
type files struct {
	// refused says that the card can't carry them, and seen that the reader came from a card that did.
	refused, seen bool
	// barred says that the view in hand can't offer them all, and so has no way to go ahead.
	barred bool
	// texts are the text attachments, for the full view.
	texts []attachment.File
}

// WithoutFiles is the review for a place where the bot may not upload.
func (v Reading) WithoutFiles() Reading {
	v.files.refused = true
	return v
}

// From is the review for someone who pressed that control. It tells a full view whether they have had the attachments on offer.
func (v Reading) From(c Control) Reading {
	v.files.seen = len(v.Attachments) > 0 && (c.Seen == v.filesProof() || c.Seen == v.proof())
	return v
}

// TextAttachments gives the positions of the attachments that a full view can show.
func (v Reading) TextAttachments() []int {
	var positions []int
	for position, info := range v.Attachments {
		if !info.IsImage() {
			positions = append(positions, position)
		}
	}
	return positions
}

// WithTexts gives the full view the content of its TextAttachments.
func (v Reading) WithTexts(texts []attachment.File) Reading {
	v.files.texts = texts
	return v
}

// filesProof is carried by the buttons of a card that has the attachments, and of the pages that were opened from it.
func (v Reading) filesProof() string { return Fingerprint(v.Attachments) }

// filesElsewhere says where to go from a view that can't offer all the attachments.
func (v Reading) filesElsewhere() Block {
	what := "attachments"
	if v.hasImages() {
		what = "images"
	}
	way := line(words("answer where they show"))
	if page := v.site.reviewLink("see them in the inbox", v.ID); page.Text != "" {
		way = line(page)
	}
	return paragraph(slices.Concat(line(bold(words("The %s can't be shown here.", what)), words(" To go ahead, ")), way, line(words(".")))...)
}

func (v Reading) hasImages() bool { return slices.ContainsFunc(v.Attachments, attachment.Info.IsImage) }
