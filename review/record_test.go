package review_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	askAlways   = "default: ask\n"
	otherSecret = testkit.Secret + "-and-then-another"
	month       = 30 * 24 * time.Hour
)

var operator = review.Operator()

// tamper runs statements as someone who has the database, and not the secret.
func tamper(t *testing.T, database storage.Config, statements string) {
	t.Helper()
	driver, source := "postgres", database.URL
	if source == "" {
		driver, source = "sqlite", filepath.Join(database.Dir, storage.FileName)+"?_pragma=busy_timeout(10000)"
	}
	db := must(sql.Open(driver, source))
	if err := errors.Join(errOf(db.ExecContext(t.Context(), statements)), db.Close()); err != nil {
		t.Fatal(err)
	}
}

// finds verifies the record, and wants a finding with these words or, without words, none.
func finds(t *testing.T, e *upkeep.Keeper, words string, saved ...review.Checkpoint) {
	t.Helper()
	v := testkit.Must(e.Verify(t.Context(), operator, saved))(t)
	if all := strings.Join(v.Findings, "\n"); !strings.Contains(all, words) || words == "" && v.Found > 0 {
		t.Fatalf("want %q, and found:\n%s", words, all)
	}
}

func backupOf(t *testing.T, e *upkeep.Keeper) []byte {
	t.Helper()
	var backup bytes.Buffer
	if err := e.Backup(t.Context(), operator, &backup); err != nil {
		t.Fatal(err)
	}
	return backup.Bytes()
}

func restore(t *testing.T, database storage.Config, secret string, backup []byte) error {
	return errOf(upkeep.Restore(t.Context(), storagetest.Open(t, database).Upkeep(), review.Config{Secret: secret}, bytes.NewReader(backup)))
}

// on is the same people and keys on another engine.
func (r *rig) on(kit *testkit.Kit) *rig {
	moved := *r
	moved.Kit = kit
	return &moved
}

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
				r := rigOn(t, kit)
				r.UsePolicy(askAlways)
				r.ok(r.try(r.ana, r.ask(review.Request{Question: "Ship <it> \uFFFD?"}).ID, "no"))
				r.approve(r.hold(shell("make deploy")), r.ana)
				r.expect(shell("make deploy"), review.Allow, "")
				saved := must(r.Checkpoint(t.Context(), operator))
				tamper(t, r.Database, c.statements)
				finds(t, r.Keeper, c.want, saved)
			})
		})
	}
}

func TestVerifyIsQuietWhileOthersWrite(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		failures := together(r, 130, func(node *testkit.Kit, i int) int {
			if i%26 == 25 {
				return must(node.Verify(t.Context(), operator, nil)).Found
			}
			must(node.Answer(t.Context(), r.ana, must(node.Ask(t.Context(), r.hermes, review.Request{Question: "Go?"})).ID, review.Ballot{Choice: "yes"}))
			return 0
		})
		equal(t, "quiet runs", failures[0], 130)
		equal(t, "reviews checked", must(r.Verify(t.Context(), operator, nil)).Reviews, 125)
		refused(t, errOf(r.Verify(t.Context(), r.ana, nil)), review.CodeNotEligible, "operator")
	})
}

func TestAnExportedStretchCanBeCheckedAgain(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		start := r.Now()
		for _, question := range []string{"early", "wanted", "late"} {
			r.Clock.Advance(time.Hour)
			r.ask(review.Request{Question: question})
		}
		var got []string
		r.ok(r.Export(t.Context(), operator, start.Add(90*time.Minute), start.Add(150*time.Minute), func(e review.Entry, previous string) error {
			equal(t, "the hash", fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s", previous, e.Event.Seq, e.Body))), e.Hash)
			got = append(got, e.Event.Summary)
			return nil
		}))
		equal(t, "the export", strings.Join(got, ","), "wanted")
	})
}

func TestARestoreRevivesNoPermitGrantOrLink(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(askAlways)
		open := r.ask(review.Request{Question: "Ship it?"})
		r.vote(r.ana, r.hold(shell("make deploy")), review.Ballot{Choice: "approve", Grant: review.GrantThread})
		link := filepath.Base(must(r.IssueLink(t.Context(), operator, "ana")))
		saved, backup := must(r.Checkpoint(t.Context(), operator)), backupOf(t, r.Keeper)
		r.expect(shell("make deploy"), review.Allow, "")
		storagetest.Each(t, func(t *testing.T, database storage.Config) {
			r.ok(restore(t, database, testkit.Secret, backup))
			restored := r.on(testkit.On(t, database))
			restored.hold(shell("make deploy"))
			refused(t, errOf(restored.PeekLink(t.Context(), link)), review.CodeUnauthorized, "link")
			restored.ok(restored.try(r.ana, open.ID, "yes"))
			finds(t, restored.Keeper, "", saved)
			refused(t, restore(t, database, testkit.Secret, backup), review.CodeInvalidRequest, "not empty")
		})
	})
}

func TestABadBackupRestoresNothing(t *testing.T) {
	t.Parallel()
	backup := backupOf(t, newRig(t).Keeper)
	plain := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(backup))))))
	if strings.Contains(plain, testkit.Secret) {
		t.Fatal("the backup holds the secret")
	}
	zipped := func(text string) []byte {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		must(0, errors.Join(errOf(io.WriteString(w, text)), w.Close()))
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
			refused(t, restore(t, database, testkit.Secret, c.backup), review.CodeInvalidRequest, c.want)
		}
		refused(t, restore(t, database, otherSecret, backup), review.CodeInvalidRequest, "another secret")
		must(0, restore(t, database, testkit.Secret, backup))
	})
}

