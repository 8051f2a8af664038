package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const hostile = `"'></textarea></title><blink onclick=x>` + "\u202E\u200B`"

// fillWithHostileText puts it in every field that an agent controls.
func fillWithHostileText(w *world) {
	t, ctx, agent := w.t, w.t.Context(), w.hermes.Actor
	session := review.SessionInfo{ID: hostile, Turn: hostile, Device: hostile, Workspace: "/" + hostile, Intent: hostile, OSUser: hostile, StartedAs: hostile}
	testkit.Must(w.PutArtifact(ctx, agent, "note", hostile, review.ArtifactContent{
		Title: hostile, URL: "https://example.com/?" + hostile, Body: hostile + "\n\n[a](javascript:alert(1)) ![b](https://example.com/b.png) &#x202E;",
	}))(t)
	testkit.Must(w.Notify(ctx, agent, review.Notice{Title: hostile, Body: hostile, Session: hostile}))(t)
	question := review.Request{
		Question: hostile, Context: hostile, Choices: []string{hostile, "no"}, ChoiceNotes: map[string]string{hostile: hostile},
		LinkedType: "note", LinkedID: hostile, Session: session,
	}
	w.ask(question)
	testkit.Must(w.Answer(ctx, w.ana.Actor, w.ask(question), review.Ballot{Choice: hostile, Comment: hostile}))(t)
	first := w.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"a"}}})
	w.ask(review.Request{Kind: review.KindPlan, Question: hostile, Revises: first, Plan: &review.Plan{
		Targets: []string{hostile}, Steps: []string{hostile}, Validation: hostile, Rollout: hostile, Rollback: hostile,
	}})
	w.ask(review.Request{
		Kind: review.KindClarification, Question: "# " + hostile + "\n\n" + hostile, Attachments: []attachment.File{{Name: hostile, Data: []byte(hostile)}},
		Form: fmt.Appendf(nil, `{"properties": {%s: {"type": "string", "title": %[1]s, "description": %[1]s}, "b": {"oneOf": [{"const": "x", "title": %[1]s}]}}}`, testkit.Got(json.Marshal(hostile))),
	})
	testkit.Must(w.SendMessage(ctx, w.ana.Actor, "hermes", hostile, hostile))(t)
	pairs := map[string]string{hostile: hostile}
	for i, a := range []action.Action{
		{Kind: action.Tool, Tool: hostile, Server: hostile, Input: testkit.Must(json.Marshal(pairs))(t)},
		{Kind: action.Tool, Tool: hostile + "2"},
		{Kind: action.Shell, Command: hostile, Cwd: "/" + hostile, TargetVersion: hostile},
		{Kind: action.HTTP, Method: "POST", URL: "https://example.com/?q=<blink>", Headers: map[string]string{"X-Note": hostile}, Body: hostile},
		{Kind: action.Edit, Path: "/" + hostile, Current: hostile, Proposed: hostile + " " + hostile, ProposedProperties: pairs},
	} {
		a.Explanation = hostile
		verdict := testkit.Must(w.Submit(ctx, agent, review.ActionRequest{Action: a, Session: session}))(t)
		if i == 0 {
			testkit.Must(w.Answer(ctx, w.ana.Actor, verdict.ReviewID, review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantThread}))(t)
		}
	}
}

