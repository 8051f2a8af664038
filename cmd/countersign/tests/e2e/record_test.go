package e2e_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func recordFails(t *testing.T, result harness.Result, code int, words string) {
	t.Helper()
	if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, words) {
		t.Fatalf("got %+v, want exit %d with %q", result, code, words)
	}
}

func TestABackupMovesAServingSiteToPostgres(t *testing.T) {
	site := harness.New(t)
	recordFails(t, site.Try("backup", "b"), 2, "is empty")
	token, key := site.Person("ada"), site.Key("hermes")
	asked := testkit.Must(site.Serve().Client(key).Ask(t.Context(), client.ReviewRequest{Question: "=1+1;@x"}))(t)
	saved, backup := site.File("saved", "\uFEFF"+site.Run("audit", "checkpoint")+"\r\n\r\n"), filepath.Join(site.Home, "b")
	site.Run("backup", backup)
	if mode := testkit.Must(os.Stat(backup))(t).Mode().Perm(); mode != 0o600 {
		t.Errorf("the backup has mode %o", mode)
	}
	recordFails(t, site.Try("backup", backup), 2, "overwrites nothing")
	recordFails(t, harness.New(t).Try("restore", backup), 2, "needs the secret")
	later := site.File("later", site.Run("audit", "checkpoint"))

	moved := harness.On(t, storagetest.Postgres(t))
	recordFails(t, moved.Try("restore", backup), 2, "another secret")
	moved = moved.With("COUNTERSIGN_SECRET=" + string(testkit.Must(os.ReadFile(filepath.Join(site.Database.Dir, "secret")))(t)))
	moved.Run("restore", backup)
	moved.Serve().As(token).Run("answer", asked.ID, "yes")
	cliHas(t, moved.Run("audit", "verify", "--checkpoint", saved), "intact", "Checkpoints: 1")
	recordFails(t, moved.Try("audit", "verify", "--checkpoint", later), 1, "tail was cut")
	recordFails(t, moved.Try("audit", "verify", "--checkpoint", site.File("empty", "")), 2, "no checkpoint")
	cliHas(t, moved.Run("audit", "export", "--since", "1h"), `{"seq":1,`, "Took a checkpoint", "Began a backup", "Restored the backup", "Verified the record", "Exported the record")
	rows := testkit.Must(csv.NewReader(strings.NewReader(moved.Run("audit", "export", "--format", "csv"))).ReadAll())(t)
	var summaries string
	for _, row := range rows {
		summaries += row[9] + "\n"
	}
	cliHas(t, summaries, "summary\n", "\n'=1+1;'@x\n")
}

func TestRotationStopsTheNodeAndKeepsTheQuestion(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		token, key, node := site.Person("ada"), site.Key("hermes"), site.Serve()
		asked := testkit.Must(node.Client(key).Ask(t.Context(), client.ReviewRequest{Question: "Ship it?"}))(t)
		saved := site.File("saved", site.Run("audit", "checkpoint"))
		if site.Database.URL == "" {
			site.Run("secret", "rotate")
		} else {
			rotate := []string{"secret", "rotate", "--new", site.File("new", testkit.Secret+"\r\n")}
			recordFails(t, site.Try("secret", "rotate"), 2, "--new")
			site.Run(rotate...)
			cliHas(t, site.Run(rotate...), "rotated already")
			recordFails(t, site.Try("serve"), 2, "another secret")
			site = site.With("COUNTERSIGN_SECRET=" + testkit.Secret)
		}
		testkit.Must(node.Log.Await(harness.Context(t), "the secret was rotated"))(t)
		site.Serve().As(token).Run("answer", asked.ID, "yes")
		cliHas(t, site.Run("audit", "verify", "--checkpoint", saved), "intact")
	})
}

func TestALostSecretIsNotReplacedByANewOne(t *testing.T) {
	site := harness.New(t)
	site.Key("hermes")
	secret := filepath.Join(site.Database.Dir, "secret")
	if err := os.Remove(secret); err != nil {
		t.Fatal(err)
	}
	recordFails(t, site.Try("serve"), 2, "put back the file")
	if _, err := os.Stat(secret); !os.IsNotExist(err) {
		t.Errorf("a wrong secret took the lost one's place: %v", err)
	}
}

func TestAnInterruptedRotationFinishes(t *testing.T) {
	site := harness.New(t)
	site.Key("hermes")
	secret := filepath.Join(site.Database.Dir, "secret")
	// What a crash leaves before the commit: the next secret on disk, and the old one in force.
	if err := os.WriteFile(secret+".next", []byte(testkit.Secret), 0o600); err != nil {
		t.Fatal(err)
	}
	old := strings.TrimSpace(string(testkit.Must(os.ReadFile(secret))(t)))
	site.Run("audit", "verify")
	// And after it: the next secret in force, and not yet renamed.
	site.With("COUNTERSIGN_SECRET="+old).Run("secret", "rotate", "--new", secret+".next")
	site.Run("audit", "verify")
	cliHas(t, string(testkit.Must(os.ReadFile(secret))(t)), testkit.Secret)
	cliHas(t, string(testkit.Must(os.ReadFile(testkit.Must(filepath.Glob(secret + ".until-*"))(t)[0]))(t)), old)
}

func TestAnInterruptedRotationFinishesWithoutTheOldSecret(t *testing.T) {
	site := harness.New(t)
	site.Key("hermes")
	secret := filepath.Join(site.Database.Dir, "secret")
	if err := os.Rename(secret, secret+".next"); err != nil {
		t.Fatal(err)
	}
	site.Run("audit", "verify")
	testkit.Must(os.Stat(secret))(t)
}

func TestAServerAppliesRetention(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		hermes := kit.Agent("hermes", "").Actor
		testkit.Must(kit.Withdraw(t.Context(), hermes, testkit.Must(kit.Ask(t.Context(), hermes, review.Request{Question: "Old?"}))(t).ID))(t)
		site := harness.On(t, kit.Database, "COUNTERSIGN_SECRET="+testkit.Secret)
		recordFails(t, site.With("COUNTERSIGN_RETENTION=90m").Try("serve"), 2, "2160h")
		testkit.Must(site.With("COUNTERSIGN_RETENTION=24h").Serve().Log.Await(harness.Context(t), `applied retention" reviews=1 `))(t)
		cliHas(t, site.Run("audit", "verify"), "intact", "Reviews: 0")
	}, func(c *review.Config) { c.Now = func() time.Time { return time.Now().Add(-48 * time.Hour) } })
}
