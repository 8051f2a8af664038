package wrap

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// stopLimit is how long the server gets to exit when it is told to.
const stopLimit = 5 * time.Second

// Run starts the server and relays until it exits. Its failure is an *exec.ExitError.
func Run(ctx context.Context, api *client.Client, o Options) error {
	server := exec.CommandContext(ctx, o.Command[0], o.Command[1:]...)
	server.Env = withoutSettings(o.Env)
	server.Stderr = o.Stderr
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	server.WaitDelay = stopLimit
	toServer, err := server.StdinPipe()
	if err != nil {
		return err
	}
	// With a pipe of our own, Wait does not cut the last replies short, nor hang on a child that outlives the server.
	fromServer, serverOut := io.Pipe()
	server.Stdout = serverOut
	if err := server.Start(); err != nil {
		return fmt.Errorf("the MCP server can't be started: %w", err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- server.Wait()
		_ = serverOut.Close()
	}()
	relayPipes(ctx, api, o, cmp.Or(o.Name, filepath.Base(o.Command[0])), toServer, fromServer)
	if err := <-exited; ctx.Err() == nil {
		return err
	}
	return nil
}

// withoutSettings keeps the harness key from the server, which could vouch for anything with it.
// The result is never nil, which would mean our whole environment.
func withoutSettings(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "COUNTERSIGN_")
	})
}

// relayPipes returns once the server's output has ended.
func relayPipes(ctx context.Context, api *client.Client, o Options, name string, toServer io.WriteCloser, fromServer io.Reader) {
	r := newRelay(api, o, name, &serverInput{lineWriter{to: toServer}, toServer})
	r.run(ctx, func(ctx context.Context) {
		for output := bufio.NewReaderSize(fromServer, 64<<10); ; {
			line, err := output.ReadBytes('\n')
			if len(line) > 0 {
				r.fromServer(ctx, line)
			}
			if err != nil {
				return
			}
		}
	})
}

// serverInput is a server's standard input.
type serverInput struct {
	lines lineWriter
	pipe  io.Closer
}

func (in *serverInput) Send(line []byte, _ bool) { in.lines.write(line) }

func (in *serverInput) Close() { _ = in.pipe.Close() }
