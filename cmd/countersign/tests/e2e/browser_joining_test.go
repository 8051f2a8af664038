package e2e_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestBrowserBringsInTwoColleaguesWhoMeetAQuorum(t *testing.T) {
	site := harness.New(t)
	node := site.Serve()
	// On a terminal, serve prints this link. It is the last use of a shell.
	firstLink := site.With("COUNTERSIGN_PUBLIC_URL="+node.URL).Run("person", "link", "admin")
	const benRow = "B\nBen" // The row starts with his initial.
	admin := newBrowserTab(t)
	secret := func() string { return browserEval[string](admin, `document.getElementById("secret").textContent`) }

	admin.open(firstLink).click("Sign in").sees("Who are you?").inspect("welcome")
	admin.types("[name=name]", "Ada").click("Continue").sees("Bring in your colleagues")
	admin.open(node.URL+"/settings/people").types("[name=list]", "Ben, finance").click("Add them all").sees("Added 1 person")
	admin.click(benRow).click("Invite").sees("The invitation of Ben")
	links := []string{secret()}
	admin.types("#new-person [name=name]", "Cy").types("#new-person [name=teams]", "finance").click("Add and invite").sees("The invitation of Cy").inspect("invited")
	links = append(links, secret())
	admin.open(links[0]).sees("This browser is signed in as Ada").inspect("invitation-signed-in")

	admin.open(node.URL + "/settings/policy").until(`(document.getElementById("source").select(), true)`)
	admin.types("#source", "rules: [{name: refunds, match: {tool: refund}, effect: ask, approvers: {team: finance, count: 2}}]").click("Apply").sees("Version 2")
	admin.open(node.URL+"/settings").types("input[name=agent]", "support").types(".field [name=owner]", "Ada").click("Create key").until(`document.getElementById("secret")`)
	agent := node.Client(identity.AgentKeysIn(secret())[0])
	refund := client.ActionRequest{Action: client.Action{Kind: client.ActionTool, Tool: "refund", Input: []byte(`{"cents": 12900}`)}}
	held := testkit.Must(agent.Act(t.Context(), refund, 0))(t)

	for i, result := range []string{"It still waits for 1 more approval", "Approved by"} {
		testkit.Equal(t, "allowed too early", testkit.Must(agent.Act(t.Context(), refund, 0))(t).Allowed(), false)
		colleague := newBrowserTab(t).open(links[i]).sees("You are invited")
		colleague.audit("an invitation")
		colleague.click("Accept the invitation").until(`document.getElementById("nav")`).open(held.URL).click("Approve").sees(result)
	}
	testkit.Equal(t, "allowed", testkit.Must(agent.Act(t.Context(), refund, 0))(t).Allowed(), true)
	admin.open(node.URL + "/settings/people").click(benRow).sees("Ada saw their invitation").inspect("unconfirmed")
}
