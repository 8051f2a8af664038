package storage_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

func TestAChangeReadsWhatItHasWritten(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, database storage.Config) {
		err := storagetest.Open(t, database).Write(t.Context(), func(tx review.Tx) error {
			for _, name := range []string{"ana", "ben"} {
				if err := tx.People().Save(&identity.Person{ID: "per_1", Name: name}); err != nil {
					return err
				}
				for range 2 {
					if p, err := tx.People().Get("per_1"); err != nil || p.Name != name {
						return fmt.Errorf("read %v after saving %s: %w", p, name, err)
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
