package e2e_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPausingFromTheCommandLine(t *testing.T) {
	d := newCLIDesk(t, "default: ask\n")
	running, asking := d.waiting("run", "--", "echo", "ran"), d.waiting("ask", "Ship it?")
	shop := startWrappedShop(t, d.node.As(d.site.Key("hermes", "--harness")))
	cliEnded(t, d.ada.Try("pause", "hermse"), 2, "", "No agent is named", "hermes")
	cliEnded(t, d.ada.Try("pause", ""), 2, "", "name is empty")
	cliEnded(t, d.hermes.Try("pause", "hermes"), 2, "", "COUNTERSIGN_TOKEN")

	cliHas(t, d.ada.Run("pause", "hermes", "--reason", "It loops\x1b[2J"), "Paused hermes", "It loops")
	cliEnded(t, running.result(), 126, "", "PAUSED", "It loops")
	shop.replies("This agent is paused", "don't retry")
	cliHas(t, d.ada.Try("inbox").Stderr, "Paused: ada paused hermes")
	d.ada.Run("answer", asking.id, "yes")
	d.ada.Run("answer", running.id, "approve")
	cliEnded(t, d.hermes.Try("get", asking.id, "--wait", "--timeout", "1s"), 3, "", "its agent is paused")

	cliHas(t, d.site.Run("pause"), "Paused all agents")
	cliHas(t, d.ada.Run("pause", "--list"), "all agents", "operator", "It loops")
	_, err := d.node.Client(d.site.Key("other")).Resume(t.Context(), client.PauseRequest{})
	testkit.Equal(t, "a key's resume", client.CodeOf(err), client.CodeNotEligible)
	testkit.Equal(t, "the status while another pause holds", d.ada.Try("resume", "hermes").Code, 1)
	cliHas(t, d.site.Run("resume"), "Resumed all agents")
	cliEnded(t, asking.result(), 0, "yes\n")
	cliEnded(t, d.hermes.Try("run", "--", "echo", "ran"), 0, "ran\n", "Approved by ada")
	d.site.Run("audit", "verify")
}
