package review_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// meeting is a store whose changes each wait, with their first review locked, until all have come that far.
type meeting struct {
	review.Store
	arrived *sync.WaitGroup
}

func (m meeting) Write(ctx context.Context, fn func(review.Tx) error) error {
	runs := 0
	return m.Store.Write(ctx, func(tx review.Tx) error {
		// The first run is a draft, which locks nothing.
		if runs++; runs != 2 {
			return fn(tx)
		}
		return fn(meetingTx{tx, sync.OnceFunc(func() {
			m.arrived.Done()
			m.arrived.Wait()
		})})
	})
}

type meetingTx struct {
	review.Tx
	meet func()
}

func (t meetingTx) Reviews() review.Reviews { return meetingReviews{t.Tx.Reviews(), t.meet} }

type meetingReviews struct {
	review.Reviews
	meet func()
}

func (r meetingReviews) GetLocked(id string) (*review.Review, error) {
	defer r.meet()
	return r.Reviews.GetLocked(id)
}

// meet makes n changes at once, and counts their codes.
func (r *rig) meet(n int, change func(node *review.Engine, i int) error) map[refuse.Code]int {
	store := &meeting{storagetest.Open(r.t, r.Database), &sync.WaitGroup{}}
	node := must(review.Open(r.t.Context(), store, review.Config{Secret: testkit.Secret, Now: r.Clock.Now}))
	store.arrived.Add(n)
	return together(r, n, func(_ *testkit.Kit, i int) refuse.Code { return refuse.CodeOf(change(node, i)) })
}

// rigThatKeepsDeadlocks is on a database that never breaks one up, so that no retry can hide it.
func rigThatKeepsDeadlocks(t *testing.T) *rig {
	t.Parallel()
	database := storagetest.Postgres(t)
	db := must(sql.Open("postgres", database.URL))
	defer func() { _ = db.Close() }()
	must(db.ExecContext(t.Context(), `ALTER DATABASE `+must(url.Parse(database.URL)).Path[1:]+` SET deadlock_timeout = '1h'`))
	return rigOn(t, testkit.On(t, database))
}

func TestAdminVotesAtOnceNeverDeadlock(t *testing.T) {
	r := rigThatKeepsDeadlocks(t)
	must(r.EditPerson(t.Context(), r.ana, "ben", identity.PersonEdit{Admin: new(true)}))
	var ids []string
	for i := range 5 {
		ids = append(ids, must(r.AddPerson(t.Context(), r.ana, fmt.Sprint("new", i), identity.PersonEdit{})).Pending.ID)
	}
	codes := r.meet(len(ids), func(node *review.Engine, i int) error {
		return errOf(node.Answer(t.Context(), r.ben, ids[i], review.Ballot{Choice: review.ChoiceApprove}))
	})
	equal(t, fmt.Sprint("the votes that counted, of ", codes), codes[""], len(ids))
}

func TestApproveAllsAtOnceNeverDeadlock(t *testing.T) {
	r := rigThatKeepsDeadlocks(t)
	r.UsePolicy("default: ask")
	var seen []review.Seen
	for i := range 5 {
		seen = append(seen, review.Seen{ID: r.hold(shell(fmt.Sprint("make part", i)))})
	}
	codes := r.meet(len(seen), func(node *review.Engine, i int) error {
		return errOf(node.ApproveAll(t.Context(), r.ana, seen[i].ID, slices.Concat(seen[i:], seen[:i]), ""))
	})
	equal(t, fmt.Sprint("those that came first, of ", codes), codes[""], 1)
	equal(t, "those that came late", codes[refuse.CodeNotOpen], len(seen)-1)
}
