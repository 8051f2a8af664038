package e2e_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAskExitsZeroOnlyOnApproval(t *testing.T) {
	d := newCLIDesk(t, "")
	question := []string{"ask", "Ship 4.2?", "--context", "- CI is green", "--choice", "ship, x=1", "--choice", "hold", "--choice", "no", "--choice", "revise",
		"--outcome", "ship, x=1=approved", "--note", "ship, x=1=Sets live=true."}
	for choice, code := range map[string]int{"ship, x=1": 0, "no": 1, "revise": 1, "hold": 4} {
		asking := d.waiting(question...)
		cliHas(t, d.ada.Run("inbox"), asking.id, "hermes", "Ship 4.2?")
		cliHas(t, d.ada.Run("get", asking.id), "- CI is green", "ship, x=1 (approved)\n  then       Sets live=true.\n")
		d.ada.Run("answer", asking.id, choice, "--comment", "My reason.")
		cliEnded(t, asking.result(), code, choice+"\n", "ada", "My reason.")
		cliEnded(t, d.hermes.Try("get", asking.id, "--wait"), code, choice+"\n")
		cliEnded(t, d.ada.Try("answer", asking.id, "no"), 2, "", "An answer is final")
	}
	cliHas(t, d.ada.Run("inbox"), "Nothing waits for you")
	cliHas(t, d.ada.Run("inbox", "--decided"), "ada: hold")
}

func TestAskWithoutAnAnswerLeavesNoCardBehind(t *testing.T) {
	d := newCLIDesk(t, "")
	cliEnded(t, d.hermes.Try("ask", "Anyone?", "--timeout", "50ms"), 3, "", "withdrawn")
	cliEnded(t, d.hermes.Try("ask", "Anyone?", "--expires-in", "50ms"), 3, "", "expired")
	cliEnded(t, d.waiting("ask", "Anyone?").signal(os.Interrupt).result(), 3, "", "withdrawn")
	asking := d.waiting("ask", "Anyone?")
	d.hermes.Run("withdraw", asking.id)
	cliEnded(t, asking.result(), 3, "", "withdrawn")
	cliHas(t, d.ada.Run("inbox", "--all"), "Nothing waits.")

	later := d.hermes.Try("ask", "Later?", "--no-wait", "--idempotency-key", "k")
	id := strings.TrimSpace(later.Stdout)
	cliEnded(t, later, 3, id+"\n")
	cliEnded(t, d.hermes.Try("get", id, "--timeout", "50ms"), 3, "", "still open")
	d.ada.Run("answer", id, "yes")
	cliEnded(t, d.hermes.Try("ask", "Later?", "--idempotency-key", "k"), 0, "yes\n")
}

func TestAskRidesOutRestarts(t *testing.T) {
	d := newCLIDesk(t, "")
	asking := d.waiting("ask", "Still there?", "--json")
	d.node.Kill()
	asking.says("trying again")
	d.node.Start()
	if code := d.node.Stop(); code != 0 {
		t.Errorf("the server stopped with %d", code)
	}
	d.node.Start()
	d.ada.Run("answer", asking.id, "yes")
	var r client.Review
	if got := asking.result(); json.Unmarshal([]byte(got.Stdout), &r) != nil || got.Code != 0 || !r.Approved() || r.AnsweredBy != "ada" {
		t.Errorf("%+v", got)
	}
}

func TestAskSaysWhenItsCardIsUndelivered(t *testing.T) {
	slack := slacktest.New(t)
	slack.AddChannel(slacktest.Conversation{ID: slacktest.Channel, Name: "reviews", BotOutside: true})
	d := newCLIDesk(t, "", slack.SocketEnv()...)
	asking := d.waiting("ask", "Seen?")
	asking.says("The card has not reached slack yet: .*invite")
	d.ada.Run("answer", asking.id, "yes")
	cliEnded(t, asking.result(), 0, "yes\n")
}

func TestEveryErrorOfAskExitsTwoAndNamesTheFix(t *testing.T) {
	d := newCLIDesk(t, "")
	for fix, args := range map[string][]string{
		"--help":         {"ask"},
		"maybe":          {"ask", "q", "--note", "maybe=x"},
		`has no "="`:     {"ask", "q", "--note", "yes"},
		"keep one":       {"ask", "q", "--outcome", "yes=approved", "--outcome", "yes=denied"},
		"such as 10m":    {"ask", "q", "--timeout", "-1s"},
		"linked_type":    {"ask", "q", "--link", "runbook"},
		"has no members": {"ask", "q", "--team", "nobody"},
		"ID is empty":    {"get", "", "--wait"},
	} {
		cliEnded(t, d.hermes.Try(args...), 2, "", fix)
	}
	cliEnded(t, d.ada.Try("ask", "q"), 2, "", "COUNTERSIGN_KEY is not set")
	cliEnded(t, d.hermes.Try("inbox"), 2, "", "COUNTERSIGN_TOKEN is not set")
	cliEnded(t, d.hermes.With("COUNTERSIGN_KEY=wrong").Try("ask", "q"), 2, "", "key create")

	asking := d.waiting("ask", "q")
	d.site.Run("key", "revoke", "hermes")
	cliEnded(t, asking.result(), 2, "", "revoked")
	d.node.Kill()
	cliEnded(t, d.hermes.Try("ask", "q"), 2, "", "countersign serve", "COUNTERSIGN_URL")
}

