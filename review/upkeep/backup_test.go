package upkeep_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func restore(t *testing.T, database storage.Config, secret string, backup []byte) error {
	return testkit.ErrOf(upkeep.Restore(t.Context(), storagetest.Open(t, database).Upkeep(), review.Config{Secret: secret}, bytes.NewReader(backup)))
}

func TestARestoreRevivesNoPermitGrantOrLink(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy(askAlways)
		open := r.Asked(r.Hermes, review.Request{Question: "Ship it?"})
		r.Vote(r.Ana, r.Hold(r.Hermes, testkit.Shell("make deploy")), review.Ballot{Choice: "approve", Grant: review.GrantThread})
		link := filepath.Base(testkit.Got(r.IssueLink(t.Context(), operator, "ana")))
		saved, backup := testkit.Got(r.Checkpoint(t.Context(), operator)), testkit.BackupOf(t, r.Keeper)
		r.Expect(r.Hermes, testkit.Shell("make deploy"), review.Allow, "")
		storagetest.Each(t, func(t *testing.T, database storage.Config) {
			r.OK(restore(t, database, testkit.Secret, backup))
			restored := on(r, testkit.On(t, database))
			restored.Hold(restored.Hermes, testkit.Shell("make deploy"))
			testkit.Refused(t, testkit.ErrOf(restored.PeekLink(t.Context(), link)), refuse.CodeUnauthorized, "link")
			restored.OK(restored.Try(r.Ana, open.ID, "yes"))
			testkit.Finds(t, restored.Keeper, "", saved)
			testkit.Refused(t, restore(t, database, testkit.Secret, backup), refuse.CodeInvalidRequest, "not empty")
		})
	})
}

func TestABadBackupRestoresNothing(t *testing.T) {
	t.Parallel()
	backup := testkit.BackupOf(t, testkit.New(t).Cast().Keeper)
	plain := string(testkit.Got(io.ReadAll(testkit.Got(gzip.NewReader(bytes.NewReader(backup))))))
	if strings.Contains(plain, testkit.Secret) {
		t.Fatal("the backup holds the secret")
	}
	zipped := func(text string) []byte {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		testkit.Got(0, errors.Join(testkit.ErrOf(io.WriteString(w, text)), w.Close()))
		return b.Bytes()
	}
	storagetest.Each(t, func(t *testing.T, database storage.Config) {
		for _, c := range []struct {
			backup []byte
			want   string
		}{
			{nil, "cut short"}, {backup[:len(backup)/2], "cut short"}, {backup[:len(backup)-1], "cut short"},
			{zipped(plain[:strings.LastIndex(plain, `{"signature"`)]), "cut short"},
			{zipped(strings.Replace(plain, "finance", "finanze", 1)), "signature"},
			{zipped(strings.Replace(plain, `"columns":["name"`, `"columns":["nam)e"`, 1)), "damaged"},
			{zipped(strings.Replace(plain, `"version":1`, `"version":2`, 1)), "format version 2"},
			{zipped(strings.Replace(plain, `"schema":`, `"schema":99`, 1)), "schema version 99"},
			{[]byte(plain), "without unpacking"},
		} {
			testkit.Refused(t, restore(t, database, testkit.Secret, c.backup), refuse.CodeInvalidRequest, c.want)
		}
		testkit.Refused(t, restore(t, database, otherSecret, backup), refuse.CodeInvalidRequest, "another secret")
		testkit.Got(0, restore(t, database, testkit.Secret, backup))
	})
}

func TestMaintenanceWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	database := storagetest.BehindPgBouncer(t, storagetest.Postgres(t))
	database.PollOnly = true
	if err := restore(t, database, testkit.Secret, testkit.BackupOf(t, testkit.New(t).Cast().Keeper)); err != nil {
		t.Fatal(err)
	}
	testkit.Got(testkit.On(t, database).RotateSecret(t.Context(), operator, otherSecret, false))
	rotated := testkit.On(t, database, underOtherSecret)
	testkit.Finds(t, rotated.Keeper, "")
	testkit.Got(0, restore(t, storagetest.SQLite(t), otherSecret, testkit.BackupOf(t, rotated.Keeper)))
}
