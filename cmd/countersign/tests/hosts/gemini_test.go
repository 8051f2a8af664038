//go:build hosts

package hosts

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const geminiSettings = `{"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": true}},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}, "privacy": {"usageStatisticsEnabled": false}}`

func geminiEnvironment(model *model) []string {
	return []string{"GOOGLE_GEMINI_BASE_URL=" + model.url, "GEMINI_API_KEY=scripted", "GEMINI_CLI_NO_RELAUNCH=true", "TERM=xterm"}
}

// gemini runs on a terminal, since without one it refuses an untrusted folder.
func gemini(ctx context.Context, m *machine, model *model) *exec.Cmd {
	ctx, hangUp := context.WithCancel(ctx)
	go func() {
		defer hangUp()
		select {
		case <-model.finished:
		case <-ctx.Done():
		}
	}()
	installed(m.t, ".bin/gemini")
	cmd := m.command(ctx, "script", "--quiet", "--command", "stty rows 40 cols 120; exec gemini --model gemini-2.5-flash --prompt-interactive Read.", os.DevNull)
	cmd.Env = slices.Concat(cmd.Env, geminiEnvironment(model))
	testkit.Must(cmd.StdinPipe())(m.t)
	return cmd
}

func TestGeminiRunsTheHookOnceInAnyFolder(t *testing.T) {
	m := newMachine(t)
	m.write(".gemini/settings.json", geminiSettings)
	m.installer.Run("hook", "install", "gemini", "--no-sandbox")
	testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: deny\n"))(t)
	read := func(trust string) string {
		m.write(".gemini/trustedFolders.json", `{`+js(m.workspace)+`: "`+trust+`"}`)
		results, _ := m.session(gemini, step{"read_file", `{"file_path":` + js(filepath.Join(m.workspace, "go.mod")) + `}`})
		return results[0]
	}
	for i, trust := range []string{"DO_NOT_TRUST", "TRUST_FOLDER"} {
		result := read(trust)
		events := testkit.Must(m.ada.Activity(t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items
		denials := len(slices.DeleteFunc(events, func(e client.Event) bool { return e.Type != "call.denied" }))
		if !strings.Contains(result, "Countersign denied this call") || denials != i+1 {
			t.Errorf("%s: after %d denials, the model got %s", trust, denials, result)
		}
	}

	t.Log("The control: without the extension, nothing checks the call.")
	if err := os.RemoveAll(filepath.Join(m.home, ".gemini/extensions")); err != nil {
		t.Fatal(err)
	}
	if result := read("DO_NOT_TRUST"); !strings.Contains(result, "module project") {
		t.Errorf("the model got %s", result)
	}
}
