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

// fixtureContents is what a release's fixtures hold, as the admin ana sees them.
type fixtureContents struct {
	reviews, people, keys, rules, notifications int
	// work says that they hold what leaveWork leaves.
	work bool
	// unmarkedNotices says that nothing tells whether a notification is routine, so that none may be gathered.
	unmarkedNotices bool
}

var released = map[string]fixtureContents{
	"v0.1": {reviews: 12, people: 5, keys: 2, rules: 1, notifications: 4, unmarkedNotices: true},
	"v0.2": {reviews: 24, people: 6, keys: 4, rules: 5, notifications: 5, work: true},
}

// fill makes every kind of record, under a rotated secret and behind a retention anchor.
func fill(t *testing.T, database storage.Config) *rig {
	ctx := t.Context()
	first := rigOn(t, testkit.On(t, database, func(c *review.Config) { c.Secret = otherSecret }))
	must(first.RotateSecret(ctx, operator, testkit.Secret, false))
	r := first.on(testkit.On(t, database, withChat, withModel(func(context.Context, review.Case) (review.Assessment, error) {
		return review.Assessment{Approve: true, Explanation: "The user asked for it."}, nil
	}), func(c *review.Config) { c.CheckCallback = func(string) error { return nil } }))
	r.Person(identity.Person{Name: "eve", Teams: []string{"support"}})
	r.UsePolicy(fixturePolicy)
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
	must(r.EditPerson(ctx, operator, "eve", identity.PersonEdit{Admin: new(true)}))
	must(r.RemovePerson(ctx, r.ana, "di"))
	must(r.TestRule(ctx, r.ana, "pay"))
	must(r.IssueLink(ctx, operator, "ana"))
	r.Clock.Advance(13 * time.Hour)
	r.ok(r.Sweep(ctx))
	must(r.ClaimInteraction(ctx, "slack", "click"))
	leaveWork(r)
	return r
}

func writeRelease(t *testing.T, dir string) {
	if err := os.Mkdir(dir, 0o750); err != nil {
		t.Fatalf("%v: a release's fixtures are never written again, so give the new release's name", err)
	}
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
	equal(t, "folders of fixtures, each with a line in released", len(testkit.Must(os.ReadDir(fixtures))(t)), len(released))
	for release, want := range released {
		read := func(name string) []byte { return must(os.ReadFile(filepath.Join(fixtures, release, name))) }
		t.Run(release+"/sqlite", func(t *testing.T) {
			database := storagetest.SQLite(t)
			must(0, os.WriteFile(filepath.Join(database.Dir, storage.FileName), read(storage.FileName), 0o600))
			useFixture(t, database, want, false)
		})
		t.Run(release+"/postgres", func(t *testing.T) {
			database := storagetest.Postgres(t)
			tamper(t, database, string(read("postgres.sql")))
			useFixture(t, database, want, false)
		})
		t.Run(release+"/backup", func(t *testing.T) {
			storagetest.Each(t, func(t *testing.T, database storage.Config) {
				must(upkeep.Restore(t.Context(), storagetest.Open(t, database).Upkeep(), review.Config{Secret: testkit.Secret}, bytes.NewReader(read("backup.gz"))))
				useFixture(t, database, want, true)
			})
		})
	}
}

func useFixture(t *testing.T, database storage.Config, want fixtureContents, restored bool) {
	ctx, kit := t.Context(), testkit.On(t, database)
	finds(t, kit.Keeper, "")
	ana := must(kit.Authenticate(ctx, must(kit.IssueToken(ctx, operator, "ana"))))
	// What was waiting when the fixture was written has to be waiting still, however long ago that is.
	kit.Clock.Advance(must(kit.List(ctx, ana, review.Filter{})).Items[0].CreatedAt.Add(time.Minute).Sub(kit.Now()))
	reviews, kinds := must(kit.List(ctx, ana, review.Filter{})).Items, map[review.Kind]bool{}
	for _, r := range reviews {
		kinds[r.Kind] = len(must(kit.Get(ctx, ana, r.ID)).Deliveries) > 0
	}
	equal(t, "kinds of review", len(kinds), 5)
	equal(t, "reviews", len(reviews), want.reviews)
	equal(t, "a question's cards", kinds[review.KindQuestion], true)
	for _, r := range reviews {
		listed := slices.ContainsFunc(must(kit.List(ctx, ana, review.Filter{ForMe: true})).Items, func(mine *review.Review) bool { return mine.ID == r.ID })
		equal(t, "whether the inbox has "+r.Question, listed, must(kit.Standing(ctx, ana, r)).CanApprove)
	}
	equal(t, "people", len(must(kit.People(ctx, operator))), want.people)
	equal(t, "keys", len(must(kit.Keys(ctx, operator))), want.keys)
	equal(t, "policies", len(must(kit.PolicyHistory(ctx, ana))), 2)
	equal(t, "rules", len(must(kit.Rulebook().Rules(ctx, ana))), want.rules)
	equal(t, "notifications", len(must(kit.Notifications(ctx, ana, "", review.Paging{})).Items), want.notifications)
	equal(t, "the document", must(kit.Artifact(ctx, ana, "document", "design")).State, review.ArtifactApproved)
	equal(t, "the plan", must(kit.Session(ctx, ana, "hermes", "s1")).Plan.Plan.Steps[0], "measure")
	open := must(kit.List(ctx, ana, review.Filter{Status: review.StatusOpen, Text: "Ship it"})).Items[0]
	for _, n := range must(kit.Notifications(ctx, ana, "", review.Paging{})).Items {
		if n.ReviewID == "" && want.unmarkedNotices {
			equal(t, "whether it goes alone: "+n.Title, must(kit.Outbox().Delivery(ctx, review.DeliveryID(review.DeliverNotice, n.ID, open.Cards[0]))).Alone, true)
		}
	}
	equal(t, "the answer", must(kit.Answer(ctx, ana, open.ID, review.Ballot{Choice: "yes"})).Outcome(), review.Approved)
	equal(t, "its timeline", len(must(kit.Activity(ctx, ana, feed.ActivityFilter{ReviewID: open.ID})).Items), 2)
	if want.work {
		resumeWork(t, kit, restored)
	}
	finds(t, kit.Keeper, "")
}
