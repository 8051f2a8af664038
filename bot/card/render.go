package card

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/sheet"
)

// A Reading is a review prepared for chat. It knows how many characters of the subject and the choices a card has to leave out.
type Reading struct {
	*review.Review
	site    Site
	sheet   sheet.Sheet
	subject body
	offers  []offer
	preview []Block
	missing int
	files   files
}

// Read works out what there is to show of a review.
func Read(r *review.Review, site Site) Reading {
	v := Reading{Review: r, site: site, sheet: sheet.Of(r, site.Platforms)}
	v.subject, v.offers = site.draw(v.sheet.In(sheet.Subject)), offersOf(v.sheet.Choices, r.Held != nil && r.Held.WebOnly)
	v.preview, v.missing = v.subject.preview()
	for _, o := range v.offers {
		v.missing += o.overflow()
	}
	return v
}

// proof is a hash of the whole subject. Only the full view's buttons carry it, so a click with it comes from that view.
func (v Reading) proof() string { return Fingerprint(v.ID + v.subject.String()) }

// needsFullView reports whether people must open the full view before they can approve.
func (v Reading) needsFullView() bool { return v.missing > 0 || v.sheet.ReadAnew }

// Unread reports whether a click comes from a card that did not show all that is decided.
func (v Reading) Unread(c Control) bool { return v.needsFullView() && c.Seen != v.proof() }

// Card is the review as its channel sees it. The caller adds the mentions.
func (v Reading) Card() Card {
	r := v.Review
	background, left := v.site.draw(onCard(v.sheet.After(sheet.Subject))).preview()
	title := titleOf(r)
	card := Card{
		Summary: summary(title.String() + ": " + r.Question), Tone: toneOf(r), Title: title,
		Blocks: slices.Concat(v.preview, background), Footer: line(v.site.reviewLink("Open in the inbox", r.ID)),
	}
	if r.Open() && v.missing > 0 && len(r.Choices) > 0 {
		card.Blocks = append(card.Blocks, paragraph(bold(words("This card leaves out %s.", plural.Count(v.missing, "character"))),
			words(" To go ahead, read the full view.")))
	}
	card.Items, card.Buttons = v.controls(controlOf(VerbChoose, r))
	if v.needsFullView() || left > 0 {
		card.Buttons = append(card.Buttons, controlOf(VerbView, r).button(labelFullView))
	}
	return card
}

// FullView is one page of the review with nothing cut. Its choices come after the last of the text.
// The notice stands above the page, and the review's standing tells a reader who can't approve why not.
func (v Reading) FullView(page int, notice string, standing review.Standing) *Card {
	view := v.fullView()
	if v.Open() && !standing.CanApprove {
		view.body.add(paragraph(bold(remark(standing.Why))))
	}
	return view.page(page, notice)
}

// GrantOffer is one page of a grant's exact scope. The buttons that grant it come only after that.
func (v Reading) GrantOffer(c Control) *Card {
	page := c.Index
	if c.Version != v.Version {
		c.Version, page = v.Version, 0
	}
	offer := book{title: line(words("Approve this, and grant its scope")), tone: Waiting, turn: c}
	offer.body.text(Code, whole, v.Question, headline(v.Review)...)
	offer.body = append(offer.body, v.site.draw(sheet.GrantOffer(v.Review))...)
	for i, span := range review.GrantSpans() {
		offer.buttons = append(offer.buttons, c.as(VerbGrant, i).button("For "+span.String()))
	}
	return offer.page(page, "")
}

func (v Reading) fullView() book {
	b := book{title: titleOf(v.Review), tone: toneOf(v.Review), turn: controlOf(VerbView, v.Review), fileName: v.ID + ".txt"}
	b.body = slices.Clone(v.subject)
	for _, o := range v.offers {
		if o.overflow() > 0 {
			b.body.text(Quote, whole, o.label, bold(words("Choice %d", o.index+1)))
			b.body.text(Quote, whole, o.Note, words("Its consequence"))
		}
	}
	b.body = append(b.body, v.site.draw(v.sheet.After(sheet.Subject))...)
	seen := controlOf(VerbChoose, v.Review)
	seen.Seen = v.proof()
	b.items, b.buttons = v.controls(seen)
	return b
}

// controls are the items and buttons of a card or a full view. Each button's control is derived from c.
func (v Reading) controls(c Control) (items []Item, buttons []Button) {
	h := v.Held
	if !v.Open() {
		if h != nil && h.GrantID != "" && !h.GrantEnded {
			revoke := c.as(VerbRevoke, 0).button("Revoke the grant")
			revoke.Style = Danger
			buttons = append(buttons, revoke)
		}
		return nil, buttons
	}
	if v.Kind == review.KindClarification {
		answer := c.as(VerbChoose, 0).button("Type an answer")
		answer.Style = Primary
		return nil, []Button{answer}
	}
	unread := v.Unread(c)
	items, buttons = present(v.offers, c, unread)
	if slices.ContainsFunc(v.available(unread), func(o offer) bool { return !o.NeedsComment() }) {
		buttons = append(buttons, c.as(VerbComment, 0).button(labelComment))
	}
	if h == nil {
		return items, buttons
	}
	if !unread && !h.WebOnly && h.Scope != nil {
		buttons = append(buttons, c.as(VerbOfferGrant, 0).button("Approve for a while"))
	}
	if v.missing == 0 && !h.WebOnly && h.Boundary == "" && v.Session.ID != "" && v.Session.Turn != "" {
		buttons = append(buttons, controlOf(VerbListAll, v.Review).button("Approve all for this turn"))
	}
	if h.PlanID != "" {
		buttons = append(buttons, Control{Verb: VerbView, ID: h.PlanID, Version: 1}.button("Show the plan"))
	}
	return items, buttons
}

// available is the choices that a view lets people make.
func (v Reading) available(unread bool) []offer {
	return slices.DeleteFunc(slices.Clone(v.offers), func(o offer) bool { return unread && o.GoesAhead() })
}
