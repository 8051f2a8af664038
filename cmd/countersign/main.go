// Countersign is a service where AI agents ask and people decide.
package main

import (
	"os"
	"runtime/debug"

	"github.com/countersign-bot/countersign/cmd/countersign/cli"
)

func main() {
	os.Exit(cli.Execute(os.Args[1:], version()))
}

// release is set by `make release`.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
