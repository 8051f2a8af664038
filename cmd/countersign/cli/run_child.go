package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// supervise runs child to its end, passes signals on to it, and returns its status as a shell gives it.
func supervise(ctx context.Context, child *exec.Cmd) error {
	signals := make(chan os.Signal, 8)
	for _, passed := range passedSignals() {
		// A signal that we were started to ignore, as under nohup, stays ignored in the child.
		if !signal.Ignored(passed) {
			signal.Notify(signals, passed)
		}
	}
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if err := child.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			if !childHasIt(received) {
				_ = child.Process.Signal(received) // It fails only once the child has ended.
			}
		case err := <-ended:
			return shellStatus(err)
		}
	}
}

func shellStatus(err error) error {
	const signalled = 128
	failed, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(signalled + int(status.Signal()))
	}
	return exitStatus(failed.ExitCode())
}
