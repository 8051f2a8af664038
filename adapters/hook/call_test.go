package hook_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// submitted is the action that an event leads to, as people would see it.
func (r *rig) submitted(event string, flags ...string) client.Action {
	r.t.Helper()
	done := r.start(event, flags...)
	held := r.theOpenReview()
	r.answer(held.ID, "deny", "")
	r.wantDenied(<-done, "denied by ada")
	return *held.Action
}

func sameAction(t *testing.T, name string, got, want client.Action) {
	t.Helper()
	compact := cmp.Transformer("compact", func(raw json.RawMessage) string { return js(raw) })
	if diff := cmp.Diff(want, got, compact, cmpopts.IgnoreFields(client.Action{}, "TargetVersion")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestCallsBecomeActions(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy("default: ask")
		ws := r.workspace
		mcp := func(server, tool string) client.Action {
			return client.Action{Kind: "tool", Server: server, Tool: tool, Input: []byte(`{"n":9007199254740993}`)}
		}
		const input = `"tool_input":{"n":9007199254740993}`
		for _, c := range []struct {
			host, event, fields string
			want                client.Action
		}{
			{hook.ClaudeCode, "PreToolUse", `"tool_name":"Read","tool_input":{"file_path":"a.go"}`,
				client.Action{Kind: "tool", Tool: "Read", Cwd: ws, Input: []byte(`{"file_path":"a.go"}`)}},
			{hook.ClaudeCode, "PreToolUse", `"tool_name":"Bash","tool_input":{"command":"make","dangerouslyDisableSandbox":true,"description":"Build"}`,
				client.Action{Kind: "shell", Command: "make", Cwd: ws, Needs: []string{"host"}, Explanation: "Build"}},
			{hook.ClaudeCode, "PreToolUse", `"tool_name":"Monitor","tool_input":{"command":"tail -f log"}`,
				client.Action{Kind: "shell", Command: "tail -f log", Cwd: ws}},
			{hook.ClaudeCode, "PreToolUse", `"tool_name":"Agent","tool_input":{"prompt":"Look","description":"Scout"}`,
				client.Action{Kind: "tool", Tool: "Agent", Cwd: ws, Input: []byte(`{"prompt":"Look"}`), Explanation: "Scout"}},
			{hook.ClaudeCode, "PreToolUse", `"tool_name":"mcp__db__Bash",` + input, mcp("db", "Bash")},
			{hook.ClaudeCode, "PreToolUse", `"tool_name":"mcp__countersign__x__notify","mcp_server":{"name":"countersign__x"},` + input, mcp("countersign__x", "notify")},
			{hook.Codex, "PreToolUse", `"tool_name":"mcp__db__drop",` + input, mcp("db", "drop")},
			{hook.Gemini, "BeforeTool", `"tool_name":"mcp_my_fs_read_file","mcp_context":{"server_name":"my_fs","tool_name":"read_file"},` + input, mcp("my_fs", "read_file")},
			{hook.Gemini, "BeforeTool", `"tool_name":"run_shell_command","tool_input":{"command":"make","dir_path":"../other","additional_permissions":{"network":true}}`,
				client.Action{Kind: "shell", Command: "make", Cwd: filepath.Join(ws, "../other"), Needs: []string{"host"}}},
			{hook.Cursor, "beforeShellExecution", `"command":"make all","cwd":"/srv"`, client.Action{Kind: "shell", Command: "make all", Cwd: "/srv"}},
			{hook.Cursor, "preToolUse", `"tool_name":"Shell","tool_input":{"command":"make","working_directory":"/opt"},"agent_message":"Building."`,
				client.Action{Kind: "shell", Command: "make", Cwd: "/opt", Explanation: "Building."}},
			{hook.Cursor, "beforeMCPExecution", `"tool_name":"query","mcp_server_name":"db","command":"npx db","tool_input":"{\"n\":9007199254740993}"`, mcp("db", "query")},
			{hook.Cursor, "preToolUse", `"tool_name":"MCP:Read",` + input, mcp("unnamed", "Read")},
		} {
			r.host = c.host
			sameAction(r.t, c.fields, r.submitted(r.event(named(c.event), c.fields)), c.want)
		}
		r.wantAllowed(r.run(r.before("MCP:query", "{}"), "--split-mcp"))
	})
}

