package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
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
	compatible, err := v.engine.Compatible(ctx, v.actor, v.review.ID)
	if err != nil {
		return Reply{}, err
	}
	batch := card.BatchOf(v.review.ID, compatible, v.site)
	if len(batch.Versions()) == 0 {
		return v.show(ctx, 0, "This action has to be decided by itself.")
	}
	shown, same := batch.ShownBy(v.control)
	switch {
	case v.control.Seen == "":
		return Reply{Card: batch.Page(0, "")}, nil
	case !same:
		return Reply{Card: batch.Page(0, "The list changed, so nothing was approved. Here it is again.")}, nil
	case v.control.Verb == card.VerbListAll:
		return Reply{Card: shown.Page(v.control.Index, "")}, nil
	}
	versions := shown.Versions()
	voted, err := v.engine.ApproveAll(ctx, v.actor, v.review.ID, versions, "")
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.ApprovedAll(voted, len(versions)), receipt: sheet.ApprovedTogether(voted, len(versions))}, nil
}
