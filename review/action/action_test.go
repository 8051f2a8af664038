package action_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/countersign-bot/countersign/review/action"
)

type entries = map[string]string

func tool(input string) action.Action {
	return action.Action{Kind: action.Tool, Tool: "refund", Input: json.RawMessage(input)}
}

func post(body string, headers entries) action.Action {
	return action.Action{Kind: action.HTTP, Method: "POST", URL: "https://api.example.com/v1/refunds", Body: body, Headers: headers}
}

func shell(command string, needs ...string) action.Action {
	return action.Action{Kind: action.Shell, Command: command, Needs: needs}
}

func with(a action.Action, change func(*action.Action)) action.Action {
	change(&a)
	return a
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestValidActions(t *testing.T) {
	for _, a := range []action.Action{
		shell("ls", "host", "network:api.example.com"), shell(strings.Repeat("x", action.MaxBytes)),
		tool(""), tool(`{"a":{"a":1},"A":2}`), tool(nested(64)), post("not JSON", entries{"Accept": "*/*"}),
		with(post("/w==", nil), func(a *action.Action) { a.BodyEncoding = "base64" }),
		{Kind: action.Edit, Path: "empty.txt", Cwd: "/srv"},
	} {
		if err := a.Validate(); err != nil {
			t.Errorf("%s: %v", a.Summary(), err)
		}
	}
}

func TestInvalidActionsNameTheFieldAndRepeatNoValue(t *testing.T) {
	for _, c := range []struct {
		action   action.Action
		want     string
		tooLarge bool
	}{
		{action.Action{Kind: "hunter2"}, "kind must be", false},
		{shell(" \n"), "command is required", false},
		{shell("ls\x00; hunter2"), "command holds a NUL", false},
		{shell("hunter2\xff"), "command is not UTF-8", false},
		{shell(strings.Repeat("x", action.MaxBytes+1)), "command has 1048577 bytes", true},
		{shell("ls", "hunter2"), "needs has an unknown need at position 1", false},
		{shell("ls", "host", "network:"), "needs has an unknown need at position 2", false},
		{with(shell("ls"), func(a *action.Action) { a.URL = "hunter2" }), "url does not belong", false},
		{with(shell("ls"), func(a *action.Action) { a.ReadOnlyHint = true }), "read_only_hint does not belong", false},
		{action.Action{Kind: action.Edit}, "path is required", false},
		{tool(`{"hunter2":1,"hunter\u0032":2}`), "a key is repeated", false},
		{tool(`{} {"hunter2":1}`), "more follows", false},
		{tool(`{"a":"\ud800"}`), "malformed", false},
		{tool(`{"a":hunter2}`), "malformed", false},
		{tool(nested(65)), "nested too deeply", false},
		{with(post("", nil), func(a *action.Action) { a.Method = "GET /" }), "method must be", false},
		{with(post("", nil), func(a *action.Action) { a.URL = "/v1?token=hunter2" }), "url must be", false},
		{with(post("", nil), func(a *action.Action) { a.URL = "https://u:hunter2@a b/" }), "url must be", false},
		{with(post("", nil), func(a *action.Action) { a.URL = "ftp://example.com" }), "url must be", false},
		{post("", entries{"Host": "a", "host": "b"}), "headers names host twice", false},
		{post("", entries{"X-A": "hunter2\r\nHost: b"}), "headers has a line break", false},
		{post("", entries{"Authorization: hunter2": ""}), "headers has a name", false},
		{post("\xff", nil), "send it in base64", false},
		{with(post("hunter2!", nil), func(a *action.Action) { a.BodyEncoding = "base64" }), "body is not standard base64", false},
		{with(post("", nil), func(a *action.Action) { a.BodyEncoding = "hex" }), "body_encoding must be", false},
	} {
		err := c.action.Validate()
		invalid, ok := errors.AsType[*action.InvalidError](err)
		if !ok || !strings.Contains(err.Error(), c.want) || invalid.TooLarge != c.tooLarge || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q (too large: %t)", err, c.want, c.tooLarge)
		}
	}
}

