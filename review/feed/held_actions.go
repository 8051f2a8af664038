package feed

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/privacy"
)

// addHeldActions gives each event whose summary names a held action that action, so that a list can show its fields.
func addHeldActions(reviews review.Lister, viewer privacy.Viewer, events []ledger.Event) error {
	var ids []string
	for _, e := range events {
		if e.ReviewID != "" {
			ids = append(ids, e.ReviewID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	listed, err := reviews.List(review.Query{IDs: ids, For: &viewer, Limit: len(ids)})
	byID := map[string]*review.Review{}
	for _, r := range listed {
		byID[r.ID] = r
	}
	for i, e := range events {
		// After an edit, the earlier events are about another action than the review has now.
		if r := byID[e.ReviewID]; r != nil && r.Held != nil && r.Question == e.Summary {
			events[i].HeldAction = &r.Held.Action
		}
	}
	return err
}
