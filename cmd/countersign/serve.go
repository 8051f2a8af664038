package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/review"
)

// The collector lets the heap grow by a quarter, not double, which bounds the memory of many waits. The
// ballast keeps it from running dozens of times a second on a small heap; never touched, it takes no memory.
const (
	heapGrowthPercent = 25
	heapBallast       = 96 << 20
)

type serveCmd struct{}

func (serveCmd) Help() string {
	return "It needs no settings: it then listens on 127.0.0.1:8484 and keeps a SQLite database under your config folder. config.example.env explains every setting."
}

func (serveCmd) Run(ctx context.Context, cli *commands) error {
	s, err := loadSettings()
	if err != nil {
		return err
	}
	if s.secretsFile, err = pathIfSecret(cli.EnvFile); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
		defer runtime.KeepAlive(make([]byte, heapBallast))
	}
	log := s.logger()
	for _, name := range unknownSettings() {
		log.Warn("this variable is no setting, and is ignored; check its spelling against config.example.env", "name", name)
	}
	srv, err := newServer(ctx, s, log)
	if err != nil {
		return err
	}
	welcome, err := srv.bootstrap(ctx, term.IsTerminal(int(os.Stdout.Fd())))
	if err != nil {
		return errors.Join(err, srv.abandon())
	}
	log.Info("serving", "url", srv.PublicURL(), "listen", srv.listener.Addr().String(), "database", s.databaseName(), "version", version())
	fmt.Print(welcome)
	return srv.run(ctx)
}

func (s settings) databaseName() string {
	if s.DatabaseURL != "" {
		return "PostgreSQL"
	}
	return "SQLite in " + s.DataDir
}

// bootstrap sets up an empty database, and says how to go on. Credentials are shown only on a terminal, never to a log.
func (srv *server) bootstrap(ctx context.Context, terminal bool) (string, error) {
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
	token, err := srv.IssueToken(ctx, review.Operator(), review.FirstAdmin)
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

`, srv.PublicURL(), key, token)
	if !srv.Enabled(review.FeatureWeb) {
		return welcome, nil
	}
	link, err := srv.IssueLink(ctx, review.Operator(), review.FirstAdmin)
	return welcome + "Or sign in to the web inbox, with this one-time link:\n\n  " + link + "\n\n", err
}
