package policy

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const testedRules = `default: ask
agents:
  trusted: {permission: full_access}
  assessed: {permission: auto_review}
rules:
  - {name: work, match: {ordinary: true}, effect: allow}
  - {name: pushes, match: {command: "git push *"}, effect: allow}
  - {name: no-wipes, match: {command: "rm -rf *"}, effect: deny}
  - {name: refunds, match: {tool: refund, server: shop}, effect: allow, limit: {sum: action.input.cents, max: 500, per: 1h}}
  - {name: one-order, match: {tool: refund}, when: "action.input.Order == 9007199254740993", effect: deny}
  - {name: deploys, match: {tool: deploy}, effect: ask, approvers: {any_of: [sre, leads], count: 2}}
  - {name: prod, match: {tool: deploy, server: prod}, effect: ask, approvers: {team: owners}}
  - {name: api, match: {host: api.test}, when: "action.headers['x-mode'] == 'dry' && action.json.ids[1] == '007'", effect: allow}
  - {name: todo, match: {kind: edit, path: "*.md"}, when: "action.proposed.endsWith('TODO\\n')", effect: deny}
tests:
`

const firstTestLine = 16

var metTests = []string{
	`{command: git push origin a, expect: allow, rule: Pushes}`,
	`{command: git push --force, expect: ask, approvers: []}`,
	`{Command: "ls && sudo rm -rf /", Expect: DENY, name: wipes}`,
	`{command: make deploy, expect: ask}`,
	`{command: make deploy, agent: Trusted, expect: allow}`,
	`{command: make deploy, agent: assessed, expect: ask}`,
	`{command: git reset --hard, agent: assessed, expect: ask, approvers: []}`,
	`{command: git reset --hard, agent: trusted, expect: ask}`,
	`{command: ./report.sh, sandboxed: true, expect: allow}`,
	`{command: touch a, cwd: /etc, expect: ask}`,
	`{command: touch a, needs: host, expect: ask}`,
	`{tool: refund, server: shop, input: {cents: 500, Order: 9007199254740992}, expect: allow}`,
	`{tool: refund, server: shop, input: '{"cents": 501, "Order": 1}', expect: ask, rule: refunds}`,
	`{kind: tool, tool: refund, input: {Order: 9007199254740993}, expect: deny}`,
	`{tool: deploy, expect: ask, approvers: {any_of: [Leads, sre], count: 2}}`,
	`{tool: deploy, server: prod, expect: ask, rule: [prod, deploys], approvers: [{team: owners}, {any_of: [sre, leads], count: 2}]}`,
	`{method: post, url: "https://api.test/a", headers: {X-Mode: dry}, body: {ids: [null, "007", True, 1.50, 2027-01-31]}, expect: allow}`,
	`{method: POST, url: "https://other.test/a", body: password=example, agent: trusted, expect: ask}`,
	`{path: src/a.go, expect: allow}`,
	`{path: /srv/app/a.go, workspace: /srv/app, proposed: "", expect: allow}`,
	`{path: /srv/app/a.go, expect: ask}`,
	`{path: a.md, current: a, proposed: "a TODO\n", expect: deny}`,
}

func withTests(tests ...string) []byte {
	return []byte(testedRules + "  - " + strings.Join(tests, "\n  - ") + "\n")
}

