package card

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/sheet"
)

// A Reading is a review prepared for chat. It knows how many characters of the subject and the choices a card has to leave out.
type Reading struct {
	*review.Review
	site  Site
	sheet sheet.Sheet
	// subject is all that is decided. A card shows it as its preview and, in its title, the place.
	subject body
	preview []Block
	place   Line
	offers  []offer
	missing int
	files   files
}

// Read works out what there is to show of a review.
func Read(r *review.Review, site Site) Reading {
	v := Reading{Review: r, site: site, sheet: sheet.Of(r, site.Platforms)}
	v.offers = offersOf(r, v.sheet.Choices)
	var rest, places []sheet.Entry
	for _, e := range v.sheet.In(sheet.Subject) {
		if !fitsTitle(e) {
			rest = append(rest, e)
			continue
		}
		if places = append(places, e); len(v.place) > 0 {
			v.place = append(v.place, words(" "))
		}
		v.place = append(v.place, words("%s ", e.Place), literal(e.Text, maxName))
	}
	v.subject = site.draw(rest).joined()
	v.preview, v.missing = v.subject.preview()
	v.subject = append(v.subject, site.draw(places)...)
	for _, o := range v.offers {
		v.missing += o.overflow()
	}
	return v
}

// proof is a hash of the whole subject. Only the buttons of a full view with all on offer carry it, so a click with it comes from that view.
func (v Reading) proof() string { return Fingerprint(v.ID + v.subject.String()) }

// needsFullView reports whether people must open the full view before they can approve.
func (v Reading) needsFullView() bool { return v.missing > 0 || v.sheet.ReadAnew }

// Unread reports whether a click comes from a view that did not show all that is decided, attachments included.
func (v Reading) Unread(c Control) bool {
	return (v.needsFullView() || len(v.Attachments) > 0 && c.Seen != v.filesProof()) && c.Seen != v.proof()
}

// Card is the review as its channel sees it. The caller adds the mentions.
func (v Reading) Card() Card {
	if !v.Open() {
		return v.closedCard()
	}
	card := Card{Summary: notificationText(v.Review), Tone: toneOf(v.Review), Title: placed(v.Review, v.place)}
	c := controlOf(VerbChoose, v.Review)
	if len(v.Attachments) > 0 && !v.files.refused {
		card.Attachments, c.Seen = v.Attachments, v.filesProof()
	}
	v.files.barred = v.files.refused && v.hasImages()

	notable, terse := v.site.sift(onCard(v.sheet.After(sheet.Subject)))
	notable.add(v.whatIsLeftOut())
	notes, _ := notable.joined().preview()
	card.Blocks = slices.Concat(v.preview, notes, smallLines(append(terse, line(v.site.reviewLink("Open in the inbox", v.ID)))))
	card.Items, card.Buttons = v.controls(c)
	card.Buttons, card.Menu = shorten(card.Buttons, append(v.menu(c), c.as(VerbView, 0).button(labelFullView)))
	return card
}

// whatIsLeftOut says why a card is not enough to go ahead on. It is empty if it is.
func (v Reading) whatIsLeftOut() Block {
	switch {
	case v.files.barred:
		return v.filesElsewhere()
	case v.missing > 0 && len(v.Choices) > 0:
		return paragraph(bold(words("This card leaves out %s.", plural.Count(v.missing, "character"))), words(" To go ahead, read the full view."))
	case v.files.refused && len(v.Attachments) > 0:
		return paragraph(bold(words("The attachments are in the full view.")), words(" To go ahead, read it."))
	}
	return Block{}
}

// FullView is one page of the review with nothing cut. Its choices come after the last of the text.
// The notice stands above the page, and the review's standing tells a reader who can't approve why not.
func (v Reading) FullView(page int, notice string, standing review.Standing) *Card {
	view := v.fullView()
	if v.Open() && !standing.CanApprove {
		v.leaveOutBarred(&view, standing)
		view.body.add(paragraph(bold(remark(standing.Why))))
	}
	return view.page(page, notice)
}

func (v Reading) fullView() book {
	b := book{title: titleOf(v.Review), tone: toneOf(v.Review), turn: controlOf(VerbView, v.Review), fileName: v.ID + ".txt"}
	if v.files.seen {
		b.turn.Seen = v.filesProof()
	}
	b.body = slices.Clone(v.subject)
	for _, o := range v.offers {
		if o.overflow() > 0 {
			b.body.text(Quote, whole, o.label, bold(words("Choice %d", o.index+1)))
			b.body.text(Quote, whole, o.Note, words("Its consequence"))
		}
	}
	for _, file := range v.files.texts {
		b.body.text(Code, whole, strings.ReplaceAll(string(file.Data), "\r\n", "\n"), bold(words("Attached: ")), literal(file.Name, 2*maxName))
	}
	b.body = append(b.body, v.site.draw(v.sheet.After(sheet.Subject))...)
	for _, e := range v.sheet.Entries {
		if e.Form == sheet.Markdown || e.Form == sheet.Steps {
			b.body.source(e.Label, e.Text)
		}
	}
	c := controlOf(VerbChoose, v.Review)
	if v.files.barred = !v.files.seen && len(v.files.texts) < len(v.Attachments); !v.files.barred {
		c.Seen = v.proof()
	} else if v.Open() {
		b.body.add(v.filesElsewhere())
	}
	b.items, b.buttons = v.controls(c)
	b.buttons, b.menu = shorten(b.buttons, v.menu(c))
	return b
}