func TestRotatingTheSecret(t *testing.T) {
	both(t, func(t *testing.T, old *rig) {
		ctx, note := t.Context(), review.ArtifactContent{Title: "Notes"}
		old.UsePolicy(askAlways)
		question := review.Request{Question: "Ship it?", IdempotencyKey: "k"}
		waiting, held := old.ask(question), old.hold(shell("make held"))
		old.vote(old.ana, old.hold(shell("make approved")), review.Ballot{Choice: "approve", Grant: "1h"})
		old.ok(old.try(old.ana, old.hold(shell("make denied")), "deny"))
		must(old.PutArtifact(ctx, old.hermes, "note", "n", note))
		bearer, saved := old.Agent("athena", "").Bearer, must(old.Checkpoint(ctx, operator))

		refused(t, errOf(old.RotateSecret(ctx, operator, testkit.Secret, false)), review.CodeInvalidRequest, "before")
		equal(t, "the outcome", must(old.RotateSecret(ctx, operator, otherSecret, false)), upkeep.Rotated{Lapsed: review.Lapsed{Superseded: 1, Approvals: 1, Grants: 1}})
		equal(t, "the old node's write", old.try(old.ana, waiting.ID, "no"), review.ErrOtherSecret)
		<-old.Outdated()

		r := old.on(testkit.On(t, old.Database, func(c *review.Config) { c.Secret = otherSecret }))
		r.ok(errOf(r.Authenticate(ctx, bearer)))
		equal(t, "the repeated question", r.ask(question).ID, waiting.ID)
		r.ok(r.try(r.ana, waiting.ID, "yes"))
		equal(t, "the held action", r.get(held).Status, review.StatusSuperseded)
		r.hold(shell("make approved"))
		r.expect(shell("make denied"), review.Deny, "denied by ana")
		equal(t, "the note's version", must(r.PutArtifact(ctx, r.hermes, "note", "n", note)).Version, 1)
		finds(t, r.Keeper, "", saved)

		tamper(t, r.Database, `INSERT INTO event_queue (mac, body) VALUES ('', '{}')`)
		refused(t, errOf(r.RotateSecret(ctx, operator, otherSecret+"3", false)), review.CodeInvalidRequest, "--despite-findings")
		r.ok(errOf(r.RotateSecret(ctx, operator, otherSecret+"3", true)))
		third := r.on(testkit.On(t, old.Database, func(c *review.Config) { c.Secret = otherSecret + "3" }))
		equal(t, "the question, two secrets on", third.ask(question).ID, waiting.ID)
	})
}

func TestRetentionLeavesWhatIsInForce(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		answered := func(q review.Request, choice string) string {
			id := r.ask(q).ID
			r.ok(r.try(r.ana, id, choice))
			return id
		}
		r.UsePolicy(askAlways)
		must(r.PutArtifact(ctx, r.hermes, "note", "n", review.ArtifactContent{Title: "Notes"}))
		must(r.Notify(ctx, r.hermes, review.Notice{Title: "Done"}))
		linked := review.Request{Question: "Good?", LinkedType: "note", LinkedID: "n"}
		gone := []string{answered(linked, "no"), r.hold(shell("make spent"))}
		r.approve(gone[1], r.ana)
		r.expect(shell("make spent"), review.Allow, "")
		kept := []string{
			answered(linked, "yes"), answered(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"go"}}, Session: laptop}, "approve"),
			answered(review.Request{Question: "Call back?", CallbackURL: "https://example.com/"}, "yes"),
			r.vote(r.ana, r.hold(shell("make granted")), review.Ballot{Choice: "approve", Grant: review.GrantThread}).ID,
			r.vote(r.ana, r.hold(shell("make denied")), review.Ballot{Choice: "deny"}).ID,
			r.ask(review.Request{Question: "Still open?"}).ID,
		}
		for range 60 {
			gone = append(gone, answered(review.Request{Question: "Old?"}, "yes"))
		}
		early := must(r.Checkpoint(ctx, operator))
		equal(t, "what is removed while young", must(r.Prune(ctx, month)), upkeep.Pruned{})
		for round, want := range []upkeep.Pruned{{Reviews: len(gone), Notifications: 1, HeldBy: kept[5]}, {HeldBy: kept[5]}} {
			r.Clock.Advance(2 * month)
			pruned := must(r.Prune(ctx, month))
			equal(t, "whether events went", pruned.Events > 0, round == 0)
			pruned.Events = 0
			equal(t, "what is removed", pruned, want)
			finds(t, r.Keeper, "", early)
		}
		for _, id := range gone {
			refused(t, errOf(r.Get(ctx, r.ana, id)), review.CodeNotFound, id)
		}
		equal(t, "the open review's first event", r.count(kept[5], review.EventAsked), 1)
		r.ok(r.try(r.ana, kept[5], "yes"))
		equal(t, "the open review that holds it up", must(r.Prune(ctx, month)).HeldBy, "")
		for _, id := range kept {
			r.get(id)
		}
		equal(t, "the note", must(r.Artifact(ctx, r.ana, "note", "n")).State, review.ArtifactApproved)
		r.expect(shell("make denied"), review.Deny, "denied by ana")
		finds(t, r.Keeper, "")
		refused(t, errOf(r.Verify(ctx, operator, []review.Checkpoint{early})), review.CodeInvalidRequest, "newer one")

		tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"by":"ana"', '"by":"ben"')`)
		finds(t, r.Keeper, kept[0]+" was edited")
		r.Clock.Advance(2 * month)
		refused(t, errOf(r.Prune(ctx, month)), review.CodeUnavailable, "removes no evidence")
	}, func(c *review.Config) { c.CheckCallback = func(string) error { return nil } })
}
