// Package hook puts Countersign in front of a coding agent. The agent's host starts it for each
// event, with JSON on standard input, and reads the reply in its own dialect.
//
// What differs between hosts is in the files named after each, such as host_claude*.go, with what the installer needs to know of it.
//
// Hosts run the tool when a hook crashes or times out, so every failure here ends as a deny.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// exitBlock, with a reason on standard error, stops the call on every host.
	exitBlock = 2
	// farewell is how long the server gets to hear that the hook has given up.
	farewell = 2 * time.Second
	// overtime is how long after --wait the hook denies, whatever it is still doing.
	overtime = farewell + time.Second
)

// Process is what the operating system gives the hook.
type Process struct {
	// Args are the host's name and the flags.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// Getwd is the folder in which the host started the hook.
	Getwd func() (string, error)
	// LoadEnv readies the environment, with the variables of --env-file if that is not empty.
	LoadEnv func(file string) error
	// OpenTerminal, if set, opens the controlling terminal for writing.
	OpenTerminal func() (io.WriteCloser, error)
	// Transport, if set, replaces the network.
	Transport http.RoundTripper
}

// Run answers one event and returns the exit code. When ctx ends, it denies.
func Run(ctx context.Context, p Process) int {
	host, flags := splitHost(p.Args)
	if host == nil {
		return block(p.Stderr, fmt.Sprintf("Countersign blocked this call: its hook was started without a known host. Use `countersign hook %s`.",
			strings.Join(Hosts(), "|")))
	}
	r := &run{host: host, process: p}
	r.options, r.badOptions = parseOptions(host, flags)
	answer := r.supervise(ctx)

	if answer.warning != "" {
		_, _ = fmt.Fprintln(p.Stderr, visible.Text(answer.warning))
	}
	e := r.event.Load()
	if host.echoesDenials && e != nil && e.stage == beforeCall && !answer.allow && !answer.ask {
		openMemory(r.options.stateDir, e.SessionID).keepDenial(visible.Text(answer.reason))
	}
	if err := host.write(p.Stdout, e, answer); err != nil {
		return block(p.Stderr, failure(err).reason)
	}
	return 0
}

func block(stderr io.Writer, reason string) int {
	_, _ = fmt.Fprintln(stderr, visible.Text(reason))
	return exitBlock
}

// run is one start of the hook.
type run struct {
	host       *Host
	process    Process
	options    options
	badOptions error
	// event is nil until standard input has been understood.
	event atomic.Pointer[event]
}

// supervise always returns an answer in time, even if the work panics or hangs without watching its context.
func (r *run) supervise(ctx context.Context) answer {
	ctx, cancel := context.WithTimeout(ctx, r.options.wait)
	defer cancel()
	done := make(chan answer, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- r.failed(fmt.Errorf("the hook crashed: %v", cause))
			}
		}()
		a, err := r.handle(ctx)
		if err != nil {
			a = r.failed(err)
		}
		done <- a
	}()
	select {
	case a := <-done:
		return a
	case <-ctx.Done():
	}
	select {
	case a := <-done:
		return a
	case <-time.After(overtime):
		return r.failed(errors.New("the hook ran out of time while reading its input or the target"))
	}
}

// failed turns an error into a deny. An event that only informs us can't be denied.
func (r *run) failed(err error) answer {
	if e := r.event.Load(); e != nil && e.stage != beforeCall {
		return answer{warning: "Countersign could not record this event: " + err.Error()}
	}
	return failure(err)
}

func (r *run) handle(ctx context.Context) (answer, error) {
	e, err := readEvent(r.process.Stdin, r.host)
	r.event.Store(e)
	if err := errors.Join(r.badOptions, err); err != nil {
		return answer{}, err
	}
	if err := r.process.LoadEnv(r.options.envFile); err != nil {
		return answer{}, err
	}
	getenv := r.process.Getenv
	key, err := r.options.key(getenv)
	if err != nil {
		return answer{}, err
	}
	c := &carrier{
		api:     client.New(cmp.Or(r.options.url, getenv("COUNTERSIGN_URL"), client.DefaultURL), key),
		host:    r.host,
		options: r.options,
		event:   e,
		session: e.session(r.options, r.process),
		memory:  openMemory(r.options.stateDir, e.SessionID),
		home:    getenv("HOME"),
		getenv:  getenv,
		disk:    true,

		openTerminal: r.process.OpenTerminal,
	}
	if r.host.planFolder != nil {
		c.plans = r.host.planFolder(getenv)
	}
	if r.process.Transport != nil {
		c.api.HTTP.Transport = r.process.Transport
	}
	a, err := c.carry(ctx)
	if err != nil {
		a = r.failed(err)
	}
	return c.showUnseen(c.tell(ctx, a)), nil
}