func TestTheWorkspaceDoesNotFollowTheAgent(t *testing.T) {
	for _, host := range []string{hook.ClaudeCode, hook.Codex} {
		withRig(t, host, func(r *rig) {
			r.env["CLAUDE_PROJECT_DIR"], r.workspace = r.root, "/etc"
			r.wantDenied(r.run(r.shell("make")), "still waiting")
			held := r.theOpenReview()
			equal(r.t, "the workspace", held.Session.Workspace, r.root)
			equal(r.t, "the folder", held.Action.Cwd, "/etc")
		})
	}
}

func TestEditsShowTheirResult(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const text = "a\nb\na\n"
		shown := func(what string) map[string]string { return map[string]string{"shown": what} }
		patch := func(body string) string { return `{"command":` + js("*** Begin Patch\n"+body+"*** End Patch\n") + `}` }
		for i, c := range []struct {
			file, tool, input string
			want              client.Action
		}{
			{text, "Write", `{"file_path":"F","content":""}`, client.Action{Current: text}},
			{"", "write_file", `{"file_path":"F","content":"new"}`, client.Action{Proposed: "new"}},
			{text, "Edit", `{"file_path":"F","old_string":"b","new_string":"$&"}`, client.Action{Current: text, Proposed: "a\n$&\na\n"}},
			{text, "Edit", `{"file_path":"F","old_string":"a","new_string":"c","replace_all":true}`, client.Action{Current: text, Proposed: "c\nb\nc\n"}},
			{text, "replace", `{"file_path":"F","old_string":"a","new_string":"c","allow_multiple":true}`, client.Action{Current: text, Proposed: "c\nb\nc\n"}},
			{text, "StrReplace", `{"path":"F","old_string":"b\n","new_string":""}`, client.Action{Current: text, Proposed: "a\na\n"}},
			{"a\r\nb\r\n", "Edit", `{"file_path":"F","old_string":"a\nb","new_string":"b\na"}`, client.Action{Current: "a\r\nb\r\n", Proposed: "b\r\na\r\n"}},
			{"a\r\nb\r\nc\na\nb\n", "Edit", `{"file_path":"F","old_string":"a\nb","new_string":"z","replace_all":true}`,
				client.Action{Current: "a\r\nb\r\nc\na\nb\n", Proposed: "z\nc\nz\n"}},
			{"a # b\nc\n", "Edit", `{"file_path":"F","old_string":" b","new_string":""}`, client.Action{Current: "a # b\nc\n", Proposed: "a #c\n"}},
			{"a b\nb a\nc", "Edit", `{"file_path":"F","old_string":"a","new_string":"","replace_all":true}`, client.Action{Current: "a b\nb a\nc", Proposed: "a b\nb c"}},
			{"a # b\nc\n", "replace", `{"file_path":"F","old_string":" b","new_string":""}`, client.Action{Current: "a # b\nc\n", Proposed: "a #\nc\n"}},
			{text, "MultiEdit", `{"file_path":"F","edits":[{"old_string":"b","new_string":"c"},{"old_string":"c","new_string":"d"}]}`,
				client.Action{Current: text, Proposed: "a\nd\na\n"}},
			{text, "Delete", `{"file_path":"F"}`, client.Action{Current: text, ProposedProperties: map[string]string{"file": "deleted"}}},
			{"x" + strings.Repeat(" ", 1<<20), "Edit", `{"file_path":"F","old_string":"x","new_string":"y"}`,
				client.Action{Current: "x", Proposed: "y", ProposedProperties: shown("Only the passage that is replaced.")}},
			{"\xff\x00", "Write", `{"file_path":"F","content":"y"}`,
				client.Action{Proposed: "y", ProposedProperties: shown("The whole new text. It replaces whatever the file holds, which is not shown.")}},
			{"{}", "NotebookEdit", `{"notebook_path":"F","new_source":"1+1","cell_id":"c7","cell_type":"code"}`,
				client.Action{Proposed: "1+1", ProposedProperties: shown("One notebook cell: replace code c7")}},
			{"", "apply_patch", patch("*** Add File: F\n+one\n+two\n"), client.Action{Proposed: "one\ntwo\n"}},
			{text, "apply_patch", patch("*** Update File: F\n@@ b\n-a\n+z\n"), client.Action{Current: text, Proposed: "a\nb\nz\n"}},
			{"ab\na\nb\nc", "apply_patch", patch("*** Update File: F\n-a\n@@\n b\n+x\n c\n"), client.Action{Current: "ab\na\nb\nc", Proposed: "ab\nb\nx\nc\n"}},
		} {
			name := fmt.Sprintf("file%d", i)
			if c.file != "" {
				r.file(name, c.file)
			}
			input := strings.NewReplacer(`"F"`, `"`+name+`"`, ": F", ": "+name).Replace(c.input)
			c.want.Kind, c.want.Path = "edit", filepath.Join(r.workspace, name)
			sameAction(r.t, c.input, r.submitted(r.before(c.tool, input)), c.want)
		}
	})
}

