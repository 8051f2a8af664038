package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func shellActions(commands ...string) (lines string) {
	for _, command := range commands {
		quoted, _ := json.Marshal(command)
		lines += `{"kind": "shell", "command": ` + string(quoted) + "}\n"
	}
	return lines
}

func TestPolicyReplayMeasuresAndItsRulesCanBePasted(t *testing.T) {
	site := harness.New(t)
	file := site.File("calls.jsonl", shellActions("ls", "acme list", "acme list", "acme list --all", "rm -rf build", "zeta \x1b[2J --password=hunter2hunter2")+`{"kind":`)
	report := site.Try("policy", "replay", file)
	cliHas(t, regexp.MustCompile(` +`).ReplaceAllString(report.Stdout, " "),
		"6 calls", "Would ask or be denied 83.3% 5", "exact grant for each thread 66.7% 4", "widest grant for each thread 50.0% 3",
		"3 No rule: acme\n acme list", `zeta \x1B[2J --password=__MASKED__`, "# removes 3", "calls.jsonl, line 7")
	if report.Code != 0 || report.Stderr != "" {
		t.Errorf("exit %d, and in a pipe it wrote %q", report.Code, report.Stderr)
	}

	rules := strings.Join(regexp.MustCompile(`(?m)^  (#|- ).*\n`).FindAllString(report.Stdout, -1), "")
	for flag, stopped := range map[string]int{"--policy=" + site.File("policy.yaml", string(policy.Starter(""))+rules): 2, "--sandboxed": 1} {
		var got struct {
			Stopped struct{ Calls int } `json:"asked_or_denied"`
		}
		output := site.Run("policy", "replay", file, "--json", flag)
		if err := json.Unmarshal([]byte(output), &got); err != nil || got.Stopped.Calls != stopped || strings.Contains(output, "hunter2") {
			t.Errorf("with %s, want %d stopped: %v\n%s", flag, stopped, err, output)
		}
	}
}

func TestPolicyReplayFindsTheUsersOwnTranscripts(t *testing.T) {
	site := harness.New(t)
	cliEnded(t, site.Try("policy", "replay"), 2, "", "no .jsonl files in", filepath.Join(site.Home, ".claude", "projects"))
	for name, folder := range map[string]string{"claude.jsonl": ".claude/projects/shop", "codex.jsonl": "moved/sessions/2026/01/02"} {
		sample := testkit.Must(os.ReadFile(filepath.Join("../../../../adapters/hook/history/testdata", name)))(t)
		if err := os.MkdirAll(filepath.Join(site.Home, folder), 0o700); err != nil {
			t.Fatal(err)
		}
		site.File(filepath.Join(folder, name), string(sample))
	}
	cliHas(t, site.Run("policy", "replay"), "4 calls in 1 thread")
	cliHas(t, site.With("CODEX_HOME="+filepath.Join(site.Home, "moved")).Run("policy", "replay"), "15 calls in 2 threads, from 2 files")
}

func TestPolicyReplaySaysWhyThereIsNothingToMeasure(t *testing.T) {
	site := harness.New(t)
	cliEnded(t, site.Try("policy", "replay", "absent.jsonl"), 2, "", "absent.jsonl does not exist")
	cliEnded(t, site.Pipe("", "policy", "replay", "-"), 2, "", "no tool calls to judge in standard input")
	cliEnded(t, site.Pipe(`{"kind": "shel"}`, "policy", "replay", "-"), 2, "", "line 1: kind must be shell")
	cliEnded(t, site.Try("policy", "replay", "-", "--policy", site.File("bad.yaml", "default: maybe")), 2, "", "not a valid policy")
}
