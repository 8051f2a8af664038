package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const runPolicy = `
default: ask
rules:
  - {name: greetings, match: {kind: shell, command: "echo *"}, effect: allow}
  - {name: no-removal, match: {kind: shell, command: "rm *"}, effect: deny, reason: Move it to the trash instead.}
`

func TestRunPassesEverythingThroughOnce(t *testing.T) {
	d := newCLIDesk(t, runPolicy)
	cliEnded(t, d.hermes.Try("run", "--", "echo", "a,b", "; rm x", "$(rm x)", "--help"), 0, "a,b ; rm x $(rm x) --help\n")

	args := []string{"run", "--explain", "To test.", "--", "sh", "-c", `cat; printf '[%s]' "$@"; echo said >&2; echo ran >> log; exit 7`, "sh", "caf\xe9", "", "--x=1", "--"}
	cmd := d.hermes.Command(args...)
	cmd.Stdin = strings.NewReader("input")
	running := cliStart(t, cmd)
	id := running.says(`(rev_\w+)`)[1]
	cliHas(t, d.ada.Run("get", id), `sh $'caf\xe9' '' --x=1 --`, "| To test.", "Workspace and folder "+d.site.Home)
	d.node.Kill()
	d.node.Start()
	d.ada.Run("answer", id, "approve", "--comment", "Once.")
	cliEnded(t, running.result(), 7, "input[caf\xe9][][--x=1][--]", "Approved by ada: Once.", "said")

	again := d.waiting(args...)
	d.ada.Run("answer", again.id, "deny", "--comment", "Not twice.")
	cliEnded(t, again.result(), 126, "", "DENIED_BY_PERSON", "This was denied by ada: Not twice.")
	if log := string(testkit.Must(os.ReadFile(filepath.Join(d.site.Home, "log")))(t)); log != "ran\n" {
		t.Errorf("the command left %q", log)
	}
}

func TestRunTakesEditsOnlyIfItOffersThem(t *testing.T) {
	d := newCLIDesk(t, runPolicy)
	ada := d.node.Client(d.site.Run("person", "token", "ada"))
	edit := func(id, command string) error {
		quoted := testkit.Must(json.Marshal(command))(t)
		_, err := ada.Answer(t.Context(), id, client.Answer{Choice: "approve", Edits: &client.Values{"command": quoted}})
		return err
	}
	plain := d.waiting("run", "--session", "s1", "--", "mkdir", "a")
	if err := edit(plain.id, "mkdir b"); client.CodeOf(err) != client.CodeInvalidRequest {
		t.Errorf("an edit that was not offered gave %v", err)
	}
	testkit.Must(ada.SendMessage(t.Context(), "", "s1", "Use b.\nThanks."))(t)
	testkit.Must(ada.Answer(t.Context(), plain.id, client.Answer{Choice: "deny"}))(t)
	cliEnded(t, plain.result(), 126, "", "Nothing was run (DENIED_BY_PERSON). This was denied by ada", "ada wrote to you", "> Use b.\n> Thanks.\n")

	offered := d.waiting("run", "--editable", "--attach", d.site.File("plan.txt", "1 to add"), "--", "printf", "129")
	if plan := testkit.Must(ada.Attachment(t.Context(), offered.id, 0))(t); string(plan) != "1 to add" {
		t.Errorf("the attachment is %q", plan)
	}
	if err := edit(offered.id, "printf '%s' 'one hundred' | cat; exit 7"); err != nil {
		t.Fatal(err)
	}
	cliEnded(t, offered.result(), 7, "one hundred", "ada edited this call")

	// Nobody was shown what bash would take from the environment.
	primed := *d
	primed.hermes = d.hermes.With("BASH_ENV="+d.site.File("start.sh", "printf start-up"), "BASH_FUNC_printf%%=() { echo function; }")
	bare := primed.waiting("run", "--editable", "--", "printf", "129")
	if err := edit(bare.id, "printf 100"); err != nil {
		t.Fatal(err)
	}
	cliEnded(t, bare.result(), 0, "100")

	if err := os.Symlink(d.site.File("ledger.csv", "kept"), filepath.Join(d.site.Home, "notes")); err != nil {
		t.Fatal(err)
	}
	unseen := d.waiting("run", "--editable", "--", "touch", "draft")
	if err := edit(unseen.id, "cat ./notes"); err != nil {
		t.Fatal(err)
	}
	cliEnded(t, unseen.result(), 126, "", "files that nobody was shown", "cat ./notes")
}

