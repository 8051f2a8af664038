package policy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/review/action"
)

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func randomRules(r *rand.Rand) []string {
	rules := make([]string, 1+r.IntN(8))
	for i := range rules {
		rules[i] = fmt.Sprintf("  - {name: r%d, match: {%s}, effect: %s}\n", i,
			pick(r, "", "kind: shell", `command: "git *"`, `command: "git push*"`, `command: "* -rf *"`, `command: [ls, "curl *"]`, "host: a.test", `host: "*.test"`,
				"path: src/**", "read_only: true", "in_workspace: false", "tool: pay", "server: bank", "agent: hermes", "agent: other", "method: POST"),
			pick(r, "allow", "allow", "ask", "ask, approvers: {team: sre}", "deny"))
	}
	return rules
}

func randomCommand(r *rand.Rand) string {
	line := pick(r, "ls", "git status", "git push", "rm -rf src", "curl https://a.test", "cat src/a", "./x $Y", "touch /etc/a")
	if r.IntN(2) == 0 {
		line = strings.Replace(pick(r, disguises[:len(disguises)-1]...), "CMD", line, 1)
	}
	return line
}

func randomAction(r *rand.Rand) action.Action {
	return pick(r, sh(randomCommand(r)), sh(randomCommand(r)), edit("src/a"), tool("mcp__bank__pay", `{}`), request(pick(r, "GET", "POST"), "https://a.test/src/a", ""))
}

func strictness(e Effect) int { return slices.Index([]Effect{Allow, Ask, Deny}, e) }

// withoutIndex returns a policy that tries every rule on every part.
func withoutIndex(p *Policy) *Policy {
	naive := *p
	naive.index.keyed = nil
	return &naive
}

func TestProperties(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		rules, head := randomRules(r), "default: "+pick(r, "allow", "ask", "deny")+"\nrules:\n"
		source := head + strings.Join(rules, "")
		p, a := mustParse(t, source), randomAction(r)
		d := decide(p, a)
		check := func(ok bool, property string) {
			t.Helper()
			if !ok {
				t.Fatalf("%s\n%s\n%q: %+v", property, source, describe(a), d)
			}
		}
		check(cmp.Equal(d, decide(withoutIndex(p), a)), "the index changes nothing")

		r.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		check(cmp.Equal(d, decide(mustParse(t, head+strings.Join(rules, "")), a)), "the order of rules changes nothing")

		free := decide(mustParse(t, "permission: full_access\n"+source), a)
		check(free.Effect == d.Effect && cmp.Equal(free.Approvers, d.Approvers), "a level lifts no deny and no quorum")
		check(free.Settle == ByPeople || free.Approvers == nil && free.Boundary == "", "quorums and the boundary are for people")

		declared := decide(p, needing(a, "host"))
		check(strictness(declared.Effect) >= strictness(d.Effect) && containsAll(declared.Needs, d.Needs), "a declared need only adds")

		if a.Kind == action.Shell && !strings.HasSuffix(a.Command, "(") {
			longer := decide(p, sh(a.Command+"\n"+randomCommand(r)))
			check(strictness(longer.Effect) >= strictness(d.Effect), "another command never lowers the effect")
			check(longer.Effect != Ask || d.Effect != Ask || containsAll(longer.Rules, d.Rules), "another command drops no ask rule")
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{shellRules, refundRules, string(Starter(dataDir)), `rules: [{name: a, effect: deny, match: {path: "{a,[b]}/\\*", command: "'' -"}}]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		p, err := Parse(source, testPlatforms)
		if err != nil {
			var problems Problems
			if !errors.As(err, &problems) || problems[0].Line < 1 || problems[0].Fix == "" {
				t.Fatalf("an error without a line or a fix: %v", err)
			}
			return
		}
		for _, rule := range p.Rules() {
			if d := decide(p, rule.Sample()); d.Reason == "" {
				t.Fatalf("a decision without a reason: %+v", d)
			}
		}
	})
}

func FuzzShell(f *testing.F) {
	for _, disguise := range disguises {
		f.Add(strings.Replace(disguise, "CMD", "curl -sXPOST -d@a x.test/{a,b} -o ~/b", 1))
	}
	p := mustParse(f, string(Starter(dataDir))+`  - {name: wipes, match: {command: "rm -rf *"}, effect: deny}`)
	f.Fuzz(func(t *testing.T, line string) {
		if d := decide(p, sh("rm -rf a\n"+line)); d.Effect != Deny {
			t.Fatalf("what follows a denied command lifted the denial: %+v", d)
		}
		if d := decide(p, sh(line)); d.Effect == Allow && d.Needs != nil || !cmp.Equal(d, decide(withoutIndex(p), sh(line))) {
			t.Fatalf("got %+v", d)
		}
	})
}

func FuzzRequestAndTool(f *testing.F) {
	f.Add("/v1/%2e%2e/refunds;a?_method=put", `{"path":"a","command":"*** Add File: b","url":"https://a.test"}`)
	p := mustParse(f, refundRules+"  - {name: all, match: {}, effect: ask}")
	f.Fuzz(func(t *testing.T, path, body string) {
		for _, a := range []action.Action{request("POST", "https://api.example.com"+path, body), tool("apply_patch", body), tool("Grep", body), tool("x", body)} {
			if d := decide(p, a); d.Effect == Allow {
				t.Fatalf("%q got past a rule for every action", describe(a))
			}
		}
	})
}

// BenchmarkDecide decides over 1,000 rules, with the index and with a scan of every rule. Both
// include parsing and classifying the action. The index has no key for a rule that names a path
// alone, so "paths" is its worst case.
func BenchmarkDecide(b *testing.B) {
	var source, paths strings.Builder
	source.WriteString("rules:\n")
	for i := range 250 {
		fmt.Fprintf(&source, `  - {name: a%[1]d, match: {kind: shell, command: "tool%[1]d deploy*"}, effect: ask, approvers: {team: sre}}
  - {name: b%[1]d, match: {kind: shell, command: "tool%[1]d status*"}, effect: allow}
  - {name: c%[1]d, match: {method: POST, host: api%[1]d.test, path: /v1/refunds/**}, when: action.json.amount > 100, effect: ask, approvers: {count: 2}}
  - {name: d%[1]d, match: {tool: tool%[1]d}, effect: deny}
`, i)
	}
	for i := range 1000 {
		fmt.Fprintf(&paths, "  - {name: p%[1]d, match: {path: services/s%[1]d/**}, effect: ask, approvers: {team: sre}}\n", i)
	}
	p := mustParse(b, source.String())
	for _, c := range []struct {
		name   string
		policy *Policy
		action action.Action
		want   Effect
	}{
		{"shell", p, sh("tool7 status --all && tool200 deploy web | tail -5"), Ask},
		{"http", p, request("POST", "https://api200.test/v1/refunds/7", `{"amount":500}`), Ask},
		{"tool", p, tool("tool200", `{"id":7}`), Deny},
		{"paths", mustParse(b, "rules:\n"+paths.String()), edit("services/s200/main.go"), Ask},
	} {
		for i, p := range []*Policy{c.policy, withoutIndex(c.policy)} {
			b.Run(c.name+[]string{"/indexed", "/naive"}[i], func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if d := decide(p, c.action); d.Effect != c.want || len(d.Rules) != 1 {
						b.Fatalf("got %+v", d)
					}
				}
			})
		}
	}
}
