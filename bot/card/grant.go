package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/sheet"
)

const labelGrant = "Approve for a while"

// GrantSpans are the spans that a control's index counts. Old cards keep their buttons, so a new span goes last.
func GrantSpans() []review.GrantSpan { return append(review.GrantSpans(), review.GrantAlways) }

// GrantOffer is one page of a grant's scope: the wide one if c asks for it and there is one, and else the exact one.
// The controls that grant it come only after all of that scope, and grant no other.
func (v Reading) GrantOffer(c Control, standing review.Standing) *Card {
	page, terms := c.Index, sheet.GrantOffer(v.Review, standing)
	if c.Version != v.Version {
		c.Version, page = v.Version, 0
	}
	wide := c.Verb == VerbOfferWide && terms.Wide != nil
	offer := book{title: line(words("Approve this, and grant its exact scope")), tone: Waiting, turn: c.as(VerbOfferGrant, 0)}
	scope, give, other := terms.Exact, VerbGrant, c.as(VerbOfferWide, 0).button("See the wide grant")
	if wide {
		offer = book{title: line(words("Approve this, and grant the wide scope")), tone: Warning, turn: c}
		scope, give, other = terms.Wide, VerbGrantWide, c.as(VerbOfferGrant, 0).button("Back to the exact grant")
	}
	offer.body.text(Code, whole, gist(v.Review), headline(v.Review)...)
	for _, entries := range [][]sheet.Entry{scope, terms.Bounds, terms.Timed, terms.Always} {
		offer.body = append(offer.body, v.site.draw(entries)...)
	}
	for i, span := range GrantSpans() {
		if span != review.GrantAlways || terms.Always != nil {
			offer.buttons = append(offer.buttons, c.as(give, i).button(sheet.SpanTitle(span)))
		}
	}
	if terms.Wide != nil {
		offer.buttons = append(offer.buttons, other)
	}
	// This view takes the place of the button that opened it, where a double tap would land. A menu needs a pick as well.
	if wide {
		offer.buttons, offer.menu, offer.menuPrompt = nil, offer.buttons, "Approve and grant…"
	}
	return offer.page(page, "")
}

// What a list keeps of a grant's texts, so that each fits an Item whatever its characters.
const (
	maxScopeListed = 160
	maxPlaceListed = 48
)

// noID stands in for the ID that every control must have.
const noID = "-"

// Grants is one page of the live grants, under a notice if there is one. The reader's own come first; then standing ones, and then the newest.
func Grants(grants []*review.Grant, readerID string, page int, notice string) *Card {
	if len(grants) == 0 {
		return say(Neutral, strings.TrimSpace(notice+" No grant is live."), smallPrint(words("To give one, pick “%s” in the menu of an action's card.", labelGrant)))
	}
	slices.SortFunc(grants, func(a, b *review.Grant) int {
		return cmp.Or(firstIf(a.By.ID == readerID, b.By.ID == readerID), firstIf(a.Standing(), b.Standing()), b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	list := book{title: line(words("%s", plural.Count(len(grants), "live grant"))), turn: Control{Verb: VerbGrants, ID: noID, Version: 1}}
	inFull := map[string]Button{}
	for i, g := range grants {
		item, cut := grantItem(sheet.ListedGrant(g), i+1)
		item.Button = Control{Verb: VerbRevokeListed, ID: g.ID, Version: 1, Index: page}.button(fmt.Sprint("Revoke ", i+1))
		item.Button.Style = Danger
		if list.items = append(list.items, item); cut {
			inFull[item.Button.Control] = Control{Verb: VerbView, ID: g.ReviewID, Version: 1}.button(fmt.Sprintf("Read %d in full", i+1))
		}
	}
	shown := list.page(page, notice)
	for _, item := range shown.Items {
		if button, cut := inFull[item.Button.Control]; cut {
			shown.Menu = append(shown.Menu, button)
		}
	}
	return shown
}

// firstIf orders two things so that one of which something holds comes first.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// grantItem also reports whether it had to cut a text. The full view of the grant's review has them all.
func grantItem(g sheet.Listed, number int) (item Item, cut bool) {
	value := func(before, text string, most int) Line {
		if text == "" {
			return nil
		}
		span := literal(text, most)
		cut = cut || span.Text != oneLine(text)
		return line(words("%s", before), span)
	}
	item.Label = slices.Concat(line(bold(words("%d. %s · %s", number, g.Length, g.Reach))), value(" ", g.Covers(), maxScopeListed))
	where := slices.Concat(line(name(g.Agent)), value(" on ", g.Device, maxPlaceListed), value(" in ", g.Workspace, maxPlaceListed), value(", session ", g.Session, maxPlaceListed))
	item.Note = dotted(where, line(words("given by "), name(g.By.Name)), Site{}.brief(g.Use), Site{}.brief(g.End))
	return item, cut
}
