package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-bot/countersign/review/replay"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// read gives a line for each call, and then one for each reason to leave something out.
func read(t *testing.T, r Reader, paths ...string) (lines []string) {
	t.Helper()
	r.Cwd, r.Take = "/here", func(c replay.Call) {
		line := fmt.Sprintf("%s %s [%s] %s", filepath.Base(c.Thread), c.Workspace, c.Action.Cwd, c.Action.Summary())
		if c.Action.Needs != nil {
			line += " +" + strings.Join(c.Action.Needs, ",")
		} else if c.Sandboxed {
			line += " sandboxed"
		}
		lines = append(lines, line)
	}
	r.ReadAll(testkit.Must(Find(paths))(t))
	for _, omitted := range r.LeftOut {
		lines = append(lines, fmt.Sprint(omitted.Count, " ", omitted.Why, " ", omitted.First[strings.LastIndexByte(omitted.First, '/')+1:]))
	}
	return lines
}

func want(t *testing.T, got []string, lines ...string) {
	t.Helper()
	if diff := cmp.Diff(lines, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func sample(t *testing.T, name string) string {
	return string(testkit.Must(os.ReadFile(filepath.Join("testdata", name)))(t))
}

func save(t *testing.T, folder, name, text string) string {
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestClaudeCodeTranscript(t *testing.T) {
	want(t, read(t, Reader{}, "testdata/claude.jsonl"),
		"s1 /work/shop [/work/shop] cd cart",
		"s1 /work/shop [] Edit /work/shop/cart/sum.go",
		"s1 /work/shop [/work/shop/cart] acme list +host",
		`s1 /work/shop [] desk: get_ticket {"id":7}`,
		"3 question_or_plan claude.jsonl, line 3")
}

func TestCodexRollout(t *testing.T) {
	want(t, read(t, Reader{}, "testdata/codex.jsonl"),
		"t1 /work/shop [/work/shop/cart] go test",
		"t1 /work/shop [/work/shop] git push",
		"t1 /work/shop [/work/shop] ls | wc -l",
		"t1 /work/shop [/work/shop] grep 'a b; c' sum.go",
		`t1 /work/shop [/work/shop] apply_patch {"command":"*** Begin Patch\n*** Delete File: a\n*** End Patch"}`,
		`t1 /work/shop [] desk: get_ticket {"id":7}`,
		"t1 /work/shop [/work/shop] collaborationlist_agents",
		"t1 /work/shop [/work/shop] date",
		`t1 /work/shop [] desk: list_tickets {"open":true}`,
		"t1 /work/shop [/work/shop] acme show 1",
		"t1 /work/shop [/work/shop] acme show 2",
		"1 not_for_hooks codex.jsonl, line 4")
}

func TestInTheSandboxACommandIsConfinedOrAsksToLeave(t *testing.T) {
	got := read(t, Reader{Sandboxed: true}, "testdata/codex.jsonl")
	want(t, append(got[:2:2], got[5]),
		"t1 /work/shop [/work/shop/cart] go test sandboxed", "t1 /work/shop [/work/shop] git push +host", `t1 /work/shop [] desk: get_ticket {"id":7}`)
}

func TestAComputedCommandThatNothingRecordsIsReported(t *testing.T) {
	older, _, _ := strings.Cut(sample(t, "codex.jsonl"), `{"type":"event_msg"`)
	got := read(t, Reader{}, save(t, t.TempDir(), "older.jsonl", older))
	want(t, got[len(got)-1:], "1 computed_call older.jsonl, line 11")
}

func TestFileOfActions(t *testing.T) {
	want(t, read(t, Reader{}, "testdata/actions.jsonl"),
		"s2 /work/shop [/work/shop/cart] git push",
		"s3 /work/desk [] ./run sandboxed",
		"actions.jsonl /work/bare [/work/bare] ls",
		"actions.jsonl /here [] POST https://example.com/")
	want(t, read(t, Reader{Workspace: "/work"}, "testdata/actions.jsonl")[2:3], "actions.jsonl /work [/work/bare] ls")
}

func TestCopiesCountOnceAndSubagentsJoinTheirSession(t *testing.T) {
	folder, claude, codex := t.TempDir(), sample(t, "claude.jsonl"), sample(t, "codex.jsonl")
	save(t, folder, "s1.jsonl", claude)
	save(t, folder, "s1-resumed.jsonl.txt", "no transcript")
	save(t, folder, "s9.jsonl", strings.ReplaceAll(claude, `"s1"`, `"s9"`))
	subagent := `{"type":"assistant","sessionId":"s1","isSidechain":true,"cwd":"/work/shop/web","message":{"content":[` +
		`{"type":"tool_use","id":"call_0","name":"Bash","input":{"command":"pwd"}}]}}` + "\n"
	save(t, folder, "agent-1.jsonl", subagent+subagent+strings.Replace(subagent, `"s1"`, `"s8"`, 1))
	save(t, folder, "t1.jsonl", codex)
	save(t, folder, "t2/fork.jsonl",
		`{"type":"session_meta","payload":{"id":"t2","cwd":"/work/shop","source":{"subagent":{"thread_spawn":{"parent_thread_id":"t1"}}}}}`+"\n"+codex+
			`{"type":"response_item","payload":{"type":"function_call","call_id":"c","name":"shell_command","arguments":"{\"command\":\"id\"}"}}`)
	want(t, read(t, Reader{}, folder, filepath.Join(folder, "s1.jsonl"))[4+11:],
		"t1 /work/shop [/work/shop] id",
		"s1 /work/shop [/work/shop/web] pwd",
		"s8 /work/shop/web [/work/shop/web] pwd",
		"3 question_or_plan s1.jsonl, line 3", "17 repeat s9.jsonl, line 3", "1 not_for_hooks t1.jsonl, line 4")
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	for _, name := range []string{"claude.jsonl", "codex.jsonl", "actions.jsonl"} {
		text, plain := sample(t, name), read(t, Reader{}, filepath.Join("testdata", name))
		for _, saved := range []string{
			"\uFEFF" + strings.ReplaceAll(text, "\n", " \r\n") + "\r\n\r\n",
			strings.TrimSpace(text),
			strings.ReplaceAll(text, "\n", ",\n"),
			testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t),
		} {
			want(t, read(t, Reader{}, save(t, t.TempDir(), name, saved)), plain...)
		}
	}
	folder := t.TempDir()
	save(t, folder, "codex.jsonl.zst", string(testkit.Must(zstd.NewWriter(nil))(t).EncodeAll([]byte(sample(t, "codex.jsonl")), nil)))
	want(t, read(t, Reader{}, folder)[:11], read(t, Reader{}, "testdata/codex.jsonl")[:11]...)
}

func TestBareCRsEndRecordsAndAnArrayIsRefusedWhole(t *testing.T) {
	const ls, pwd = `{"kind":"shell","command":"ls"}`, `{"kind":"shell","command":"pwd"}`
	want(t, read(t, Reader{}, save(t, t.TempDir(), "a.jsonl", ls+"\r"+pwd+"\r")), "a.jsonl /here [] ls", "a.jsonl /here [] pwd")
	for _, array := range []string{"[" + ls + "," + pwd + "]", "\n[\n" + ls + ",\n" + pwd + "\n]\n"} {
		want(t, read(t, Reader{}, save(t, t.TempDir(), "a.json", array)), "1 unreadable_file a.json: "+errArray.Error())
	}
}

func TestWhatCannotBeReadIsCountedAndTheRestGoesOn(t *testing.T) {
	folder := t.TempDir()
	save(t, folder, "a.jsonl", strings.Join([]string{
		`{"kind":"shell","comm`, `{"level":"info"}`, `[1]`, `{"kind":"shell","command":"` + strings.Repeat("a", maxLineBytes) + `"}`,
		`{"kind":"shell","comand":"ls"}`, `{"kind":"shell"}`, `{"type":"log"}`, `{"kind":"shell","command":"ls"}`,
	}, "\n"))
	save(t, folder, "b.jsonl.zst", "not packed")
	want(t, read(t, Reader{}, folder),
		"a.jsonl /here [] ls",
		"1 broken_line a.jsonl, line 1", "3 foreign_line a.jsonl, line 2", "1 long_line a.jsonl, line 4",
		`2 invalid_call a.jsonl, line 5: an action has no field "comand"`, "1 unreadable_file b.jsonl.zst: "+zstd.ErrMagicMismatch.Error())
}

func TestScriptsAreReadWithoutRunningThem(t *testing.T) {
	doubling := `const c0 = "` + strings.Repeat("a", 1000) + `";`
	for i := range 60 {
		doubling += fmt.Sprintf("const c%d = [c%d, c%[2]d];", i+1, i)
	}
	for script, calls := range map[string]string{
		`tools.a({cmd: 'it\'s "\x41\u00e9\u{1F600}\ud83d\ude00"\n\\n\q', "n": 10_000, l: [true, null],})`: `a {"cmd":"it's \"Aé😀😀\"\n\\nq","n":10000,"l":[true,null]};`,
		"const cmd = `a\nb`; async function f() { return tools.a({cmd}) }":                                `a {"cmd":"a\nb"};`,
		"await Promise.all([tools.a(), tools.b('x')]) // tools.c()\ntext('tools.d()')":                    `a {};b "x";`,
		"let cmd = 'ls'; cmd += ' x'; tools.a({cmd}); tools.b({...rest}); tools.c(`${x}`); other.d({})":   "a ;b ;c ;",
		doubling + "tools.a(c60)": "a ;",
	} {
		var got string
		for _, call := range testkit.Must(scriptCalls(script))(t) {
			got += call.tool + " " + string(call.input) + ";"
		}
		if got != calls {
			t.Errorf("%.100s\ngot  %.200s\nwant %s", script, got, calls)
		}
	}
}
