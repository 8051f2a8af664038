package e2e_test

import (
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

// httpShop is testdata/node/shop.mjs, an MCP server over HTTP on the official TypeScript SDK. That file lists its flags, tools and log lines.
type httpShop struct {
	*mcpScript
	url string
}

func startHTTPShop(t *testing.T, site *harness.Site, flags ...string) httpShop {
	t.Helper()
	script := startMCPScript(t, site, "shop.mjs", flags...)
	t.Cleanup(func() {
		_ = script.cmd.Process.Kill()
		_ = script.cmd.Wait() // It serves until it is killed.
	})
	return httpShop{script, script.says(`listening (\S+)\n`)}
}
