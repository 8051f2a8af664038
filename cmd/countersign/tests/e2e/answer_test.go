package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAFormIsAskedAndFilledInAtTheCommandLine(t *testing.T) {
	d := newCLIDesk(t, "")
	form := d.site.File("form.json", "\uFEFF"+`{"type": "object", "required": ["replicas"], "properties": {`+"\r\n"+`
		"replicas": {"type": "integer", "minimum": 1}, "name": {"type": "string"}, "public": {"type": "boolean", "default": false},
		"zones": {"type": "array", "items": {"enum": ["a", "b", "c"]}}}}`)
	asking := d.waiting("ask", "How?", "--form", form, "--session", "s1")
	for fix, value := range map[string]string{"replicas: ": "replicas=none", "one of the fields: replicas, name": "size=1", "required": "name=x"} {
		cliEnded(t, d.ada.Try("answer", asking.id, "--value", value), 2, "", fix)
	}
	cliEnded(t, d.ada.Try("answer", asking.id, "--comment", "Three."), 2, "", "--value NAME=VALUE")
	cliHas(t, d.ada.Run("get", asking.id), "--value replicas=<a whole number", ", by default false")
	d.ada.Run("message", "s1", "Mind the cost.\x1b[2J")
	d.ada.Run("answer", asking.id, "--value", "replicas=3", "--value", "name=007", "--value", "zones=c", "--value", "zones=a")
	cliEnded(t, asking.result(), 0, `{"name":"007","public":false,"replicas":3,"zones":["a","c"]}`+"\n", "ada wrote to you", `> Mind the cost.\x1B[2J`)

	d.ada.Run("message", "s1", "One more thing.")
	again := d.hermes.Run("get", asking.id, "--wait", "--json")
	cliHas(t, again, `"outcome":null`, `"messages":[{`, `"from":"ada","text":"One more thing."`)
	cliEnded(t, d.hermes.Try("clarify", "How?", "--form", d.site.File("broken.json", "{\n\"type\": object}")), 2, "", "line 2")
}

func TestAnAnswerAtTheCommandLineNamesTheNextReview(t *testing.T) {
	d := newCLIDesk(t, "")
	older, newer := d.waiting("ask", "Older?"), d.waiting("ask", "Newer?")
	cliEnded(t, d.ada.Try("answer", older.id, "yes"), 0, `You answered "yes".`+"\n", "1 more for you. Next: Newer?", "countersign get "+newer.id)
	cliEnded(t, d.ada.Try("answer", newer.id, "no"), 0, `You answered "no".`+"\n", "Nothing else waits for you.")
}

func TestAnAttachmentIsReadAndSavedAtTheCommandLine(t *testing.T) {
	d := newCLIDesk(t, "")
	plan := d.site.File("plan.txt", "1 to add\x1b[2J\n")
	asking := d.waiting("ask", "Apply?", "--attach", plan, "--attach", d.site.File("notes, old.txt", "None.\n"))
	cliHas(t, d.ada.Run("get", asking.id), "plan.txt", "notes-old.txt")
	cliEnded(t, d.ada.Try("attachment", asking.id, "plan.txt"), 0, `1 to add\x1B[2J`+"\n")
	cliEnded(t, d.ada.Try("attachment", asking.id), 2, "", "plan.txt, notes-old.txt")
	cliEnded(t, d.ada.Try("attachment", asking.id, "notes-old.txt", "-o", plan), 2, "", "exists already")
	saved := filepath.Join(t.TempDir(), "saved")
	d.ada.Run("attachment", asking.id, "notes-old.txt", "-o", saved)
	cliHas(t, string(testkit.Must(os.ReadFile(saved))(t)), "None.\n")
	d.ada.Run("answer", asking.id, "yes")
	cliEnded(t, asking.result(), 0, "yes\n")
	cliEnded(t, d.hermes.Try("ask", "q", "--attach", d.site.File("big.txt", strings.Repeat("a", 10<<20)), "--attach", plan), 2, "", "limit of 10 MiB")
}

const refundsNeedTwo = "default: ask\nrules:\n  - {name: refunds, match: {tool: refund}, effect: ask, approvers: {team: finance, count: 2}}\n"

func TestAnEditShowsItsDifferenceAndMustBeReadByTheNextApprover(t *testing.T) {
	d := newCLIDesk(t, "")
	bob, cy := d.node.As(d.site.Person("bob", "--team", "finance")), d.node.As(d.site.Person("cy", "--team", "finance"))
	d.ada.Run("policy", "apply", d.site.File("policy.yaml", refundsNeedTwo))
	agent := d.node.Client(d.site.Key("support", "--owner", "ada"))
	refund := client.ActionRequest{
		Action:   client.Action{Kind: client.ActionTool, Tool: "refund", Input: json.RawMessage(`{"cents":12900,"note":"Sorry","order":"A-1"}`)},
		Editable: []string{"cents", "note"},
	}
	id := testkit.Must(agent.Act(t.Context(), refund, 0))(t).ReviewID
	for edit, fix := range map[string]string{"cents=": "empty", "cents=ten": "cents: ", "order=B-2": "one of the fields"} {
		cliEnded(t, bob.Try("answer", id, "approve", "--edit", edit), 2, "", fix)
	}
	cliEnded(t, bob.Try("answer", id, "approve", "--edit", "cents=10000", "--edit", "note="), 0,
		"You edited it. It waits for approval as it now stands.\n", "  was        12900\n  becomes    10000\n")
	cliEnded(t, cy.Try("answer", id, "approve"), 2, "", "edited")
	cliEnded(t, cy.Try("answer", id, "approve", "--edit", "note=Hi"), 2, "", "edited")
	cliHas(t, cy.Run("get", id), "(version 2)", "12900", "10000")
	cliEnded(t, cy.Try("answer", id, "approve", "--seen", "2", "--edit", "cents=10000"), 0, "You answered \"approve\".\n", "It has these values already.")
	cliHas(t, string(testkit.Must(agent.Act(t.Context(), refund, 0))(t).ToRun(refund.Action).Input), `{"cents":10000,"note":"","order":"A-1"}`)
}

func TestAnUnattendedApproveAllStopsAtAnEditedAction(t *testing.T) {
	d := newCLIDesk(t, "")
	bob, cy := d.node.As(d.site.Person("bob", "--team", "finance")), d.node.As(d.site.Person("cy", "--team", "finance"))
	d.ada.Run("policy", "apply", d.site.File("policy.yaml", refundsNeedTwo))
	id := testkit.Must(d.node.Client(d.site.Key("support", "--owner", "ada")).Act(t.Context(), client.ActionRequest{
		Action:   client.Action{Kind: client.ActionTool, Tool: "refund", Input: json.RawMessage(`{"cents":100}`)},
		Editable: []string{"cents"}, Session: client.SessionInfo{ID: "s1", Turn: "1"},
	}, 0))(t).ReviewID
	bob.Run("answer", id, "approve", "--edit", "cents=900")
	cliEnded(t, cy.Try("answer", id, "approve", "--all"), 2, "", "was edited while it waited")
}
