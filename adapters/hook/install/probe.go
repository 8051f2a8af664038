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
func probe(ctx context.Context, h *hook.Host) error {
	sandbox := h.Setup.Sandbox
	if sandbox.OwnProbe != nil {
		scratch, err := os.MkdirTemp("", "countersign-probe")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		own := sandbox.OwnProbe(scratch)
		if _, err := exec.LookPath(own.Program); err == nil {
			return start(ctx, own)
		}
	}
	switch runtime.GOOS {
	case "darwin":
		return start(ctx, hook.Probe{Program: "sandbox-exec", Args: []string{"-p", "(version 1)(allow default)", "true"}})
	case "linux":
		bubblewrap := hook.Probe{Program: "bwrap", Args: []string{"--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"}}
		for _, p := range append([]hook.Probe{bubblewrap}, sandbox.LinuxProbes...) {
			if err := start(ctx, p); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("%s has no sandbox on %s", h.Title, runtime.GOOS)
}

func start(ctx context.Context, p hook.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	process := exec.CommandContext(ctx, p.Program, p.Args...)
	process.Env, process.WaitDelay = append(os.Environ(), p.Env...), time.Second
	output, err := process.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not installed", p.Program)
	case err != nil:
		return fmt.Errorf("%s can't start a sandbox here (%w): %s", p.Program, err, visible.Line(string(bytes.TrimSpace(output))))
	}
	return nil
}
