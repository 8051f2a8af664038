// Package demo runs a throwaway server, and a sample agent that asks things through the real API.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
)

const (
	demoPerson = "Sam"
	demoPolicy = `default: ask
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: tests, match: {kind: shell, command: "go test *"}, effect: allow}
  - {name: deploys, match: {kind: shell, command: "kubectl *"}, effect: ask, title: Change the production cluster, reason: Customers feel this at once.}
  - {name: edits, match: {kind: edit}, effect: ask, reason: Changes to billing code are read by a person.}
`
)

// Demo says how to run one.
type Demo struct {
	Listen, Version string
	// Open, if set, shows the sign-in link in a browser.
	Open func(address string)
	// Accounts are the user's IDs on the chat platforms that the demo may post to.
	Accounts platform.IDs
}

// Run serves until ctx ends, and then removes all that it stored.
func (d Demo) Run(ctx context.Context) (err error) {
	// Closing the terminal ends a demo as often as Ctrl-C does, and must leave no database behind either.
	ctx, release := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer release()
	dir, err := os.MkdirTemp("", "countersign-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	srv, err := d.newServer(ctx, dir)
	if err != nil {
		// The error names COUNTERSIGN_LISTEN, which the demo ignores: the user has to change --listen.
		return errors.New(strings.ReplaceAll(err.Error(), server.EnvPrefix+"LISTEN", "--listen"))
	}
	serving, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		stopped <- srv.Run(serving)
		stop()
	}()
	if err = d.play(serving, srv); serving.Err() != nil {
		err = nil
	}
	stop()
	return errors.Join(err, <-stopped)
}

// newServer drops the user's own settings, so that the demo reaches no real database, and only a chat that they named.
func (d Demo) newServer(ctx context.Context, dir string) (*server.Server, error) {
	kept, err := d.chatSettings()
	if err != nil {
		return nil, err
	}
	for _, name := range server.SettingNames() {
		if !slices.Contains(kept, name) {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{"LISTEN": d.Listen, "DATA_DIR": dir, "LOG_LEVEL": "warn"} {
		err = errors.Join(err, os.Setenv(server.EnvPrefix+name, value))
	}
	if err != nil {
		return nil, err
	}
	s, err := server.LoadSettings()
	if err != nil {
		return nil, err
	}
	return server.New(ctx, s, d.Version)
}

func (d Demo) play(ctx context.Context, srv *server.Server) error {
	if err := checkChats(ctx, srv); err != nil {
		return err
	}
	engine := srv.Engine
	key, link, err := d.furnish(ctx, engine)
	if err != nil {
		return err
	}
	fmt.Printf("Countersign is running on a throwaway database. Sign in with this one-time link:\n\n  %s\n\n", link)
	if d.Open != nil {
		d.Open(link)
	}
	if err := (sampleAgent{client.New(engine.URLs().Base, key)}).work(ctx); err != nil {
		return err
	}
	fmt.Println("\nThat is the whole loop. Look around, and press Ctrl-C to stop. For a server that keeps its data, run `countersign serve`.")
	<-ctx.Done()
	return nil
}

// furnish makes the one person, the sample agent's key and its rules.
func (d Demo) furnish(ctx context.Context, engine *review.Engine) (key, link string, err error) {
	operator := identity.Operator()
	if _, err := engine.AddPerson(ctx, operator, demoPerson, identity.PersonEdit{Admin: new(true), Accounts: d.Accounts}); err != nil {
		return "", "", err
	}
	if _, err := engine.ApplyPolicy(ctx, operator, []byte(demoPolicy)); err != nil {
		return "", "", err
	}
	created, err := engine.CreateKey(ctx, operator, identity.KeySpec{Agent: sampleAgentName, Ownership: identity.Ownership{Owner: demoPerson}})
	if err != nil {
		return "", "", err
	}
	link, err = engine.Identity().IssueLink(ctx, operator, demoPerson)
	return created.Secret, link, err
}
