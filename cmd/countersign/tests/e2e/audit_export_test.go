package e2e_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// siemScript is the one in the manual.
func siemScript(t *testing.T) string {
	_, section, _ := strings.Cut(string(testkit.Must(os.ReadFile("../../../../docs/operations.md"))(t)), "### Feeding a SIEM")
	_, script, _ := strings.Cut(section, "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	return strings.Replace(script, "exec countersign", "exec '"+harness.Binary(t)+"'", 1)
}

func TestTheManualsExportResumesAfterACrash(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		key, node, file := site.Key("hermes"), site.Serve(), filepath.Join(site.Home, "audit.jsonl")
		follow := func() *exec.Cmd {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", siemScript(t))
			cmd.Env, cmd.Dir, cmd.Stderr = site.Command().Env, site.Home, os.Stderr
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			return cmd
		}
		ask := func(question string) {
			testkit.Must(node.Client(key).Ask(t.Context(), client.ReviewRequest{Question: question}))(t)
		}
		await := func(words string) (kept string) {
			harness.Eventually(t, words+" is exported", func() bool {
				text, _ := os.ReadFile(file) // The script may not have made it yet.
				kept = string(text)
				return strings.Contains(kept, words) && strings.HasSuffix(kept, "\n")
			})
			return kept
		}

		crashing := follow()
		ask("First?")
		await("First?")
		_, _ = crashing.Process.Kill(), crashing.Wait()
		if err := os.Truncate(file, int64(len(await("First?"))-40)); err != nil {
			t.Fatal(err)
		}
		ask("Meanwhile?")
		node.Stop()
		resumed := follow()
		await("Meanwhile?")
		testkit.Tamper(t, site.Database, `INSERT INTO event_queue (mac, body) VALUES ('', '{"summary":"Left unsealed"}')`)
		await("Left unsealed")
		node.Start()
		ask("Last?")
		await("Last?")
		if _, err := resumed.Process.Signal(syscall.SIGTERM), resumed.Wait(); err != nil {
			t.Errorf("a signal ended it with %v", err)
		}
		kept := await("Last?")
		if whole := site.Run("audit", "export"); !strings.HasPrefix(whole, kept) {
			t.Errorf("the copy differs from the record:\n%s\n%s", kept, whole)
		}

		// After a restore, the copy's last number belongs to another event.
		testkit.Tamper(t, site.Database, `UPDATE events SET hash = 'another'`)
		if stale := follow(); stale.Wait() == nil || stale.ProcessState.ExitCode() != 2 || await("Last?") != kept {
			t.Errorf("on another chain, it ended with %v", stale.ProcessState)
		}
	})
}

func TestAnExportEndsWithItsReaderAndRefusesAWrongNumber(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.Key("hermes")
	cmd := site.Command("audit", "export", "--follow", "--format", "csv", "--after", "1")
	out := testkit.Must(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	last := 1
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if last++; !strings.HasPrefix(lines.Text(), fmt.Sprint(last, ",")) {
			t.Errorf("in place of event %d: %s", last, lines.Text())
		}
		if strings.Contains(lines.Text(), "From event 2 on") {
			break
		}
	}
	if _, err := out.Close(), cmd.Wait(); err != nil {
		t.Errorf("a closed pipe ended it with %v", err)
	}
	cliEnded(t, site.Try("audit", "export", "--after", "900"), 2, "", fmt.Sprintf("The record ends at event %d, so it has no event 900", last))
	cliEnded(t, site.Try("audit", "export", "--after", "1:"+strings.Repeat("AB", 32)), 2, "", "restored from a backup")
	for _, wrong := range []string{"-1", "1:", "1:abc", "0:" + strings.Repeat("ab", 32), "9223372036854775807"} {
		cliEnded(t, site.Try("audit", "export", "--after="+wrong), 2, "", "names no event")
	}
	cliEnded(t, site.Try("audit", "export", "--after", "1", "--since", "1h"), 2, "", "Leave one out")
	cliEnded(t, site.Try("audit", "export", "--follow", "--until", "1h"), 2, "", "can't be used together")
}
