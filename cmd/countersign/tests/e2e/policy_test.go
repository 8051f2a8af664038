package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPolicyCheckExplainsOffline(t *testing.T) {
	site := harness.New(t)
	file := site.File("policy.yaml", refundPolicy)
	cliHas(t, site.Run("policy", "check", file), "The policy is valid. Rules: 2.")
	refund := func(file, body string) string {
		return site.Run("policy", "check", file, "--http", "post https://api.example.com/v1/refunds/7", "--body", body)
	}
	big := refund(file, `{"amount": 25000}`)
	cliHas(t, big, "Effect       ask\n", "big-refunds (line 4)", "2 of finance, not counting whoever started the agent", "after 4h")
	cliHas(t, refund(file, `{"amount": 5}`), "Effect       allow\n", "payments (line 3)")
	for _, sample := range [][]string{{"--command", "ls"}, {"--tool", "t", "--input", "{}"}, {"--edit", "a.txt"}, {"--action", `{"kind": "tool", "tool": "t"}`}} {
		cliHas(t, site.Run(append([]string{"policy", "check", file}, sample...)...), "Effect       deny\nRule         none\n")
	}
	cliEnded(t, site.Try("policy", "check", file, "--tool", "t", "--input", "{"), 2, "", "input must be")
	cliEnded(t, site.Try("policy", "check", file, "--body", "{}"), 2, "", "--body goes with --http")
	cliEnded(t, site.Pipe(strings.Replace(refundPolicy, "approvers", "aprovers", 1), "policy", "check", "-"), 2, "", "line 8", "aprovers")
	cliEnded(t, site.Pipe("default: ask\n# ghp_"+strings.Repeat("a", 36), "policy", "check", "-"), 2, "", "line 2", "looks like a secret")

	for _, saved := range []string{
		"\uFEFF" + strings.ReplaceAll(refundPolicy, "\n", "  \r\n") + "\r\n",
		testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(refundPolicy))(t),
	} {
		if got := refund(site.File("saved.yaml", saved), `{"amount": 25000}`); got != big {
			t.Errorf("%.20q reads differently:\n%s", saved, got)
		}
	}
}

func TestAPolicyChangeIsTriedThenWaitsForASecondAdmin(t *testing.T) {
	d := newCLIDesk(t, runPolicy)
	cliEnded(t, d.ada.Try("policy", "show"), 0, runPolicy, "Version 2, by ada")
	cliHas(t, d.ada.Pipe(runPolicy, "policy", "apply", "-").Stdout, "the same as the policy in force")
	cliEnded(t, d.ada.Pipe(refundPolicy, "policy", "apply", "-"), 2, "", "the one in force stays", "finance")

	refused := d.waiting("run", "--", "mkdir", "a")
	d.ada.Run("answer", refused.id, "deny")
	cliEnded(t, refused.result(), 126, "")
	bob := d.node.As(d.site.Person("bob", "--admin", "--team", "sre"))
	looser := d.site.File("looser.yaml", runPolicy+
		"  - {name: folders, match: {kind: shell, command: \"mkdir *\"}, effect: allow}\n"+
		"  - {name: files, match: {kind: shell, command: \"touch *\"}, effect: ask, approvers: {team: sre, count: 2}}\n")
	dry := d.ada.Try("policy", "apply", looser, "--dry-run")
	cliHas(t, dry.Stdout, "+  - {name: folders", "1 fewer prompt; would have allowed 1 that people denied", "nothing has changed")
	cliHas(t, dry.Stderr, "Warning:", "sre")

	proposal := regexp.MustCompile(`rev_\w+`).FindString(d.ada.Run("policy", "apply", looser))
	cliEnded(t, d.ada.Try("answer", proposal, "approve"), 2, "")
	cliEnded(t, d.ada.Try("policy", "show"), 0, runPolicy)
	cliHas(t, bob.Run("get", proposal), "+  - {name: folders", "would have allowed 1 that people denied")
	bob.Run("answer", proposal, "approve")
	cliEnded(t, d.ada.Try("policy", "show"), 0, string(testkit.Must(os.ReadFile(looser))(t)), "Version 3")
	cliEnded(t, d.ada.Try("policy", "show", "2"), 0, runPolicy)
	if history := d.ada.Run("policy", "history"); !regexp.MustCompile(`(?m)^3 .* ada +bob$`).MatchString(history) {
		t.Errorf("the history:\n%s", history)
	}

	test := d.ada.Run("policy", "test", "files")
	cliHas(t, bob.Run("get", test), "TEST · nothing will run", "2 people of sre")
	cliHas(t, bob.Run("answer", test, "approve"), "You approved. It still waits for more people.")
	d.ada.Run("withdraw", test)
}

func TestAPolicyThatMissesATestIsRefusedEverywhere(t *testing.T) {
	t.Parallel()
	const tested = "rules:\n  - {name: pushes, match: {command: 'git push *'}, effect: allow}\n" +
		"tests:\n  - {command: git push --force, expect: ask}\n  - {command: git push origin a, expect: allow}\n  - {command: git push -f, expect: ask}\n"
	loosened := strings.Replace(tested, "effect: allow", "effect: allow, past_boundary: true", 1)
	misses := []string{`line 4: the test "git push --force" expects ask, but gets allow by rule "pushes" (line 2)`, "line 6: "}

	offline := harness.New(t)
	cliEnded(t, offline.Pipe(tested, "policy", "check", "-"), 0, "The policy is valid. Rules: 1. Tests passed: 3.\n")
	cliEnded(t, offline.Pipe(loosened, "policy", "check", "-"), 2, "", append(misses, "misses 2 of its 3 tests")...)
	explained := offline.Pipe(loosened, "policy", "check", "-", "--command", "git push -f")
	recordFails(t, explained, 2, "Effect       allow\n")

	d := newCLIDesk(t, tested)
	cliEnded(t, d.ada.Pipe(loosened, "policy", "apply", "-"), 2, "", misses...)
	cliEnded(t, d.ada.Pipe(loosened, "policy", "apply", "-", "--dry-run"), 2, "", misses...)
	api := d.node.Client(d.site.Person("bob", "--admin"))
	for _, err := range []error{testkit.ErrOf(api.ApplyPolicy(t.Context(), loosened)), testkit.ErrOf(api.DryRunPolicy(t.Context(), loosened))} {
		cliHas(t, fmt.Sprint(err), misses...)
	}
	cliEnded(t, d.ada.Try("policy", "show"), 0, tested, "Version 2")
}