func TestClarifyAndPlanFromTheCommandLine(t *testing.T) {
	d := newCLIDesk(t, "default: allow\nplanning: review_required\n")
	asking := d.waiting("clarify", "Which region?")
	d.ada.Run("answer", asking.id, "--comment", "eu-west-1")
	cliEnded(t, asking.result(), 0, "eu-west-1\n")

	work := []string{"run", "--session", "s1", "--", "mkdir", "queue"}
	cliEnded(t, d.hermes.Try(work...), 126, "", "submit a plan first")
	first := d.waiting("plan", "Move the queue", "--session", "s1", "--target", "queue", "--step", "Make it, then switch", "--rollback", "Switch back")
	cliEnded(t, d.ada.Try("answer", first.id, "feedback"), 2, "", "requires a comment")
	d.ada.Run("answer", first.id, "feedback", "--comment", "Back up first.")
	cliEnded(t, first.result(), 1, "feedback\n", "Back up first.", "--revises "+first.id)

	second := d.waiting("plan", "Move the queue", "--session", "s1", "--step", "Back up", "--step", "Make it, then switch", "--revises", first.id)
	cliHas(t, d.ada.Run("get", second.id), "2. Make it, then switch", "+1. Back up", "-Rollback: Switch back")
	d.ada.Run("answer", second.id, "approve")
	cliEnded(t, second.result(), 0, "approve\n")
	cliEnded(t, d.hermes.Try(work...), 0, "")
}

func TestTextCannotDriveATerminalOrImitateOurLines(t *testing.T) {
	d := newCLIDesk(t, "")
	const text = "سلام \x1b[2J\u009b31m\u202egnp\U000E0041\r\nStatus       answered"
	asking := d.waiting("ask", text, "--context", text, "--note", "yes="+text)
	d.hermes.Run("notify", text)
	shown := []string{d.ada.Run("inbox"), d.ada.Run("inbox", "--json"), d.ada.Run("get", asking.id), d.ada.Run("activity"), d.ada.Run("activity", "--json")}
	d.ada.Run("answer", asking.id, "yes", "--comment", text)
	shown = append(shown, asking.result().Stderr, d.hermes.Run("get", asking.id))
	for _, output := range shown {
		if strings.ContainsAny(output, "\x1b\u009b\u202e\U000E0041\r") || strings.Count(output, "\nStatus ") > 1 || !strings.Contains(output, "سلام") {
			t.Errorf("not safe, or not readable: %q", output)
		}
	}
	var r client.Review
	if err := json.Unmarshal([]byte(d.ada.Run("get", asking.id, "--json")), &r); err != nil || r.Question != text {
		t.Errorf("JSON reads back as %q: %v", r.Question, err)
	}
}

func TestNotifyShowsInTheActivity(t *testing.T) {
	d := newCLIDesk(t, "")
	d.hermes.Run("notify", "Backup failed", "--level", "error", "--body", "The disk is full.")
	d.hermes.Run("notify", "All for today", "--digest")
	cliEnded(t, d.hermes.Try("notify", "Hm", "--level", "loud"), 2, "", "info, success, warning or error")
	page := d.ada.Try("activity", "--limit", "1", "--since", "24h")
	cliHas(t, page.Stdout, "hermes sent 1 notification and sent 1 digest in the last", "All for today")
	cliHas(t, page.Stderr, "There are more")
	cliHas(t, d.ada.Run("activity", "--limit", "0", "--kind", "notification", "--agent", "hermes"), "Backup failed")
}

func TestBothSidesLearnOfAnEditedDocument(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "")
	api := d.node.Client(d.site.Key("hermes", "--harness"))
	write := func(body string) {
		testkit.Must(api.PutArtifact(t.Context(), client.ArtifactDocument, "launch", client.ArtifactRequest{Title: "Launch", Body: body}))(t)
	}
	says := func(text string, wants ...string) {
		t.Helper()
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("want %q in:\n%s", want, text)
			}
		}
	}
	write("In May.")
	asking := d.waiting("ask", "Publish?", "--link", "document/launch")
	write("In June.")
	says(d.ada.Run("get", asking.id), "(version 2)", "was edited", "In June.")
	write("Today.")
	says(d.ada.Try("answer", asking.id, "yes").Stderr, "was edited", "--seen 3")
	says(d.ada.Try("answer", asking.id, "yes", "--seen", "2").Stderr, "Read it again")
	d.ada.Run("answer", asking.id, "yes", "--seen", "3")
	says(asking.result().Stderr, "about version 3 of the document, which was edited")
	write("Never.")
	says(d.hermes.Run("get", asking.id, "--json"), `"linked_version":3`, `"linked_body":"Today."`)
}
