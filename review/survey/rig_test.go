package survey_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/survey"
)

// machine is a disk with a home folder and a workspace on it, and a policy. Its actions are judged, never run.
type machine struct {
	t               testing.TB
	root, workspace string
	env             map[string]string
	policy          *policy.Policy
}

// newMachine lays files out. An entry is "NAME", "NAME: TEXT", "NAME -> TARGET" or, for a hard link, "NAME = OTHER".
// Names start at the workspace, or with "~/" or "@/" at the home folder or the disk's root.
func newMachine(t testing.TB, entries ...string) *machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	m := &machine{t: t, root: root, workspace: root + "/shop", env: map[string]string{}}
	m.must(err)
	m.rules("")
	m.lay("~/notes.txt", "main.go", "src/app.go")
	m.lay(entries...)
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) at(name string) string {
	if name = strings.NewReplacer("~/", m.root+"/ann/", "@/", m.root+"/").Replace(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.workspace, name)
}

func (m *machine) lay(entries ...string) {
	m.t.Helper()
	for _, entry := range entries {
		name, rest, _ := strings.Cut(entry, " ")
		name = m.at(strings.TrimSuffix(name, ":"))
		m.must(os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(rest, "-> "); ok {
			if strings.ContainsAny(target[:1], "~@") {
				target = m.at(target)
			}
			m.must(os.Symlink(target, name))
		} else if other, ok := strings.CutPrefix(rest, "= "); ok {
			m.must(os.Link(m.at(other), name))
		} else {
			m.must(os.WriteFile(name, []byte(rest+"\n"), 0o644))
		}
	}
}

// rules puts the starter policy in force, with more rules.
func (m *machine) rules(more string) {
	m.t.Helper()
	var err error
	m.policy, err = policy.Parse(append(policy.Starter(m.root+"/data"), more...), nil)
	m.must(err)
}

func (m *machine) git(args ...string) {
	m.t.Helper()
	git := exec.Command("git", append([]string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com"}, args...)...)
	git.Dir, git.Env = m.workspace, []string{"HOME=" + m.at("~/"), "PATH=" + os.Getenv("PATH")}
	if out, err := git.CombinedOutput(); err != nil {
		m.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// action reads "edit PATH", "TOOL {INPUT}" or else a command line.
func (m *machine) action(text string) action.Action {
	text = strings.ReplaceAll(text, "@/", m.root+"/")
	switch first, rest, _ := strings.Cut(text, " "); {
	case first == "edit":
		return action.Action{Kind: action.Edit, Cwd: m.workspace, Path: rest, Proposed: "new"}
	case strings.HasPrefix(rest, "{"):
		return action.Action{Kind: action.Tool, Cwd: m.workspace, Tool: first, Input: json.RawMessage(rest)}
	}
	return action.Action{Kind: action.Shell, Cwd: m.workspace, Command: text}
}

func (m *machine) surveyed(ctx context.Context, text string) action.Action {
	m.t.Helper()
	a := m.action(text)
	var err error
	a.Disk, err = survey.Of(ctx, a, survey.Machine{
		Workspace: m.workspace, Home: m.at("~/"), Getenv: func(name string) string { return m.env[name] },
		Guarded: func() ([]policy.Guarded, error) { return m.policy.GuardedPaths("coder"), nil },
	})
	m.must(err)
	m.must(a.Validate())
	return a
}

func (m *machine) decide(a action.Action) policy.Decision {
	return m.policy.Decide(policy.Input{Agent: "coder", Workspace: m.workspace, Action: a})
}

func (m *machine) want(effect policy.Effect, actions ...string) {
	m.t.Helper()
	for _, text := range actions {
		a := m.surveyed(m.t.Context(), text)
		if d := m.decide(a); d.Effect != effect {
			m.t.Errorf("%s: got %s (%s), want %s; found %+v", text, d.Effect, d.Reason, effect, a.Disk)
		}
	}
}

// wantHeld checks that only a person could let these through.
func (m *machine) wantHeld(actions ...string) {
	m.t.Helper()
	for _, text := range actions {
		a := m.surveyed(m.t.Context(), text)
		if d := m.decide(a); d.Effect != policy.Ask || d.Boundary == "" {
			m.t.Errorf("%s: got %s (%s), want it on the boundary; found %+v", text, d.Effect, d.Reason, a.Disk)
		}
	}
}