func newWithTests(t *testing.T, tests ...string) *Policy {
	t.Helper()
	p, err := ParseNew(withTests(tests...), testPlatforms)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEachTestIsMetByOneEffectAlone(t *testing.T) {
	p := newWithTests(t, metTests...)
	if misses := p.Misses(); misses != nil || p.Tests() != len(metTests) {
		t.Fatalf("of %d tests, these miss:\n%v", p.Tests(), misses)
	}
	for i := range p.tests {
		p.tests[i].expect = map[Effect]Effect{Allow: Ask, Ask: Deny, Deny: Allow}[p.tests[i].expect]
	}
	if misses := p.Misses(); len(misses) != len(metTests) {
		t.Errorf("with other effects, only these miss:\n%v", misses)
	}
}

func TestATestCanStateWhatTheGateKnows(t *testing.T) {
	p, err := ParseNew([]byte(`rules:
  - {name: api, match: {host: api.test}, effect: allow}
  - {name: streams, match: {host: api.test, path: /live, websocket: true}, effect: allow}
  - {name: production, match: {credential: prod}, effect: ask}
  - {name: drops, match: {host: api.test, path: /sql}, when: "action.body.contains('drop')", effect: deny}
  - {name: reads, match: {server: mcp.test, tool: read}, effect: allow}
  - {name: old, match: {method: POST, host: mcp.test, path: /old/**}, effect: deny}
tests:
  - {method: GET, url: "https://api.test/live", websocket: true, expect: allow, rule: streams}
  - {method: GET, url: "https://api.test/other", websocket: true, expect: deny}
  - {method: GET, url: "https://api.test/", credentials: PROD, expect: ask, rule: production}
  - {method: POST, url: "https://api.test/sql", body: select, expect: allow}
  - {method: POST, url: "https://api.test/sql", large_body: true, expect: deny, rule: drops}
  - {method: POST, url: "https://api.test/chat", large_body: true, expect: allow}
  - {tool: read, method: POST, url: "https://mcp.test/mcp", expect: allow, rule: reads}
  - {tool: read, method: POST, url: "https://mcp.test/old/mcp", expect: deny, rule: old}
  - {method: POST, url: "https://mcp.test/mcp", body: {jsonrpc: "2.0", id: 1, method: tools/list}, expect: allow}
`), testPlatforms)
	if err != nil || p.Misses() != nil {
		t.Fatal(err, p.Misses())
	}
}

func TestAMissSaysWhatCameAndWhy(t *testing.T) {
	for test, want := range map[string]string{
		`{command: git push origin a, expect: ask}`:                           `the test "git push origin a" expects ask, but gets allow by rule "pushes" (line 7).`,
		`{name: forced, command: git push -f origin a, expect: allow}`:        `the test "forced" expects allow, but gets ask (the agent's owner) by the boundary. This is destructive`,
		`{command: make deploy, expect: deny}`:                                `the test "make deploy" expects deny, but gets ask (the agent's owner) by no rule. No rule allows this, and the policy asks by default.`,
		`{command: make deploy, agent: trusted, expect: ask}`:                 `the test "make deploy" expects ask, but gets allow by the level full_access.`,
		`{command: rm -rf a, expect: deny, rule: no-wipe}`:                    `the test "rm -rf a" expects deny by rule "no-wipe", but gets deny by rule "no-wipes" (line 8).`,
		`{tool: deploy, expect: ask, approvers: {any_of: [sre, leads]}}`:      `the test "deploy" expects ask (1 of leads or sre), but gets ask (2 of leads or sre) by rule "deploys" (line 11).`,
		`{tool: deploy, expect: ask, approvers: []}`:                          `the test "deploy" expects ask (the agent's owner), but gets ask (2 of leads or sre)`,
		`{command: make deploy, agent: assessed, expect: ask, approvers: []}`: `the test "make deploy" expects ask (the agent's owner), but gets ask (Auto Review, or else the agent's owner)`,
		`{tool: refund, expect: allow}`:                                       `the test "refund" expects allow, but gets deny by rule "one-order" (line 10). The condition of rule "one-order" could not be evaluated`,
	} {
		want = fmt.Sprintf("line %d: %s", firstTestLine, want)
		if got := newWithTests(t, test).Misses().Error(); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", test, got, want)
		}
	}
	if got := newWithTests(t, `{tool: login, input: {password: hunter2}, expect: deny}`).Misses().Error(); got == "" || strings.Contains(got, "hunter2") {
		t.Errorf("the miss of a sample with a secret is %q", got)
	}
}

func TestEveryMissIsReportedUpToTheLimitOfTests(t *testing.T) {
	tests := strings.Split(strings.Repeat("\n{command: make deploy, expect: deny}", maxTests+1), "\n")[1:]
	if misses := newWithTests(t, tests[:maxTests]...).Misses(); len(misses) != maxTests || misses[maxTests-1].Line != firstTestLine+maxTests-1 {
		t.Errorf("got %d misses", len(misses))
	}
	if _, err := ParseNew(withTests(tests...), testPlatforms); err == nil || !strings.Contains(err.Error(), "1001 tests, over the limit of 1000") {
		t.Errorf("one more gave %v", err)
	}
}

