package review_test

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var writeFixtures = flag.String("write-fixtures", "", "write the fixtures of this release, and test them")

const fixtures = "testdata/fixtures"

// fill makes every kind of record, under a rotated secret and behind a retention anchor.
func fill(t *testing.T, database storage.Config) *rig {
	ctx := t.Context()
	first := rigOn(t, testkit.On(t, database, func(c *review.Config) { c.Secret = otherSecret }))
	must(first.RotateSecret(ctx, operator, testkit.Secret, false))
	r := first.on(testkit.On(t, database, withChat, withModel(func(context.Context, review.Case) (review.Assessment, error) {
		return review.Assessment{Approve: true, Explanation: "The user asked for it."}, nil
	}), func(c *review.Config) { c.CheckCallback = func(string) error { return nil } }))
	r.UsePolicy("default: ask\npermission: auto_review\nrules:\n  - {name: pay, match: {kind: shell, command: 'pay *'}, effect: ask, approvers: {team: finance, count: 2}}\n")
	r.Clock.Advance(2 * upkeep.MinRetention)
	must(r.Prune(ctx, upkeep.MinRetention))

	must(r.PutArtifact(ctx, r.hermes, "document", "design", review.ArtifactContent{Title: "Design", Body: "# Größe 大小"}))
	r.ok(r.try(r.ana, r.ask(review.Request{Question: "Good?", LinkedType: "document", LinkedID: "design", CallbackURL: "https://example.com/"}).ID, "yes"))
	r.ask(review.Request{Question: "Ship it?", IdempotencyKey: "ship"})
	must(r.Withdraw(ctx, r.hermes, r.ask(review.Request{Kind: review.KindClarification, Question: "Which?"}).ID))
	r.ask(review.Request{Question: "Soon?", ExpiresIn: time.Minute})
	r.approve(r.plan("s1", r.plan("s1", "", "guess").ID, "measure").ID, r.ana)
	r.approve(r.hold(shell("pay 1")), r.ben, r.cy)
	r.expect(shell("pay 1"), review.Allow, "")
	r.approve(r.hold(shell("pay 2")), r.ben)
	r.vote(r.ana, r.hold(shell("make deploy")), review.Ballot{Choice: "approve", Grant: review.GrantThread})
	r.vouch(laptop.ID, "Publish the site", "")
	r.expect(shell("touch published"), review.Allow, "automatically")
	must(r.Notify(ctx, r.hermes, review.Notice{Title: "Started"}))
	must(r.Notify(ctx, r.hermes, review.Notice{Title: "Done", Digest: true}))
	r.Person(identity.Person{Name: "eve", Admin: true})
	must(r.RemovePerson(ctx, r.ana, "di"))
	must(r.TestRule(ctx, r.ana, "pay"))
	must(r.IssueLink(ctx, operator, "ana"))
	r.Clock.Advance(13 * time.Hour)
	r.ok(r.Sweep(ctx))
	must(r.ClaimInteraction(ctx, "slack", "click"))
	return r
}

