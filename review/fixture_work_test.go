package review_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/unsent"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const fixturePolicy = `default: ask
permission: auto_review
agents:
  iris: {slack_channel: C012AB3CD}
rules:
  - {name: pay, match: {kind: shell, command: 'pay *'}, effect: ask, approvers: {team: finance, count: 2}}
  - {name: tips, match: {tool: tip}, effect: allow, limit: {sum: action.input.cents, max: 1000, per: 24h, by: action.input.order}}
  - name: deploys
    match: {tool: deploy}
    effect: ask
    title: "Deploy {action.input.version}"
    approvers: {any_of: [sre, finance]}
    escalate: [{after: 15m, team: support}]
  - {name: salaries, match: {tool: salary}, effect: ask, private: true, approvers: {team: sre}}
  - {name: consoles, match: {websocket: true}, effect: ask}
tests:
  - {command: pay 1, expect: ask}
`

func fixtureCall(session string, a action.Action, editable ...string) review.ActionRequest {
	return review.ActionRequest{Action: a, Session: review.SessionInfo{ID: session, Device: "build-1", Workspace: "/srv/app"}, Editable: editable}
}

func fixtureTool(name, input string, editable ...string) review.ActionRequest {
	return fixtureCall("work", action.Action{Kind: action.Tool, Tool: name, Input: json.RawMessage(input)}, editable...)
}

func fixtureCommand(session, command string) review.ActionRequest {
	return fixtureCall(session, action.Action{Kind: action.Shell, Command: command, Cwd: "/srv/app"})
}

// fixtureApprovals are approved and not yet spent. A later release that gave one another identity would ask again.
func fixtureApprovals() []action.Action {
	hash := strings.Repeat("ab", 32)
	return []action.Action{
		{Kind: action.Shell, Command: "terraform apply tfplan", BoundFiles: []action.BoundFile{{Path: "tfplan", State: action.FileHashed, Size: 9, SHA256: hash}}},
		{Kind: action.HTTP, Method: "PUT", URL: "https://api.example.com/dump", Credentials: []string{"shop"}, LargeBody: &action.LargeBody{Size: 2 * action.MaxBytes, SHA256: hash}},
		{Kind: action.HTTP, Method: "GET", URL: "https://api.example.com/console", WebSocket: true},
		{
			Kind: action.Tool, Server: "mcp.example.com", Tool: "refund", Input: json.RawMessage(`{"cents":5000}`), Params: json.RawMessage(`{"task":{}}`),
			Method: "POST", URL: "https://mcp.example.com/mcp", Headers: map[string]string{"content-type": "application/json"},
		},
		{Kind: action.Shell, Command: "cat notes", Cwd: "/srv/app", Disk: &action.Disk{Links: []action.Finding{{Path: "/srv/app/notes", File: "/etc/notes"}}}},
		{Kind: action.HTTP, Method: "POST", URL: "https://api.example.com/v1/orders", Headers: map[string]string{"Content-Type": "application/json"}, Body: `{"b":1,"a":2}`},
		{Kind: action.Edit, Path: "/etc/motd", Current: "Closed\n", Proposed: strings.Repeat("A line that makes the review too large for its row.\n", 200)},
	}
}

func atTheGate(agent identity.Actor) identity.Actor {
	agent.Via = identity.ViaGate
	return agent
}

// leaveWork leaves what a busy server holds at any moment. resumeWork goes on with each part.
func leaveWork(r *rig) {
	ctx := r.t.Context()
	iris, hera := r.Agent("iris", "ben").Actor, r.Agent("hera", "ben").Actor
	for _, a := range fixtureApprovals() {
		r.Approve(r.Hold(atTheGate(iris), fixtureCall("work", a)), r.ben)
	}
	r.Vote(r.cy, r.Hold(iris, fixtureTool("deploy", `{"version":"4.2"}`, "version")), editing("version", `"4.1"`))
	r.Hold(iris, fixtureTool("deploy", `{"version":"5.0"}`))
	r.Hold(iris, fixtureTool("salary", `{"cents":1}`))
	tip := fixtureTool("tip", `{"order":"A-1","cents":600}`)
	tip.CallID = "first-tip"
	r.Expect(iris, tip, review.Allow, "")
	r.Vote(r.ben, r.Hold(iris, fixtureCommand("granted", "tracker show")), widely(review.GrantAlways))
	asked := r.Asked(iris, review.Request{
		Kind: review.KindClarification, Question: "How many seats?", Form: json.RawMessage(`{"type":"object","properties":{"seats":{"type":"integer","maximum":9}}}`),
		Attachments: []attachment.File{{Name: "offer.txt", MediaType: "text/plain", Data: []byte("Up to nine.")}},
	})
	must(r.Unsent.Keep(ctx, r.ben.Person.ID, asked.ID, unsent.Form{Version: 1, Typed: map[string][]string{"seats": {"3"}}}))
	must(r.SendMessage(ctx, r.ben, "iris", "granted", "Leave staging alone."))
	r.Hold(hera, fixtureCommand("paused", "make release"))
	r.pause(r.ana, "hera", "It loops.")
	r.away(r.cy, month, "ben")
	must(r.Pairings.Start(ctx, pairing.Request{Machine: "laptop", Host: "Codex"}))
	_, _, err := r.Invite(ctx, operator, "flo", identity.PersonEdit{})
	r.ok(err)
}

func resumeWork(t *testing.T, kit *testkit.Kit, restored bool) {
	ctx := t.Context()
	person := func(name string) identity.Actor {
		return must(kit.Authenticate(ctx, must(kit.IssueToken(ctx, operator, name))))
	}
	agent := func(name string) identity.Actor { return kit.Key(identity.KeySpec{Agent: name, Replace: true}).Actor }
	ana, ben, cy := person("ana"), person("ben"), person("cy")
	iris, hera := agent("iris"), agent("hera")

	approved := review.Allow
	if restored {
		approved = review.Pending // A restore ends approvals and grants, which may have been used since the backup.
	}
	for _, a := range fixtureApprovals() {
		kit.Expect(atTheGate(iris), fixtureCall("work", a), approved, "")
	}
	if edited := kit.Expect(iris, fixtureTool("deploy", `{"version":"4.2"}`, "version"), approved, ""); !restored {
		equal(t, "the edited call", string(edited.Action.Input), `{"version":"4.1"}`)
	}
	kit.Expect(iris, fixtureTool("tip", `{"order":"A-1","cents":401}`), review.Pending, "")
	kit.Expect(iris, fixtureTool("tip", `{"order":"A-1","cents":400}`), review.Allow, "")
	kit.Expect(iris, fixtureCommand("another", "tracker list"), approved, "")
	equal(t, "the message", must(kit.CollectMessages(ctx, iris, "granted", ""))[0].Text, "Leave staging alone.")
	equal(t, "a paused agent's verdict", kit.Expect(hera, fixtureCommand("paused", "ls"), review.Deny, "It loops.").Code, review.VerdictPaused)
	equal(t, "who stands in", cy.Person.Away.StandIn.Name, "ben")

	private := must(kit.List(ctx, cy, review.Filter{Rule: "salaries"})).Items[0]
	refused(t, errOf(kit.Get(ctx, ana, private.ID)), refuse.CodeNotFound, "")

	asked := must(kit.List(ctx, ben, review.Filter{Text: "How many seats"})).Items[0]
	equal(t, "the attachment", string(must(kit.Attachment(ctx, ben, asked.ID, 0)).Data), "Up to nine.")
	refused(t, errOf(kit.Answer(ctx, ben, asked.ID, review.Ballot{Values: form.Values{"seats": []byte("10")}})), refuse.CodeInvalidRequest, "9")
	kit.Vote(ben, asked.ID, review.Ballot{Values: form.Values{"seats": []byte("3")}})

	kit.Clock.Advance(16 * time.Minute)
	waiting := must(kit.List(ctx, cy, review.Filter{Text: "Deploy 5.0"})).Items[0]
	equal(t, "the escalated team's answer", kit.Vote(person("eve"), waiting.ID, review.Ballot{Choice: "approve"}).Outcome(), review.Approved)
}
