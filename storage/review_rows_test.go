package storage_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var longText = strings.Repeat("a <long> line, größer als ASCII\n", 1000)

// holdLarge has a large edit wait for a second approval from finance, and a small question for sre.
func holdLarge(r testkit.Cast) (large, small string) {
	r.UsePolicy("default: ask\nrules: [{name: files, match: {kind: edit}, effect: ask, approvers: {team: finance, count: 2}}]\n")
	large = r.Hold(r.Hermes, review.ActionRequest{Session: testkit.Laptop, Action: action.Action{Kind: action.Edit, Path: "/srv/app/a", Proposed: longText}})
	r.Approve(large, r.Ben)
	return large, r.Asked(r.Hermes, review.Request{Question: "Go?", Team: "sre"}).ID
}

func TestVerifyFindsARowThatHidesOrMisdirectsItsReview(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		holdLarge(r)
		// The brief of this one depends on how its input is encoded.
		r.Hold(r.Hermes, review.ActionRequest{Session: review.SessionInfo{ID: "s2", Intent: longText}, Action: action.Action{
			Kind: action.Tool, Tool: "publish", Input: json.RawMessage(`{ "text": "` + strings.Repeat("<", 200) + `" }`),
		}})
		testkit.Finds(t, r.Keeper, "")
		testkit.Tamper(t, r.Database, `CREATE TABLE sound_rows AS SELECT * FROM reviews; CREATE TABLE sound_documents AS SELECT * FROM review_documents`)
		for statement, finding := range map[string]string{
			`UPDATE reviews SET audience = 'admins '`:                        "columns disagree",
			`UPDATE reviews SET voters = ''`:                                 "columns disagree",
			`UPDATE reviews SET brief = replace(brief, 'finance', 'sre')`:    "columns disagree",
			`UPDATE reviews SET size = 1 WHERE size > 0`:                     "columns disagree",
			`UPDATE reviews SET doc = brief, size = 0 WHERE size > 0`:        "columns disagree",
			`UPDATE reviews SET expires_at = 0`:                              "columns disagree",
			`UPDATE reviews SET created_at = 1`:                              "columns disagree",
			`UPDATE reviews SET session_id = ''`:                             "columns disagree",
			`UPDATE reviews SET target = ''`:                                 "columns disagree",
			`DELETE FROM review_documents`:                                   "can't be read",
			`UPDATE review_documents SET doc = replace(doc, 'line', 'lime')`: "not what was shown",
		} {
			testkit.Tamper(t, r.Database, statement)
			testkit.Finds(t, r.Keeper, finding)
			testkit.Tamper(t, r.Database, `DELETE FROM reviews; INSERT INTO reviews SELECT * FROM sound_rows;
				DELETE FROM review_documents; INSERT INTO review_documents SELECT * FROM sound_documents`)
		}
		testkit.Finds(t, r.Keeper, "")
	})
}

func TestABriefIsNeverStoredInPlaceOfItsReview(t *testing.T) {
	r := testkit.New(t).Cast()
	holdLarge(r)
	brief := testkit.Got(r.List(t.Context(), r.Ana, review.Filter{Kinds: []review.Kind{review.KindAction}})).Items[0]
	err := storagetest.Open(t, r.Database).Write(t.Context(), func(tx review.Tx) error { return tx.Reviews().Update(brief) })
	if err == nil || !strings.Contains(err.Error(), "brief") {
		t.Errorf("storing a brief gave %v", err)
	}
}

