package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/review/visible"
)

const probeLimit = 20 * time.Second

// probe starts the host's kind of sandbox once. A kernel or a container may forbid one that is installed.
func probe(ctx context.Context, h host) error {
	// Codex brings a bubblewrap of its own, and is too old for us if it knows no profiles.
	if _, err := exec.LookPath("codex"); err == nil && h.name == hook.Codex {
		home, err := os.MkdirTemp("", "countersign-probe")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(home) }()
		return start(ctx, []string{"CODEX_HOME=" + home}, "codex", "sandbox", "--cd", home, "--permission-profile", ":read-only", "true")
	}
	switch runtime.GOOS {
	case "darwin":
		return start(ctx, nil, "sandbox-exec", "-p", "(version 1)(allow default)", "true")
	case "linux":
		err := start(ctx, nil, "bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true")
		if err == nil && h.name == hook.ClaudeCode {
			err = start(ctx, nil, "socat", "-V")
		}
		return err
	}
	return fmt.Errorf("%s has no sandbox on %s", h.title, runtime.GOOS)
}

func start(ctx context.Context, env []string, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	process := exec.CommandContext(ctx, program, args...)
	process.Env, process.WaitDelay = append(os.Environ(), env...), time.Second
	output, err := process.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not installed", program)
	case err != nil:
		return fmt.Errorf("%s can't start a sandbox here (%w): %s", program, err, visible.Line(string(bytes.TrimSpace(output))))
	}
	return nil
}
