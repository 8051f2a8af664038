package review_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

func TestApproveAllRefusesWhatIsTooLargeToOffer(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask")
	var seen []review.Seen
	for i, lines := range []int{25_000, 1, 25_000} {
		edit := action.Action{Kind: action.Edit, Path: fmt.Sprint("/srv/app/", i), Proposed: strings.Repeat("a plain line\n", lines)}
		seen = append(seen, review.Seen{ID: r.hold(review.ActionRequest{Action: edit, Session: laptop})})
	}
	refused(t, errOf(r.ApproveAll(t.Context(), r.ana, seen[0].ID, seen, "")), refuse.CodeNotEligible, seen[2].ID+": it is larger than 256 KB")
	equal(t, "those on offer", len(must(r.Compatible(t.Context(), r.ana, seen[0].ID))), 2)
	equal(t, "votes on those", len(must(r.ApproveAll(t.Context(), r.ana, seen[0].ID, seen[:2], ""))), 2)
}

// watchedTx notes the most locked reviews that were in memory at once.
type watchedTx struct {
	review.Tx
	live []weak.Pointer[review.Review]
	most int
}

func (t *watchedTx) Reviews() review.Reviews { return watchedReviews{t.Tx.Reviews(), t} }

type watchedReviews struct {
	review.Reviews
	tx *watchedTx
}

func (w watchedReviews) GetLocked(id string) (*review.Review, error) {
	runtime.GC()
	r, err := w.Reviews.GetLocked(id)
	w.tx.live = append(slices.DeleteFunc(w.tx.live, func(p weak.Pointer[review.Review]) bool { return p.Value() == nil }), weak.Make(r))
	w.tx.most = max(w.tx.most, len(w.tx.live))
	return r, err
}

func TestARotationKeepsFewReviewsInMemory(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask")
	for i := range 12 {
		r.hold(shell(fmt.Sprint("make part", i)))
	}
	var watched watchedTx
	var lapsed review.Lapsed
	r.ok(storagetest.Open(t, r.Database).Write(t.Context(), func(tx review.Tx) (err error) {
		watched.Tx = tx
		lapsed, _, err = review.Lapse{Reason: "Rotated.", Held: true}.Apply(&watched, review.Config{Now: r.Clock.Now})
		return err
	}))
	equal(t, "superseded actions", lapsed.Superseded, 12)
	equal(t, fmt.Sprint("whether ", watched.most, " at once is at most half"), watched.most <= 6, true)
}
