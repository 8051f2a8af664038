package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

// crowd registers people and a key for each, straight in the store.
func (w *world) crowd(from, to int) {
	err := storagetest.Open(w.t, w.Database).Write(w.t.Context(), func(tx review.Tx) (err error) {
		for i := from; i < to && err == nil; i++ {
			n := fmt.Sprintf("%04d", i)
			err = errors.Join(
				tx.People().Save(&identity.Person{ID: "per_" + n, Name: "Zed " + n, Email: n + "@example.com", Teams: []string{"all", "team" + n}}),
				tx.Keys().Save(&identity.Key{ID: "key_" + n, Hash: n, Agent: "zed" + n, OwnerID: "per_" + n, CreatedAt: w.Now()}),
			)
		}
		return err
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func TestNoPageGrowsWithPeopleOrKeys(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	sizes := func() (all [4]int) {
		for i, path := range []string{keysPath, peoplePath, "/decided", "/activity"} {
			var page strings.Builder
			if err := html.Render(&page, ana.get(path).expect(http.StatusOK).root); err != nil {
				t.Fatal(err)
			}
			all[i] = page.Len()
		}
		return all
	}
	w.crowd(0, 250)
	before := sizes()
	w.crowd(250, 750)
	if after := sizes(); after != before {
		t.Errorf("%v bytes became %v", before, after)
	}
	asked := reviewPath(w.ask(review.Request{Question: "Ship it?", Team: "all"}))
	w.as("Zed 0700").get(asked).shows("Waiting for you, Zed 0001", "Zed 0009 and 740 others.")
	ana.get("/decided").press("Filter", "agent", "zed0007").shows("Nothing matches")
}

func TestSettingsArePagedAndSearchedAndKeepTheirPlace(t *testing.T) {
	w := newWorld(t)
	w.crowd(0, 120)
	ana := w.as("Ana")
	second := ana.get(peoplePath).shows("1–50 of 123", "Zed 0046", "110 more", "other teams").lacks("0047@").follow("Next page").shows("0047@", "0096@").lacks("0046@")
	second.follow("Next page").shows("101–123 of 123").lacks("Next page").follow("First page").shows("1–50 of 123")
	refused := second.press("Save", "email", "no address").expect(http.StatusUnprocessableEntity, "51–100 of 123")
	refused.follow("Next page").shows("101–123 of 123")
	refused.press("Save", "email", "new@example.com").shows("Saved", "new@example.com", "51–100 of 123")
	refused.press("Filter", "q", "TEAM0119 zed").shows("0119@").lacks("0118@").press("Filter", "q", "nobody").shows("Nothing matches")

	found := ana.get(keysPath).lacks("zed0119").press("Filter", "q", "zed 0119").shows("owned by Zed 0119")
	found.press("Change owner", "owner", "nobody").expect(http.StatusUnprocessableEntity, "Nobody is named")
	found.press("Change owner", "service", "on").expect(http.StatusUnprocessableEntity)
	found.press("Change owner", "owner", "ben").shows("zed0119", "owned by Ben").press("Revoke the key of zed0119").shows("Nothing matches").
		follow("1 revoked key").shows("zed0119").lacks("zed0001")
}
