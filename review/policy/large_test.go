package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func large(method string, b action.LargeBody) action.Action {
	return action.Action{Kind: action.HTTP, Method: method, URL: "https://api.example.com/v1/notes", LargeBody: &b}
}

func TestAConditionOnALargeBodyNeverLetsItPass(t *testing.T) {
	searched := large("POST", action.LargeBody{Size: 2 << 20, SHA256: "ab", Start: `{"amount": 1}`})
	for _, when := range []string{
		`action.body.contains("x")`, `action.body == ""`, `size(action.body) > 100`, `action.json.amount < 100`, `action.form.a == "b"`,
		`has(action.json)`, `has(action.json.amount)`, `has(action.body) && action.body != ""`, `"json" in action`, `size(action) > 3`,
		`action["js" + "on"].amount < 100`, `action.exists(name, name == "form")`, `[action].all(a, has(a.json))`,
		`(has(action.json) ? 1 : 2) == 2`, `action.method == "POST" && has(action.form)`,
	} {
		for _, when := range []string{when, "!(" + when + ")"} {
			for effect, want := range map[Effect]Effect{Allow: Ask, Ask: Ask, Deny: Deny} {
				rules := fmt.Sprintf("rules:\n  - {name: r, match: {host: api.example.com}, when: '%s', effect: %s}\n", when, effect)
				if effect != Allow {
					rules += "  - {name: all, match: {host: api.example.com}, effect: allow}\n"
				}
				if d := decide(mustParse(t, "default: ask\n"+rules), searched); d.Effect != want || !strings.Contains(d.Reason, "too large for the rules") {
					t.Errorf("%s when %s: got %s (%s)", effect, when, d.Effect, d.Reason)
				}
			}
		}
	}
}

func TestAConditionThatNeedsNoBodyHoldsForALargeOne(t *testing.T) {
	p := mustParse(t, `
default: ask
rules:
  - {name: notes, match: {host: api.example.com}, when: 'action.path.endsWith("/notes") || action.json.ok', effect: allow}
  - {name: puts, match: {host: api.example.com}, when: 'action.json.amount > 5 && action.method == "PUT"', effect: deny}
`)
	wantEffect(t, p, Allow, large("POST", action.LargeBody{}))
	wantEffect(t, p, Deny, large("PUT", action.LargeBody{}))
}

func TestALimitCannotSumALargeBody(t *testing.T) {
	p := mustParse(t, `
default: ask
rules:
  - {name: notes, match: {host: api.example.com}, effect: allow, limit: {sum: action.json.cents, max: 100, per: 1h}}
`)
	d := decide(p, large("POST", action.LargeBody{SHA256: "ab", Start: `{"cents": 1}`}))
	if d.Effect != Ask || len(d.Overruns) != 1 || !strings.Contains(d.Overruns[0].Problem, "too large") {
		t.Errorf("got %+v", d)
	}
}

func TestALargeBodyPassesUnreadOnlyWhereNoSecretCouldHoldIt(t *testing.T) {
	for rules, want := range map[string]Effect{
		"default: allow": Ask,
		"default: ask\nrules: [{name: r, match: {kind: http, path: /v1/notes}, effect: allow}]":                      Ask,
		"default: ask\nrules: [{name: r, match: {kind: http, path: /v1/notes}, effect: allow, past_boundary: true}]": Allow,
		"default: deny\nrules: [{name: r, match: {host: api.example.com}, effect: allow}]":                           Allow,
	} {
		p := mustParse(t, rules)
		wantEffect(t, p, want, large("POST", action.LargeBody{}))
		wantEffect(t, p, Ask, large("GET", action.LargeBody{}))
		wantEffect(t, p, Allow, large("POST", action.LargeBody{SHA256: "ab"}), large("GET", action.LargeBody{SHA256: "ab"}))
	}
}

func TestPaddingTurnsNoDenialByDefaultIntoAQuestion(t *testing.T) {
	p := mustParse(t, "default: deny\nrules: [{name: small, match: {host: api.example.com}, when: action.json.amount < 100, effect: ask}]")
	if d := decide(p, large("POST", action.LargeBody{SHA256: "ab"})); d.Effect != Deny || !strings.Contains(d.Reason, `Rule "small" may ask`) {
		t.Errorf("got %s (%s)", d.Effect, d.Reason)
	}
}
