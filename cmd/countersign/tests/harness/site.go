// Package harness runs the built binary for end-to-end tests, fault runs and benchmarks.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

// Patience bounds every wait of a test. It is only reached when something is broken.
const Patience = 90 * time.Second

const module = "github.com/countersign-bot/countersign"

var binDir string

// Main is a TestMain that removes the binary afterwards.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "countersign-bin-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

var build = sync.OnceValues(func() (string, error) { return buildFrom(".", binDir) })

func buildFrom(source, dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "countersign")
	args := slices.Concat([]string{"build", "-C", source, "-buildvcs=false", "-ldflags=-s -w", "-o", path}, flags, []string{module + "/cmd/countersign"})
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the binary: %w\n%s", err, output)
	}
	return path, nil
}

// Binary is the path of the binary, which is built once.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Context ends with the test, or when Patience runs out.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Site is one installation: a database and the settings that its commands and nodes share.
type Site struct {
	Database storage.Config
	// Home is the commands' home and working folder.
	Home string
	// Env holds NAME=value lines. Nothing of the test's own environment is passed on but PATH.
	Env []string
	// Program is run in place of Binary, if it is set.
	Program string

	t testing.TB
}

// Each runs a test on an empty site on each kind of database.
func Each(t *testing.T, test func(*testing.T, *Site)) {
	t.Helper()
	storagetest.Each(t, func(t *testing.T, database storage.Config) { test(t, On(t, database)) })
}

// New is an empty site on SQLite.
func New(t testing.TB, env ...string) *Site { return On(t, storagetest.SQLite(t), env...) }

// On is a site on a given database.
func On(t testing.TB, database storage.Config, env ...string) *Site {
	s := &Site{Database: database, Home: t.TempDir(), t: t}
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "COUNTERSIGN_DATA_DIR=" + database.Dir}
	if database.URL != "" {
		s.Env = append(s.Env, "COUNTERSIGN_DATABASE_URL="+database.URL, "COUNTERSIGN_SECRET=a-secret-that-all-nodes-of-a-test-share")
	}
	return s.With(env...)
}

// With is the same site with more settings, which win over earlier ones.
func (s *Site) With(env ...string) *Site {
	with := *s
	with.Env = slices.Concat(s.Env, env)
	return &with
}

// Command is a command that has not been started. It is killed when the test ends.
func (s *Site) Command(args ...string) *exec.Cmd {
	s.t.Helper()
	program := s.Program
	if program == "" {
		program = Binary(s.t)
	}
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = s.Env, s.Home, time.Second
	return cmd
}

// Result is what a command did.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Try runs a command to its end.
func (s *Site) Try(args ...string) Result { return s.Pipe("", args...) }

// Pipe is Try with standard input.
func (s *Site) Pipe(stdin string, args ...string) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return Result{Stderr: err.Error(), Code: -1}
	}
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // The exit code says it.
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a command that must succeed, and returns its trimmed output.
func (s *Site) Run(args ...string) string {
	s.t.Helper()
	result := s.Try(args...)
	if result.Code != 0 {
		s.t.Fatalf("countersign %s: exit %d\n%s%s", strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// Key makes an agent's key with `key create`.
func (s *Site) Key(name string, flags ...string) string {
	s.t.Helper()
	return s.Run(append([]string{"key", "create", name}, flags...)...)
}

// Person registers someone with `person add`, and returns a token of theirs.
func (s *Site) Person(name string, flags ...string) string {
	s.t.Helper()
	s.Run(append([]string{"person", "add", name}, flags...)...)
	return s.Run("person", "token", name)
}

// File writes a file into Home, and returns its path.
func (s *Site) File(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.Home, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}
