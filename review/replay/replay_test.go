package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

var starter = string(policy.Starter(""))

func shell(thread string, commands ...string) (calls []Call) {
	for _, command := range commands {
		calls = append(calls, Call{Thread: thread, Workspace: "/work/shop", Action: action.Action{Kind: action.Shell, Command: command}})
	}
	return calls
}

func replayed(t *testing.T, source string, calls ...[]Call) Report {
	t.Helper()
	p, err := policy.Parse([]byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	r := New(p, "coder")
	for _, call := range slices.Concat(calls...) {
		r.Add(call)
	}
	return r.Report(10)
}

func TestGrantsSpareOnlyTheirThreadAndNeverTheBoundary(t *testing.T) {
	elsewhere := shell("a", "acme wake 1")
	elsewhere[0].Workspace = "/work/other"
	r := replayed(t, starter,
		shell("a", "ls", "acme wake 1", "acme wake 1", "acme wake 2", "rm -rf build", "rm -rf build", "countersign key list", "countersign key list"),
		shell("b", "acme wake 1"), elsewhere)
	got := []Share{r.Stopped, r.Denied, r.OnBoundary, r.WithExactGrants, r.WithWidestGrants}
	if want := []Share{{9, 90}, {2, 20}, {2, 20}, {8, 80}, {7, 70}}; !slices.Equal(got, want) || r.Calls != 10 || r.Threads != 2 {
		t.Errorf("got %v of %d calls in %d threads, want %v", got, r.Calls, r.Threads, want)
	}
}

func TestLevelsAgentsAndApproversCountAsOnTheServer(t *testing.T) {
	r := replayed(t, `
agents: {coder: {permission: full_access}}
rules: [{name: payments, match: {command: "acme pay *"}, effect: ask, approvers: {count: 2}}]`,
		shell("a", "acme wake", "acme pay 1", "acme pay 1"))
	if r.Stopped.Calls != 2 || r.WithWidestGrants.Calls != 2 || len(r.Rules) > 0 || r.Causes[0].Kind != AskRule || r.Causes[0].Name != "payments" {
		t.Errorf("got %+v", r)
	}
}

func TestAnyOfAndEscalateSpareNoPrompt(t *testing.T) {
	r := replayed(t, `
rules:
  - {name: payments, match: {command: "acme pay *"}, effect: ask, approvers: {any_of: [sre, leads]}, escalate: {after: 5m, team: managers}}
  - {name: wakes, match: {command: "acme wake *"}, effect: ask, escalate: {after: 5m, team: managers}}`,
		shell("a", "acme pay 1", "acme pay 1", "acme pay 1", "acme wake 1", "acme wake 1"))
	// The owner can still give a grant where the rule names no approvers.
	if r.Stopped.Calls != 5 || r.WithWidestGrants.Calls != 4 || len(r.Rules) > 0 || r.Causes[0].Name != "payments" || r.Causes[1].Name != "wakes" {
		t.Errorf("got %+v", r)
	}
}

func TestCausesAreRankedAndMasked(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3x", 9)
	r := replayed(t, starter, shell("a",
		"acme wake "+strings.Repeat("x", 80), "acme wake --password=hunter2hunter2", "ls && acme nap", "python3 -c 'print(1)'", "python3 a.py",
		"countersign key list", token+" now"))
	var got []string
	for _, cause := range r.Causes {
		got = append(got, fmt.Sprint(cause.Calls, " ", cause.Kind, " ", cause.Name, ": ", cause.Example))
	}
	want := []string{
		"3 no_rule acme: acme wake --password=__MASKED__", "2 no_rule Python code: python3 -c 'print(1)'", "1 denied countersign-commands: countersign key list",
	}
	if len(got) != 4 || !slices.Equal(got[:3], want) || strings.Contains(got[3], "aB3x") {
		t.Errorf("got %q", got)
	}
}

func TestACauseNamesWhatMadeTheCallAsk(t *testing.T) {
	reaching := shell("a", "go test ./...")
	reaching[0].Action.Needs = []string{"network"}
	edit := func(path string) []Call {
		return []Call{{Workspace: "/work/shop", Action: action.Action{Kind: action.Edit, Path: path, Proposed: "a"}}}
	}
	for want, calls := range map[string][]Call{
		"everyday work outside the workspace": shell("a", "cd /work/other && git add a.go", "cd /work/other && go test ./..."),
		"go test with GIT_CONFIG_GLOBAL set":  shell("a", "GIT_CONFIG_GLOBAL=a go test ./...", "GIT_CONFIG_GLOBAL=b go test ./..."),
		"acme with sudo":                      shell("a", "sudo acme wake"),
		"commands that ask for more access":   reaching,
		"edits outside the workspace":         slices.Concat(edit("/work/other/a.go"), edit("/srv/site/b.go")),
	} {
		if got := replayed(t, starter, calls).Causes; len(got) != 1 || got[0].Name != want || got[0].Calls != len(calls) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestNoRuleIsSuggestedThatTheHistoryShowsToDoMore(t *testing.T) {
	if r := replayed(t, starter, shell("a", "acme list", "acme list", "acme list send all")); len(r.Rules) > 0 {
		t.Errorf("got %+v", r.Rules)
	}
}

func TestPastedRulesRemoveAsManyPromptsAsTheySay(t *testing.T) {
	calls := shell("a", "acme list", "acme list --all", "acme list", "acme list .env", "zeta status", "zeta status -v",
		"acme list && zeta status", "acme list && git push", "once show", "git push", "git push", "python3 a.py", "python3 a.py")
	r := replayed(t, starter, calls)
	if len(r.Rules) != 2 || !strings.Contains(r.Rules[0].YAML, `"acme list *"`) || r.Rules[0].Removes != 3 || r.Rules[1].Removes != 3 {
		t.Fatalf("got %+v", r.Rules)
	}
	pasted, left := starter, r.Stopped.Calls
	for _, rule := range r.Rules {
		pasted, left = pasted+"  "+rule.YAML+"\n", left-rule.Removes
		if after := replayed(t, pasted, calls); after.Stopped.Calls != left || after.OnBoundary != r.OnBoundary {
			t.Errorf("with %s, %d are stopped, want %d", rule.YAML, after.Stopped.Calls, left)
		}
	}
	if r.WithRules.Calls != left {
		t.Errorf("the report leaves %d, want %d", r.WithRules.Calls, left)
	}
}

func TestARuleThatLetsAProtectedCallPassIsDropped(t *testing.T) {
	p, err := policy.Parse([]byte(starter), nil)
	if err != nil {
		t.Fatal(err)
	}
	wipe := &keptCall{policy.Input{Action: action.Action{Kind: action.Shell, Command: "rm -rf build"}}, 5}
	trials := trials{wanted: map[string][]*keptCall{`- {name: wipe, match: {command: "rm -rf build"}, effect: allow}`: {wipe}}}
	if rules := trials.best(p, 1); len(rules) != 1 {
		t.Fatalf("unprotected, got %v", rules)
	}
	trials.protected = []*keptCall{wipe}
	if rules := trials.best(p, 1); len(rules) != 0 {
		t.Errorf("got %v", rules)
	}
}

func TestPromptsPastTheMemoryLimitAreCountedButNotKept(t *testing.T) {
	var calls []Call
	for i := range 40 {
		calls = append(calls, Call{Workspace: "/w", Action: action.Action{Kind: action.Edit, Path: fmt.Sprint("/w/", i), Proposed: strings.Repeat("a", action.MaxBytes)}})
	}
	if r := replayed(t, "default: ask", calls); r.Stopped.Calls != 40 || r.Untried != 9 || r.Rules[0].Removes != 31 {
		t.Errorf("%d stopped, %d untried, rules %v", r.Stopped.Calls, r.Untried, r.Rules)
	}
}
