package card

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
)

// controls are the items and the row of buttons of a card or a full view. Each button's control is derived from c.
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
	unread := v.Unread(c)
	if v.Kind == review.KindClarification {
		return nil, v.answerButton(c, unread && len(v.Attachments) > 0)
	}
	offers := slices.DeleteFunc(v.available(v.files.barred), v.inMenu)
	items, buttons = present(offers, c, unread)
	if v.mayApprove(c) && len(h.Editable) > 0 {
		buttons = append(buttons, c.as(VerbEdit, 0).button("Edit"))
	}
	return items, buttons
}

func (v Reading) answerButton(c Control, unread bool) []Button {
	answer := c.as(VerbChoose, 0).button("Type an answer")
	switch {
	case v.files.barred:
		return nil
	case unread:
		answer.Label = labelReadFirst
	case v.Form != nil:
		answer.Label = "Fill in the form"
	}
	answer.Style = Primary
	return []Button{answer}
}

// menu is the rarer choices of a card or a full view.
func (v Reading) menu(c Control) []Button {
	var menu []Button
	if v.Open() {
		menu = v.rarerAnswers(c)
	}
	if v.Agent != "" && v.Session.ID != "" {
		menu = append(menu, controlOf(VerbMessage, v.Review).button(labelMessage))
	}
	if h := v.Held; h != nil && h.PlanID != "" {
		menu = append(menu, Control{Verb: VerbView, ID: h.PlanID, Version: 1}.button("Show the plan"))
	}
	return menu
}

// shortMenu is the most that a platform's "⋯" is known to hold. A longer menu becomes a select, in which one entry can't be picked twice running.
const shortMenu = 5

// shorten makes a long menu short. The form for a comment can send back too, so it stands for both entries; what is still too many joins the row.
func shorten(row, menu []Button) (longerRow, shorter []Button) {
	if len(menu) > shortMenu && menu[1].Label == labelComment {
		menu = menu[1:]
		menu[0].Label = "Comment or send back"
	}
	end := min(len(menu), shortMenu)
	return append(row, menu[end:]...), menu[:end]
}

func (v Reading) rarerAnswers(c Control) []Button {
	var menu []Button
	for _, o := range v.offers {
		if v.inMenu(o) {
			menu = append(menu, o.button(c))
		}
	}
	if slices.ContainsFunc(v.available(v.Unread(c)), func(o offer) bool { return !o.NeedsComment() }) {
		menu = append(menu, c.as(VerbComment, 0).button(labelComment))
	}
	if !v.mayApprove(c) {
		return menu
	}
	if v.Held.Scope != nil {
		menu = append(menu, c.as(VerbOfferGrant, 0).button(labelGrant))
	}
	if v.listable() && v.Held.Boundary == "" && v.Session.ID != "" && v.Session.Turn != "" {
		menu = append(menu, controlOf(VerbListAll, v.Review).button("Approve all for this turn"))
	}
	return menu
}

// inMenu reports whether a choice goes in the menu, as sending an action back does. Plans and questions are often sent back, so they keep the button.
func (v Reading) inMenu(o offer) bool { return v.Held != nil && o.NeedsComment() }

// mayApprove reports whether the view that c belongs to lets an action be approved.
func (v Reading) mayApprove(c Control) bool { return v.Held != nil && !v.Held.WebOnly && !v.Unread(c) }

// listable reports whether a list can show all that is decided.
func (v Reading) listable() bool { return v.missing == 0 && len(v.Attachments) == 0 }

// available is the choices that a view lets people make.
func (v Reading) available(unread bool) []offer {
	return slices.DeleteFunc(slices.Clone(v.offers), func(o offer) bool { return unread && o.GoesAhead() })
}

// leaveOutBarred takes from the full view of someone who can't approve the buttons that would only be refused.
// A choice that has a consequence to read stays, as text.
func (v Reading) leaveOutBarred(view *book, standing review.Standing) {
	barred := func(b Button) bool {
		switch c, _ := ParseControl(b.Control); c.Verb {
		case VerbChoose:
			return !standing.CanRefuse || c.Index < len(v.Choices) && v.Choices[c.Index].Outcome == review.Approved
		case VerbComment:
			return !standing.CanRefuse
		default:
			return c.Verb == VerbEdit || c.Verb == VerbOfferGrant || c.Verb == VerbListAll
		}
	}
	for _, item := range view.items {
		if barred(item.Button) {
			view.body.add(paragraph(dotted(item.Label, item.Note)...))
		}
	}
	view.items = slices.DeleteFunc(view.items, func(item Item) bool { return barred(item.Button) })
	view.buttons, view.menu = slices.DeleteFunc(view.buttons, barred), slices.DeleteFunc(view.menu, barred)
}