func TestTheSameAction(t *testing.T) {
	exact := func(a *action.Action) { a.ExactBody = true }
	form := entries{"Content-Type": "application/x-www-form-urlencoded"}
	for name, c := range map[string]struct {
		a, b action.Action
		same bool
	}{
		"key order and spacing":  {tool(`{"a":1,"b":{"c":2,"d":3}}`), tool(` {"b": {"d":3, "c":2}, "\u0061":1}`), true},
		"key order in a body":    {post(`{"a":1,"b":2}`, nil), post(`{"b":2,"a":1}`, nil), true},
		"header case":            {post("", entries{"X-A": "1", "b": "2"}), post("", entries{"x-a": "1", "B": "2"}), true},
		"order of needs":         {shell("ls", "host", "network:a"), shell("ls", "network:a", "host"), true},
		"one digit of twenty":    {tool(`{"id":12345678901234567890}`), tool(`{"id":12345678901234567891}`), false},
		"one digit in a body":    {post(`[0.10000000000000000001]`, nil), post(`[0.10000000000000000002]`, nil), false},
		"spelling of a number":   {tool(`[1]`), tool(`[1.0]`), false},
		"sign of zero":           {tool(`[0]`), tool(`[-0]`), false},
		"array order":            {tool(`[1,2]`), tool(`[2,1]`), false},
		"keys alike but in case": {tool(`{"amount":1,"Amount":9}`), tool(`{"Amount":9,"amount":1}`), false},
		"duplicate keys":         {post(`{"a":1,"a":9}`, nil), post(`{"a":9,"a":1}`, nil), false},
		"exact body":             {with(post(`{"a":1,"b":2}`, nil), exact), with(post(`{"b":2,"a":1}`, nil), exact), false},
		"JSON sent as a form":    {post(`["\u0026amount=9&"]`, form), post(`["&amount=9&"]`, form), false},
		"header value case":      {post("", entries{"a": "x"}), post("", entries{"a": "X"}), false},
		"trailing space":         {shell("ls"), shell("ls "), false},
		"text moved to the next": {action.Action{Kind: action.Edit, Current: "ab"}, action.Action{Kind: action.Edit, Current: "a", Proposed: "b"}, false},
	} {
		if same := bytes.Equal(c.a.Canonical(), c.b.Canonical()); same != c.same {
			t.Errorf("%s: same = %t", name, same)
		}
	}
}

// A field added to Action and forgotten in Canonical would let one approval cover two actions.
func TestEveryFieldButTheExplanationIsPartOfTheIdentity(t *testing.T) {
	seen := map[string]string{string(action.Action{}.Canonical()): "Explanation"}
	for field := range reflect.TypeFor[action.Action]().Fields() {
		var a action.Action
		value := reflect.ValueOf(&a).Elem().FieldByIndex(field.Index)
		for _, sample := range []string{`true`, `"x"`, `["x"]`, `{"x":"x"}`} {
			if json.Unmarshal([]byte(sample), value.Addr().Interface()) == nil {
				break
			}
		}
		other, taken := seen[string(a.Canonical())]
		if value.IsZero() || taken != (field.Name == "Explanation") {
			t.Errorf("%s = %v has the identity of %q", field.Name, value, other)
		}
		seen[string(a.Canonical())] = field.Name
	}
}

