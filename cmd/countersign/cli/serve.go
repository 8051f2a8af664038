package cli

import (
	"context"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
)

type serveCmd struct{}

func (serveCmd) Help() string {
	return "It needs no settings: it then listens on 127.0.0.1:8484 and keeps a SQLite database under your config folder. config.example.env explains every setting."
}

func (serveCmd) Run(ctx context.Context, cli *commands) error {
	return server.Serve(ctx, cli.EnvFile, cli.release)
}
