package hook_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const needsPlan = "planning: review_required\n" + rules

func TestExitPlanModeIsAPlanReview(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy(needsPlan)
		r.wantDenied(r.run(r.shell("touch x")), "call ExitPlanMode")

		markdown := strings.ReplaceAll(`# Add a queue

## Context
Jobs get lost.

## Files
- queue.go

## Steps
1. Write it:
   - with a lock
2. Run:
~~~sh
# not a heading

- not an item
~~~

### Test the backup, then drop the table
Carefully.

## Verification
- go test
### Also
By hand.

## Rollback:
Revert.
`, "~~~", "```")
		exit := r.before("ExitPlanMode", `{"plan":`+js(strings.ReplaceAll(markdown, "\n", "\r\n"))+`}`)
		r.wantDenied(r.run(exit), "still waiting")
		first := r.theOpenReview()
		equal(r.t, "the question", first.Question, "Add a queue")
		want := &client.Plan{
			Targets:  []string{"queue.go"},
			Markdown: strings.ReplaceAll(markdown, "\n", "\r\n"),
			Steps: []string{"Write it:\n   - with a lock", "Run:\n```sh\n# not a heading\n\n- not an item\n```",
				"Test the backup, then drop the table"},
			Validation: "- go test\n### Also\nBy hand.", Rollback: "Revert.",
		}
		if diff := cmp.Diff(want, first.Plan); diff != "" {
			r.t.Errorf("the plan (-want +got):\n%s", diff)
		}
		r.answer(first.ID, "feedback", "Keep the table.")
		r.wantDenied(r.run(strings.Replace(exit, `"t1"`, `"t2"`, 1)), "Keep the table.")

		const revised = `{"plan":"Write the queue."}`
		done := r.start(r.before("ExitPlanMode", revised))
		second := r.theOpenReview()
		equal(r.t, "what it revises", second.Revises, first.ID)
		r.answer(second.ID, "approve", "Go.")
		h := r.wantAllowed(<-done)
		equal(r.t, "the input", string(h.Specific.UpdatedInput), revised)
		equal(r.t, "the comment", strings.HasSuffix(h.Specific.Context, "Go."), true)
		r.wantDenied(r.run(r.shell("touch x")), "still waiting")
	})
}

func TestARejectedOrEmptyPlanIsDenied(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		done := r.start(r.before("ExitPlanMode", `{"plan":"Drop it all."}`))
		r.answer(r.theOpenReview().ID, "reject", "")
		r.wantDenied(<-done, "ada rejected this plan")
		r.wantDenied(r.run(r.before("ExitPlanMode", `{}`)), "no plan")
	})
}

func TestPlanModeStaysTheHosts(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const planning = `"permission_mode":"plan"`
		r.kit.UsePolicy(needsPlan)
		r.env["CLAUDE_CONFIG_DIR"] = r.t.TempDir()
		write := func(name string, more ...string) string {
			return r.before("Write", `{"content":"x","file_path":`+js(filepath.Join(r.env["CLAUDE_CONFIG_DIR"], name))+`}`, more...)
		}
		equal(r.t, "the reply to drafting a plan", r.run(write("plans/queue.md", planning)), result{})
		r.wantDenied(r.run(write("plans/queue.md")), "submit a plan first")
		r.wantDenied(r.run(write("CLAUDE.md", planning)), "submit a plan first")

		r.kit.UsePolicy("default: allow")
		equal(r.t, "the reply to a command that the rules allow", r.run(r.shell("touch x", planning)), result{})
		r.wantAllowed(r.run(r.before("Read", `{"file_path":"a"}`, planning)))
	})
}

func TestOwnToolsWorkBeforeAPlanAndJoinTheSession(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.kit.UsePolicy(needsPlan)
		call := func(server string) string {
			const input = `{"plan":{"steps":["a"]}}`
			switch r.host {
			case hook.Gemini:
				return r.before("mcp_"+server+"_submit_plan", input, `"mcp_context":{"server_name":"`+server+`","tool_name":"submit_plan"}`)
			case hook.Cursor:
				return r.event(named("beforeMCPExecution"), `"tool_name":"submit_plan","mcp_server_name":"`+server+`","tool_input":`+js(input))
			}
			return r.before("mcp__"+server+"__submit_plan", input)
		}
		r.wantDenied(r.run(call("approvals")), `submit_plan tool with "session": {"id": "s1"}`)
		r.wantAllowed(r.run(call("approvals"), "--mcp-server", "approvals"))
		h := r.wantAllowed(r.run(call("countersign")))
		if r.host == hook.Cursor {
			return // This event of Cursor's can't change a call, so the denial's hint has to do.
		}
		var sent client.ReviewRequest
		if err := json.Unmarshal(append(h.Specific.UpdatedInput, h.Specific.ToolInput...), &sent); err != nil {
			r.t.Fatal(err)
		}
		equal(r.t, "the session and step", sent.Session.ID+sent.Plan.Steps[0], "s1a")
	})
}