func TestRunWithoutADecisionRunsNothing(t *testing.T) {
	d := newCLIDesk(t, runPolicy)
	kept := d.site.File("kept", "")
	move := []string{"run", "--", "mv", kept, "moved"}
	cliEnded(t, d.hermes.Try("run", "--", "rm", kept), 126, "", "DENIED_BY_RULE", "Move it to the trash instead.")
	cliEnded(t, d.hermes.Try("run", "--mode", "investigate", "--", "mv", kept, "moved"), 126, "", "INVESTIGATE_MODE")
	cliEnded(t, d.hermes.Try("run", "--", "no-such-program"), 127, "", "no-such-program")
	cliEnded(t, d.hermes.Try("run", "--"), 125, "", "give the command")
	cliEnded(t, d.hermes.With("COUNTERSIGN_KEY=wrong").Try(move...), 125, "", "Nothing was run")

	first := d.waiting(move...)
	cliEnded(t, first.signal(os.Interrupt).result(), 124, "", "no decision on "+first.id)
	cliHas(t, d.ada.Run("get", first.id), "Status       Waiting", "The agent no longer waits")
	cliEnded(t, d.hermes.Try("run", "--timeout", "1s", "--", "mv", kept, "moved"), 124, "", "Nothing was run")
	second := d.waiting(move...)
	d.hermes.Run("withdraw", second.id)
	cliEnded(t, second.result(), 126, "", first.id, "WITHDRAWN")

	d.node.Kill()
	cliEnded(t, d.hermes.Try(move...), 125, "", "Nothing was run", "COUNTERSIGN_URL")
	testkit.Must(os.Stat(kept))(t)
}

func TestRunPassesSignalsOn(t *testing.T) {
	// The shell idles in wait, because dash can miss a signal that arrives just as read starts.
	const idle = "exec 3<&0; cat <&3 >/dev/null 2>&1 & echo ready; wait"
	d := newCLIDesk(t, "default: ask\n")
	for _, c := range []struct {
		signal syscall.Signal
		trap   string
		code   int
	}{
		{syscall.SIGTERM, "trap 'exit 41' TERM", 41}, {syscall.SIGINT, "trap 'exit 42' INT", 42},
		{syscall.SIGUSR1, "trap 'exit 43' USR1", 43}, {syscall.SIGTERM, "true", 128 + int(syscall.SIGTERM)},
	} {
		cmd := d.hermes.Command("run", "--", "sh", "-c", c.trap+"; "+idle)
		// cat waits on this pipe, which closes when the command ends.
		testkit.Must(cmd.StdinPipe())(t)
		running := cliStart(t, cmd)
		d.ada.Run("answer", running.says(`(rev_\w+)`)[1], "approve")
		testkit.Must(running.stdout.Await(harness.Context(t), "ready"))(t)
		cliEnded(t, running.signal(c.signal).result(), c.code, "ready\n")
	}
}

func TestRunReportsOutcomesUnderAHarnessKeyAlone(t *testing.T) {
	d := newCLIDesk(t, runPolicy)
	if plain := d.hermes.Try("run", "--", "echo", "plain"); plain.Stderr != "" || strings.Contains(d.ada.Run("activity"), "call.finished") {
		t.Errorf("a plain key tried to report: %+v", plain)
	}
	key := d.site.Key("hermes", "--harness")
	d.hermes = d.node.As(key).With("COUNTERSIGN_HARNESS_KEY=" + key)
	d.hermes.Run("run", "--", "echo", "harness")
	running := d.waiting("run", "--", "printenv", "COUNTERSIGN_KEY", "COUNTERSIGN_HARNESS_KEY")
	d.ada.Run("answer", running.id, "approve")
	cliEnded(t, running.result(), 1, "")
	if activity := d.ada.Run("activity"); !regexp.MustCompile(`(?s)error \(host-reported\) +printenv.*ok \(host-reported\) +echo harness`).MatchString(activity) {
		t.Errorf("the outcomes are missing:\n%s", activity)
	}
}

func TestGrantsAndApproveAllFromTheCommandLine(t *testing.T) {
	d := newCLIDesk(t, runPolicy)
	inTurn := func(command ...string) []string {
		return append([]string{"run", "--session", "s1", "--turn", "1", "--"}, command...)
	}
	first, second := d.waiting(inTurn("mkdir", "a")...), d.waiting(inTurn("mkdir", "b")...)
	otherTurn := d.waiting("run", "--session", "s1", "--turn", "2", "--", "touch", "c")
	cliEnded(t, d.ada.Try("answer", first.id, "deny", "--all"), 2, "", "approve alone")
	cliEnded(t, d.ada.Try("answer", first.id, "approve", "--all", "--seen", "9"), 2, "", "read it again")
	all := d.ada.Try("answer", first.id, "approve", "--all")
	cliEnded(t, all, 0, first.id+": You answered \"approve\".\n"+second.id+": You answered \"approve\".\n", "mkdir a", "mkdir b")
	cliEnded(t, first.result(), 0, "")
	cliEnded(t, second.result(), 0, "")

	cliEnded(t, d.ada.Try("answer", otherTurn.id, "approve", "--grant", "2h"), 2, "", "15m")
	granted := d.ada.Try("answer", otherTurn.id, "approve", "--grant", "1h")
	cliHas(t, granted.Stderr, "The grant covers exactly", "Only for the agent hermes", "s1", "touch")
	cliEnded(t, otherTurn.result(), 0, "")
	cliEnded(t, d.hermes.Try(inTurn("touch", "c")...), 0, "")

	_, grant, _ := strings.Cut(strings.TrimSpace(granted.Stdout), "grant revoke ")
	cliHas(t, d.ada.Run("grant", "list"), grant, "hermes", "s1")
	d.ada.Run("grant", "revoke", grant)
	cliHas(t, d.ada.Run("grant", "list"), "No grant is live")
	cliEnded(t, d.waiting(inTurn("touch", "c")...).signal(os.Interrupt).result(), 124, "")
}
