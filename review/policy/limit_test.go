package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

func limitedRule(match, limit string) string {
	return "default: allow\nrules:\n  - name: capped\n    match: {" + match + "}\n    effect: allow\n    limit: " + limit + "\n"
}

// charged says what an action costs under one limit, or why that is not known.
func charged(t *testing.T, source string, a action.Action) string {
	t.Helper()
	p, err := policy.Parse([]byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	d := p.Decide(policy.Input{Agent: "a", Workspace: "/w", Action: a})
	switch {
	case d.Charges == nil:
		return "nothing"
	case d.Charges[0].Problem == "":
		return strings.TrimSpace(d.Charges[0].Amount.String() + " " + d.Charges[0].Key)
	case d.Effect != policy.Ask || d.Settleable():
		t.Errorf("%+v can't be counted, but does not go to people: %+v", a, d)
	}
	return d.Charges[0].Problem
}

func TestALimitIsReadAsPeopleWriteIt(t *testing.T) {
	p, err := policy.Parse([]byte(limitedRule("tool: refund", "{Sum: action.input.cents, max: 1_000.50, per: 1d 12H, by: action.input.order}")), nil)
	if err != nil {
		t.Fatal(err)
	}
	if l := p.Limits()[0]; l.Per != 36*time.Hour || l.String() != "a total of 1000.5 in cents per 36 hours, for each order" {
		t.Errorf("got %s", l)
	}
}

func TestABadLimitNamesItsLineAndCause(t *testing.T) {
	for limit, want := range map[string]string{
		"":                          "line 6: this limit has no max",
		"5":                         "line 6: limit must hold keys and values",
		"{max: 5}":                  "line 6: this limit has no per",
		"{max: 0, per: 1h}":         `line 6: max cannot be "0"`,
		"{max: -1, per: 1h}":        "line 6: max is negative",
		"{max: .nan, per: 1h}":      "line 6: max is no number",
		"{max: 1e400, per: 1h}":     "line 6: max has more than 30 digits",
		"{max: 1.5, per: 1h}":       "line 6: this limit counts calls",
		"{max: 1, per: 0s}":         `line 6: per cannot be "0s"`,
		"{max: 1, per: -1d}":        `line 6: per cannot be "-1d"`,
		"{max: 1, per: 367d}":       "from 1s to 366d",
		"{max: 1, per: day}":        `line 6: per cannot be "day"`,
		"{max: 1, pre: 1h}":         `Did you mean "per"?`,
		"{sum: cents}":              `line 6: sum cannot be "cents"`,
		"{sum: action.command}":     `line 6: sum cannot be "action.command"`,
		`{by: "action.input.a[0]"}`: `line 6: by cannot be "action.input.a[0]"`,
	} {
		if _, err := policy.Parse([]byte(limitedRule("tool: refund", limit)), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("limit: %s gives %v, want %q", limit, err, want)
		}
	}
	asking := strings.Replace(limitedRule("tool: refund", "{max: 1, per: 1h}"), "effect: allow", "effect: ask", 1)
	if _, err := policy.Parse([]byte(asking), nil); err == nil || !strings.Contains(err.Error(), `line 3: rule "capped" has a limit, but its effect is ask`) {
		t.Errorf("a limit on an ask rule gives %v", err)
	}
	many := "rules:\n"
	for i := range 101 {
		many += fmt.Sprintf("  - {name: r%d, match: {}, effect: allow, limit: {max: 1, per: 1h}}\n", i)
	}
	if _, err := policy.Parse([]byte(many), nil); err == nil || !strings.Contains(err.Error(), "line 102: more than 100 rules have a limit") {
		t.Errorf("101 limits give %v", err)
	}
}

func TestWhatAValueCosts(t *testing.T) {
	source := limitedRule("tool: refund", "{sum: action.input.n, by: action.input.k, max: 1e25, per: 1h}")
	for input, want := range map[string]string{
		`{"n":0.10,"k":"A-1"}`:                    "0.1 a-1",
		`{"n":9007199254740993,"k":" Ａ-1\u200b"}`: "9007199254740993 a-1",
		`{"n":-0,"k":5.0}`:                        "0 5",
		`{"n":25e-1,"k":"05"}`:                    "2.5 5",
		`{"n":1,"k":true}`:                        "1 true",
		`{"n":-1e-9,"k":1}`:                       "action.input.n is negative",
		`{"n":"5","k":1}`:                         "action.input.n is no number",
		`{"n":"NaN","k":1}`:                       "action.input.n is no number",
		`{"n":[1],"k":1}`:                         "action.input.n is no number",
		`{"n":1e400,"k":1}`:                       "action.input.n has more than 30 digits",
		`{"n":1e-999999999,"k":1}`:                "action.input.n has more than 30 digits",
		`{"N":1,"k":1}`:                           "action.input.n is missing",
		`{"n":1,"N":900,"k":1}`:                   "action.input.n is missing, or given twice",
		`{"n":1,"n":900,"k":1}`:                   "action.input.n is missing, or given twice",
		`{"n":1}`:                                 "action.input.k is missing",
		`{"n":1,"k":null}`:                        "action.input.k is missing",
		`{"n":1,"k":" "}`:                         "action.input.k is missing",
		`{"n":1,"k":["A-1"]}`:                     "action.input.k is not a single value",
	} {
		if got := charged(t, source, action.Action{Kind: action.Tool, Tool: "refund", Input: []byte(input)}); got != want && (want[0] != 'a' || !strings.HasPrefix(got, want)) {
			t.Errorf("%s costs %q, want %q", input, got, want)
		}
	}
}

func TestOtherPlacesThatHoldAnAmount(t *testing.T) {
	post := func(url, body string) action.Action {
		return action.Action{Kind: action.HTTP, Method: "POST", URL: url, Body: body, Headers: map[string]string{"Content-Type": "application/x-www-form-urlencoded"}}
	}
	tool := func(input string) action.Action {
		return action.Action{Kind: action.Tool, Tool: "t", Input: []byte(input)}
	}
	for _, c := range []struct {
		place string
		a     action.Action
		want  string
	}{
		{"action.form.n", post("https://pay.test/", "n=12.50"), "12.5"},
		{"action.form.n", post("https://pay.test/", "n=1&n=900"), "action.form.n is missing, or given twice"},
		{"action.query.n", post("https://pay.test/?n=0x10", ""), "action.query.n is no number"},
		{"action.json.a.n", post("https://pay.test/", `{"a": {"n": 7 }}`), "7"},
		{"action.input.max_tokens", tool(`{"max_tokens":128000}`), "128000"},
		{"action.input.tokens", tool(`{"tokens":128000}`), "128000"},
		{"action.input.password", tool(`{"password":12345678}`), "action.input.password looks like a secret, which a total would give away"},
	} {
		if got := charged(t, limitedRule("", "{sum: "+c.place+", max: 1e9, per: 1h}"), c.a); got != c.want {
			t.Errorf("%s of %+v is %q, want %q", c.place, c.a, got, c.want)
		}
	}
}

func TestEachRunOfACommandCounts(t *testing.T) {
	const unknown = "it is not known how often the command would run"
	for command, want := range map[string]string{
		"deploy a":                                "1",
		"deploy a > log":                          "1",
		"deploy deploy a":                         "1",
		"deploy $X":                               "1",
		"timeout 5 deploy a":                      "1",
		"/usr/bin/deploy a":                       "1",
		"deploy a && ls; deploy a":                "2",
		"for e in a b c; do deploy $e; done":      "3",
		"for e in a b; do ls; done; deploy a":     "1",
		"while true; do ls; done; deploy a":       "1",
		"ls && echo deploy a":                     "nothing",
		"while true; do deploy a; done":           unknown,
		"until deploy a; do sleep 1; done":        unknown,
		`for f in *.yml; do deploy "$f"; done`:    unknown,
		"for i in $(seq 9); do deploy a; done":    unknown,
		"for ((;;)); do deploy a; done":           unknown,
		"read x; for e in a b; do deploy a; done": unknown,
		"f() { deploy a; }; f; f":                 unknown,
		"seq 9 | xargs -n1 deploy":                unknown,
		"deploy a; seq 9 | xargs -n1 deploy":      unknown,
		`find . -exec deploy {} \;`:               unknown,
		"sh -c 'deploy a'":                        unknown,
		"repeater 9 deploy a":                     unknown,
		"watch deploy a":                          unknown,
	} {
		if got := charged(t, limitedRule(`command: "deploy *"`, "{max: 9, per: 1h}"), action.Action{Kind: action.Shell, Command: command}); got != want {
			t.Errorf("%s costs %q, want %q", command, got, want)
		}
	}
	for command, want := range map[string]string{
		"for i in {1..5}; do curl https://pay.test/; done": unknown,
		"curl https://pay.test/a https://other.test/":      "1",
		"make && curl https://other.test/":                 "nothing",
		"seq 9 | xargs -I{} curl https://pay.test/":        unknown,
	} {
		if got := charged(t, limitedRule("host: pay.test", "{max: 9, per: 1h}"), action.Action{Kind: action.Shell, Command: command}); got != want {
			t.Errorf("%s costs %q, want %q", command, got, want)
		}
	}
}

func TestALimitCountsWhatItsConditionTakesInOrFailsOn(t *testing.T) {
	source := limitedRule("tool: refund", "{max: 9, per: 1h}") + "    when: action.input.cents <= 50\n"
	for input, want := range map[string]string{`{"cents":50}`: "1", `{"cents":51}`: "nothing", `{}`: "action.input.cents is missing"} {
		if got := charged(t, source, action.Action{Kind: action.Tool, Tool: "refund", Input: []byte(input)}); got != want {
			t.Errorf("%s costs %q, want %q", input, got, want)
		}
	}
}
