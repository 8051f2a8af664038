package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func problemsOf(source string) Problems {
	_, err := ParseNew([]byte(source), testPlatforms)
	problems, _ := errors.AsType[Problems](err)
	return problems
}

// documentedPolicies are the starter, the examples, and each block of the policy's manual that is a whole policy.
func documentedPolicies(t *testing.T) []string {
	files, _ := filepath.Glob("../../docs/examples/*.yaml")
	sources := []string{string(Starter(dataDir))}
	for _, file := range append(files, "../../docs/policy.md") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Ext(file) == ".yaml" {
			sources = append(sources, string(text))
		}
		for _, block := range strings.Split(string(text), "```yaml\n")[1:] {
			if block, _, _ = strings.Cut(block, "```"); problemsOf(block) == nil {
				sources = append(sources, block)
			}
		}
	}
	return sources
}

// Some shifts leave a valid policy, and after some, moving a neighbour mends the file as well.
func TestAShiftedLineIsBlamed(t *testing.T) {
	var refused, exact, near int
	for _, source := range documentedPolicies(t) {
		lines := strings.Split(source, "\n")
		for i, line := range lines {
			if text := strings.TrimSpace(line); text == "" || text[0] == '#' {
				continue
			}
			for _, shifted := range []string{" " + line, "  " + line, "\t" + line, strings.TrimPrefix(line, " "), strings.TrimPrefix(line, "  ")} {
				lines[i] = shifted
				plain := strings.Join(lines, "\n")
				problems := problemsOf(plain)
				if lines[i] = line; problems == nil {
					continue
				}
				blamed := problems[0].Line
				if refused++; blamed == i+1 {
					exact++
				} else {
					t.Logf("%q on line %d: %s", shifted, i+1, problems[0])
				}
				if max(blamed-i-1, i+1-blamed) <= 1 {
					near++
				}
				if refused%5 != 0 {
					continue
				}
				if saved := problemsOf("\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n")); len(saved) == 0 || saved[0].Line != blamed {
					t.Errorf("%q on line %d, with a BOM and CRLF: %v", shifted, i+1, saved)
				}
			}
		}
	}
	t.Logf("of %d refused files, %d were blamed on the shifted line, and %d within one line of it", refused, exact, near)
	if refused < 500 || exact*100 < refused*97 {
		t.Error("that is too few")
	}
}

func TestSyntaxProblemsNameTheirLine(t *testing.T) {
	const head = "default: ask\nrules:\n  - name: a\n    match:\n      command:\n        - git push *\n"
	for source, want := range map[string]string{
		head + "        - git tag *\n     effect: deny\n":   "line 8: this is not valid YAML: the line is indented by 5 spaces. Indent it by 4 spaces.",
		head + "        - git tag *\n\teffect: deny\n":      "line 8: this is not valid YAML: the line is indented with a tab. Indent with spaces, not tabs: this line by 4 spaces.",
		head + "          - git tag *\n    effect: deny\n":  "line 7: YAML takes this line for the rest of the value above it",
		head + "      effect: deny\n":                       "line 7: unknown key \"effect\"",
		head + "        - *.sh\n    effect: deny\n":         "line 7: this is not valid YAML",
		head + "        - *tag\n    effect: deny\n":         "line 7: this is not valid YAML: unknown anchor",
		head + "    effect: \"deny\" now\n    reason: No\n": "line 7: this is not valid YAML",
		head + "    when: 'a\n    effect: deny\n":           "line 7: this is not valid YAML",
		head + "      path: [a, b\n    effect: deny\n":      "line 7: this is not valid YAML",
		// A second fault does not hide the first.
		head + "     effect: deny\n  - name: b\n    match: {}\n    efect: ask\n": "line 7: this is not valid YAML: the line is indented by 5",
		head + "     effect: deny\n  - name: b\n    match: {}\n   effect: ask\n": "line 7: this is not valid YAML",
	} {
		if problems := problemsOf(source); len(problems) == 0 || !strings.HasPrefix(problems[0].String(), want) {
			t.Errorf("%s\ngot %v, want %s", source, problems, want)
		}
	}
}

// What is in force keeps its meaning, whatever a new file would be refused for.
func TestAStoredPolicyWithAFoldedItemStillParses(t *testing.T) {
	mustParse(t, "rules:\n- name: a\n  effect: deny\n  match:\n    command:\n    - git push *\n      - git tag *\n")
}

func TestBlamingALineOfALargeFileIsBounded(t *testing.T) {
	var source strings.Builder
	source.WriteString("rules:\n")
	for i := 0; source.Len() < MaxBytes/2; i++ {
		fmt.Fprintf(&source, "  - name: rule-%d\n    match: {tool: t%[1]d}\n    effect: allow\n    reason: %s\n", i, strings.Repeat("Because. ", 50))
	}
	last := strings.Count(source.String(), "\n") + 2
	for fault, want := range map[string]string{"   match: {}\n    effect: ask\n": "indented by 3", "    match: \"a\" b\n": "did not find expected key"} {
		text, parsed := []byte(source.String()+"  - name: last\n"+fault), 0
		check := func(text []byte) Problems {
			parsed += len(text)
			_, problems := parseUnstored(text, testPlatforms)
			return problems
		}
		got := blameIndentation(text, check(text), check)[0]
		if got.Line != last || !strings.Contains(got.Cause, want) || parsed > trialBytes+2*len(text) {
			t.Errorf("got %s after parsing %d bytes, want line %d: %s", got, parsed, last, want)
		}
	}
}