func dump(t *testing.T, database storage.Config) (lines [][]byte) {
	err := storagetest.Open(t, database).Upkeep().Snapshot(t.Context(), func(tx upkeep.Reader) error {
		return tx.Tables().Dump(func(line []byte) error {
			lines = append(lines, line)
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestRetentionRemovesALargeReviewsDocument(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		large, _ := holdLarge(r)
		testkit.Got(r.Withdraw(t.Context(), r.Hermes, large))
		kept := func() bool {
			return slices.ContainsFunc(dump(t, r.Database), func(line []byte) bool { return strings.Contains(string(line), "als ASCII") })
		}
		testkit.Equal(t, "the content is stored", kept(), true)
		r.Clock.Advance(60 * 24 * time.Hour)
		testkit.Got(r.Prune(t.Context(), 30*24*time.Hour))
		testkit.Equal(t, "the content is stored after retention", kept(), false)
	})
}

// withoutFiling makes a dump into one from before migration 4, whose documents are all in their rows.
func withoutFiling(t *testing.T, lines [][]byte) func(func([]byte, error) bool) {
	return func(yield func([]byte, error) bool) {
		var heading struct {
			Table   string   `json:"table"`
			Columns []string `json:"columns"`
		}
		for _, line := range lines {
			isRow, cells := line[0] == '[', []json.RawMessage{}
			if isRow {
				testkit.Must(0, json.Unmarshal(line, &cells))(t)
			} else {
				testkit.Must(0, json.Unmarshal(line, &heading))(t)
			}
			older := heading
			older.Columns = nil
			var kept []json.RawMessage
			for i, name := range heading.Columns {
				if slices.Contains([]string{"brief", "size", "audience", "voters"}, name) {
					continue
				}
				if older.Columns = append(older.Columns, name); isRow {
					kept = append(kept, cells[i])
				}
			}
			if isRow && !yield(json.Marshal(kept)) || !isRow && !yield(json.Marshal(older)) {
				return
			}
		}
	}
}

func TestLargeRecordsFromBeforeMigration4AreListedByTheirBriefs(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		large, small := holdLarge(r)
		testkit.Got(r.PutArtifact(ctx, r.Hermes, "note", "n", review.ArtifactContent{Title: "Note", Body: longText}))
		testkit.Tamper(t, r.Database, `UPDATE reviews SET doc = (SELECT d.doc FROM review_documents d WHERE d.id = reviews.id) WHERE size > 0;
			UPDATE reviews SET brief = '', size = 0, audience = '', voters = ''; DELETE FROM review_documents; UPDATE artifacts SET brief = '', size = 0`)

		restored := storagetest.SQLite(t)
		if r.Database.URL == "" {
			restored = storagetest.Postgres(t)
		}
		backup := withoutFiling(t, dump(t, r.Database))
		r.OK(storagetest.Open(t, restored).Upkeep().Maintain(ctx, func(tx upkeep.Tx) error { return tx.Tables().Load(backup) }))
		testkit.Tamper(t, r.Database, `INSERT INTO settings (name, value) VALUES ('rows_unfiled', '')`)

		for _, kit := range []*testkit.Kit{r.Node(), testkit.On(t, restored)} {
			testkit.Finds(t, kit.Keeper, "")
			var listed []string
			for _, waiting := range testkit.Got(kit.List(ctx, r.Cy, review.Filter{ForMe: true})).Items {
				listed = append(listed, fmt.Sprint(waiting.ID, waiting.Omitted > 0))
			}
			testkit.Equal(t, "the inbox", fmt.Sprint(listed), fmt.Sprintf("[%sfalse %strue]", small, large))
			testkit.Equal(t, "the artifact is brief", testkit.Got(kit.Artifacts(ctx, r.Cy, "", review.Paging{}, false)).Items[0].Omitted > 0, true)
			testkit.Got(kit.RemovePerson(ctx, identity.Operator(), "ben"))
			whole := testkit.Got(kit.Get(ctx, r.Cy, large))
			testkit.Equal(t, "the content", whole.Held.Action.Proposed, longText)
			testkit.Equal(t, "the votes that stand once the voter is gone", len(whole.StandingVotes()), 0)
		}
	})
}

func TestPostgresReadsNoOtherAudienceForAnInbox(t *testing.T) {
	r := testkit.On(t, storagetest.Postgres(t)).Cast()
	r.Asked(r.Hermes, review.Request{Question: "For anyone?"})
	r.Asked(r.Hermes, review.Request{Question: "For others?", Team: "sre"})
	testkit.Tamper(t, r.Database, `CREATE TABLE copies AS SELECT reviews.* FROM reviews, generate_series(1, 4000) WHERE audience = 'team:sre ';
		UPDATE copies SET id = ctid::text; INSERT INTO reviews SELECT * FROM copies`)
	db := storagetest.Open(t, r.Database)
	q := review.Query{Status: review.StatusOpen, Kinds: []review.Kind{review.KindQuestion, review.KindAction}, Audiences: []string{"anyone "}, Limit: 51}
	for _, statistics := range []string{`SELECT 1`, `ANALYZE`} {
		testkit.Tamper(t, r.Database, statistics)
		plans := testkit.Got(db.ExplainInbox(t.Context(), q))
		// From a cost of 100,000, PostgreSQL would compile the query each time.
		if regexp.MustCompile(`actual [^)]*rows=\d\d|Removed by \w+: \d\d|cost=[\d.]+\.\.\d{6}`).MatchString(plans) {
			t.Errorf("after %s, a step meets other people's reviews, or is thought costly:\n%s", statistics, plans)
		}
	}
}
