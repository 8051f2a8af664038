package policy

import (
	"strings"
	"testing"
)

func TestRulesAreAddedToEveryLayout(t *testing.T) {
	const entry, other = "- {name: added, match: {command: make docs}, effect: allow}", "{name: a, match: {tool: a}, effect: deny}"
	for _, source := range append(documentedPolicies(t),
		"default: ask", "rules:\n", "rules: # None yet.\ndefault: ask\n", "Rules: []\n", "rules: ~\n", "rules: ["+other+"]\n", "rules:\n  [\n"+other+",\n]\n",
		"rules:\n- "+other+"\n\n# About teams.\nteams: {}\n", "  default: ask\n  rules:\n      - "+other, "---\ndefault: ask\n...\n",
		"rules:\n- name: a\n  match: {tool: a}\n  effect: deny\n  reason: |\n    No.\n    # Really.\n",
	) {
		extended, err := AddRules(source, []string{entry})
		if err != nil || problemsOf(extended) != nil {
			t.Errorf("%s\ngave\n%s\n%v %v", source, extended, err, problemsOf(extended))
			continue
		}
		if got, want := len(mustParse(t, extended).Rules()), len(mustParse(t, source).Rules())+1; got != want || strings.Count(extended, "#") != strings.Count(source, "#") {
			t.Errorf("%s\nhas %d rules, want %d and every comment", extended, got, want)
		}
	}
	got, _ := AddRules("rules:\n  - "+other+"\n\n# Last.\ndefault: ask\n", []string{entry})
	if want := "rules:\n  - " + other + "\n  " + entry + "\n\n# Last.\ndefault: ask\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}
