package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestATokenManagesItsPersonsKeysFromAnotherMachine(t *testing.T) {
	site := harness.New(t)
	node := site.Serve()
	site.Person("ana", "--admin")
	site.Key("hermes", "--owner", "ana")
	laptop := harness.New(t, "COUNTERSIGN_URL="+node.URL, "COUNTERSIGN_TOKEN="+site.Person("ben"))
	scout := node.Client(laptop.Key("scout"))
	testkit.Equal(t, "the agent", testkit.Must(scout.Me(t.Context()))(t).Name, "scout")
	if list := laptop.Run("key", "list"); !strings.Contains(list, "scout") || strings.Contains(list, "hermes") {
		t.Errorf("ben sees:\n%s", list)
	}
	cliEnded(t, laptop.Try("key", "create", "hermes", "--replace"), 2, "", "not yours")
	cliEnded(t, laptop.Try("key", "revoke", "hermes"), 2, "", "not your agent")
	laptop.Run("key", "revoke", "scout")
	if _, err := scout.Me(t.Context()); err == nil {
		t.Error("the key still works")
	}
}

func TestAnInstallThatNobodyAttendsEndsAndLeavesNothing(t *testing.T) {
	node, laptop := harness.New(t).Serve(), harness.New(t)
	cliEnded(t, laptop.With("COUNTERSIGN_URL="+node.URL).Try("hook", "install", "gemini"), 2, "", "needs a key")
	cliEnded(t, laptop.With("CI=true").Try("hook", "install", "gemini", "--url", node.URL), 2, "", "needs a key")

	command, out := laptop.Command("hook", "install", "gemini", "--url", node.URL), &harness.Output{}
	command.Stdout, command.Stderr = out, out
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	testkit.Must(out.Await(harness.Context(t), "Waiting up to 2 minutes"))(t)
	if err := command.Process.Signal(syscall.SIGINT); err != nil || command.Wait() == nil || !strings.Contains(out.String(), "nothing was changed") {
		t.Errorf("%v:\n%s", err, out)
	}
	for _, folder := range []string{".gemini", ".config"} {
		if _, err := os.Stat(filepath.Join(laptop.Home, folder)); err == nil {
			t.Errorf("%s was left behind", folder)
		}
	}
}
