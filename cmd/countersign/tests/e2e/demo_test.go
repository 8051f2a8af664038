package e2e_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTheDemoLeavesNothingWhenItsTerminalClosesOrItCannotStart(t *testing.T) {
	scratch := t.TempDir()
	site := harness.New(t, "TMPDIR="+scratch)
	demo := site.Command("demo")
	var output harness.Output
	demo.Stdout, demo.Stderr = &output, &output
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}
	address := testkit.Must(output.Await(harness.Context(t), `(?s)http://(\S+)/signin/.*waits for your answers`))(t)[1]
	if second := site.Try("demo", "--listen", address); second.Code != 2 || !strings.Contains(second.Stderr, "--listen") {
		t.Errorf("on an address in use: %+v", second)
	}
	if err := demo.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	if err := demo.Wait(); err != nil {
		t.Errorf("%v: %s", err, &output)
	}
	if left := testkit.Must(os.ReadDir(scratch))(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
