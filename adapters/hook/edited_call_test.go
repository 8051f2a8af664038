package hook_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func editOf(field, value string) client.Answer {
	return client.Answer{Choice: "approve", Edits: &client.Values{field: json.RawMessage(value)}}
}

func (r *rig) edit(field, value string) {
	r.t.Helper()
	testkit.Must(r.ada.Answer(r.t.Context(), r.theOpenReview().ID, editOf(field, value)))(r.t)
}

// edited is the reply to an event whose review is approved with one change.
func (r *rig) edited(event, field, value string, flags ...string) result {
	r.t.Helper()
	done := r.start(event, flags...)
	r.edit(field, value)
	return <-done
}

// callID is the host's name for a call. Gemini CLI gives none.
func (r *rig) callID() string {
	if r.host == hook.Gemini {
		return `"timestamp":"now"`
	}
	return `"tool_use_id":"c1"`
}

func (r *rig) after(tool, input string, more ...string) result {
	fields := append([]string{`"tool_name":` + js(tool), `"tool_input":` + input, r.callID()}, more...)
	return r.run(r.event([3]string{"PostToolUse", "AfterTool", "postToolUse"}, strings.Join(fields, ",")))
}

func (r *rig) lastCallEvent() client.Event {
	r.t.Helper()
	return testkit.Must(r.ada.Activity(r.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(r.t).Items[0]
}

func (h heard) input() string { return string(h.Specific.UpdatedInput) + string(h.Specific.ToolInput) }

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %q", part, text)
		}
	}
}

func eachEditingHost(t *testing.T, test func(*rig)) {
	for _, host := range []string{hook.ClaudeCode, hook.Codex, hook.Gemini} {
		t.Run(host, func(t *testing.T) { withRig(t, host, test) })
	}
}

func TestAnEditedCommandRunsAndTheModelIsToldOnce(t *testing.T) {
	eachEditingHost(t, func(r *rig) {
		// An earlier refusal of the edited command must not be taken for this call's.
		done := r.start(r.shell("deploy staging"))
		r.answer(r.theOpenReview().ID, "deny", "")
		<-done

		before := r.edited(r.before(r.shellTool(), `{"command":"deploy prod","timeout":5}`, r.callID()), "command", `"deploy staging"`)
		input := r.wantAllowed(before).input()
		equal(r.t, "the input", input, `{"command":"deploy staging","timeout":5}`)
		after := r.after(r.shellTool(), input)
		told, silent := after.stdout, before.stdout
		if r.host == hook.ClaudeCode {
			told, silent = silent, told
		}
		equal(r.t, "that the other reply tells it too", strings.Contains(silent, "additionalContext"), false)
		wantIn(r.t, told, `"additionalContext":"ada edited this call`, `to \"deploy staging\"`)
		last := r.lastCallEvent()
		equal(r.t, "the record", last.Outcome+" "+last.Summary, "ok deploy staging")
	})
}

func TestAHostThatRunsTheOriginalAfterAllIsFlagged(t *testing.T) {
	eachEditingHost(t, func(r *rig) {
		r.wantAllowed(r.edited(r.shell("deploy prod", r.callID()), "command", `"deploy staging"`))
		wantIn(r.t, r.after(r.shellTool(), `{"command":"deploy prod"}`).stdout, "ran the original", "tell the user")
		equal(r.t, "the outcome", r.lastCallEvent().Outcome, "unapproved")
	})
}

