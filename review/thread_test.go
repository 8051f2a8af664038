package review_test

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
)

func TestAHeadNamesAnOwnerWhoIsAway(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	n := must(r.Notify(ctx, r.hermes, review.Notice{Title: "Started", Session: "s1"}))
	must(r.GoAway(ctx, r.ana, r.Now().AddDate(0, 0, 7).Format(time.DateOnly), ""))
	head := &review.Delivery{Kind: review.DeliverHead, Agent: "hermes", Session: "s1", NotificationID: n.ID}
	equal(t, "the owner", must(r.Thread(ctx, head, 1)).Owner, "ana")
}
