package queue_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAQueueGoesThroughItsSectionsAndPassesOverWhatIsNotMine(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.Asked(c.Hermes, review.Request{Question: "oldest"})
		c.Asked(c.Hermes, review.Request{Question: "for sre", Team: "sre"})
		c.Asked(c.Hermes, review.Request{Question: "private", Team: "sre", Private: true})
		middle := c.Asked(c.Hermes, review.Request{Question: "middle"})
		c.Asked(c.Hermes, review.Request{Kind: review.KindClarification, Question: "second section"})
		c.Asked(c.Hermes, review.Request{Question: "newest"})
		q := queue.Of(c.Engine, c.Ben, review.Filter{Kinds: []review.Kind{review.KindQuestion}}, review.Filter{Kinds: []review.Kind{review.KindClarification}})

		var seen []string
		var last *review.Review
		for cleared := 0; len(seen) < 10; {
			next, place, err := q.Step(t.Context(), last)
			if err != nil {
				t.Fatal(err)
			}
			if last = next; next == nil {
				seen = append(seen, place.Remainder())
				break
			}
			if seen = append(seen, place.Progress(cleared)+" "+next.Question); next.ID == middle.ID {
				c.Vote(c.Ben, next.ID, review.Ballot{Choice: "no"})
				cleared++
			}
		}
		want := []string{"1 of 4 newest", "2 of 4 middle", "3 of 4 oldest", "4 of 4 second section", "That was the end of the queue. 3 skipped or newer reviews still wait for you."}
		if !slices.Equal(seen, want) {
			t.Errorf("got %q", seen)
		}
		oldest := testkit.Must(c.List(t.Context(), c.Ben, review.Filter{Paging: review.Paging{Cursor: queue.CursorAt(middle), Limit: 1}}))(t).Items
		if oldest[0].ID != middle.ID {
			t.Errorf("the list starts at %q", oldest[0].Question)
		}
	})
}

func TestRowsCountWhatApproveAllWouldCover(t *testing.T) {
	c := testkit.New(t).Cast()
	c.UsePolicy("default: ask\nrules: [{name: deploys, match: {kind: shell, command: 'deploy *'}, effect: ask, web_only: true}]")
	for _, command := range []string{"make a", "make b", "make c", "rm -rf /var/data", "deploy a", "deploy b"} {
		c.Hold(c.Hermes, testkit.Shell(command))
	}
	later := testkit.Shell("make d")
	later.Session.Turn = "2"
	c.Hold(c.Hermes, later)

	for _, reader := range []identity.Actor{c.Ana, c.Ben} {
		listed := testkit.Must(c.List(t.Context(), reader, review.Filter{}))(t).Items
		var got, want []int
		for _, row := range testkit.Must(queue.Rows(t.Context(), c.Engine, reader, listed))(t) {
			got, want = append(got, row.Together), append(want, max(len(testkit.Must(c.Compatible(t.Context(), reader, row.ID))(t))-1, 0))
		}
		if !slices.Equal(got, want) || reader.Name() == "ana" && fmt.Sprint(got) != "[0 0 0 0 2 2 2]" {
			t.Errorf("%s: the rows say %v, and approve-all covers %v", reader.Name(), got, want)
		}
	}
}