func TestEditsAreOfferedOnlyWhereTheHostRunsThem(t *testing.T) {
	const refund, command = `{"cents":12900}`, `{"command":"deploy"}`
	for _, c := range []struct{ host, event, tool, input, more, want string }{
		{hook.ClaudeCode, "PreToolUse", "mcp__shop__refund", refund, "", "cents"},
		{hook.ClaudeCode, "PreToolUse", "WebFetch", `{"url":"https://a.test"}`, "", "url"},
		{hook.ClaudeCode, "PermissionRequest", "Bash", command, "", "command"},
		{hook.ClaudeCode, "PreToolUse", "Bash", command, `,"permission_mode":"plan"`, ""},
		{hook.ClaudeCode, "PreToolUse", "Monitor", command, "", ""},
		{hook.ClaudeCode, "PreToolUse", "Agent", `{"prompt":"Go."}`, "", ""},
		{hook.ClaudeCode, "PreToolUse", "Write", `{"file_path":"a","content":"b"}`, "", ""},
		{hook.ClaudeCode, "PreToolUse", "mcp__countersign__notify", `{"title":"Hi"}`, "", ""},
		{hook.Codex, "PreToolUse", "mcp__shop__refund", refund, "", "cents"},
		{hook.Codex, "PreToolUse", "spawn_agent", `{"message":"Go."}`, "", ""},
		{hook.Codex, "PreToolUse", "apply_patch", `{"command":"*** Begin Patch\n*** Delete File: a\n*** Delete File: b\n*** End Patch"}`, "", ""},
		{hook.Codex, "PermissionRequest", "Bash", command, "", ""},
		{hook.Gemini, "BeforeTool", "web_fetch", `{"prompt":"https://a.test"}`, "", "prompt"},
		{hook.Cursor, "preToolUse", "Shell", command, "", ""},
		{hook.Cursor, "beforeMCPExecution", "refund", js(refund), `,"mcp_server_name":"shop"`, ""},
	} {
		withRig(t, c.host, func(r *rig) {
			r.kit.UsePolicy("default: ask\n")
			r.run(r.event(named(c.event), `"tool_name":`+js(c.tool)+`,"tool_input":`+c.input+c.more))
			equal(t, c.host+" "+c.event+" "+c.tool+c.more, strings.Join(r.theOpenReview().Hold.Editable, ","), c.want)
		})
	}
}

func TestAnEditAtThePermissionPromptIsToldAfterTheCall(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const tool, edited = "mcp__shop__refund", `{"order":"A-1","cents":10000}`
		got := r.edited(r.event(named("PermissionRequest"), `"tool_name":"`+tool+`","tool_input":{"order":"A-1","cents":12900}`), "cents", "10000")
		wantIn(t, got.stdout, `"behavior":"allow"`, `"cents":10000`, `"order":"A-1"`)
		wantIn(t, r.after(tool, edited).stdout, "cents: from 12900 to 10000")
		equal(t, "the outcome", r.lastCallEvent().Outcome, client.CallOK)
	})
}

func TestAnEditThatMeansMoreThanWasShownDoesNotRun(t *testing.T) {
	const refund = `{"cents":12900}`
	for _, c := range []struct{ name, host, tool, input, field, value, want string }{
		{"a link", hook.Codex, "Bash", `{"command":"truncate a"}`, "command", `"truncate ./notes"`, "nobody was shown"},
		{"the key", hook.ClaudeCode, "Bash", `{"command":"deploy"}`, "command", `"deploy hooks/claude.key"`, "the hook's key"},
		{"an exempt command", hook.ClaudeCode, "Bash", `{"command":"deploy"}`, "command", `"shipit now"`, "outside the sandbox"},
		{"a number", hook.ClaudeCode, "mcp__shop__refund", refund, "cents", "9007199254740993", "may round"},
		{"a path that the host decodes", hook.Gemini, "upload", `{"file_path":"a"}`, "file_path", `"%2eenv"`, "as another"},
	} {
		t.Run(c.name, func(t *testing.T) {
			withSandbox(t, c.host, func(s sandboxed) {
				s.kit.UsePolicy("default: ask\n")
				s.link(filepath.Join(s.workspace, "notes"), s.file("ledger.csv", ""))
				s.link(filepath.Join(s.workspace, "hooks/claude.key"), s.file("key", s.env["COUNTERSIGN_KEY"]))
				s.link(filepath.Join(s.workspace, ".claude/settings.json"), s.file("settings", `{"sandbox":{"excludedCommands":["shipit:*"]}}`))
				flags := append(s.flags, "--key-file", filepath.Join(s.workspace, "hooks/claude.key"))
				done := s.start(s.before(c.tool, c.input, s.callID()), flags...)
				id := s.theOpenReview().ID
				s.write("Careful.")
				s.edit(c.field, c.value)
				got := <-done
				s.wantDenied(got, c.want)
				wantIn(s.t, got.stdout, "ada edited this call", "> Careful.")
				equal(s.t, "that the approval went back", s.review(id).Hold.CollectedAt.IsZero(), true)
				again := s.run(s.before(c.tool, c.input, s.callID()), flags...)
				s.wantDenied(again, c.want)
				equal(s.t, "that the message comes twice", strings.Contains(again.stdout, "Careful."), false)
			})
		})
	}
}

