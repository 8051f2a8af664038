package e2e_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestBrowserShowsAPauseAsItComesAndGoes(t *testing.T) {
	d := newBrowserDesk(t)
	home, ctx := d.node.URL, harness.Context(t)
	d.asAna()
	held := d.act(client.Action{Kind: client.ActionShell, Command: "git push origin main"}, client.SessionInfo{ID: "s1"})
	page := d.open(held.URL).sees("Pause hermes")
	testkit.Must(d.ana.Pause(ctx, client.PauseRequest{Agent: "hermes", Reason: "It refunds every order twice"}))(t)
	page.until(`document.querySelector("#pause-banner .note")`).sees("approving runs nothing now")
	d.inspect(browserPages{
		"paused-review": held.URL, "paused-inbox": home, "paused-session": home + "/sessions/s1", "paused-pauses": home + "/pauses",
	})
	d.open(home + "/pauses").click("Resume hermes").sees("No agent is paused")
}