// crawl visits every page that links lead to. An attachment is no page.
func crawl(b browser, visit func(page)) {
	paths := []string{"/"}
	for i := 0; i < len(paths); i++ {
		p := b.get(paths[i]).expect(http.StatusOK)
		visit(p)
		for _, link := range elements(p.root, "a") {
			if path, _, _ := strings.Cut(value(link, "href"), "#"); strings.HasPrefix(path, "/") && !strings.Contains(path, "/attachments/") && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
}

func TestOnEveryPageAgentTextStaysTextAndNothingChanges(t *testing.T) {
	w := newWorld(t)
	fillWithHostileText(w)
	ana := w.as("Ana")
	recorded, showing := testkit.Must(w.Ledger().Seal(t.Context()))(t), 0
	crawl(ana, func(p page) {
		if strings.ContainsAny(p.source, "\u202E\u200B") {
			t.Errorf("%s holds an invisible character", p.Request.URL)
		}
		for _, n := range elements(p.root, "*") {
			_, styled := attribute(n, "style")
			_, scripted := attribute(n, "onclick")
			source, loads := attribute(n, "src")
			if n.Data == "blink" || n.Data == "style" || styled || scripted || strings.HasPrefix(value(n, "href"), "javascript") ||
				(loads || n.Data == "script") && !strings.HasPrefix(source, "/assets/") {
				t.Errorf("%s holds <%s %v>", p.Request.URL, n.Data, n.Attr)
			}
		}
		if strings.Contains(textOf(p.root), `<blink onclick=x>\u202E\u200B`) {
			showing++
		}
	})
	if showing < 18 {
		t.Errorf("only %d pages showed the text", showing)
	}
	if now := testkit.Must(w.Ledger().Seal(t.Context()))(t); now != recorded {
		t.Errorf("reading wrote %d events", now-recorded)
	}
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\n**bold**":                            "<h3>Title</h3>\n<p><strong>bold</strong></p>",
		"[https://bank.example](https://else.example)": `<p>https://bank.example (<a href="https://else.example" rel="nofollow noreferrer">https://else.example</a>)</p>`,
		"[a](javascript:x) [b](/signout)":              "<p>[a](javascript:x) [b](/signout)</p>",
		"![chart](https://a.example/c.png)":            `<p>chart (<a href="https://a.example/c.png" rel="nofollow noreferrer">https://a.example/c.png</a>)</p>`,
		"<!-- unseen --><b>x</b>":                      "<p>&lt;!-- unseen --&gt;&lt;b&gt;x&lt;/b&gt;</p>",
		"[unseen]: orders":                             "<p>[unseen]: orders</p>",
		"a&#x202E;b":                                   "<p>a&amp;#x202E;b</p>",
		"12. a\n47. b":                                 "<ul>\n<li>12. a</li>\n<li>47. b</li>\n</ul>",
		"1. a\n1. b":                                   "<ol>\n<li>a</li>\n<li>b</li>\n</ol>",
		"+ a\n- b":                                     "<ul>\n<li>+ a</li>\n</ul>\n<ul>\n<li>- b</li>\n</ul>",
	} {
		if got := strings.TrimSpace(string(testkit.Must(markdown(source))(t))); got != want {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestMarkdownKeepsTheMarksInPathsAndSums(t *testing.T) {
	for _, source := range []string{
		"Delete src/**/*.ts and lib/**/*.js", "rm -rf build/*/tmp/*", "*/tmp/*", "**/*.ts or **/*.js", "test_*.go and foo_*.go", "*.go and *.md",
		"Edit __init__.py and __main__", "Pay 2*3*4", "~5~10 hosts", "cp ~/a b~", "handlers[0](request)", `C:\Users\ann\.ssh\*.pub on \\server\share`,
	} {
		if got := strings.TrimSpace(string(testkit.Must(markdown(source))(t))); got != "<p>"+source+"</p>" {
			t.Errorf("%q became %s", source, got)
		}
	}
	const prose = "**Files:** (*one*), _two_. **`a`**: ~~old~~ **/api/users** ***all***. 这是**重点**内容"
	const want = "<p><strong>Files:</strong> (<em>one</em>), <em>two</em>. <strong><code>a</code></strong>: <del>old</del> " +
		"<strong>/api/users</strong> <em><strong>all</strong></em>. 这是<strong>重点</strong>内容</p>\n"
	if got := string(testkit.Must(markdown(prose))(t)); got != want {
		t.Errorf("prose became %s", got)
	}
}

func TestTangledMarkdownIsShownAsPlainText(t *testing.T) {
	documents := []string{strings.Repeat("|a", 200) + "\n" + strings.Repeat("|-", 200) + "\n" + strings.Repeat("a\n", 200)}
	for _, unit := range []string{">", "- ", "1. ", "[a](", "_a*"} {
		documents = append(documents, strings.Repeat(unit, review.MaxArtifactBody/len(unit)))
	}
	for _, document := range documents {
		if got := string(testkit.Must(markdown(document))(t)); got != "<pre>"+strings.ReplaceAll(document, ">", "&gt;")+"</pre>" {
			t.Errorf("%.20q became %.40q", document, got)
		}
	}
	section := "## Part\n\nSome **bold** text, `code` and [a link](https://example.com).\n\n- one\n  - two\n\n" + strings.Repeat("-", 80) + "\n\n|a|b|\n|-|-|\n|1|2|\n\n"
	if drawn := testkit.Must(markdown(strings.Repeat(section, review.MaxArtifactBody/len(section))))(t); strings.HasPrefix(string(drawn), "<pre>") {
		t.Error("an ordinary document of the largest size counts as tangled")
	}
}

func TestADiffNumbersItsLinesAndMarksChangedWords(t *testing.T) {
	view := newDiffView(action.Diff("f", "a\n-- x\nlimit = 100 ms\n", "a\n++ y\nlimit = 150 ms\n"))
	want := []diffLine{
		{Kind: lineHeading, Lead: "@@ -1,3 +1,3 @@"}, {Old: 1, New: 1, Lead: "a"},
		{Kind: lineRemoved, Old: 2, Lead: "-- x"}, {Kind: lineRemoved, Old: 3, Lead: "limit = ", Changed: "100", Tail: " ms"},
		{Kind: lineAdded, New: 2, Lead: "++ y"}, {Kind: lineAdded, New: 3, Lead: "limit = ", Changed: "150", Tail: " ms"},
	}
	if !slices.Equal(view.Lines, want) {
		t.Errorf("lines: %+v", view.Lines)
	}
}

func TestEachSideOfADiffShowsItsOwnText(t *testing.T) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{"", "a", "a é", "a è", "-- a", "++ a", "@@ -1 +1 @@", `\ a`}))
	rapid.Check(t, func(t *rapid.T) {
		before, after := append(lines.Draw(t, "before"), ""), append(lines.Draw(t, "after"), "")
		view := newDiffView(action.Diff("f", strings.Join(before, "\n"), strings.Join(after, "\n")))
		for _, pair := range view.Pairs() {
			left, right := pair.Left, pair.Right
			if left.Old > 0 && left.Lead+left.Changed+left.Tail != before[left.Old-1] || right.New > 0 && right.Lead+right.Changed+right.Tail != after[right.New-1] {
				t.Fatalf("row %+v", pair)
			}
		}
		if view.Added-view.Removed != len(after)-len(before) {
			t.Fatalf("+%d −%d", view.Added, view.Removed)
		}
	})
}

func TestADiffTooLongForATableIsShownWhole(t *testing.T) {
	unified := action.Diff("f", "", strings.Repeat("a\n", maxDiffRows)+"last\n")
	if view := newDiffView(unified); view.Plain != unified || view.Lines != nil || view.Added != maxDiffRows+1 {
		t.Errorf("%d rows, %d added", len(view.Lines), view.Added)
	}
}

func TestRelativeTimes(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for offset, want := range map[time.Duration]string{
		-59 * time.Second: "just now", -time.Minute: "1m ago", -140 * time.Minute: "2h ago", -3 * day: "3d ago",
		-45 * day: "15 Jan 2026", 30 * time.Second: "in 30s", 4 * time.Hour: "in 4h",
	} {
		if got := relative(now.Add(offset), now); got != want {
			t.Errorf("%v: %q, want %q", offset, got, want)
		}
	}
}
