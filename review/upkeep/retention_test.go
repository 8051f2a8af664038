package upkeep_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestRetentionLeavesWhatIsInForce(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		answered := func(q review.Request, choice string) string {
			id := r.Asked(r.Hermes, q).ID
			r.OK(r.Try(r.Ana, id, choice))
			return id
		}
		r.UsePolicy(askAlways)
		testkit.Got(r.PutArtifact(ctx, r.Hermes, "note", "n", review.ArtifactContent{Title: "Notes"}))
		testkit.Got(r.Notify(ctx, r.Hermes, review.Notice{Title: "Done"}))
		linked := review.Request{Question: "Good?", LinkedType: "note", LinkedID: "n"}
		gone := []string{answered(linked, "no"), r.Hold(r.Hermes, testkit.Shell("make spent"))}
		r.Approve(gone[1], r.Ana)
		r.Expect(r.Hermes, testkit.Shell("make spent"), review.Allow, "")
		kept := []string{
			answered(linked, "yes"), answered(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"go"}}, Session: testkit.Laptop}, "approve"),
			answered(review.Request{Question: "Call back?", CallbackURL: "https://example.com/"}, "yes"),
			r.Vote(r.Ana, r.Hold(r.Hermes, testkit.Shell("make granted")), review.Ballot{Choice: "approve", Grant: review.GrantThread}).ID,
			r.Vote(r.Ana, r.Hold(r.Hermes, testkit.Shell("make denied")), review.Ballot{Choice: "deny"}).ID,
			r.Asked(r.Hermes, review.Request{Question: "Still open?"}).ID,
		}
		for range 60 {
			gone = append(gone, answered(review.Request{Question: "Old?"}, "yes"))
		}
		early := testkit.Got(r.Checkpoint(ctx, operator))
		testkit.Equal(t, "what is removed while young", testkit.Got(r.Prune(ctx, month)), upkeep.Pruned{})
		for _, want := range []upkeep.Pruned{{Reviews: len(gone), Notifications: 1}, {}} {
			r.Clock.Advance(2 * month)
			pruned := testkit.Got(r.Prune(ctx, month))
			testkit.Equal(t, "whether events went", pruned.Events > 0, true)
			pruned.Events = 0
			testkit.Equal(t, "what is removed", pruned, want)
			testkit.Finds(t, r.Keeper, "")
		}
		for _, id := range gone {
			testkit.Refused(t, testkit.ErrOf(r.Get(ctx, r.Ana, id)), refuse.CodeNotFound, id)
		}
		r.OK(r.Try(r.Ana, kept[5], "yes"))
		testkit.Got(r.Prune(ctx, month))
		for _, id := range kept {
			testkit.Got(r.Get(t.Context(), r.Ana, id))
		}
		testkit.Equal(t, "the note", testkit.Got(r.Artifact(ctx, r.Ana, "note", "n")).State, review.ArtifactApproved)
		r.Expect(r.Hermes, testkit.Shell("make denied"), review.Deny, "denied by ana")
		testkit.Finds(t, r.Keeper, "")
		testkit.Refused(t, testkit.ErrOf(r.Verify(ctx, operator, []ledger.Checkpoint{early})), refuse.CodeInvalidRequest, "newer one")

		testkit.Tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"by":"ana"', '"by":"ben"')`)
		testkit.Finds(t, r.Keeper, kept[0]+" was edited")
		r.Clock.Advance(2 * month)
		testkit.Refused(t, testkit.ErrOf(r.Prune(ctx, month)), refuse.CodeUnavailable, "removes no evidence")
	}, func(c *review.Config) { c.CheckCallback = func(string) error { return nil } })
}

const quorum = "rules:\n- {name: pay, match: {command: 'pay *'}, effect: ask, expires: 8000h, self_approval: true, approvers: {team: finance, count: 3}}\n"

// answerMany asks and answers questions, which makes two events of each.
func answerMany(r testkit.Cast, n int) {
	for range n {
		r.Vote(r.Ben, r.Asked(r.Hermes, review.Request{Question: "Old?"}).ID, review.Ballot{Choice: "yes"})
	}
}

// age lets all events so far grow old, and prunes them.
func age(t *testing.T, r testkit.Cast) {
	t.Helper()
	// The last old event always stays, so it is made one that does not matter.
	testkit.Got(r.Checkpoint(t.Context(), operator))
	r.Clock.Advance(2 * upkeep.MinRetention)
	testkit.Must(r.Prune(t.Context(), upkeep.MinRetention))(t)
}

