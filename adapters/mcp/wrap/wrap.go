// Package wrap stands between an MCP client and a stdio server. Each tool call meets the rules
// before the server sees it, and all else passes through as it came, but for what people tell the model.
package wrap

import (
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

// Options says what to wrap.
type Options struct {
	// Command starts the server, with Env less Countersign's own variables.
	Command, Env []string
	// Name is the server's name in actions. By default it is the one that the server gives itself.
	Name    string
	Session client.SessionInfo
	// Wait is how long a call is held before the client is told to send it again.
	Wait time.Duration
	// Survey, if set, looks at the files that a call names.
	Survey client.Surveyor
	// ToldToRetry, if set, is called whenever Wait runs out on a call. It has to be safe for concurrent use.
	ToldToRetry func(reviewID string)

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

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
	newRelay(api, o, cmp.Or(o.Name, filepath.Base(o.Command[0])), toServer).run(ctx, fromServer)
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
