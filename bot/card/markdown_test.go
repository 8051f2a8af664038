package card

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
)

func drawn(source string) body {
	var s body
	s.markdown(whole, source)
	return s
}

// sketch writes blocks with their styles as tags, and code between fences.
func sketch(s body) string {
	var lines []string
	for _, part := range s {
		if part.Text != "" {
			lines = append(lines, "```"+part.Text+"```")
		}
		for _, row := range part.Rows {
			row.Line = slices.Clone(row.Line)
			for i, span := range row.Line {
				for _, style := range []struct {
					tag string
					on  bool
				}{{"code", span.Kind == Literal}, {"a", span.Kind == Address}, {"b", span.Bold}, {"i", span.Italic}, {"s", span.Struck}} {
					if style.on {
						row.Line[i].Text = fmt.Sprintf("<%s>%s</%[1]s>", style.tag, row.Line[i].Text)
					}
				}
			}
			lines = append(lines, row.String())
		}
	}
	return strings.Join(lines, "\n")
}

func TestMarkdownIsDrawnFromItsTree(t *testing.T) {
	for source, want := range map[string]string{
		"**Ship** *it* ~~now~~ with `make`":              "<b>Ship</b> <i>it</i> <s>now</s> with <code>make</code>",
		"# Plan\r\n\r\none\r\ntwo":                       "<b>Plan</b>\n\none\ntwo",
		"- a\n  - b\n    more\n- [x] c\n- [ ] d":         "• a\n  • b\n    more\n• ☑ c\n• ☐ d",
		"1. a\n1. b\n\ntext\n\n10. c\n20. d":             "1. a\n2. b\n\ntext\n\n10. c\n20. d",
		"1. Run\n   ```sh\n   make\n   ```\n2. Done":     "1. Run\n```make```\n2. Done",
		"+ added\n- removed":                             "• + added\n• - removed",
		"42.":                                            "42.",
		"> said\n> > twice":                              "> said\n> > twice",
		"a:\n  b: 1":                                     "a:\n  b: 1",
		"[docs](https://a.test/x \"Hi\")":                `docs (<a>https://a.test/x</a> "Hi")`,
		"[https://a.test](https://b.test)":               "https://a.test (<a>https://b.test</a>)",
		"[https://a.test](https://a.test)":               "<a>https://a.test</a>",
		"[https://a.test/[] unseen](https://a.test/[)":   "https://a.test/[] unseen (<a>https://a.test/%5B</a>)",
		"```DROPTABLE\nls\n```":                          "DROPTABLE\n```ls```",
		"a: 1\n---\nb: 2":                                "a: 1\n———\nb: 2",
		"Run rm x. It is *not* safe, so find *any* copy": "Run rm x. It is <i>not</i> safe, so find <i>any</i> copy",
		"![chart](https://a.test/c.png)":                 "Image: chart (<a>https://a.test/c.png</a>)",
		"See https://a.test/_x_y.":                       "See <a>https://a.test/_x_y</a>.",
		"```sh and more\nls\n```":                        "sh and more\n```ls```",
		"a\u202eb `c\u200dd`":                            `a\u202Eb <code>c\u200Dd</code>`,
		"| 名前 | n |\n|-|-:|\n| é | 100 |\n| a\\|b | 2 |": "```名前    n\n----  ---\né     100\na|b     2```",
		"| Host | Note |\n|-|-|\n| db1 | " + strings.Repeat("x", 40) + " |\n| db2 | ok | spare": "<b>Host:</b> db1\n<b>Note:</b> " + strings.Repeat("x", 40) +
			"\n\n<b>Host:</b> db2\n<b>Note:</b> ok | spare",
	} {
		if got := sketch(drawn(source)); got != want {
			t.Errorf("%q is drawn as\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestPlainTextKeepsEveryCharacter(t *testing.T) {
	for _, text := range []string{
		"rm *.log a*b", "rm *.log old*", "snake_case_name", "__init__.py", `C:\Users\_x`, "key __MASKED__ and __MASKED_2__", "src/**/*.ts and lib/**/*.js",
		"2*3*4", "~/a and ~/b", "handlers[0](request)", "vector<std::string>", "<!-- hidden --> <b>bold</b>", "[a]: https://b.test@c.test 'title'",
		"&#x202E; &amp; &lt;", "make \\\nall", "[x](javascript:alert(1))", "#123", "* * * * *", "a\n=\nb",
		"rm *foo bar*", "May I rm -rf old *test*?", "find . -name *test*", "all files matching *test*", "skip '*test*'", "--exclude=*test*", "*_test*", "*test_*", "rm _a b_",
	} {
		if got := sketch(drawn(text)); got != text {
			t.Errorf("%q is drawn as %q", text, got)
		}
	}
}

// Each word is unique, so a word that is missing was hidden.
func TestNoWordOfADocumentIsHidden(t *testing.T) {
	marks := []string{
		"\n", "\n", "\n\n", " ", " ", "  ", "    ", "\t", "*", "**", "_", "~~", "`", "\n```\n", "\n~~~ a ", "[", "](", ")", "![", "]: ", "\"", "<", ">", "<!--", "-->",
		"\n- ", "\n+ ", "\n1. ", "\n7) ", "\n> ", "\n# ", "\n---\n", "|", "\n|-|-|\n", "\\", "&#x202E;", "\u202e", "\r", "https://a.test/", "[ ] ", "語",
	}
	unique := regexp.MustCompile(`w-\d+-w`)
	for seed := range uint64(4000) {
		random := rand.New(rand.NewPCG(seed, 2))
		var source strings.Builder
		for i := range 1 + random.IntN(40) {
			if source.WriteString(marks[random.IntN(len(marks))]); random.IntN(3) == 0 {
				fmt.Fprintf(&source, "w-%d-w", i)
			}
		}
		s := drawn(source.String())
		blocks, _ := s.preview()
		found := flaws(Card{Blocks: blocks}, false)
		for _, word := range unique.FindAllString(source.String(), -1) {
			if !strings.Contains(s.String(), word) {
				found = append(found, word+" is hidden")
			}
		}
		for _, part := range s {
			for _, row := range part.Rows {
				if slices.ContainsFunc(row.Line, func(s Span) bool { return s.Kind == Words || s.Kind == Link || s.URL != "" && s.URL != s.Text }) {
					found = append(found, "a span passes for ours, or hides its address")
				}
			}
		}
		if len(found) > 0 {
			t.Fatalf("%q is drawn as\n%s\n%s", source.String(), sketch(s), strings.Join(found, "\n"))
		}
	}
}

func TestAHostileDocumentGrowsOnlyLinearly(t *testing.T) {
	const size = review.MaxPlanText
	fill := func(piece string) string { return strings.Repeat(piece, size/len(piece)) }
	for name, source := range map[string]string{
		"quotes": fill(">") + " a", "lists": fill("- ") + "a", "emphasis": fill("*a "), "brackets": fill("[a]("), "styles": fill("**a** b\n\n"),
		"one word": fill("a"), "entries": fill("1. a\n"), "deep entries": fill(strings.Repeat("> ", 15) + "a\n"),
		"a long heading": "|" + strings.Repeat("h", size/2) + "|b|\n|-|-|\n" + strings.Repeat("|a|b|\n", size/12),
	} {
		r := &review.Review{ID: sampleID, Version: 1, Kind: review.KindPlan, Status: review.StatusOpen, Plan: &review.Plan{Markdown: source}}
		v := Read(r, web())
		if found := append(flaws(v.Card(), false), flaws(*v.fullView().page(1, ""), true)...); len(found) > 0 || v.missing == 0 {
			t.Errorf("%s: %d characters are left out: %s", name, v.missing, found)
		}
		if grown := len(v.subject.String()); grown > 10*size {
			t.Errorf("%s: grew to %d bytes", name, grown)
		}
	}
}
