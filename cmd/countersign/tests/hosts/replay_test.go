//go:build hosts

package hosts

import (
	"strings"
	"testing"
)

func TestPolicyReplayReadsWhatTheHostsWrite(t *testing.T) {
	for name, h := range map[string]host{"claude-code": claudeCode(), "codex": codex("gpt-6-sol", true), "codex-direct-calls": codex("gpt-5.5", false)} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.session(h.launch, h.shell("ls", false), h.write("notes.txt", "A note."), h.shell("no-such-program list", false), h.shell("no-such-program list -a", false))
			report := m.installer.Run("policy", "replay")
			for _, part := range []string{"4 calls in 1 thread", "50.0%", `command: "no-such-program list *"`} {
				if !strings.Contains(report, part) || strings.Contains(report, "Left out") {
					t.Fatalf("want %q and nothing left out, in:\n%s", part, report)
				}
			}
		})
	}
}
