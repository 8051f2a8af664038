package budget_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// countingStore counts the changes that are begun on it.
type countingStore struct {
	review.Store
	writes int
}

func (s *countingStore) Write(ctx context.Context, fn func(review.Tx) error) error {
	s.writes++
	return s.Store.Write(ctx, fn)
}

func TestReadingAnActionWritesOnlyWhenItsTotalHasChanged(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		store := &countingStore{Store: storagetest.Open(t, c.Database)}
		engine := testkit.Must(review.Open(t.Context(), store, review.Config{Secret: testkit.Secret, Platforms: testkit.Platforms()}))(t)
		c.UsePolicy(refundsUpTo(hundredADay))
		c.Expect(c.Hermes, refundOf("A-1", 50), review.Allow, "")
		id := c.Hold(c.Hermes, refundOf("A-2", 60))
		read := func() string {
			store.writes = 0
			used := testkit.Must(engine.Get(t.Context(), c.Ana, id))(t).Held.Overruns[0].Used
			return fmt.Sprintf("%s used, %d writes", used, store.writes)
		}
		testkit.Equal(t, "at first", read(), "50 used, 0 writes")
		c.Expect(c.Hermes, refundOf("A-3", 10), review.Allow, "")
		testkit.Equal(t, "after a charge", read(), "60 used, 1 writes")
		testkit.Equal(t, "once more", read(), "60 used, 0 writes")
	})
}
