package cli

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"runtime"
)

// openInBrowser tries to show a web page on this machine's screen. The link is printed anyway, so a failure is no error.
func openInBrowser(ctx context.Context, address string) {
	if command := browserCommand(runtime.GOOS, address); command != nil {
		// The browser has to outlive this command.
		_ = exec.CommandContext(context.WithoutCancel(ctx), command[0], command[1:]...).Start()
	}
}

// browserCommand is nil for anything but a web page, and where the user is not at a screen of this machine.
func browserCommand(system, address string) []string {
	switch page, err := url.Parse(address); {
	case err != nil || page.Scheme != "https" && page.Scheme != "http" || os.Getenv("SSH_CONNECTION") != "":
		return nil
	case system == "darwin":
		return []string{"open", address}
	case system == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler", address}
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return nil
	}
	return []string{"xdg-open", address}
}