func writeRelease(t *testing.T, dir string) {
	must(0, os.RemoveAll(dir))
	must(0, os.MkdirAll(dir, 0o750))
	sqlite, postgres := storagetest.SQLite(t), storagetest.Postgres(t)
	must(0, os.WriteFile(filepath.Join(dir, "backup.gz"), testkit.BackupOf(t, fill(t, sqlite).Keeper), 0o600))
	tamper(t, sqlite, `VACUUM INTO '`+filepath.Join(dir, storage.FileName)+`'`)
	fill(t, postgres)
	dump := testkit.Must(exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", postgres.URL).Output())(t)
	// Without psql's own commands, any driver can load it.
	dump = regexp.MustCompile(`(?m)^(\\|--|SET ).*\n|^\n`).ReplaceAll(dump, nil)
	must(0, os.WriteFile(filepath.Join(dir, "postgres.sql"), dump, 0o600))
}

func TestEveryReleasesFixturesStillWork(t *testing.T) {
	if *writeFixtures != "" {
		t.Run("write", func(t *testing.T) { writeRelease(t, filepath.Join(fixtures, *writeFixtures)) })
	}
	for _, release := range testkit.Must(os.ReadDir(fixtures))(t) {
		read := func(name string) []byte { return must(os.ReadFile(filepath.Join(fixtures, release.Name(), name))) }
		t.Run(release.Name()+"/sqlite", func(t *testing.T) {
			database := storagetest.SQLite(t)
			must(0, os.WriteFile(filepath.Join(database.Dir, storage.FileName), read(storage.FileName), 0o600))
			useFixture(t, database)
		})
		t.Run(release.Name()+"/postgres", func(t *testing.T) {
			database := storagetest.Postgres(t)
			tamper(t, database, string(read("postgres.sql")))
			useFixture(t, database)
		})
		t.Run(release.Name()+"/backup", func(t *testing.T) {
			storagetest.Each(t, func(t *testing.T, database storage.Config) {
				must(upkeep.Restore(t.Context(), storagetest.Open(t, database).Upkeep(), review.Config{Secret: testkit.Secret}, bytes.NewReader(read("backup.gz"))))
				useFixture(t, database)
			})
		})
	}
}

func useFixture(t *testing.T, database storage.Config) {
	ctx, kit := t.Context(), testkit.On(t, database)
	finds(t, kit.Keeper, "")
	ana := must(kit.Authenticate(ctx, must(kit.IssueToken(ctx, operator, "ana"))))
	reviews, kinds := must(kit.List(ctx, ana, review.Filter{})).Items, map[review.Kind]bool{}
	for _, r := range reviews {
		kinds[r.Kind] = len(must(kit.Get(ctx, ana, r.ID)).Deliveries) > 0
	}
	equal(t, "kinds of review", len(kinds), 5)
	equal(t, "reviews", len(reviews), 12)
	equal(t, "a question's cards", kinds[review.KindQuestion], true)
	for _, r := range reviews {
		listed := slices.ContainsFunc(must(kit.List(ctx, ana, review.Filter{ForMe: true})).Items, func(mine *review.Review) bool { return mine.ID == r.ID })
		equal(t, "whether the inbox has "+r.Question, listed, must(kit.Standing(ctx, ana, r)).CanApprove)
	}
	equal(t, "people", len(must(kit.People(ctx, operator))), 5)
	equal(t, "keys", len(must(kit.Keys(ctx, operator))), 2)
	equal(t, "policies", len(must(kit.PolicyHistory(ctx, ana))), 2)
	equal(t, "rules", len(must(kit.Rulebook().Rules(ctx, ana))), 1)
	equal(t, "notifications", len(must(kit.Notifications(ctx, ana, "", review.Paging{})).Items), 4)
	equal(t, "the document", must(kit.Artifact(ctx, ana, "document", "design")).State, review.ArtifactApproved)
	equal(t, "the plan", must(kit.Session(ctx, ana, "hermes", "s1")).Plan.Plan.Steps[0], "measure")
	open := must(kit.List(ctx, ana, review.Filter{Status: review.StatusOpen, Text: "Ship it"})).Items[0]
	for _, n := range must(kit.Notifications(ctx, ana, "", review.Paging{})).Items {
		if n.ReviewID == "" { // Nothing says whether it is routine, so it must not be gathered.
			equal(t, "whether it goes alone: "+n.Title, must(kit.Outbox().Delivery(ctx, review.DeliveryID(review.DeliverNotice, n.ID, open.Cards[0]))).Alone, true)
		}
	}
	equal(t, "the answer", must(kit.Answer(ctx, ana, open.ID, review.Ballot{Choice: "yes"})).Outcome(), review.Approved)
	equal(t, "its timeline", len(must(kit.Activity(ctx, ana, feed.ActivityFilter{ReviewID: open.ID})).Items), 2)
	finds(t, kit.Keeper, "")
}
