package upkeep_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestVerifyFindsTampering(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ statements, want string }{
		"nothing":       {`SELECT 1`, ""},
		"edited":        {`UPDATE events SET body = replace(body, 'operator', 'mallory') WHERE seq = 5`, "Event 5 was edited"},
		"removed":       {`DELETE FROM events WHERE seq = 5`, "Event 5 was removed"},
		"head":          {`DELETE FROM events WHERE seq < 4`, "Events 1 to 3 were removed"},
		"reordered":     {`UPDATE events SET seq = -1 WHERE seq = 5; UPDATE events SET seq = 5 WHERE seq = 6; UPDATE events SET seq = 6 WHERE seq = -1`, "Event 5 was edited or moved"},
		"unsigned":      {`UPDATE events SET mac = hash WHERE seq = 5`, "Event 5 was forged"},
		"slipped in":    {`INSERT INTO event_queue (mac, body) VALUES ('', '{"type":"review.answered"}')`, "not signed"},
		"misfiled":      {`UPDATE events SET agent = 'nobody' WHERE seq = 5`, "Event 5 is filed wrongly"},
		"mistimed":      {`UPDATE events SET ordered_at = 1 WHERE seq = 5`, "Event 5 is filed wrongly"},
		"tail":          {`DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)`, "tail was cut"},
		"anchor":        {`INSERT INTO settings VALUES ('audit_anchor', 'x {"pruned":{"seq":3}}')`, "anchor"},
		"question":      {`UPDATE reviews SET doc = replace(doc, 'Ship', 'Sink')`, "not what was shown"},
		"answer":        {`UPDATE reviews SET doc = replace(doc, '"by":"ana"', '"by":"ben"')`, "not the one on record"},
		"vote":          {`UPDATE reviews SET doc = replace(doc, '"via":"api"', '"via":"web"')`, "votes"},
		"unspent":       {`UPDATE reviews SET doc = replace(doc, 'collected_at', 'x')`, "spent again"},
		"other action":  {`UPDATE reviews SET digest = 'x' WHERE kind = 'action'`, "columns disagree"},
		"review gone":   {`DELETE FROM reviews WHERE kind = 'question'`, "was removed"},
		"policy edited": {`UPDATE policies SET doc = replace(doc, 'default: ask', 'default: allow')`, "Policy version 2"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
				r := kit.Cast()
				r.UsePolicy(askAlways)
				r.OK(r.Try(r.Ana, r.Asked(r.Hermes, review.Request{Question: "Ship <it> \uFFFD?"}).ID, "no"))
				r.Approve(r.Hold(r.Hermes, testkit.Shell("make deploy")), r.Ana)
				r.Expect(r.Hermes, testkit.Shell("make deploy"), review.Allow, "")
				saved := testkit.Got(r.Checkpoint(t.Context(), operator))
				testkit.Tamper(t, r.Database, c.statements)
				testkit.Finds(t, r.Keeper, c.want, saved)
			})
		})
	}
}

func TestVerifyIsQuietWhileOthersWrite(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		failures := testkit.Together(r.Kit, 130, func(node *testkit.Kit, i int) int {
			if i%26 == 25 {
				return testkit.Got(node.Verify(t.Context(), operator, nil)).Found
			}
			testkit.Got(node.Answer(t.Context(), r.Ana, testkit.Got(node.Ask(t.Context(), r.Hermes, review.Request{Question: "Go?"})).ID, review.Ballot{Choice: "yes"}))
			return 0
		})
		testkit.Equal(t, "quiet runs", failures[0], 130)
		testkit.Equal(t, "reviews checked", testkit.Got(r.Verify(t.Context(), operator, nil)).Reviews, 125)
		testkit.Refused(t, testkit.ErrOf(r.Verify(t.Context(), r.Ana, nil)), refuse.CodeNotEligible, "operator")
	})
}

func TestAnExportedStretchCanBeCheckedAgain(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		start := r.Now()
		for _, question := range []string{"early", "wanted", "late"} {
			r.Clock.Advance(time.Hour)
			r.Asked(r.Hermes, review.Request{Question: question})
		}
		var got []string
		r.OK(r.Export(t.Context(), operator, start.Add(90*time.Minute), start.Add(150*time.Minute), func(e ledger.Entry, previous string) error {
			testkit.Equal(t, "the hash", fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s", previous, e.Event.Seq, e.Body))), e.Hash)
			got = append(got, e.Event.Summary)
			return nil
		}))
		testkit.Equal(t, "the export", strings.Join(got, ","), "wanted")
	})
}