func TestAskUserQuestionAsksPeople(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const options = `"options":[{"label":"Redis","description":"Fast."},{"label":"SQS","description":"Managed."}]`
		const questions = `[{"question":"Which?","header":"Queue",` + options + `},{"question":"And else?",` + options + `},` +
			`{"question":"Any?","multiSelect":true,` + options + `}]`
		ask := r.before("AskUserQuestion", `{"questions":`+questions+`,"answers":{"Which?":"forged"},"annotations":{"Which?":{"notes":"forged"}}}`)
		r.wantDenied(r.run(ask), "still waiting")
		done := r.start(ask)
		open := r.reviews(client.StatusOpen)
		equal(r.t, "the number of open reviews", len(open), 3)
		for _, review := range open {
			switch review.Question {
			case "Which?":
				equal(r.t, "the choices", slices.Equal(review.Choices, []string{"Redis", "SQS", "Something else"}), true)
				equal(r.t, "a note", review.ChoiceNotes["SQS"], "Managed.")
				r.answer(review.ID, "SQS", "In eu-west.")
			case "And else?":
				r.answer(review.ID, "Something else", "NATS")
			default:
				equal(r.t, "that the options are listed", strings.Contains(review.Context, "Redis: Fast."), true)
				values := client.Values{"picks": json.RawMessage(`["Redis","SQS"]`), "other": json.RawMessage(`"NATS"`)}
				testkit.Must(r.ada.Answer(r.t.Context(), review.ID, client.Answer{Values: &values}))(r.t)
			}
		}
		h := r.wantAllowed(<-done)
		equal(r.t, "the input", string(h.Specific.UpdatedInput), `{"answers":{"And else?":"NATS","Any?":"Redis, SQS, NATS","Which?":"SQS"},"questions":`+questions+`}`)
		equal(r.t, "that the comment is passed on", strings.Contains(h.Specific.Context, "In eu-west."), true)

		// Asked again, the same words are a new question.
		r.wantDenied(r.run(ask), "still waiting")
		equal(r.t, "the number of open reviews", len(r.reviews(client.StatusOpen)), 3)
	})
}

func TestAnOptionsPreviewAndLongDescriptionAreShown(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		long := strings.Repeat("Slow. ", 500) + "It drops the table."
		options := `"options":[{"label":"A","description":"Fast.","preview":"+--+\n|A |"},{"label":"B","description":"` + long + `"}]`
		r.wantDenied(r.run(r.before("AskUserQuestion", `{"questions":[{"question":"Which?",`+options+`}]}`)), "still waiting")
		if diff := cmp.Diff(map[string]string{"A": "+--+\n|A |", "B": long}, r.theOpenReview().ChoicePreviews); diff != "" {
			r.t.Errorf("the previews (-want +got):\n%s", diff)
		}
		r.answer(r.theOpenReview().ID, "A", "")

		several := r.before("AskUserQuestion", `{"questions":[{"question":"Any?","multiSelect":true,`+options+`}]}`)
		r.wantDenied(r.run(several, "--wait", "1s"), "still waiting")
		r.wantDenied(r.run(several, "--wait", "1s"), "still waiting")
		asked := r.theOpenReview()
		wantIn(r.t, asked.Context, "options.txt")
		wantIn(r.t, string(testkit.Must(r.ada.Attachment(r.t.Context(), asked.ID, 0))(r.t)), "+--+\n|A |", long)
	})
}

func TestSeveralPicksKeepTheirPreviewsAndMayBeNone(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const preview = "+--+\n```\n|A |"
		done := r.start(r.before("AskUserQuestion", `{"questions":[{"question":"Any?","multiSelect":true,"options":[`+
			`{"label":"A","description":"Fast.","preview":`+js(preview)+`},{"label":"B"}]}]}`))
		asked := r.theOpenReview()
		equal(r.t, "the context", asked.Context, "A: Fast.\n\n``````\n"+preview+"\n``````")
		r.write("Be quick.")
		testkit.Must(r.ada.Answer(r.t.Context(), asked.ID, client.Answer{Values: &client.Values{}}))(r.t)
		h := r.wantAllowed(<-done)
		wantIn(r.t, string(h.Specific.UpdatedInput), `"Any?":"None of these"`)
		wantIn(r.t, h.Specific.Context, "> Be quick.")
	})
}

func TestALongPlanReachesPeople(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		plan := strings.Repeat("## Phase\n"+strings.Repeat("- One of the many things that this phase takes, told at some length\n", 10), 21)
		r.wantDenied(r.run(r.before("ExitPlanMode", `{"plan":`+js(plan)+`}`)), "still waiting")
		equal(r.t, "the plan", r.theOpenReview().Plan.Markdown, plan)
	})
}
