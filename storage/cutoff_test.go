package storage_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

func TestANodeThatIsCutOffLetsGoOfItsLocks(t *testing.T) {
	for _, pollOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("poll-only ", pollOnly), func(t *testing.T) {
			t.Parallel()
			config := storagetest.Postgres(t)
			config.PollOnly = pollOnly
			relay := storagetest.StartRelay(t, config)
			cutOff, other := storagetest.Open(t, relay.Database), storagetest.Open(t, config)
			err := cutOff.Write(t.Context(), func(tx review.Tx) error {
				if err := tx.Lock("seal"); err != nil {
					return err
				}
				ok(t, tx.Settings().Set("half", "done"))
				t.Cleanup(relay.Freeze())
				return nil
			})
			if err == nil {
				t.Fatal("a write was acknowledged that the database never heard the end of")
			}
			// Each try waits for the lock as long as a request would.
			for try := 0; err != nil && try < 4; try++ {
				err = other.Write(t.Context(), func(tx review.Tx) error { return tx.Lock("seal") })
			}
			ok(t, err)
			if value, err := other.Reader(t.Context()).Settings().Get("half"); err == nil {
				t.Errorf("the write that was cut off left %q", value)
			}
		})
	}
}
