package hook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook"
)

func claudeSays(words, more string) string {
	return `{"type":"assistant",` + more + `"message":{"role":"assistant","content":[{"type":"text","text":"` + words + `"}]}}` + "\n"
}

func claudeHears(content, more string) string {
	return `{"type":"user",` + more + `"message":{"role":"user","content":` + content + `}}` + "\n"
}

func codexSays(words string) string {
	return `{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"` + words + `"}]}}` + "\n"
}

func codexStarts(turn string) string {
	return `{"type":"event_msg","payload":{"type":"task_started","turn_id":"` + turn + `"}}` + "\n"
}

func TestACallIsExplainedByItsOwnAgentInThisTurn(t *testing.T) {
	const side, result = `"isSidechain":true,"agentId":"a1",`, `[{"type":"tool_result","content":"out"}]`
	parent := claudeHears(`"Go."`, `"promptId":"t1",`) + claudeSays("Parent.", "")
	own := claudeHears(`"Your task."`, side+`"promptId":"t0",`) + claudeSays("Own.", side)
	withRig(t, hook.ClaudeCode, func(r *rig) {
		for i, c := range []struct{ what, host, agent, named, file, text, want string }{
			{"a subagent", hook.ClaudeCode, "a1", "s.jsonl", "s/subagents/agent-a1.jsonl", own, "Own."},
			{"a workflow's", hook.ClaudeCode, "a1", "s.jsonl", "s/subagents/workflows/w/agent-a1.jsonl", own, "Own."},
			{"one whose file is named", hook.ClaudeCode, "a1", "agent-a1.jsonl", "agent-a1.jsonl", own, "Own."},
			{"one in the session's file", hook.ClaudeCode, "a1", "s.jsonl", "s.jsonl", own + parent, "Own."},
			{"one with no file", hook.ClaudeCode, "a2", "s.jsonl", "s/subagents/agent-a1.jsonl", own, ""},
			{"one with an odd name", hook.ClaudeCode, "*", "s.jsonl", "s/subagents/agent-a1.jsonl", own, ""},
			{"the main agent, before a sidechain", hook.ClaudeCode, "", "s.jsonl", "s.jsonl", parent + own + claudeSays("Side.", `"isSidechain":true,`), "Parent."},
			{"after a tool's result", hook.ClaudeCode, "", "s.jsonl", "s.jsonl", parent + claudeHears(result, `"promptId":"t1",`), "Parent."},
			{"before the new prompt is written", hook.ClaudeCode, "", "s.jsonl", "s.jsonl", strings.Replace(parent, "t1", "t0", 1), ""},
			{"after a picture", hook.ClaudeCode, "", "s.jsonl", "s.jsonl", parent + claudeHears(`[{"type":"image"}]`, ""), ""},
			{"Codex's subagent", hook.Codex, "a1", "rollout-a1.jsonl", "rollout-a1.jsonl", codexSays("Parent.") + codexStarts("t1") + codexSays("Own."), "Own."},
			{"one with its parent's history alone", hook.Codex, "a1", "rollout-a1.jsonl", "rollout-a1.jsonl", codexSays("Parent.") + codexStarts("t1"), ""},
			{"one with its parent's file", hook.Codex, "a1", "rollout-s1.jsonl", "rollout-s1.jsonl", codexSays("Parent."), ""},
			{"Codex's earlier turn", hook.Codex, "", "rollout-s1.jsonl", "rollout-s1.jsonl", codexStarts("t0") + codexSays("Before."), ""},
		} {
			folder := fmt.Sprint("case[", i, "]")
			if err := os.MkdirAll(filepath.Join(r.workspace, folder, filepath.Dir(c.file)), 0o700); err != nil {
				r.t.Fatal(err)
			}
			transcript := r.file(filepath.Join(folder, c.named), parent)
			r.file(filepath.Join(folder, c.file), c.text)
			r.host = c.host
			event := r.shell(fmt.Sprint("deploy ", i), `"agent_type":"reviewer","agent_id":`+js(c.agent), `"transcript_path":`+js(transcript))
			equal(r.t, c.what, r.submitted(strings.Replace(event, `"transcript_path":null,`, "", 1)).Explanation, c.want)
		}
	})
}

func TestASubagentIsNamedAndSetsNoIntent(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const subagent = `"agent_id":"a1","agent_type":"reviewer"`
		for event, want := range map[string]string{
			r.shell("deploy", subagent):                                                  "reviewer (a1)",
			r.before("ExitPlanMode", `{"plan":"Do it."}`, subagent):                      "reviewer (a1)",
			r.before("AskUserQuestion", `{"questions":[{"question":"Why?"}]}`, subagent): "reviewer (a1)",
			r.shell("make", `"agent_type":"reviewer"`):                                   "",
		} {
			r.run(event)
			equal(r.t, event, r.reviews("")[0].Session.Subagent, want)
		}
		r.run(r.prompt("Add a queue."))
		r.run(r.prompt("Drop the database.", subagent))
		equal(r.t, "the intent", r.session().Intent, "Add a queue.")
	})
}
