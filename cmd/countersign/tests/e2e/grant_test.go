package e2e_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAWideStandingGrantFromTheCommandLine(t *testing.T) {
	d := newCLIDesk(t, "default: ask\n")
	ben, agent := d.node.As(d.site.Person("ben")), d.node.Client(d.site.Key("coder", "--owner", "ada"))
	submit := func(session, command string) *client.Verdict {
		return testkit.Must(agent.Act(t.Context(), client.ActionRequest{
			Action:  client.Action{Kind: client.ActionShell, Command: command},
			Session: client.SessionInfo{ID: session, Device: "laptop\x1b[2J", Workspace: "/srv/app"},
		}, 0))(t)
	}
	id, waiting := submit("s1", "tracker list").ReviewID, submit("s1", "tracker show 1").ReviewID
	cliHas(t, d.ada.Run("inbox"), "GRANTS", "exact, wide, always")
	cliHas(t, d.ada.Run("get", id), "A wide grant would cover", "any `tracker` command", "thread|always [--scope wide]")
	if others := ben.Run("get", id) + ben.Run("inbox", "--all"); strings.Contains(others, "always") {
		t.Errorf("someone who does not own the agent is offered always:\n%s", others)
	}
	cliEnded(t, d.ada.Try("answer", id, "approve", "--scope", "wide"), 2, "", "--scope goes with --grant")
	cliEnded(t, d.ada.Try("answer", id, "approve", "--grant", "1h", "--scope", "all"), 2, "", "exact or wide")

	granted := d.ada.Try("answer", id, "approve", "--grant", "always", "--scope", "wide")
	cliHas(t, granted.Stderr, "The wide grant covers", "every session of this agent", "30 days unused")
	cliHas(t, granted.Stdout, "a wide grant for all sessions", "released 1 waiting action")
	cliHas(t, d.ada.Run("get", waiting), "Covered by a grant from ada", "any `tracker` command")
	cliHas(t, d.ada.Run("inbox", "--decided"), "covered by a grant from ada")
	testkit.Equal(t, "in another session", submit("s2", "tracker close 7").Decision, client.DecisionAllow)

	_, grant, _ := strings.Cut(strings.TrimSpace(granted.Stdout), "grant revoke ")
	cliHas(t, ben.Run("grant", "list"), grant, "Wide scope   any `tracker` command", "coder", `laptop\x1B[2J`, "/srv/app", "Given by     ada", "If unused, it lapses", "2 times, last")
	cliHas(t, ben.Run("grant", "revoke", grant), "Revoked by ben")
	testkit.Equal(t, "once revoked", submit("s2", "tracker close 7").Decision, client.DecisionPending)
}
