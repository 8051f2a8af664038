package hook_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) session() *client.Session {
	r.t.Helper()
	return testkit.Must(r.ada.Session(r.t.Context(), "s1"))(r.t)
}

func TestAPromptIsTheSessionsIntent(t *testing.T) {
	eachHost(t, func(r *rig) {
		want := result{}
		if r.host == hook.Cursor {
			want.stdout = `{"continue":true}` + "\n"
		}
		equal(r.t, "the reply", r.run(r.prompt("Add a queue.")), want)
		equal(r.t, "the intent", r.session().Intent, "Add a queue.")
		if r.session().Turn == "" {
			r.t.Error("no turn has begun")
		}
		r.run(r.prompt("Drop the database.", `"source":"loop_wakeup"`))
		equal(r.t, "the intent after a wake-up that the model wrote", r.session().Intent, "Add a queue.")
	})
}

func TestALostPromptBlocksNothingAndLeavesNoStaleIntent(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.run(r.prompt("Delete the old tables."))
		r.down.Store(true)
		got := r.run(r.prompt("Stop, keep them."))
		if got.code != 0 || strings.Contains(got.stdout, "deny") || !strings.Contains(got.stderr, "could not record") {
			r.t.Errorf("got %+v", got)
		}
		r.down.Store(false)
		r.wantAllowed(r.run(r.shell("ls")))
		equal(r.t, "the intent", r.session().Intent, "(The user's latest prompt could not be recorded.)")
		r.run(r.prompt("Add a queue."))
		r.wantAllowed(r.run(r.shell("ls")))
		equal(r.t, "the intent", r.session().Intent, "Add a queue.")
	})
}

func TestOutcomesAreOnRecord(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const completed = `{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"call%d","exit_code":%d}}}` + "\n"
		transcript := r.file("transcript", fmt.Sprintf(completed, 4, 9)+fmt.Sprintf(completed, 5, 0))
		for i, c := range []struct{ host, event, fields, want string }{
			{hook.ClaudeCode, "PostToolUse", `"tool_response":{"stdout":"Exit code: 3 \ud83d","stderr":""}`, "ok"},
			{hook.ClaudeCode, "PostToolUseFailure", `"error":"Exit code 1"`, "error Exit code 1"},
			{hook.ClaudeCode, "PermissionDenied", `"reason":"The classifier said no."`, "denied The classifier said no."},
			{hook.Codex, "PostToolUse", `"tool_response":"a\nb\n"`, "ok It ran. Codex did not give its exit status."},
			{hook.Codex, "PostToolUse", `"tool_response":"no such file"`, "error exit status 9"},
			{hook.Codex, "PostToolUse", `"tool_response":"Exit code: 1"`, "ok"},
			{hook.Codex, "PostToolUse", `"tool_response":"Exit code: 2\nWall time: 0 seconds\nOutput:\nno"`, "error exit status 2"},
			{hook.Codex, "PostToolUse", `"tool_response":{"content":[],"isError":true}`, "error The tool reported an error."},
			{hook.Gemini, "AfterTool", `"tool_response":{"llmContent":"Output: a","returnDisplay":"a"}`, "ok"},
			{hook.Gemini, "AfterTool", `"tool_response":{"llmContent":"Output: no\nExit Code: 127"}`, "error exit status 127"},
			{hook.Gemini, "AfterTool", `"tool_response":{"error":{"message":"spawn failed"}}`, "error spawn failed"},
			{hook.Cursor, "postToolUse", `"tool_output":"{\"exitCode\":0}"`, "ok"},
			{hook.Cursor, "postToolUse", `"tool_output":"{\"exitCode\":4}"`, "error exit status 4"},
			{hook.Cursor, "postToolUseFailure", `"error_message":"Timed out","failure_type":"timeout"`, "error Timed out"},
		} {
			r.host = c.host
			input, id := fmt.Sprintf(`{"command":"ls %d"}`, i), fmt.Sprintf(`"tool_use_id":"call%d"`, i)
			if c.host == hook.Gemini {
				id = `"timestamp":"now"`
			}
			r.wantAllowed(r.run(r.before(r.shellTool(), input, id)))
			event := r.event(named(c.event), `"tool_name":"`+r.shellTool()+`","tool_input":`+input+","+id+","+c.fields)
			got := r.run(strings.Replace(event, `"transcript_path":null`, `"transcript_path":`+js(transcript), 1))
			equal(r.t, "the warning", got.stderr, "")
			time.Sleep(time.Second)
			events := testkit.Must(r.ada.Activity(r.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(r.t).Items
			finished, allowed := events[0], events[1]
			equal(r.t, c.fields, strings.TrimSpace(finished.Outcome+" "+finished.Detail), c.want)
			if !finished.Call.HostReported || finished.Call.ID == "" || finished.Call.ID != allowed.Call.ID {
				r.t.Errorf("%s: the outcome %+v is not tied to the decision %+v", c.fields, finished.Call, allowed.Call)
			}
		}
	})
}

func TestOnlyTheHooksOwnDenialIsNotReportedAgain(t *testing.T) {
	const denial = "Countersign denied this call. Move it to the trash."
	for _, c := range []struct {
		host, event, fields string
		reported            bool
	}{
		{hook.ClaudeCode, "PermissionDenied", `"reason":"A hook said: ` + denial + `"`, false},
		{hook.ClaudeCode, "PermissionDenied", `"reason":"It would delete Countersign's folder."`, true},
		{hook.ClaudeCode, "PostToolUseFailure", `"error":"Exit code 1\n` + denial + `"`, true},
		{hook.Cursor, "postToolUseFailure", `"failure_type":"permission_denied","error_message":"` + denial + `"`, false},
		{hook.Cursor, "postToolUseFailure", `"failure_type":"error","error_message":"` + denial + `"`, false},
		{hook.Cursor, "postToolUseFailure", `"failure_type":"error","error_message":"Countersign is a folder"`, true},
	} {
		withRig(t, c.host, func(r *rig) {
			const input = `{"command":"rm -rf build"}`
			r.wantDenied(r.run(r.before(r.shellTool(), input, `"tool_use_id":"call"`)), denial)
			r.run(r.event(named(c.event), `"tool_name":"`+r.shellTool()+`","tool_input":`+input+`,"tool_use_id":"call",`+c.fields))
			time.Sleep(time.Second)
			events := testkit.Must(r.ada.Activity(r.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(r.t).Items
			equal(r.t, "that it is reported: "+c.fields, events[0].Call.HostReported, c.reported)

			r.run(r.event([3]string{"SessionEnd", "SessionEnd", "sessionEnd"}, `"reason":"exit"`))
			equal(r.t, "the notes that are left", len(testkit.Must(os.ReadDir(r.state))(r.t)), 0)
		})
	}
}

func TestTheEndOfASessionEndsItsGrants(t *testing.T) {
	eachHost(t, func(r *rig) {
		deploy := r.shell("npm install")
		done := r.start(deploy)
		testkit.Must(r.ada.Answer(r.t.Context(), r.theOpenReview().ID, client.Answer{Choice: "approve", Grant: "thread"}))(r.t)
		r.wantAllowed(<-done)
		r.wantAllowed(r.run(deploy))
		equal(r.t, "the warning", r.run(r.event([3]string{"SessionEnd", "SessionEnd", "sessionEnd"}, `"reason":"exit"`)).stderr, "")
		r.wantDenied(r.run(deploy), "still waiting")
	})
}
