package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

func TestReachingSomeoneFromTheCommandLine(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	anaToken := site.Person("ana", "--admin")
	site.Person("mo", "--team", "managers")
	key := site.Key("bot", "--owner", "ana")
	node := site.Serve()
	ana, agent := node.As(anaToken), node.As(key)

	day := time.Now().AddDate(0, 0, 7).Format(time.DateOnly)
	cliHas(t, ana.Run("away", day, "--stand-in", "mo"), "You are away until", "mo stands in")
	cliEnded(t, agent.Try("ask", "Ship?", "--escalate", "15m"), 2, "", "AFTER=TEAM")
	asked := strings.Join(strings.Fields(agent.Try("ask", "Ship?", "--escalate", "15m=managers", "--no-wait", "--json").Stdout), "")
	cliHas(t, asked, `"stand_in":"mo"`, `"escalate":[{"after":"15m","team":"managers"`)
	cliHas(t, ana.Run("away", "off"), "You are here")

	const gap = `needs 1 to approve, but team "managers" has nobody registered`
	file := site.File("policy.yaml", "rules: [{name: pay, match: {tool: pay}, effect: ask, approvers: {team: managers}}]")
	ana.Run("policy", "apply", file)
	cliHas(t, site.Try("person", "edit", "mo", "--team=", "--dry-run").Stderr, gap)
	cliHas(t, site.Run("person", "remove", "mo"), gap)
	cliHas(t, site.Try("doctor").Stdout, gap)
	cliHas(t, ana.Try("policy", "test", "pay").Stderr, "nobody can answer")
	ana.Run("policy", "apply", file)
}
