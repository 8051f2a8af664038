package web

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/microcosm-cc/bluemonday"

	parsed "github.com/countersign-bot/countersign/review/markdown"
)

func referenceSanitizer() *bluemonday.Policy {
	policy := bluemonday.NewPolicy()
	policy.AllowElements(markdownElements...)
	policy.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	policy.AllowAttrs("href").Matching(regexp.MustCompile(`^https?://`)).OnElements("a")
	policy.AllowURLSchemes("http", "https")
	return policy.RequireNoFollowOnLinks(true).RequireNoReferrerOnLinks(true)
}

// mixtures are seeded strings made of the pieces.
func mixtures(pieces ...string) []string {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]string, 3000)
	for i := range all {
		for range 1 + random.IntN(12) {
			all[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return all
}

func TestTheAllowlistDrawsMarkdownAsBluemondayDoes(t *testing.T) {
	reference := referenceSanitizer()
	for _, document := range mixtures(
		"\n", "\n\n", " ", "word", "### ", "7. ", "- ", "> ", "`", "\n```go\n", "**", "~~", "\n---\n", "\n|a|b|\n|:-|-:|\n", "|", "  \n", `"`, "'", "&", "&#x3c;", `\`,
		"<script>", "[a](https://example.com/é?a=1&b=2)", "[a](javascript:alert(1))", "![a](<http://a b> 't')", "[a](//example.com)", "[a](HTTP://A)",
		"[a](http://%zz)", " <https://example.com> ", " <ann@example.com> ", " www.example.com ", " ftp://example.com ",
	) {
		var rendered bytes.Buffer
		tree, _ := parsed.Parse([]byte(document))
		if err := renderTree(&rendered, []byte(document), tree); err != nil {
			t.Fatal(err)
		}
		if want, got := reference.Sanitize(rendered.String()), keepAllowed(&rendered); got != want {
			t.Fatalf("%q:\ngot  %q\nwant %q", document, got, want)
		}
	}
}

func TestTheAllowlistLeavesNothingForBluemondayToTakeOut(t *testing.T) {
	reference := referenceSanitizer()
	for _, hostile := range mixtures(
		"<", ">", "</", "/>", `"`, " ", "p", "a", "text", "<p", "<a", "<ol", "</a>", "<script>", "</script>", "<style>", "<svg>", "<textarea>", "<plaintext>",
		"<img src=x>", "<!--", "-->", "<![CDATA[", "<!DOCTYPE p>", " onclick=x", " style=x", " start=3", " start=x", " rel=opener", " target=_top", "&lt;",
		" href=https://example.com", " href=javascript:x", ` href="&#106;avascript:x"`, " href=data:x", `<a href="http://a/'onclick='x">`,
	) {
		if got := keepAllowed(strings.NewReader(hostile)); reference.Sanitize(got) != got {
			t.Fatalf("%q became %q, which bluemonday would make %q", hostile, got, reference.Sanitize(got))
		}
	}
}
