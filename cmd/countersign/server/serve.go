package server

import (
	"context"
	"errors"
	"fmt"
	stdlog "log"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/adapters/gate"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// The garbage collector runs when the heap has grown by a quarter, not doubled, which bounds the memory of many waits.
// On a small heap that would be dozens of times a second, so a ballast pads it.
const (
	heapGrowthPercent = 25
	ballastMiB        = 96
)

// newBallast takes next to no memory, since nothing touches it. It comes in pieces, because the
// runtime clears the whole of an allocation if any part of that was in use before.
func newBallast() [][]byte {
	ballast := make([][]byte, ballastMiB)
	for i := range ballast {
		ballast[i] = make([]byte, 1<<20)
	}
	return ballast
}

// Serve runs a node with the settings in the environment, until ctx ends. envFile is where some of them came from, if any did.
func Serve(ctx context.Context, envFile, version string) error {
	s, err := LoadSettings()
	if err != nil {
		return err
	}
	if s.secretsFile, err = pathIfSecret(envFile, s.gateCredentials...); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
		defer runtime.KeepAlive(newBallast())
	}
	log := s.logger()
	stdlog.SetOutput(gate.StandardLog{To: os.Stderr})
	for _, name := range unknownSettings() {
		log.Warn("this variable is no setting, and is ignored; check its spelling against config.example.env", "name", name)
	}
	srv, err := New(ctx, s, version)
	if err != nil {
		return err
	}
	welcome, err := srv.bootstrap(ctx, term.IsTerminal(int(os.Stdout.Fd())))
	if err != nil {
		return errors.Join(err, srv.abandon())
	}
	log.Info("serving", "url", srv.URLs().Base, "listen", srv.listener.Addr().String(), "database", s.DatabaseName(), "version", version)
	fmt.Print(welcome)
	return srv.Run(ctx)
}

// bootstrap sets up an empty database, and says how to go on. Credentials are shown only on a terminal, never to a log.
func (srv *Server) bootstrap(ctx context.Context, terminal bool) (string, error) {
	key, err := srv.Bootstrap(ctx)
	if err != nil || key == "" {
		return "", err
	}
	if !terminal {
		return `
First start: made the first admin and the instance key. This is no terminal, so no credential is shown.
With the same settings as this server, run:

  countersign person add NAME                 # you take the first admin's place
  countersign person link NAME                # a link that signs you in
  countersign person token NAME               # COUNTERSIGN_TOKEN, for the command line
  countersign key create instance --replace   # COUNTERSIGN_KEY, for agents

`, nil
	}
	token, err := srv.Identity().IssueToken(ctx, identity.Operator(), review.FirstAdmin)
	if err != nil {
		return "", err
	}
	welcome := fmt.Sprintf(`
First start: made the first admin and the instance key. They are shown only this once.
Paste this into another terminal, and an agent's first question waits for you:

  export COUNTERSIGN_URL=%s
  export COUNTERSIGN_KEY=%s
  export COUNTERSIGN_TOKEN=%s
  countersign ask "Ship it?"

Answer it with countersign inbox and countersign answer. Take the first admin's place with countersign person add NAME.

`, srv.URLs().Base, key, token)
	if !srv.Enabled(review.FeatureWeb) {
		return welcome, nil
	}
	link, err := srv.Identity().IssueLink(ctx, identity.Operator(), review.FirstAdmin)
	return welcome + "Or sign in to the web inbox, with this one-time link:\n\n  " + link + "\n\n", err
}
