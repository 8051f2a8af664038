//go:build hosts

package hosts

import (
	"context"
	"os/exec"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func codexAtTerminal(h host) launcher {
	return func(ctx context.Context, m *machine, model *model) *exec.Cmd {
		cmd := h.launch(ctx, m, model)
		cmd.Args = slices.Delete(cmd.Args, 1, 2) // Without exec, it is interactive.
		return cmd
	}
}

func TestAnAbortedCodexPromptIsRecordedAsARefusal(t *testing.T) {
	m, h := newMachine(t), codex("gpt-6-sol", true)
	m.write(".codex/config.toml", "[projects."+js(m.workspace)+"]\ntrust_level = \"trusted\"\n")
	m.installer.Run("hook", "install", h.name, "--no-sandbox")
	testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
	test := h.shell("make test", true) // The card shows no need, so Codex asks on its own account.
	term := m.open(codexAtTerminal(h), test, test)
	term.shows("Countersign waits for ada")
	held := term.review(client.StatusOpen)
	testkit.Must(m.ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
	term.shows("Would you like to run")
	term.press("Escape", "Stop.", "Enter")
	if term.wantOutcomes(client.CallDenied); testkit.Must(m.ada.Get(t.Context(), held.ID, 0))(t).Hold.HostRefusedAt.IsZero() {
		t.Error("the review does not say that the host refused")
	}
}

func TestCodexsTerminalSaysWhoDecidesAndAsksNobodyAgain(t *testing.T) {
	for name, flags := range map[string][]string{"sandbox": nil, "no sandbox": {"--no-sandbox"}} {
		t.Run(name, func(t *testing.T) {
			m, h := newMachine(t), codex("gpt-6-sol", true)
			m.write(".codex/config.toml", "[projects."+js(m.workspace)+"]\ntrust_level = \"trusted\"\n")
			m.installer.Run(append([]string{"hook", "install", h.name}, flags...)...)
			push := h.shell("git push origin main:one", true)
			term := m.open(codexAtTerminal(h), push, push)
			held := term.review(client.StatusOpen)
			term.shows("Countersign waits for ada: " + held.URL)
			testkit.Must(m.ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
			if term.finish(); !m.pushed("one") || len(m.reviews()) != 1 {
				t.Errorf("pushed is %t, after %d reviews:\n%s", m.pushed("one"), len(m.reviews()), term.screen())
			}
		})
	}
}

func TestGeminisTerminalSaysWhoDecidesAndItsRefusalIsRecorded(t *testing.T) {
	m := newMachine(t)
	m.write(".gemini/settings.json", geminiSettings)
	m.write(".gemini/trustedFolders.json", `{`+js(m.workspace)+`: "TRUST_FOLDER"}`)
	m.installer.Run("hook", "install", "gemini", "--no-sandbox")
	term := m.open(func(ctx context.Context, m *machine, model *model) *exec.Cmd {
		cmd := m.command(ctx, installed(t, ".bin/gemini"), "--model", "gemini-2.5-flash", "--prompt-interactive", "Push.")
		cmd.Env = slices.Concat(cmd.Env, geminiEnvironment(model))
		return cmd
	}, step{"run_shell_command", `{"command": "git push origin main:one"}`})
	held := term.review(client.StatusOpen)
	term.shows("Countersign waits for ada: " + held.URL)
	term.press("x") // It stays while the host draws.
	term.press("BSpace")
	term.shows("Countersign waits for ada: " + held.URL)
	testkit.Must(m.ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)

	term.shows("Allow execution")
	term.press("Escape", "Stop.", "Enter")
	if term.wantOutcomes(client.CallDenied); testkit.Must(m.ada.Get(t.Context(), held.ID, 0))(t).Hold.HostRefusedAt.IsZero() {
		t.Error("the review does not say that the host refused")
	}
}
