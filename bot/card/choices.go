package card

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// Escapes can make a label or a note longer than its limit. Beyond these lengths it is cut.
	maxLabelShown = review.MaxLabel + 40
	maxNoteShown  = review.MaxNote + 60
	// maxPlainBytes is what every platform takes on a button or in a menu.
	maxPlainBytes = 75

	labelReadFirst = "Read it all first"
	labelFullView  = "Full view"
	labelComment   = "Answer with a comment"
	labelMessage   = "Message the agent"
)

// An offer is a choice as a card shows it.
type offer struct {
	review.Choice
	index int
	label string
	// numbered is set where the label can't go on the button, as it would be clipped or mistaken.
	numbered bool
}

// offersOf lists the choices that chat may offer.
func offersOf(r *review.Review, choices []sheet.Choice) []offer {
	var offers []offer
	webOnly := r.Held != nil && r.Held.WebOnly
	for i, choice := range choices {
		// Only a question's consequences are an agent's. Ours say the same on every card.
		if r.Kind != review.KindQuestion {
			choice.Note = ""
		}
		// With the longer title, a plan's buttons would take two rows on a phone.
		if r.Kind == review.KindPlan && choice.Label == review.ChoiceFeedback {
			choice.Title = "Revise"
		}
		if choice.Outcome != review.Approved || !webOnly {
			offers = append(offers, offer{Choice: choice.Choice, index: i, label: visible.Line(choice.Title)})
		}
	}
	for i := range offers {
		o := &offers[i]
		o.numbered = !fitsButton(o.label) || posesAsOurs(o.label) ||
			slices.ContainsFunc(offers, func(other offer) bool { return other.index != o.index && lookAlike(o.label, other.label) })
	}
	return offers
}

func anyNumbered(offers []offer) bool {
	return slices.ContainsFunc(offers, func(o offer) bool { return o.numbered })
}

// overflow counts the characters of the label and the note that an item has no room for.
func (o offer) overflow() int {
	return max(utf8.RuneCountInString(o.label)-maxLabelShown, 0) + max(utf8.RuneCountInString(visible.Line(o.Note))-maxNoteShown, 0)
}

func (o offer) button(c Control) Button {
	button := c.as(VerbChoose, o.index).button(o.label)
	if o.numbered {
		button.Label = fmt.Sprintf("Choose %d", o.index+1)
	}
	switch o.Outcome {
	case review.Approved:
		button.Style = Primary
	case review.Denied:
		button.Style = Danger
	}
	return button
}

// present lays out the choices: as one row of buttons if the labels need no notes, and otherwise as one item each. If
// the card left text out (unread), an approving button opens the full view instead of voting.
func present(offers []offer, c Control, unread bool) (items []Item, row []Button) {
	numbered := anyNumbered(offers)
	// In a row, an agent's own label would be lost behind that of the way to the full view.
	plain := !numbered && !slices.ContainsFunc(offers, func(o offer) bool { return o.Note != "" || unread && o.GoesAhead() && o.Label != review.ChoiceApprove })
	for _, o := range offers {
		button := o.button(c)
		if unread && o.GoesAhead() {
			button.Label = labelReadFirst
		}
		if plain {
			row = append(row, button)
			continue
		}
		var number Span
		if numbered {
			number = bold(words("%d. ", o.index+1))
		}
		items = append(items, Item{
			Label: line(number, bold(untrusted(o.label, maxLabelShown))), Note: line(untrusted(o.Note, maxNoteShown)), Button: button,
		})
	}
	return items, row
}

// fitsButton counts East Asian characters and emoji twice, as they are about twice as wide.
func fitsButton(label string) bool {
	const firstWide = 0x2E80
	width := 0
	for _, r := range label {
		if width++; r >= firstWide {
			width++
		}
	}
	return width <= MaxButtonLabel && len(label) <= maxPlainBytes
}

func posesAsOurs(label string) bool {
	return lookAlike(label, labelBack) || lookAlike(label, LabelSkip) || lookAlike(label, labelReadFirst) || lookAlike(label, labelFullView) || lookAlike(label, labelComment) || lookAlike(label, labelMessage) ||
		lookAlike(strings.TrimRight(label, "0123456789 "), "Choose")
}

// lookAlike reports whether two labels could be taken for each other at a glance.
func lookAlike(a, b string) bool {
	return slices.EqualFunc(skeleton(a), skeleton(b), func(x, y rune) bool {
		return x == y || visible.MixesAlphabets(string([]rune{x, y}))
	})
}

// skeleton drops what the eye passes over: case, width, accents, spaces and joining marks.
func skeleton(label string) []rune {
	var kept []rune
	for _, r := range strings.ToLower(norm.NFKD.String(label)) {
		switch {
		case unicode.IsSpace(r) || strings.ContainsRune("-_.,", r) || unicode.In(r, unicode.Cf, unicode.Inherited):
		case r == 'i' || r == '1':
			kept = append(kept, 'l')
		case r == '0':
			kept = append(kept, 'o')
		default:
			kept = append(kept, r)
		}
	}
	return kept
}