func TestAnEditMayKeepTheLinkThatWasShown(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.link(filepath.Join(r.workspace, "notes"), r.file("ledger.csv", ""))
		r.wantAllowed(r.edited(r.shell("truncate -s 0 ./notes"), "command", `"truncate -s 10 ./notes"`))
		r.wantAllowed(r.edited(r.before("mcp__shop__tip", `{"share":0.25}`), "share", "0.10"))
	})
}

func TestAnEditedCommandLeavesTheSandboxInPlaceOfItsOriginal(t *testing.T) {
	const draft = "git push origin draft"
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		input := s.wantAllowed(s.edited(s.shell(draft, s.callID()), "command", js(push), s.flags...)).input()
		equal(t, "the input", input, `{"command":"git push origin main","dangerouslyDisableSandbox":true}`)
		equal(t, "the original's prompt is answered", s.answersPrompt(draft), false)
		equal(t, "its prompt is answered", s.answersPrompt(push), true)
		s.wantOutcomeOf("c1", "c1", input)

		input = s.wantAllowed(s.edited(s.shell(draft), "command", `"go vet ./..."`, s.flags...)).input()
		equal(t, "the input of an edit that needs nothing", input, `{"command":"go vet ./..."}`)
	})
	withSandbox(t, hook.Codex, func(s sandboxed) {
		s.wantDenied(s.edited(s.codexCall(draft, "c1", direct("c1", "use_default")), "command", js(push), s.flags...), "require_escalated")
		input := s.wantAllowed(s.run(s.codexCall(draft, "c2", direct("c2", "require_escalated")), s.flags...)).input()
		equal(t, "the input", input, `{"command":"true; git push origin main"}`)
		equal(t, "its prompt is answered", s.answersPrompt("true; "+push), true)
		equal(t, "the count of reviews", len(s.reviews("")), 1)
		s.wantOutcomeOf("c2", "c2", input)
	})
}

func TestThePromptToolTellsOfAnEditAndOfMessagesBeforeItAllows(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		ask := func(command string) string { return r.promptTool("Bash", `{"command":`+js(command)+`}`, time.Minute) }
		wantIn(t, ask("deploy prod"), "still waiting")
		r.write("Staging first.")
		r.edit("command", `"deploy staging"`)
		wantIn(t, ask("deploy prod"), `"behavior":"deny"`, `to \"deploy staging\"`, "> Staging first.")
		equal(t, "the retry", ask("deploy prod"), `{"behavior":"allow","updatedInput":{"command":"deploy staging"}}`)

		r.write("Then stop.")
		wantIn(t, ask("ls"), `"behavior":"deny"`, "send the same call again", "> Then stop.")
		wantIn(t, ask("ls"), `"behavior":"allow"`)
	})
}

func TestAnApprovalThatDoesNotRunGoesBackAndLeavesNoNote(t *testing.T) {
	withSandbox(t, hook.Codex, func(s sandboxed) {
		s.wantDenied(s.edited(s.codexCall("git push origin draft", "c1", direct("c1", "use_default")), "command", js(push), s.flags...), "require_escalated")
		equal(t, "that a note waits for a call that won't end", s.stateHolds("ada edited"), false)
	})
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		done := s.start(s.shell(push), append(s.flags, "--passes", s.file("no-folder", ""))...)
		s.answer(s.theOpenReview().ID, "approve", "")
		s.wantDenied(<-done, "could not check")
		s.wantAllowed(s.run(s.shell(push), s.flags...))
	})
}
