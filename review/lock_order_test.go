package review_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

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
	must(r.EditPerson(t.Context(), r.ana, "ben", review.PersonEdit{Admin: new(true)}))
	var ids []string
	for i := range 10 {
		ids = append(ids, must(r.AddPerson(t.Context(), r.ana, fmt.Sprint("new", i), review.PersonEdit{})).Pending.ID)
	}
	codes := together(r, len(ids), func(node *testkit.Kit, i int) review.Code {
		return review.CodeOf(errOf(node.Answer(t.Context(), r.ben, ids[i], review.Ballot{Choice: review.ChoiceApprove})))
	})
	equal(t, fmt.Sprint("the votes that counted, of ", codes), codes[""], len(ids))
}

func TestApproveAllsAtOnceNeverDeadlock(t *testing.T) {
	r := rigThatKeepsDeadlocks(t)
	r.UsePolicy("default: ask")
	var seen []review.Seen
	for i := range 10 {
		seen = append(seen, review.Seen{ID: r.hold(shell(fmt.Sprint("make part", i)))})
	}
	codes := together(r, len(seen), func(node *testkit.Kit, i int) review.Code {
		return review.CodeOf(errOf(node.ApproveAll(t.Context(), r.ana, seen[i].ID, slices.Concat(seen[i:], seen[:i]), "")))
	})
	equal(t, fmt.Sprint("those that came first, of ", codes), codes[""], 1)
	equal(t, "those that came late", codes[review.CodeNotOpen], len(seen)-1)
}
