package unsent_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/unsent"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const secret = "hunter2-0123456789"

func halfFilled() unsent.Form {
	return unsent.Form{Version: 3, Seen: "proof", Typed: map[string][]string{"password": {secret}}}
}

// spy notes the rows that go to the database.
type spy struct {
	unsent.Store
	rows []unsent.Row
}

func (s *spy) Insert(ctx context.Context, row unsent.Row, newest int) error {
	s.rows = append(s.rows, row)
	return s.Store.Insert(ctx, row, newest)
}

func TestAFormOpensOnAnyNodeForItsPersonAlone(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, database storage.Config) {
		store := &spy{Store: storagetest.Open(t, database).Unsent()}
		ticket := testkit.Must(unsent.New(store, time.Now).Keep(t.Context(), "ada", "rev_1", halfFilled()))(t)
		row := store.rows[0]
		if stored := append([]byte(row.Name), row.Encrypted...); bytes.Contains(stored, []byte(secret)) || bytes.Contains(stored, []byte(ticket)) {
			t.Errorf("the row gives the form away: %s", base64.StdEncoding.EncodeToString(stored))
		}

		other := unsent.New(storagetest.Open(t, database).Unsent(), time.Now)
		got := testkit.Must(other.Open(t.Context(), "ada", "rev_1", ticket))(t)
		if got.Version != 3 || got.Seen != "proof" || !slices.Equal(got.Typed["password"], []string{secret}) {
			t.Errorf("got %+v", got)
		}
		for _, try := range [][3]string{{"ben", "rev_1", ticket}, {"ada", "rev_2", ticket}, {"ada", "rev_1", row.Name}} {
			if _, err := other.Open(t.Context(), try[0], try[1], try[2]); refuse.CodeOf(err) != refuse.CodeNotFound {
				t.Errorf("%q got %v, want it not found", try, err)
			}
		}
	})
}

func TestFormsExpireAndAreSwept(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, database storage.Config) {
		start := time.Now()
		now := start
		forms := unsent.New(storagetest.Open(t, database).Unsent(), func() time.Time { return now })
		opens := func(ticket string) bool {
			_, err := forms.Open(t.Context(), "ada", "rev_1", ticket)
			return err == nil
		}
		older := testkit.Must(forms.Keep(t.Context(), "ada", "rev_1", halfFilled()))(t)
		now = now.Add(time.Hour)
		newer := testkit.Must(forms.Keep(t.Context(), "ada", "rev_1", halfFilled()))(t)
		if now = start.Add(unsent.TTL); opens(older) || !opens(newer) {
			t.Error("want only the newer form to open")
		}
		if err := forms.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		if now = start; opens(older) || !opens(newer) {
			t.Error("want only the older form deleted")
		}
	})
}

func TestAPersonsOldestFormsMakeRoom(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, database storage.Config) {
		store, now := storagetest.Open(t, database).Unsent(), time.Now()
		names := []string{"ben's", "first", "second", "third"}
		for i, name := range names {
			row := unsent.Row{Name: name, PersonID: []string{"ben", "ada"}[min(i, 1)], ExpiresAt: now.Add(time.Duration(i+1) * time.Minute)}
			if err := store.Insert(t.Context(), row, 2); err != nil {
				t.Fatal(err)
			}
		}
		kept := slices.DeleteFunc(names, func(name string) bool {
			_, err := store.Get(t.Context(), name, now)
			return err != nil
		})
		if !slices.Equal(kept, []string{"ben's", "second", "third"}) {
			t.Errorf("%q are kept", kept)
		}
	})
}
