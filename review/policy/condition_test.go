package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func ruleWhen(effect Effect, when string) string {
	return fmt.Sprintf("  - {name: guard, effect: %s, reason: It matched, when: %q}\n", effect, when)
}

func TestConditionsReadTheLargestActions(t *testing.T) {
	filled := func(unit string) string { return strings.Repeat(unit, (action.MaxBytes-100)/len(unit)) }
	file := func(text string) action.Action {
		return action.Action{Kind: action.Edit, Path: "a.txt", Current: text, Proposed: text}
	}
	prose := filled("a line of plain words\n")
	words := `"` + strings.Join(strings.Fields(strings.Repeat("Qa Qb Qc Qd Qe Qf Qg Qh ", 5)), `", "`) + `", "needle"`
	for _, c := range []struct {
		when        string
		clean, with action.Action
	}{
		{`action.proposed.matches("-----BEGIN (RSA |EC |OPENSSH )?PRIVATE KEY-----|AKIA[0-9A-Z]{16}|needle")`, file(prose), file(prose + "needle")},
		{`action.proposed.contains("` + strings.Repeat("long ", 200) + `") || action.current.upperAscii().lowerAscii().contains("needle")`, file(prose), file(prose + "NEEDLE")},
		{`[` + words + `].exists(w, action.proposed.contains(w))`, file(prose), file(prose + "needle")},
		{`action.proposed.split("\n").exists(line, line.trim().startsWith("needle"))`, file(filled("\n")), file(filled("\n") + " needle")},
		{`action.input.l.filter(n, n > 0).exists(n, n > 5)`, tool("x", `{"l":[`+filled("1,")+`1]}`), tool("x", `{"l":[`+filled("1,")+`9]}`)},
		{`action.body.matches("[a-z]+=needle(&|$)|some other rather long alternative")`, request("POST", "https://a.test", prose), request("POST", "https://a.test", prose+"a=needle")},
	} {
		p := mustParse(t, "rules:\n  - {name: all, match: {}, effect: allow}\n"+ruleWhen(Deny, c.when))
		if d := decide(p, c.clean); d.Effect == Deny {
			t.Errorf("%.60s, where it is false: %s", c.when, d.Reason)
		}
		if d := decide(p, c.with); d.Effect != Deny || d.Reason != "It matched." {
			t.Errorf("%.60s, where it is true: %s, %s", c.when, d.Effect, d.Reason)
		}
	}
}

func TestAFailedConditionSaysSoAndQuotesNothing(t *testing.T) {
	const secret = "hunter2"
	long := `{"l":[1` + strings.Repeat(",1", 5000) + `],"text":"` + strings.Repeat("a", 50_000) + `"}`
	for _, c := range []struct {
		when   string
		action action.Action
		why    string
	}{
		{"action.input.amount > 5", tool("x", `{}`), "action.input.amount is missing"},
		{"action.input.amount > 5", tool("x", `{"amount":"`+secret+`"}`), "not of the type"},
		{"action.input[action.input.k] == 1", tool("x", `{"k":"`+secret+`"}`), "is missing"},
		{"timestamp(action.input.k) > timestamp(0)", tool("x", `{"k":"`+secret+`"}`), "can't be converted"},
		{"'a'.matches(action.input.k)", tool("x", `{"k":"(`+secret+`"}`), "can't be converted"},
		{"action.input.k", tool("x", `{"k":"`+secret+`"}`), "neither true nor false"},
		{"action.query.dry == '1'", request("POST", "https://a.test/?dry=1&dry="+secret, ""), "given more than once"},
		{"action.input.l.all(a, action.input.l.all(b, a == b))", tool("x", long), "too much work"},
		{"action.input.l.exists(a, action.input.text.contains('b'))", tool("x", long), "too much work"},
		{"action.input.l.exists(a, 2 in action.input.l)", tool("x", long), "too much work"},
	} {
		for effect, want := range map[Effect]Effect{Deny: Deny, Ask: Ask, Allow: Ask} {
			d := decide(mustParse(t, "rules:\n"+ruleWhen(effect, c.when)), c.action)
			if d.Effect != want || !strings.Contains(d.Reason, `rule "guard" could not be evaluated`) || !strings.Contains(d.Reason, c.why) ||
				strings.Contains(d.Reason, "It matched") || strings.Contains(d.Reason, secret) {
				t.Errorf("%s when %s: got %s, %q", effect, c.when, d.Effect, d.Reason)
			}
		}
	}
}

func TestAMatchAndAFailureAreToldApart(t *testing.T) {
	p := mustParse(t, "rules:\n  - {name: tools, match: {kind: tool}, effect: ask}\n"+ruleWhen(Ask, "action.input.amount > 5"))
	const want = `Rule "tools" asks for approval of this. The condition of rule "guard" could not be evaluated: action.input.amount is missing. In doubt, that rule asks.`
	if d := decide(p, tool("x", `{}`)); d.Reason != want || len(d.Rules) != 2 {
		t.Errorf("got %q from %v", d.Reason, d.Rules)
	}
}
