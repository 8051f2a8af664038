package cli

import (
	"context"

	"github.com/countersign-bot/countersign/cmd/countersign/demo"
)

type demoCmd struct {
	Listen string `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to serve. By default, on a free port of this machine."`
	NoOpen bool   `help:"Only print the sign-in link, and open no browser."`
}

func (demoCmd) Help() string {
	return "It starts a server on a temporary database, and a sample agent that asks you four things through the real API. The agent runs nothing. Your own settings and data are left alone, and Ctrl-C removes everything."
}

func (c demoCmd) Run(ctx context.Context, cli *commands) error {
	return demo.Demo{Listen: c.Listen, NoOpen: c.NoOpen, Version: cli.release}.Run(ctx)
}
