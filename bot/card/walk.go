package card

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
)

// maxReceiptText bounds the gist in a receipt.
const maxReceiptText = 60

const labelMore = "More choices"

// A Walk is a person's way through their queue. It stands before each control on the way, so any node can take the next step.
type Walk struct {
	// Cleared counts what was answered so far.
	Cleared int
	// ShownAt is set on a card that took the place of another review's, and so has its buttons where that one had them.
	ShownAt time.Time
}

// WalkOf reads the walk that a control is on, and reports whether it is on one.
func WalkOf(control string) (Walk, bool) {
	prefix, _ := cutWalk(control)
	count, shown, _ := strings.Cut(prefix, ".")
	cleared, err := strconv.ParseUint(count, 10, 16)
	w := Walk{Cleared: int(cleared)}
	if millis, err := strconv.ParseInt(shown, 36, 64); err == nil {
		w.ShownAt = time.UnixMilli(millis)
	}
	return w, err == nil
}

func cutWalk(control string) (walk, rest string) {
	if walk, rest, found := strings.Cut(control, "/"); found && !strings.Contains(walk, ":") {
		return walk, rest
	}
	return "", control
}

// Carry puts a control on the walk.
func (w Walk) Carry(control string) string {
	prefix := strconv.Itoa(w.Cleared)
	if !w.ShownAt.IsZero() {
		prefix += "." + strconv.FormatInt(w.ShownAt.UnixMilli(), 36)
	}
	_, control = cutWalk(control)
	return prefix + "/" + control
}

// CarryAll puts all of a card's controls for one review on the walk.
func (w Walk) CarryAll(c *Card, id string) {
	carry := func(b *Button) {
		if control, _ := ParseControl(b.Control); control.ID == id {
			b.Control = w.Carry(b.Control)
		}
	}
	for i := range c.Items {
		carry(&c.Items[i].Button)
	}
	for _, buttons := range [][]Button{c.Buttons, c.Menu} {
		for i := range buttons {
			carry(&buttons[i])
		}
	}
}

// AddWayOn gives a private card the buttons that leave a review unanswered, if it has room for them.
func (c *Card) AddWayOn(id, labelOn, progress string) {
	with := *c
	control := Control{ID: id, Version: 1}
	with.Buttons = append(slices.Clone(c.Buttons), control.as(VerbSkip, 0).button(labelOn), control.as(VerbQueueAt, 0).button(labelBack))
	if progress != "" {
		with.Footer = dotted(line(words("%s in your queue", progress)), c.Footer)
	}
	if with.Weight() <= MaxPrivateWeight && len(with.Buttons) <= MaxButtons {
		*c = with
	}
}

// The labels of the buttons that AddWayOn adds.
const (
	LabelSkip = "Skip to the next"
	LabelNext = "Next in the queue"
	labelBack = "Back to the list"
)

// Glance is the review's own card, for a private message. It is nil unless that shows all that is decided, within one page.
func (v Reading) Glance() *Card {
	if c := v.Card(); !v.needsFullView() && len(v.Attachments) == 0 && c.Weight() <= pageWeight {
		return &c
	}
	return nil
}

// FoldMenu is for a platform that draws a private card's menu as buttons. If the card leads to the full view,
// which has the same entries, one button to that takes the place of a long menu.
func (c Card) FoldMenu() Card {
	toFullView := func(b Button) bool {
		control, _ := ParseControl(b.Control)
		return control.Verb == VerbView && b.Label == labelFullView
	}
	all := slices.Concat(c.Buttons, c.Menu)
	if i := slices.IndexFunc(all, toFullView); i >= 0 && len(c.Menu) > 2 {
		c.Menu = []Button{{Label: labelMore, Control: all[i].Control}}
		c.Buttons = slices.DeleteFunc(slices.Clone(c.Buttons), toFullView)
	}
	return c
}

// AddReceipt says what came of the last answer. It stands in the footer, so that it can't pass for part of the review above it.
func (c *Card) AddReceipt(last *review.Review, did sheet.Receipt, site Site) {
	mark := "✓"
	if did.Late {
		mark = "⚠"
	}
	deed, seeIt := words("%s %s ", mark, did.Deed), line(site.reviewLink("See it", last.ID))
	said := dotted(line(deed, literal(gist(last), maxReceiptText)), line(untrusted(did.Rest, 2*maxReceiptText)), seeIt)
	if c.Weight()+said.Weight()+spanMarkup > MaxPrivateWeight {
		said = line(deed, words("the last one"))
	}
	c.Footer = dotted(c.Footer, said)
}

// AddNotice puts a sentence of ours above a card's text.
func (c *Card) AddNotice(notice string) {
	c.Blocks = slices.Insert(c.Blocks, 0, paragraph(bold(words("%s", notice))))
}

// QueueEnd says that nothing follows. If some were skipped, it leads back to them.
func QueueEnd(remainder string, waiting int) *Card {
	if waiting == 0 {
		return say(Good, remainder+" Nothing waits for you.")
	}
	end := say(Waiting, remainder)
	end.Buttons = []Button{primary(Control{Verb: VerbQueue, ID: QueueStart, Version: 1}.button(labelBack))}
	return end
}
