package queue

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// MaxListed is the size of the largest action that is shown in a list of those to approve together. A larger one is read by itself.
const MaxListed = 16 << 10

// Row is a review in one person's list.
type Row struct {
	*review.Review
	// Together is how many other actions they can approve along with it.
	Together int
}

// Rows finds which of the listed reviews a person can approve together with others, listed or not.
func Rows(ctx context.Context, engine *review.Engine, actor identity.Actor, listed []*review.Review) ([]Row, error) {
	var together map[string]int
	if actor.Person != nil && slices.ContainsFunc(listed, batchable) {
		var err error
		if together, err = countTogether(ctx, engine, actor); err != nil {
			return nil, err
		}
	}
	rows := make([]Row, len(listed))
	for i, r := range listed {
		rows[i] = Row{Review: r, Together: together[r.ID]}
	}
	return rows, nil
}

func batchable(r *review.Review) bool {
	return r.Open() && r.Batch() != review.Batch{} && len(r.Attachments) == 0 && r.Omitted <= MaxListed
}

// countTogether looks among the newest actions that wait for the person, and gives each one's count by its ID.
func countTogether(ctx context.Context, engine *review.Engine, actor identity.Actor) (map[string]int, error) {
	mine, err := engine.List(ctx, actor, review.Filter{ForMe: true, Kinds: []review.Kind{review.KindAction}, Paging: review.Paging{Limit: review.MaxPageSize}})
	if err != nil {
		return nil, err
	}
	batches := map[review.Batch][]*review.Review{}
	for _, r := range mine.Items {
		if batchable(r) {
			batches[r.Batch()] = append(batches[r.Batch()], r)
		}
	}
	together := map[string]int{}
	for _, batch := range batches {
		if len(batch) == 1 {
			continue
		}
		// They share their rules, so one tells whether all need the web page.
		standing, err := engine.Standing(ctx, actor, batch[0])
		if err != nil {
			return nil, err
		}
		if !standing.CanApprove {
			continue
		}
		for _, r := range batch {
			together[r.ID] = min(len(batch), review.MaxApproveAll) - 1
		}
	}
	return together, nil
}
