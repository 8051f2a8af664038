package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook/install"
	"github.com/countersign-bot/countersign/review/pairing"
)

// patienceWithoutTerminal is enough for someone who reads the link through a pipe, and soon over where nobody does.
const patienceWithoutTerminal = 2 * time.Minute

// signIn is nil where nobody can be expected to open a link. Without a terminal, only --url says that someone will.
func (c *hookInstallCmd) signIn(ctx context.Context) *install.SignIn {
	machine, _ := os.Hostname() // The person is only shown it.
	s := &install.SignIn{Machine: cmp.Or(machine, "unknown"), Agent: c.Agent, Patience: patienceWithoutTerminal, Open: func(string) {}}
	switch {
	case os.Getenv("CI") != "":
		return nil
	case atTerminal():
		s.Patience, s.Open = pairing.TTL, func(address string) { openInBrowser(ctx, address) }
	case c.URL == "":
		return nil
	}
	return s
}
