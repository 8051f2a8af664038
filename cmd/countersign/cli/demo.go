package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/countersign-bot/countersign/cmd/countersign/demo"
	"github.com/countersign-bot/countersign/review/platform"
)

type demoCmd struct {
	Listen   string       `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to serve. By default, on a free port of this machine."`
	NoOpen   bool         `help:"Only print the sign-in link, and open no browser."`
	Accounts kong.Plugins `embed:""`
}

func (demoCmd) Help() string {
	return "It starts a server on a temporary database, and a sample agent that asks you four things through the real API. The agent runs nothing. Your own data is left alone, and Ctrl-C removes the database. Give your ID on a chat platform, and the cards go there too. That uses your settings for the platform, so stop any server that shares them first."
}

func demoAccountHelp(p platform.Platform) string {
	return fmt.Sprintf("Your %s. The demo then also asks you in %s, with your %s settings.", p.IDLabel(), p.Title, p.Variable("*"))
}

func (c demoCmd) Run(ctx context.Context, cli *commands) error {
	d := demo.Demo{Listen: c.Listen, Accounts: accountsGiven(c.Accounts), Version: cli.release}
	if !c.NoOpen && len(d.Accounts) == 0 && isTerminal(os.Stdout) {
		d.Open = func(address string) { openInBrowser(ctx, address) }
	}
	return d.Run(ctx)
}