func TestAFaultyTestIsRefusedInANewPolicyAndSparedInAStoredOne(t *testing.T) {
	for test, want := range map[string]string{
		`{comand: ls, expect: ask}`:                                          `unknown key "comand" in a test. Did you mean "command"?`,
		`{command: ls, expected: ask}`:                                       `Did you mean "expect"?`,
		`{command: ls, expect: alow}`:                                        `expect cannot be "alow". Did you mean "allow"?`,
		`{command: ls}`:                                                      "does not say what it expects",
		`{expect: ask}`:                                                      "has no action",
		`git push`:                                                           "a test must hold keys and values",
		`{command: ls, tool: ls, expect: ask}`:                               "tool does not belong to an action of kind shell",
		`{url: "https://a.test/", expect: ask}`:                              "method is required",
		`{method: GET, path: /a, expect: ask}`:                               "url is required",
		`{command: [git, push], expect: ask}`:                                "command must be a single value",
		`{command: ! ls, expect: ask}`:                                       "Put quotes around",
		`{tool: a, input: "{", expect: ask}`:                                 "input must be one JSON value",
		`{tool: a, input: {n: 1, n: 2}, expect: ask}`:                        "no duplicate keys",
		`{tool: a, input: {n:1}, expect: ask}`:                               "with a space after the colon",
		`{tool: a, input: {zip: 007}, expect: ask}`:                          `input holds "007", which is no number in JSON`,
		`{command: ls, workspace: app, expect: ask}`:                         `"app" is no workspace`,
		`{command: ls, expect: allow, approvers: {team: sre}}`:               "names approvers, but expects allow",
		`{command: "echo ghp_` + strings.Repeat("a", 36) + `", expect: ask}`: "In a test, cut it short",
	} {
		_, err := ParseNew(withTests(test), testPlatforms)
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || problems[0].Line != firstTestLine || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", test, err, want)
		}
		wantEffect(t, mustParse(t, string(withTests(test))), Deny, sh("rm -rf a"))
	}
}

func TestNoRuleIsAddedThatBreaksATest(t *testing.T) {
	p := mustParse(t, string(withTests(`{command: make deploy, expect: ask}`, `{command: make release, expect: deny}`)))
	if _, _, err := p.With(`- {name: a, match: {command: make deploy}, effect: allow}`); err == nil {
		t.Error("a rule that breaks a test was added")
	}
	entry := `- {name: a, match: {command: make release}, effect: allow}`
	if _, _, err := p.With(entry); err != nil {
		t.Errorf("a test that missed already kept a rule out: %v", err)
	}
	extended, err := AddRules(string(withTests(metTests...)), []string{entry})
	if p := mustParse(t, extended); err != nil || p.Tests() != len(metTests) || len(p.Rules()) != 10 {
		t.Errorf("adding a rule before the tests gave %v:\n%s", err, extended)
	}
}

func TestTheDocumentedPoliciesMeetTheirTests(t *testing.T) {
	tests := 0
	uncommented := strings.NewReplacer("# tests:", "tests:", "#   - ", "  - ").Replace(string(Starter(dataDir)))
	for _, source := range append(documentedPolicies(t), uncommented) {
		p := mustParse(t, source)
		if tests += p.Tests(); p.Misses() != nil || strings.Contains(source, "\ntests:") && p.Tests() == 0 {
			t.Errorf("%s\n%v", source, p.Misses())
		}
	}
	if tests < 10 {
		t.Errorf("only %d tests were found", tests)
	}
}

func FuzzTests(f *testing.F) {
	for _, test := range metTests {
		f.Add(test)
	}
	f.Fuzz(func(t *testing.T, test string) {
		p, problems := parseUnstored(withTests(test), testPlatforms)
		if problems == nil {
			if stored := mustParse(t, string(withTests(test))); stored.Tests() != p.Tests() {
				t.Fatalf("%d tests, and %d once it is stored", p.Tests(), stored.Tests())
			}
			problems = p.Misses()
		}
		for _, problem := range problems {
			if problem.Line < 1 || problem.Cause == "" || problem.Fix == "" {
				t.Fatalf("a problem without a line, a cause or a fix: %+v", problem)
			}
		}
	})
}