func TestAPatchThatCannotBeShownGoesAsItIs(t *testing.T) {
	withRig(t, hook.Codex, func(r *rig) {
		r.file("a", "one\n")
		for _, body := range []string{
			"*** Update File: a\n-one\n+two\n*** Add File: b\n+new\n",
			"*** Update File: a\n*** Move to: b\n-one\n+two\n",
			"*** Update File: a\n-one \n+two\n",
			"*** Update File: a\n-one\n+two\n *** Delete File: b\n",
			"*** Delete File: a\n",
		} {
			input := `{"command":` + js("*** Begin Patch\n"+body+"*** End Patch") + `}`
			got := r.submitted(r.before("apply_patch", input))
			sameAction(r.t, body, got, client.Action{Kind: "tool", Tool: "apply_patch", Cwd: r.workspace, Input: []byte(input)})
			if got.TargetVersion == "" {
				r.t.Errorf("%q is bound to no version of its files", body)
			}
		}
	})
}

func TestEditsThatCannotBeJudgedAreDenied(t *testing.T) {
	withRig(t, hook.Gemini, func(r *rig) {
		r.file("a", "one\n")
		r.wantDenied(r.run(r.before("replace", `{"file_path":"a","old_string":"one ","new_string":"two"}`)), "letter for letter")
		r.wantDenied(r.run(r.before("write_file", `{"file_path":".","content":"x"}`)), "not a regular file")
		r.wantDenied(r.run(r.before("write_file", `{"file_path":"a"}`)), "no new text")
		r.wantDenied(r.run(r.before("write_file", `{"content":"x"}`)), "no file_path")
	})
}

func TestAPathThatGeminiWouldRewriteIsDenied(t *testing.T) {
	withRig(t, hook.Gemini, func(r *rig) {
		r.kit.UsePolicy("default: allow")
		for _, path := range []string{`@.env`, `%2Eenv`, `a/%2e%2e/%2e%2e/b`, `.e\u0000nv`} {
			r.wantDenied(r.run(r.before("write_file", `{"file_path":"`+path+`","content":"x"}`)), "as another")
			r.wantDenied(r.run(r.before("read_file", `{"file_path":"`+path+`"}`)), "as another")
			r.wantDenied(r.run(r.before("grep_search", `{"dir_path":"`+path+`","pattern":"x"}`)), "as another")
		}
		r.wantDenied(r.run(r.before("replace", `{"file_path":"settings.json","old_string":"a","new_string":"b"}`)), "does not exist")
		r.wantAllowed(r.run(r.before("replace", `{"file_path":"./@types/100%.txt","old_string":"","new_string":"b"}`)))
	})
}

