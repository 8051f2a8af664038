package policy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestProblemsNameLineCauseAndFix(t *testing.T) {
	rule := func(rest string) string {
		return "default: ask\nrules:\n  - name: a\n    effect: ask\n    " + rest + "\n"
	}
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += strings.NewReplacer("N", string(rune('1'+i)), "P", string(rune('0'+i))).Replace("aN: &aN [*aP, *aP, *aP, *aP, *aP, *aP, *aP, *aP, *aP]\n")
	}
	for _, c := range []struct{ source, want string }{
		{"", "line 1: the policy is empty"},
		{"\ndefaults: ask", `line 2: unknown key "defaults" in the policy. Did you mean "default"?`},
		{"teams:\n  sre: {slack_group: '@sre'}", `line 2: slack_group is "@sre", which is no ID. Give the user group's ID`},
		{"teams:\n  sre: {slack_channel: ops}", `line 2: slack_channel is "ops", which is no ID`},
		{"teams:\n  sre: {discord_group: 1}", `line 2: unknown key "discord_group" in team "sre"`},
		{"teams:\n  sre: {discord_role: SRE}", `line 2: discord_role is "SRE", which is no ID`},
		{"default: alow", `line 1: default cannot be "alow". Did you mean "allow"?`},
		{"default: ask\nDefault: allow", `line 2: "default" appears twice`},
		{"default: ask\n---\ndefault: allow", "line 2: a second YAML document"},
		{"agents:\n  a: {capabilities: {shel: restricted}}", `line 2: unknown key "shel" in capabilities. Did you mean "shell"?`},
		{"rules:\n\t- name: a", "Indent with spaces"},
		{rule("match: {comand: x}"), `line 5: unknown key "comand" in match. Did you mean "command"?`},
		{"tests: [{method: GET, url: https://a.test/?a, expect: ask}]", "one with a `?`"},
		{rule("match:"), "line 5: match is empty"},
		{rule("match: {command: []}"), "line 5: command is an empty list"},
		{rule("match: {command: a && b}"), "line 5: a command pattern matches one command"},
		{rule("match: {host: https://a.test}"), "line 5: \"https://a.test\" is not a host pattern"},
		{rule("match: {host: *.a.test}"), "starts with `*`"},
		{rule("match: {path: /a/../b}"), `line 5: "/a/../b" is not a path pattern`},
		{rule("match: {kind: http, command: x}"), `line 3: rule "a" can never match`},
		{rule("reason: x"), `line 3: rule "a" does not say what it matches`},
		{rule("when: action.json.amount >"), "line 5: when is not valid CEL"},
		{rule("when: action.jsn.amount > 1"), `line 5: action has no field "jsn". Did you mean "json"?`},
		{rule("when: 1 + 1"), "line 5: when gives a value of type int"},
		{rule("when: ! has(action.json)"), "Put quotes around"},
		{rule("expires: 2d"), `line 5: expires cannot be "2d"`},
		{rule("approvers: {count: 0}"), `line 5: count cannot be "0"`},
		{rule("match: {}\n  - {name: A, match: {}, effect: deny}"), `line 6: the rule on line 3 is also named "A"`},
		{"rules: [{name: a, match: {}, effect: allow, approvers: {team: x}}]", "says how to ask, but its effect is allow"},
		{bomb, "over the limit"},
		{"rules: &a [*a]", "over the limit"},
		{strings.Repeat("#", MaxBytes+1), "over the limit"},
	} {
		_, err := Parse([]byte(c.source), testPlatforms)
		var problems Problems
		if !errors.As(err, &problems) || len(problems) != 1 || problems[0].Fix == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want one problem with %q", c.source, err, c.want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := refundRules + "teams:\n  finance: {discord_channel: 1180000000000000001}\n"
	want := mustParse(t, clean)
	if got := want.Teams()[0].Channels["discord"]; got != "1180000000000000001" {
		t.Errorf("an unquoted ID became %q", got)
	}
	for name, source := range map[string]string{
		"BOM":    "\ufeff" + clean,
		"CRLF":   strings.ReplaceAll(clean, "\n", "\r\n"),
		"spaces": strings.NewReplacer("\n", "  \n\n", ": ", " :   ", "POST", `" POST "`).Replace(clean),
		"case":   strings.NewReplacer("effect: ask", "Effect: ASK", "http", "HTTP", "POST", "post", "api.", "API.", "4h", "4H", "finance", "FINANCE").Replace(clean),
		"marker": "---" + clean + "---\n",
	} {
		got := mustParse(t, source)
		a := request("POST", "https://api.example.com/v1/refunds", `{"amount":20000}`)
		diff := cmp.Diff(want.Rules(), got.Rules(), cmpopts.IgnoreUnexported(Rule{}), cmpopts.IgnoreFields(Rule{}, "Line")) +
			cmp.Diff(want.Teams(), got.Teams(), cmpopts.IgnoreUnexported(Team{})) + cmp.Diff(decide(want, a), decide(got, a))
		if diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTextPastedFromAPageNamesItsFix(t *testing.T) {
	for source, want := range map[string]string{"default:\u00a0ask\nrules: []": "no-break spaces", "```yaml\ndefault: ask\n```": "Markdown fence"} {
		if _, err := Parse([]byte(source), testPlatforms); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", source, err)
		}
	}
}

func TestCheckTeams(t *testing.T) {
	p := mustParse(t, refundRules)
	if problems := p.CheckTeams(Staff{{"finances"}}, nil); len(problems) != 1 || problems[0].Line != 8 || !strings.Contains(problems[0].Fix, `"finances"`) {
		t.Errorf("an unknown team: %v", problems)
	}
	small := Staff{{"finance"}, nil, nil}
	if problems, gaps := p.CheckTeams(small, nil), p.Gaps(small); problems != nil || len(gaps) != 1 || !strings.Contains(gaps[0].String(), "needs 2") {
		t.Errorf("a small team: %v, %v", problems, gaps)
	}
	full := Staff{{"finance"}, {"finance"}, nil}
	if problems, gaps := p.CheckTeams(full, nil), p.Gaps(full); problems != nil || gaps != nil {
		t.Errorf("a full team: %v, %v", problems, gaps)
	}
}

func TestExamplesParseAndSamplesMeetTheirRules(t *testing.T) {
	files, err := filepath.Glob("../../docs/examples/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	policies := []*Policy{starterPolicy(t)}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		policies = append(policies, mustParse(t, string(source)))
	}
	for _, p := range policies {
		for _, rule := range p.Rules() {
			sample := rule.Sample()
			if err := sample.Validate(); err != nil {
				t.Errorf("%s: %v", rule.Name, err)
			}
			rule.when = nil
			alone := &Policy{fallback: Ask, rules: []Rule{rule}, index: newIndex([]Rule{rule})}
			d := alone.Decide(Input{Agent: example(rule.match.agents, "x", "x"), Workspace: SampleWorkspace, Action: sample})
			if !slices.Contains(d.Rules, rule.Name) {
				t.Errorf("%s does not match its sample %q", rule.Name, describe(sample))
			}
		}
	}
}
