package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
)

const (
	demoPerson = "Sam"
	demoPolicy = `default: ask
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: tests, match: {kind: shell, command: "go test *"}, effect: allow}
  - {name: deploys, match: {kind: shell, command: "kubectl *"}, effect: ask, reason: This changes a live cluster.}
  - {name: edits, match: {kind: edit}, effect: ask, reason: Changes to billing code are read by a person.}
`
)

type demoCmd struct {
	Listen string `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to serve. By default, on a free port of this machine."`
	NoOpen bool   `help:"Only print the sign-in link, and open no browser."`
}

func (demoCmd) Help() string {
	return "It starts a server on a temporary database, and a sample agent that asks you four things through the real API. The agent runs nothing. Your own settings and data are left alone, and Ctrl-C removes everything."
}

func (d demoCmd) Run(ctx context.Context) (err error) {
	// Closing the terminal ends a demo as often as Ctrl-C does, and must leave no database behind either.
	ctx, release := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer release()
	dir, err := os.MkdirTemp("", "countersign-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	srv, err := d.server(ctx, dir)
	if err != nil {
		// The demo ignores that variable, so its flag is the fix.
		return errors.New(strings.ReplaceAll(err.Error(), envPrefix+"LISTEN", "--listen"))
	}
	serving, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		stopped <- srv.run(serving)
		stop()
	}()
	if err = d.play(serving, srv.Engine); serving.Err() != nil {
		err = nil
	}
	stop()
	return errors.Join(err, <-stopped)
}

// server drops all of the user's own settings, so that the demo can never reach a real database or chat.
func (d demoCmd) server(ctx context.Context, dir string) (*server, error) {
	var err error
	for _, name := range settingNames() {
		err = errors.Join(err, os.Unsetenv(name))
	}
	for name, value := range map[string]string{"LISTEN": d.Listen, "DATA_DIR": dir, "LOG_LEVEL": "warn"} {
		err = errors.Join(err, os.Setenv(envPrefix+name, value))
	}
	if err != nil {
		return nil, err
	}
	s, err := loadSettings()
	if err != nil {
		return nil, err
	}
	return newServer(ctx, s, s.logger())
}

func (d demoCmd) play(ctx context.Context, engine *review.Engine) error {
	key, link, err := furnishDemo(ctx, engine)
	if err != nil {
		return err
	}
	fmt.Printf("Countersign is running on a throwaway database. Sign in with this one-time link:\n\n  %s\n\n", link)
	if !d.NoOpen && term.IsTerminal(int(os.Stdout.Fd())) {
		go openBrowser(link)
	}
	if err := (sampleAgent{client.New(engine.PublicURL(), key)}).work(ctx); err != nil {
		return err
	}
	fmt.Println("\nThat is the whole loop. Look around, and press Ctrl-C to stop. For a server that keeps its data, run `countersign serve`.")
	<-ctx.Done()
	return nil
}

// furnishDemo makes the one person, the sample agent's key and its rules.
func furnishDemo(ctx context.Context, engine *review.Engine) (key, link string, err error) {
	operator := review.Operator()
	if _, err := engine.AddPerson(ctx, operator, demoPerson, review.PersonEdit{Admin: new(true)}); err != nil {
		return "", "", err
	}
	if _, err := engine.ApplyPolicy(ctx, operator, []byte(demoPolicy)); err != nil {
		return "", "", err
	}
	created, err := engine.CreateKey(ctx, operator, review.KeySpec{Agent: sampleAgentName, Ownership: review.Ownership{Owner: demoPerson}})
	if err != nil {
		return "", "", err
	}
	link, err = engine.IssueLink(ctx, operator, demoPerson)
	return created.Secret, link, err
}

// openBrowser may fail, as it does with no desktop: the link is printed too.
func openBrowser(link string) {
	command := []string{"xdg-open", link}
	switch runtime.GOOS {
	case "darwin":
		command = []string{"open", link}
	case "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler", link}
	}
	// Not the demo's context: where the opener is the browser itself, that would close it.
	_ = exec.CommandContext(context.Background(), command[0], command[1:]...).Run()
}