func TestAnOpenReviewHoldsBackNoEvents(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		open := r.Asked(r.Hermes, review.Request{Question: "Still open?"}).ID
		for _, answered := range []int{6, 60} {
			answerMany(r, answered)
			age(t, r)
			v := testkit.Got(r.Verify(ctx, operator, nil))
			// What is left is the last old event, the one that carries the asking, and retention's own.
			testkit.Equal(t, "events, reviews and findings", fmt.Sprint(v.Events, v.Reviews, v.Findings), "3 1 []")
		}
		answerMany(r, 2)
		year := feed.ActivityFilter{Window: 12 * month}
		testkit.Equal(t, "the summary", testkit.Got(r.Activity(ctx, r.Ana, year)).Summary, "hermes asked 2 questions and got 2 answers in the last 360 days")

		restored := storagetest.SQLite(t)
		r.OK(restore(t, restored, testkit.Secret, testkit.BackupOf(t, r.Keeper)))
		testkit.Finds(t, testkit.On(t, restored).Keeper, "")

		r.OK(r.Try(r.Ana, open, "yes"))
		testkit.Finds(t, r.Keeper, "")
		age(t, r)
		v := testkit.Got(r.Verify(ctx, operator, nil))
		testkit.Equal(t, "reviews and findings once it is answered and old", fmt.Sprint(v.Reviews, v.Findings), "0 []")
	})
}

// votedOverTime is an open action with a void vote and a standing one, a batch of events apart, all carried twice.
func votedOverTime(t *testing.T, kit *testkit.Kit, between int) (testkit.Cast, string) {
	r := kit.Cast()
	r.UsePolicy(quorum)
	id := r.Hold(r.Hermes, testkit.Shell("pay 5"))
	r.Approve(id, r.Cy)
	answerMany(r, between)
	r.Approve(id, r.Ben)
	testkit.Got(r.EditPerson(t.Context(), operator, "cy", identity.PersonEdit{Teams: &[]string{"sre"}}))
	for range 2 {
		age(t, r)
		testkit.Finds(t, r.Keeper, "")
	}
	return r, id
}

func TestCarriedVotesStillCount(t *testing.T) {
	t.Parallel()
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		r, id := votedOverTime(t, kit, 51)
		testkit.Got(r.EditPerson(t.Context(), operator, "di", identity.PersonEdit{Teams: &[]string{"finance"}}))
		r.Approve(id, r.Ana, r.Di)
		r.Expect(r.Hermes, testkit.Shell("pay 5"), review.Allow, "ben")
		for range 2 {
			testkit.Finds(t, r.Keeper, "")
			age(t, r)
		}
		testkit.Refused(t, testkit.ErrOf(r.Get(t.Context(), r.Ana, id)), refuse.CodeNotFound, id)
	})
}

func TestAReviewThatClosesBetweenTwoPrunesKeepsItsVotes(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		const day = upkeep.MinRetention
		r.UsePolicy(quorum)
		id := r.Hold(r.Hermes, testkit.Shell("pay 5"))
		answerMany(r, 1)
		r.Clock.Advance(day / 2)
		r.Approve(id, r.Ben)
		answerMany(r, 1)
		// The first prune carries the asking. The second meets the vote when the review has closed.
		r.Clock.Advance(day * 3 / 4)
		testkit.Got(r.Prune(t.Context(), day))
		r.Approve(id, r.Cy, r.Ana)
		r.Clock.Advance(day / 2)
		testkit.Got(r.Prune(t.Context(), day))
		testkit.Finds(t, r.Keeper, "")
		testkit.Tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"name":"ben"', '"name":"bob"')`)
		testkit.Finds(t, r.Keeper, "votes")
	})
}

func TestTamperingWithACarriedReviewIsFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ statements, want string }{
		"content":        {`UPDATE reviews SET doc = replace(doc, 'pay 5', 'pay 9')`, "not what was shown"},
		"vote":           {`UPDATE reviews SET doc = replace(doc, '"name":"ben"', '"name":"bob"')`, "votes"},
		"void vote":      {`UPDATE reviews SET doc = replace(doc, '"void"', '"x"')`, "was edited"},
		"review gone":    {`DELETE FROM reviews`, "was removed"},
		"carrier edited": {`UPDATE events SET body = replace(body, '"actor":"ben"', '"actor":"bob"')`, "was edited or moved"},
		"carrier gone":   {`DELETE FROM events WHERE type = 'review.carried'`, "was removed"},
		"both gone":      {`DELETE FROM events WHERE type = 'review.carried'; DELETE FROM reviews`, "was removed"},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := votedOverTime(t, testkit.New(t), 0)
			testkit.Tamper(t, r.Database, c.statements)
			testkit.Finds(t, r.Keeper, c.want)
			// Retention may stop at the damage or go on, but it must not hide it.
			r.Clock.Advance(month)
			_, _ = r.Prune(t.Context(), upkeep.MinRetention)
			testkit.Finds(t, r.Keeper, c.want)
		})
	}
}

// countedWrites counts a keeper's transactions.
type countedWrites struct {
	upkeep.Store
	writes int
}

func (s *countedWrites) Write(ctx context.Context, fn func(upkeep.Tx) error) error {
	s.writes++
	return s.Store.Write(ctx, fn)
}

