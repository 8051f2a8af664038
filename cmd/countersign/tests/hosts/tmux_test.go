//go:build hosts

package hosts

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// terminal is an interactive host under tmux.
type terminal struct {
	m      *machine
	model  *model
	socket string
}

// open starts a host as a person would. It has a tmux server of its own, which ends with the test.
func (m *machine) open(launch launcher, steps ...step) *terminal {
	m.t.Helper()
	term := &terminal{m: m, model: newModel(m.t, steps), socket: filepath.Join(m.t.TempDir(), "tmux")}
	host := launch(m.t.Context(), m, term.model)
	tmux := m.command(m.t.Context(), "tmux", slices.Concat([]string{"-S", term.socket, "-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "50"}, host.Args)...)
	tmux.Env = slices.Concat(host.Env, term.model.asProxy(), []string{"LANG=C.UTF-8"})
	if output, err := tmux.CombinedOutput(); err != nil {
		m.t.Fatalf("tmux: %v\n%s", err, output)
	}
	m.t.Cleanup(term.close)
	return term
}

// claudeAtTerminal is Claude Code past its first-run questions.
func claudeAtTerminal(mode string) launcher {
	return func(ctx context.Context, m *machine, model *model) *exec.Cmd {
		m.write(".claude.json", `{"hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true, "theme": "dark",
			"customApiKeyResponses": {"approved": ["scripted"]}, "projects": {`+js(m.workspace)+`: {"hasTrustDialogAccepted": true}}}`)
		cmd := claudeCode().launch(ctx, m, model)
		cmd.Args = append(slices.DeleteFunc(cmd.Args, func(arg string) bool { return arg == "-p" }), "--permission-mode", mode)
		return cmd
	}
}

func (term *terminal) tmux(args ...string) string {
	output, _ := term.m.command(context.Background(), "tmux", append([]string{"-S", term.socket}, args...)...).Output() // Once the host has ended, there is no screen.
	return string(output)
}

func (term *terminal) screen() string { return term.tmux("capture-pane", "-p", "-J") }

func (term *terminal) close() { term.tmux("kill-server") }

// await fails with the screen, so that one sees what the person would have.
func (term *terminal) await(what string, done func() bool) {
	term.m.t.Helper()
	for deadline, poll := time.Now().Add(time.Minute), time.Tick(100*time.Millisecond); !done(); <-poll {
		if time.Now().After(deadline) {
			term.m.t.Fatalf("there is no sign of %s. The screen shows:\n%s", what, term.screen())
		}
	}
}

func (term *terminal) shows(texts ...string) {
	term.m.t.Helper()
	var screen string
	term.await(strings.Join(texts, " and "), func() bool {
		screen = term.screen()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
	term.m.t.Log("\n" + strings.Join(slices.DeleteFunc(strings.Split(screen, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" }), "\n"))
}

// press types no faster than a person. Hosts ignore a key that comes just as a prompt opens, and take a burst for pasted text.
func (term *terminal) press(keys ...string) {
	for _, key := range keys {
		time.Sleep(time.Second)
		term.tmux("send-keys", key)
	}
}

// finish waits for the script's end, and returns all that the model had been sent by then.
func (term *terminal) finish() string {
	term.m.t.Helper()
	term.await("the script's end", func() bool {
		select {
		case <-term.model.finished:
			return true
		default:
			return false
		}
	})
	term.model.mu.Lock()
	defer term.model.mu.Unlock()
	return term.model.conversation
}
