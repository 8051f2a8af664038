package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

// hookRuns are the times of one binary's processes, each against a server of that same binary.
type hookRuns struct {
	agent     *harness.Site
	wall, cpu []time.Duration
}

func agentOf(b *testing.B, program string) *harness.Site {
	site := harness.New(b, "COUNTERSIGN_AGENT_RATE=0")
	site.Program = program
	key := site.Key("coder", "--harness")
	return site.Serve().As(key)
}

func (r *hookRuns) add(b *testing.B, args []string, stdin, want string) {
	cmd := r.agent.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	began := time.Now()
	stdout, err := cmd.Output()
	r.wall = append(r.wall, time.Since(began))
	if err != nil || !strings.Contains(string(stdout), want) {
		b.Fatalf("got %q, %v", stdout, err)
	}
	r.cpu = append(r.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
}

func reportMedians(b *testing.B, name string, ours, baseline []time.Duration) {
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(median(ours), name+"-ms")
	b.ReportMetric(median(baseline), "baseline-"+name+"-ms")
	b.ReportMetric(median(ours)/median(baseline), name+"/baseline")
}

// BenchmarkHook times whole processes, by turns with those of the baseline's binary.
func BenchmarkHook(b *testing.B) {
	agent, baselineAgent := agentOf(b, harness.Binary(b)), agentOf(b, harness.Baseline(b))
	workspace := b.TempDir()
	if err := os.WriteFile(filepath.Join(workspace, "main.go"), []byte(strings.Repeat("\tresult, err := step(ctx, input)\n", 300)+"// end\n"), 0o600); err != nil {
		b.Fatal(err)
	}
	const step = `{"type":"user","promptId":"p","message":{"content":[{"type":"tool_result","content":"ok"}]}}` + "\n" +
		`{"type":"assistant","message":{"content":[{"type":"text","text":"Next, the tests."}]}}` + "\n"
	transcript := agent.File("transcript.jsonl", strings.Repeat(step, 10000))
	event := func(tool, input string) string {
		return fmt.Sprintf(`{"session_id":"s","prompt_id":"p","cwd":%q,"transcript_path":%q,"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":%s}`,
			workspace, transcript, tool, input)
	}
	hook, allowed := []string{"hook", "claude-code", "--wait", "5s"}, `"permissionDecision":"allow"`
	for _, c := range []struct {
		name, stdin, want string
		args              []string
	}{
		{"version", "", "countersign", []string{"--version"}},
		{"allowed-command", event("Bash", `{"command":"go test ./..."}`), allowed, hook},
		{"allowed-edit", event("Edit", `{"file_path":"main.go","old_string":"// end","new_string":"// done"}`), allowed, hook},
	} {
		b.Run(c.name, func(b *testing.B) {
			ours, baseline := hookRuns{agent: agent}, hookRuns{agent: baselineAgent}
			for b.Loop() {
				ours.add(b, c.args, c.stdin, c.want)
				baseline.add(b, c.args, c.stdin, c.want)
			}
			b.ReportMetric(0, "ns/op") // It would be the sum of the two.
			reportMedians(b, "wall", ours.wall, baseline.wall)
			reportMedians(b, "cpu", ours.cpu, baseline.cpu)
		})
	}
}