func TestRetentionSpreadsLargeReviewsOverTransactions(t *testing.T) {
	writesToRemoveSix := func(lines int) int {
		r, ctx := testkit.New(t).Cast(), t.Context()
		r.UsePolicy(askAlways)
		for n := range 6 {
			edit := action.Action{Kind: action.Edit, Path: fmt.Sprint("/srv/", n), Proposed: strings.Repeat("a plain line\n", lines)}
			testkit.Got(r.Withdraw(ctx, r.Hermes, r.Hold(r.Hermes, review.ActionRequest{Action: edit})))
		}
		r.Clock.Advance(2 * month)
		store := &countedWrites{Store: storagetest.Open(t, r.Database).Upkeep()}
		keeper := testkit.Got(upkeep.Open(ctx, store, review.Config{Secret: testkit.Secret, Now: r.Clock.Now}))
		testkit.Equal(t, "reviews removed", testkit.Got(keeper.Prune(ctx, month)).Reviews, 6)
		return store.writes
	}
	testkit.Equal(t, "transactions for 6 MB", writesToRemoveSix(75_000), writesToRemoveSix(1)+1)
}

func TestRetentionBelievesNoUncheckedEvent(t *testing.T) {
	const answered = ` WHERE type = 'review.answered'`
	for name, c := range map[string]struct{ statements, want string }{
		"another review's ending": {`UPDATE events SET review_id = 'OPEN'` + answered, "filed under another review"},
		"an edited ending":        {`UPDATE events SET review_id = 'OPEN', body = replace(body, 'YOUNG', 'OPEN')` + answered, "was edited or moved"},
		"a hidden ending":         {`UPDATE events SET review_id = '' WHERE type = 'review.withdrawn'`, "filed under another review"},
		"a stray event":           {`UPDATE events SET review_id = 'OLD' WHERE review_id = 'YOUNG' AND type = 'review.refused'`, "filed under another review"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
				ctx := t.Context()
				open := r.Asked(r.Hermes, review.Request{Question: "Open?"}).ID
				old := testkit.Got(r.Withdraw(ctx, r.Hermes, r.Asked(r.Hermes, review.Request{Question: "Old?"}).ID)).ID
				r.Clock.Advance(month)
				young := r.Vote(r.Ana, r.Asked(r.Hermes, review.Request{Question: "Young?"}).ID, review.Ballot{Choice: "yes"}).ID
				testkit.Refused(t, r.Try(r.Ben, young, "no"), refuse.CodeNotOpen, "")
				testkit.Finds(t, r.Keeper, "")
				testkit.Tamper(t, r.Database, strings.NewReplacer("OPEN", open, "OLD", old, "YOUNG", young).Replace(c.statements))
				pruned, err := r.Prune(ctx, upkeep.MinRetention)
				testkit.Refused(t, err, refuse.CodeUnavailable, c.want)
				testkit.Equal(t, "removed events", pruned.Events, 0)
			})
		})
	}
}

func TestRetentionBelievesNoRehashedEventOfAnEarlierSecret(t *testing.T) {
	t.Parallel()
	for _, prunedBefore := range []bool{false, true} {
		r, ctx := testkit.New(t).Cast(), t.Context()
		open := r.Asked(r.Hermes, review.Request{Question: "Open?"}).ID
		answerMany(r, 60)
		r.Clock.Advance(month)
		young := r.Vote(r.Ana, r.Asked(r.Hermes, review.Request{Question: "Young?"}).ID, review.Ballot{Choice: "yes"}).ID
		testkit.Got(r.Checkpoint(ctx, operator))
		testkit.Got(r.RotateSecret(ctx, operator, otherSecret, false))
		keeper := testkit.Got(upkeep.Open(ctx, storagetest.Open(t, r.Database).Upkeep(), review.Config{Secret: otherSecret, Now: r.Clock.Now}))
		if prunedBefore {
			testkit.Equal(t, "what is removed while young", testkit.Got(keeper.Prune(ctx, 2*month)), upkeep.Pruned{})
		}
		var forge, mend, previous string
		r.OK(keeper.Export(ctx, operator, time.Time{}, time.Time{}, func(e ledger.Entry, _ string) error {
			if e.Event.ReviewID == young && e.Event.Type == ledger.EventAnswered {
				const update = "UPDATE events SET review_id = '%s', body = '%s', hash = '%s' WHERE seq = %d"
				body := strings.ReplaceAll(e.Body, young, open)
				forge = fmt.Sprintf(update, open, body, ledger.Digest(fmt.Sprintf("%s\n%d\n%s", previous, e.Event.Seq, body)), e.Event.Seq)
				mend = fmt.Sprintf(update, young, e.Body, e.Hash, e.Event.Seq)
			}
			previous = e.Hash
			return nil
		}))
		testkit.Tamper(t, r.Database, forge)
		testkit.Refused(t, testkit.ErrOf(keeper.Prune(ctx, upkeep.MinRetention)), refuse.CodeUnavailable, "removes no evidence")
		testkit.Tamper(t, r.Database, mend)
		testkit.Equal(t, "whether events go once it is mended", testkit.Got(keeper.Prune(ctx, upkeep.MinRetention)).Events > 100, true)
		testkit.Finds(t, keeper, "")
	}
}
