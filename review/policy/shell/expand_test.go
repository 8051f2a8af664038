package shell_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// author writes harmless scripts that set variables and show words. Each show starts with a number of its own.
type author struct {
	*rand.Rand
	shows int
}

func (a *author) pick(items ...string) string { return items[a.IntN(len(items))] }

func (a *author) word() string {
	var word string
	for range 1 + a.IntN(2) {
		word += a.pick(`x`, `src/a.b.go`, `''`, `"two words"`, `'*'`, `\*`, `'{x,y}'`, `{x,y}`, `1..3`, `:h`, `:`, `/`, `=`, `'\x'`, `'$a'`, `$a`, `$b`, `$a`, `"$a"`, `"$b"`,
			`${a}`, `"${b}x"`, `{$a}`, `{$a,z}`, `${a%.go}`, `${a%%.*}`, `${a%.*}`, `${b##*/}`, `${b#*.}`, `${b#src}`, `"$PWD"`, `$(pwd)`, `$HOME`, `$(echo o)`, `${a:-d}`)
	}
	return word
}

func (a *author) statement(depth int) string {
	if depth == 0 || a.IntN(3) > 0 {
		if a.IntN(2) == 0 {
			return a.pick("a=", "b=") + a.word() + a.pick("", "", "", "", " b="+a.word(), " true", " :")
		}
		a.shows++
		return fmt.Sprintf("show %d %s %s", a.shows, a.word(), a.word())
	}
	form := a.pick("{ S; S; }", "{ S; S; }", "( S; S )", "{ true && S; }", "{ false && S || S; }", "{ S | cat; }", "{ true | S; }", "{ S & wait; }", "{ ! S; }",
		"if false; then S; elif true; then S; else S; fi", "if S; then S; fi", "for a in W W; do S; S; done", "for b in W; do S; break; S; done",
		"for c in 1 2; do S; true && continue; S; done", "while true; do S; break; done", "case x in y) S;; x) S;; esac", "{ { S; } < missing || S; }",
		"{ read a < /dev/null; S; }", "{ IFS=/; S; }", "{ : ${b:=set}; S; }")
	var text strings.Builder
	for i, r := range form {
		switch {
		case r == 'S' && form[i+1] != '=':
			text.WriteString(a.statement(depth - 1))
		case r == 'W':
			text.WriteString(a.word())
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

func TestKnownWordsAreWhatARealShellPasses(t *testing.T) {
	const home = "/nonexistent/ada"
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	a := &author{Rand: rand.New(rand.NewPCG(1, 2))}
	all := `show() { local IFS='|'; printf '%s\n' "$*"; }` + "\n"
	expected, unknown, scripts := map[string][]string{}, map[string]bool{}, map[string]string{}
	for range 400 {
		script := a.pick("", "a=src/a.b.go; ", "a=1..3 b=src/x.y; ", "a= b='p q'; ") + a.statement(2) + "; " + a.statement(2) + "; " + a.statement(0)
		all += "( eval '" + strings.ReplaceAll(script, "'", `'\''`) + "' )\n" // zsh can't parse them all.
		commands, err := shell.Expand(script, shell.Dirs{Known: []string{dir}})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range commands {
			if len(c.Words) == 0 || c.Words[0].Text != "show" {
				continue
			}
			var texts []string
			id := c.Words[1].Text
			for _, word := range c.Words[1:] {
				texts = append(texts, strings.ReplaceAll(word.Text, "~", home))
				unknown[id] = unknown[id] || word.Open || word.Glob
			}
			expected[id], scripts[id] = append(expected[id], strings.Join(texts, "|")), script
		}
	}
	file := filepath.Join(dir, "samples")
	if err := os.WriteFile(file, []byte(all+"true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bash", "zsh"} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(name); err != nil {
				t.Skip(err)
			}
			run := exec.CommandContext(t.Context(), name, file)
			run.Dir, run.Env = dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "a=inherited"}
			out, err := run.Output()
			if err != nil {
				t.Fatal(err)
			}
			compared := 0
			for line := range strings.Lines(string(out)) {
				line = strings.TrimSuffix(line, "\n")
				if id, _, _ := strings.Cut(line, "|"); !unknown[id] {
					if compared++; !slices.Contains(expected[id], line) {
						t.Errorf("%s\npassed %q, but we expected one of %q", scripts[id], line, expected[id])
					}
				}
			}
			if compared < 100 {
				t.Errorf("only %d commands were known", compared)
			}
		})
	}
}