// Digests are stored and permits carry them, so these bytes never change.
func TestTheIdentityKeepsItsBytes(t *testing.T) {
	for want, a := range map[string]action.Action{
		"5:shell7:command2:ls5:needs4:host": shell("ls", "host"),
		"5:shell7:command2:ls10:bound_file2:a/2:b/6:hashed1:71:22:ab4:true": with(shell("ls"), func(a *action.Action) {
			a.BoundFiles = []action.BoundFile{{Path: "a/", RealPath: "b/", State: action.FileHashed, Size: 7, Files: 2, SHA256: "ab", Secret: true}}
		}),
		"4:http11:credentials3:a b9:websocket10:large_body1:72:ab1:x1:15:token": {
			Kind: action.HTTP, Credentials: []string{"a", "b"}, WebSocket: true,
			LargeBody: &action.LargeBody{Size: 7, SHA256: "ab", Start: "x", Risks: []action.Risk{action.RiskToken}},
		},
		`4:tool6:method4:POST3:url1:u4:tool1:t6:params13:{"a":1,"b":2}`: {Kind: action.Tool, Tool: "t", Method: "POST", URL: "u", Params: []byte(`{"b":2, "a":1}`)},
	} {
		if got := string(a.Canonical()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTarget(t *testing.T) {
	edit := action.Action{Kind: action.Edit, Path: "/srv/a.txt", Current: "1", Proposed: "2"}
	versioned := with(shell("deploy"), func(a *action.Action) { a.TargetVersion = "v1" })
	bound := func(path string) action.Action {
		return with(shell("apply"), func(a *action.Action) { a.BoundFiles = []action.BoundFile{{Path: path, SHA256: "1"}} })
	}
	rehash := func(a *action.Action) { a.BoundFiles = []action.BoundFile{{Path: a.BoundFiles[0].Path, SHA256: "2"}} }
	for name, c := range map[string]struct {
		base                    action.Action
		change                  func(*action.Action)
		sameTarget, sameVersion bool
	}{
		"another proposal":   {edit, func(a *action.Action) { a.Proposed = "3" }, true, true},
		"relative path":      {edit, func(a *action.Action) { a.Cwd, a.Path = "/srv/x", "../a.txt" }, true, true},
		"another file":       {edit, func(a *action.Action) { a.Path = "/srv/b.txt" }, false, true},
		"changed text":       {edit, func(a *action.Action) { a.Current = "9" }, true, false},
		"changed properties": {edit, func(a *action.Action) { a.CurrentProperties = entries{"mode": "755"} }, true, false},
		"another version":    {versioned, func(a *action.Action) { a.TargetVersion = "v2" }, true, false},
		"another command":    {versioned, func(a *action.Action) { a.Command = "undo" }, false, true},
		"other content":      {bound("plan"), rehash, true, false},
		"other input":        {bound(action.StandardInput), rehash, false, false},
		"another bound file": {bound("plan"), func(a *action.Action) { *a = bound("other") }, false, false},
	} {
		target, version := c.base.Target()
		otherTarget, otherVersion := with(c.base, c.change).Target()
		if bytes.Equal(target, otherTarget) != c.sameTarget || bytes.Equal(version, otherVersion) != c.sameVersion {
			t.Errorf("%s: %q at %q, against %q at %q", name, target, version, otherTarget, otherVersion)
		}
	}
	if target, version := shell("ls").Target(); target != nil || version != nil {
		t.Errorf("a plain command has the target %q at %q", target, version)
	}
}

func TestSummary(t *testing.T) {
	for want, a := range map[string]action.Action{
		`ls\nrm\u200B x`:                         shell("ls\nrm\u200B x\n"),
		strings.Repeat("é", 200):                 shell(strings.Repeat("é", 200)),
		strings.Repeat("é", 199) + "…":           shell(strings.Repeat("é", 201)),
		`shop: refund {"a":1,"b":2}`:             with(tool("{\n\"b\": 2, \"a\": 1}"), func(a *action.Action) { a.Server = "shop" }),
		"refund":                                 tool("{}"),
		"refund with the gate's credential shop": with(tool(""), func(a *action.Action) { a.Credentials = []string{"shop"} }),
		"Edit a.txt":                             {Kind: action.Edit, Path: "a.txt"},
		"GET https://b.example/x?to=a@c":         {Kind: action.HTTP, Method: "GET", URL: "https://a.example@b.example/x?to=a@c"},
	} {
		if got := a.Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDiffShowsTextAndProperties(t *testing.T) {
	a := action.Action{
		Kind: action.Edit, Path: "a\n+b", Current: "one\ntwo\n", Proposed: "one\n2",
		CurrentProperties: entries{"mode": "644", "owner": "a"}, ProposedProperties: entries{"mode": "644\nowner: a"},
	}
	want := `--- a\n+b
+++ a\n+b
@@ -1,2 +1,2 @@
 one
-two
+2
\ No newline at end of file
--- a\n+b (properties)
+++ a\n+b (properties)
@@ -1,2 +1 @@
-mode: 644
-owner: a
+mode: "644\nowner: a"
`
	if got := a.Diff(); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := action.Diff("a", "same", "same"); got != "" {
		t.Errorf("no change gave %q", got)
	}
}

// scattered returns two files that differ in every nth line.
func scattered(lines, n int) (before, after string) {
	var a, b strings.Builder
	for i := range lines {
		fmt.Fprintf(&a, "line %d\n", i)
		if i%n == 0 {
			b.WriteString("new ")
		}
		fmt.Fprintf(&b, "line %d\n", i)
	}
	return a.String(), b.String()
}

func TestDiffOfManyScatteredChangesShowsOnlyThose(t *testing.T) {
	before, after := scattered(5000, 10)
	diff := action.Diff("a", before, after)
	if removed, added := strings.Count(diff, "\n-line"), strings.Count(diff, "\n+new"); removed != 500 || added != 500 || strings.Contains(diff, "\n+line") {
		t.Errorf("%d lines removed and %d added, want 500 of each", removed, added)
	}
}

func FuzzDiff(f *testing.F) {
	before, after := scattered(300, 2)
	f.Add(before, after)
	f.Add("a\nb\nc\nd\n", "d\nc\nx\nb\na\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		before, after = before+"\n", after+"\n"
		if got := patched(before, action.Diff("a", before, after)); got != after {
			t.Errorf("the diff leads to %q, want %q", got, after)
		}
	})
}

// patched applies a diff to text that ends in a line break.
func patched(before, diff string) string {
	lines, next := strings.SplitAfter(before, "\n"), 0
	var out strings.Builder
	for i, line := range strings.SplitAfter(diff, "\n") {
		switch {
		case i < 2 || line == "":
		case line[0] == '@':
			var start int
			_, _ = fmt.Sscanf(line, "@@ -%d", &start)
			out.WriteString(strings.Join(lines[next:max(start-1, next)], ""))
			next = max(start-1, next)
		case line[0] == '+':
			out.WriteString(line[1:])
		case line[1:] != lines[next]:
			return "a diff that does not fit at " + line
		default:
			if next++; line[0] == ' ' {
				out.WriteString(line[1:])
			}
		}
	}
	return out.String() + strings.Join(lines[next:], "")
}

func FuzzInput(f *testing.F) {
	for _, seed := range []string{`{"b":[1e3,{"k":1,"K":2}],"a":"\u00e9"}`, `{"a":1,"a":2}`, nested(70), `"x`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		a := tool(input)
		if summary := a.Summary(); utf8.RuneCountInString(summary) > 200 || strings.Contains(summary, "\n") {
			t.Errorf("summary %q", summary)
		}
		if a.Validate() != nil || input == "" {
			return
		}
		var spaced bytes.Buffer
		if err := json.Indent(&spaced, a.Input, "", " "); err != nil {
			t.Fatalf("accepted %q: %v", input, err)
		}
		if !bytes.Equal(a.Canonical(), tool(spaced.String()).Canonical()) || string(a.Input) != input {
			t.Errorf("spacing changed the identity of %q", input)
		}
	})
}

func BenchmarkDiff(b *testing.B) {
	before, after := scattered(80_000, 3)
	for name, diff := range map[string]func() string{
		"countersign": func() string { return action.Diff("a", before, after) },
		"baseline":    func() string { return udiff.Unified("a", "a", before, after) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				diff()
			}
		})
	}
}
