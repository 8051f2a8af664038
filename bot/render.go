package bot

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
)

// A reading is a review's sheet, and how much of its subject and choices a card has no room for.
type reading struct {
	*review.Review
	sheet   sheet.Sheet
	subject body
	offers  []offer
	preview []Block
	missing int
}

func (p pages) read(r *review.Review) reading {
	v := reading{Review: r, sheet: sheet.Of(r)}
	v.subject, v.offers = p.draw(v.sheet.In(sheet.Subject)), offersOf(v.sheet.Choices, r.Held != nil && r.Held.WebOnly)
	v.preview, v.missing = v.subject.preview()
	for _, o := range v.offers {
		v.missing += o.overflow()
	}
	return v
}

// proof is what the full view's buttons carry. It takes the whole text to work it out.
func (v reading) proof() string { return fingerprint(v.ID + v.subject.String()) }

// needsFullView reports whether the card is too little to go ahead on.
func (v reading) needsFullView() bool { return v.missing > 0 || v.sheet.ReadAnew }

// unread reports whether a click comes from a card that did not show all that is decided.
func (v reading) unread(c control) bool { return v.needsFullView() && c.seen != v.proof() }

// card is the review as its channel sees it, but for the mentions.
func (p pages) card(r *review.Review) Card {
	v := p.read(r)
	background, left := p.draw(onCard(v.sheet.After(sheet.Subject))).preview()
	title := titleOf(r)
	card := Card{
		Summary: summary(title.String() + ": " + r.Question), Tone: toneOf(r), Title: title,
		Blocks: slices.Concat(v.preview, background), Footer: line(p.reviewLink("Open in the inbox", r.ID)),
	}
	if r.Open() && v.missing > 0 && len(r.Choices) > 0 {
		card.Blocks = append(card.Blocks, paragraph(bold(words("This card leaves out %s.", sheet.Counted(v.missing, "character", "characters"))),
			words(" To go ahead, read the full view.")))
	}
	card.Items, card.Buttons = v.controls(controlOf(verbChoose, r))
	if v.needsFullView() || left > 0 {
		card.Buttons = append(card.Buttons, controlOf(verbView, r).button(labelFullView))
	}
	return card
}

// fullView is the review with nothing cut, and its choices after the last of the text.
func (p pages) fullView(v reading) book {
	b := book{title: titleOf(v.Review), tone: toneOf(v.Review), turn: controlOf(verbView, v.Review), fileName: v.ID + ".txt"}
	b.body = slices.Clone(v.subject)
	for _, o := range v.offers {
		if o.overflow() > 0 {
			b.body.text(Quote, whole, o.label, bold(words("Choice %d", o.index+1)))
			b.body.text(Quote, whole, o.Note, words("Its consequence"))
		}
	}
	b.body = append(b.body, p.draw(v.sheet.After(sheet.Subject))...)
	seen := controlOf(verbChoose, v.Review)
	seen.seen = v.proof()
	b.items, b.buttons = v.controls(seen)
	return b
}

// controls are the items and buttons of a view whose clicks carry c.
func (v reading) controls(c control) (items []Item, buttons []Button) {
	h := v.Held
	if !v.Open() {
		if h != nil && h.GrantID != "" && !h.GrantEnded {
			revoke := c.as(verbRevoke, 0).button("Revoke the grant")
			revoke.Style = Danger
			buttons = append(buttons, revoke)
		}
		return nil, buttons
	}
	if v.Kind == review.KindClarification {
		answer := c.as(verbChoose, 0).button("Type an answer")
		answer.Style = Primary
		return nil, []Button{answer}
	}
	unread := v.unread(c)
	items, buttons = present(v.offers, c, unread)
	if slices.ContainsFunc(v.available(unread), func(o offer) bool { return !o.NeedsComment() }) {
		buttons = append(buttons, c.as(verbComment, 0).button(labelComment))
	}
	if h == nil {
		return items, buttons
	}
	if !unread && !h.WebOnly && h.Scope != nil {
		buttons = append(buttons, c.as(verbOfferGrant, 0).button("Approve for a while"))
	}
	if v.missing == 0 && !h.WebOnly && h.Boundary == "" && v.Session.ID != "" && v.Session.Turn != "" {
		buttons = append(buttons, controlOf(verbListAll, v.Review).button("Approve all for this turn"))
	}
	if h.PlanID != "" {
		buttons = append(buttons, control{verb: verbView, id: h.PlanID, version: 1}.button("Show the plan"))
	}
	return items, buttons
}

// available is the choices that a view lets people make.
func (v reading) available(unread bool) []offer {
	return slices.DeleteFunc(slices.Clone(v.offers), func(o offer) bool { return unread && o.GoesAhead() })
}