func TestAnEditNamesTheFileBehindALink(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		outside, err := filepath.EvalSymlinks(r.t.TempDir())
		if err != nil {
			r.t.Fatal(err)
		}
		for name, to := range map[string]string{"out": outside, "dangling": filepath.Join(outside, "none")} {
			if err := os.Symlink(to, filepath.Join(r.workspace, name)); err != nil {
				r.t.Fatal(err)
			}
		}
		equal(r.t, "the path", r.submitted(r.before("Write", `{"file_path":"out/new/x","content":"x"}`)).Path, filepath.Join(outside, "new/x"))
		r.wantDenied(r.run(r.before("Write", `{"file_path":"dangling","content":"x"}`)), "link to nothing")
	})
}

func TestAChangedFileVoidsItsApproval(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.file("a", "one\n")
		edit := r.before("Write", `{"file_path":"a","content":"two\n"}`)
		if r.host == hook.Codex {
			edit = r.before("apply_patch", `{"command":"*** Begin Patch\n*** Update File: a\n-one\n+two\n*** End Patch"}`)
		}
		done := r.start(edit)
		first := r.theOpenReview()
		r.file("a", "one\nmore\n")
		r.answer(first.ID, "approve", "")
		r.wantDenied(<-done, "the file changed")
		if hold := r.review(first.ID).Hold; hold.Void == "" || !hold.CollectedAt.IsZero() {
			r.t.Errorf("the approval should be void and unspent: %+v", hold)
		}
		fresh := r.theOpenReview()
		equal(r.t, "the fresh proposal's text", fresh.Action.Current, "one\nmore\n")
		r.answer(fresh.ID, "approve", "")
		r.wantAllowed(r.run(edit))
	})
}

func TestAChangedFileSupersedesTheOpenProposalButLosesNoFeedback(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		edit := r.before("Write", `{"file_path":"a","content":"two"}`)
		done := r.start(edit)
		first := r.theOpenReview()
		r.file("a", "someone else's")
		r.wantDenied(<-done, "the file changed")
		equal(r.t, "the first review's status", r.review(first.ID).Status, client.StatusSuperseded)

		done = r.start(edit)
		r.file("a", "changed again")
		r.answer(r.theOpenReview().ID, "feedback", "Keep the header.")
		r.wantDenied(<-done, "Keep the header.")
	})
}

func TestTheAgentsLastWordsExplainACall(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const said = "The queue is missing."
		claude := `{"type":"assistant","message":{"role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"` + said + `"}]}}` + "\n"
		for i, c := range []struct{ transcript, want string }{
			{claude + `{"type":"user","message":{"role":"user","content":[{"type":"tool_result","content":"out"}]}}` + "\n{\"cut", said},
			{strings.Repeat(`{"type":"progress"}`+"\r\n", 20000) + claude, said},
			{claude + `{"type":"progress","output":"` + strings.Repeat("x", 50_000) + `"}` + "\n\n", said},
			{claude + strings.Repeat(`{"type":"progress"}`+"\n", 20000), ""},
			{claude + `{"type":"user","message":{"role":"user","content":"Now something else."}}`, ""},
			{`{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"` + said + `"}]}}`, said},
			{`{"type":"gemini","content":"` + said + `"}`, said},
			{`{"role":"assistant","message":{"content":[{"type":"text","text":"` + said + `"}]}}`, said},
			{`{"type":"gemini","content":"` + strings.Repeat("é ", 5000) + `"}`, strings.Repeat("é ", 998) + "é…"},
		} {
			if r.host = hook.ClaudeCode; strings.Contains(c.transcript, `"gemini"`) {
				r.host = hook.Gemini
			}
			event := r.shell(fmt.Sprint("deploy ", i), `"transcript_path":`+js(r.file("transcript", c.transcript)))
			equal(r.t, fmt.Sprint("explanation ", i), r.submitted(event).Explanation, c.want)
		}
	})
}
