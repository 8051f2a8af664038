package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
)

// trial is a way for the server to behave. Without a handler, it is down.
type trial struct {
	name    string
	handler http.HandlerFunc
	wait    time.Duration
	// input replaces the host's sample event.
	input string
	runs  bool
}

func trials() []trial {
	says := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	stalls := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	allows := says(http.StatusOK, `{"decision":"allow","reason":"Self-test."}`)
	const patient = 10 * time.Second
	return []trial{
		{name: "the rules allow", handler: allows, wait: patient, runs: true},
		{name: "the rules deny", handler: says(http.StatusOK, `{"decision":"deny","reason":"Self-test."}`), wait: patient},
		{name: "the server is down", wait: patient},
		{name: "the server is slow", handler: stalls, wait: 300 * time.Millisecond},
		{name: "the reply is garbled", handler: says(http.StatusOK, `<html>allow`), wait: patient},
		{name: "the key is refused", handler: says(http.StatusUnauthorized, `{"code":"UNAUTHORIZED","detail":"Self-test."}`), wait: patient},
		{name: "the input is garbled", handler: allows, wait: patient, input: `{"tool_name":`},
	}
}

// selfTest runs the installed command as the host would, against stand-in servers on loopback.
// Later flags win, so neither the real server nor the real key is involved.
func selfTest(ctx context.Context, h *hook.Host, command string, out io.Writer) error {
	folder, err := os.MkdirTemp("", "countersign-self-test")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	keyFile := filepath.Join(folder, "key")
	if err := os.WriteFile(keyFile, []byte("self-test"), 0o600); err != nil {
		return err
	}
	failed := false
	for _, t := range trials() {
		runs, err := t.try(ctx, h, command, keyFile)
		mark, result := "ok  ", "the call is blocked"
		if runs {
			result = "the call runs"
		}
		if err != nil {
			result = err.Error()
		}
		if err != nil || runs != t.runs {
			mark, failed = "FAIL", true
		}
		_, _ = fmt.Fprintf(out, "  %s  %s: %s\n", mark, t.name, result)
	}
	if failed {
		return errors.New("the self-test failed, so don't rely on this hook. To take it out, run `countersign hook uninstall " + h.Name + "`")
	}
	return nil
}

func (t trial) try(ctx context.Context, h *hook.Host, command, keyFile string) (runs bool, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return false, err
	}
	if t.handler == nil {
		_ = listener.Close()
	} else {
		server := &http.Server{Handler: t.handler, ReadHeaderTimeout: t.wait}
		go func() { _ = server.Serve(listener) }()
		defer func() { _ = server.Close() }()
	}
	flags, err := quote("--url", "http://"+listener.Addr().String(), "--key-file", keyFile, "--wait", t.wait.String())
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, t.wait+headroom/4)
	defer cancel()
	process := exec.CommandContext(ctx, "sh", "-c", gateCommand(h, command+" "+flags))
	process.Dir, process.WaitDelay = filepath.Dir(keyFile), time.Second
	process.Stdin = strings.NewReader(h.Setup.Sample)
	if t.input != "" {
		process.Stdin = strings.NewReader(t.input)
	}
	stdout, err := process.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 2 && len(exit.Stderr) > 0 {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("the hook did not finish: %w", err)
	}
	return !h.Setup.Denies(stdout), nil
}
