package bot

import (
	"context"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
)

// approveAll lists the compatible actions, or approves a list that was shown. Its buttons carry the
// list's length and hash, so an action that arrives later is never covered.
func (v visit) approveAll(ctx context.Context) (Reply, error) {
	if !v.review.Open() {
		return standingAnswer(v.review.Review), nil
	}
	if err := v.mayApprove(ctx); err != nil {
		return Reply{}, err
	}
	listed, tooLong, err := v.compatible(ctx)
	if err != nil {
		return Reply{}, err
	}
	if len(listed) == 0 {
		return v.show(ctx, 0, "This action has to be decided by itself.")
	}
	c := v.control
	shown := listed[:min(c.version, len(listed))]
	switch {
	case c.seen == "":
		return v.list(listed, tooLong).page(0, ""), nil
	case c.seen != fingerprint(versions(shown)):
		return v.list(listed, tooLong).page(0, "The list changed, so nothing was approved. Here it is again."), nil
	case c.verb == verbListAll:
		return v.list(shown, tooLong).page(c.index, ""), nil
	}
	voted, err := v.engine.ApproveAll(ctx, v.actor, v.review.ID, versions(shown), "")
	if err != nil {
		return Reply{}, err
	}
	return approvedAll(voted, len(shown)), nil
}

// compatible leaves out, and counts, the actions that take a full view of their own.
func (v visit) compatible(ctx context.Context) (listed []reading, tooLong int, err error) {
	all, err := v.engine.Compatible(ctx, v.actor, v.review.ID)
	for _, r := range all {
		if one := v.pages.read(r); one.missing == 0 {
			listed = append(listed, one)
		}
	}
	return listed, len(all) - len(listed), err
}

func versions(listed []reading) []review.Seen {
	seen := make([]review.Seen, len(listed))
	for i, one := range listed {
		seen[i] = review.Seen{ID: one.ID, Version: one.Version}
	}
	return seen
}

func (v visit) list(listed []reading, tooLong int) book {
	c := control{verb: verbListAll, id: v.review.ID, version: len(listed), seen: fingerprint(versions(listed))}
	actions := sheet.Counted(len(listed), "action", "actions")
	b := book{title: line(words("Approve all compatible actions for this turn")), tone: Waiting, turn: c}
	for i, one := range listed {
		b.body.add(paragraph(bold(words("Action %d of %d", i+1, len(listed)))))
		b.body = append(append(b.body, one.subject...), v.pages.draw(one.sheet.Warnings())...)
	}
	if tooLong > 0 {
		b.body.add(smallPrint(words("Not covered: %s too long to list. Decide on each in its own full view.", sheet.Counted(tooLong, "action that is", "actions that are"))))
	}
	confirm := c.as(verbApproveAll, 0).button("Approve " + actions)
	confirm.Style = Primary
	b.buttons = []Button{confirm}
	return b
}

func approvedAll(voted []*review.Review, listed int) Reply {
	var blocks []Block
	open := 0
	for _, r := range voted {
		if r.Open() {
			open++
		}
	}
	if open > 0 {
		blocks = append(blocks, paragraph(words("%s for more people.", sheet.Counted(open, "still waits", "still wait"))))
	}
	if passed := listed - len(voted); passed > 0 {
		blocks = append(blocks, paragraph(words("%s passed over, having closed or changed meanwhile.", sheet.Counted(passed, "was", "were"))))
	}
	return say(Good, "You approved "+sheet.Counted(len(voted), "action", "actions")+".", blocks...)
}
