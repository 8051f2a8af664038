package cli

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/mattn/go-isatty"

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
	case isatty.IsTerminal(os.Stdin.Fd()):
		s.Patience, s.Open = pairing.TTL, func(address string) { openInBrowser(ctx, address) }
	case c.URL == "":
		return nil
	}
	return s
}

// openInBrowser tries to show a web page on this machine's screen. The link is printed anyway, so a failure is no error.
func openInBrowser(ctx context.Context, address string) {
	if page, err := url.Parse(address); err != nil || page.Scheme != "https" && page.Scheme != "http" || os.Getenv("SSH_CONNECTION") != "" {
		return
	}
	opener := "open"
	if runtime.GOOS != "darwin" {
		if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
			return
		}
		opener = "xdg-open"
	}
	// The browser has to outlive this command.
	_ = exec.CommandContext(context.WithoutCancel(ctx), opener, address).Start()
}
