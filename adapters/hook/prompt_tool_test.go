package hook_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// promptTool is the decision on a call that Claude Code cancels after the given time.
func (r *rig) promptTool(tool, input string, canceledAfter time.Duration) string {
	api := client.New(client.DefaultURL, r.env["COUNTERSIGN_KEY"])
	api.HTTP.Transport = r.network
	ctx, cancel := context.WithTimeout(r.t.Context(), canceledAfter)
	defer cancel()
	return string(testkit.Must(hook.PromptOnDisk(ctx, api, client.SessionInfo{ID: "s1", Workspace: r.workspace}, tool, []byte(input), "t1"))(r.t))
}

func TestThePromptToolLeavesTheSandboxsQuestionToTheHookFirst(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const leaves = `{"command":"deploy","dangerouslyDisableSandbox":true}`
		r.promptTool("Bash", leaves, time.Second)
		equal(t, "the count of reviews when the hook answers", len(r.reviews("")), 0)
		r.promptTool("Bash", leaves, time.Minute)
		equal(t, "the count of reviews when it does not", len(r.reviews("")), 1)
	})
}

func TestThePromptToolFollowsLinksOnItsOwnMachine(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy("default: allow\nrules: [{name: ledger, match: {path: '**/ledger.csv'}, effect: deny, reason: Closed.}]\n")
		r.link(filepath.Join(r.workspace, "notes"), r.file("ledger.csv", ""))
		if got := r.promptTool("Bash", `{"command":"cat notes"}`, time.Minute); !strings.Contains(got, "Closed.") {
			t.Errorf("it replied %s", got)
		}
	})
}

func TestThePromptToolPutsACommentInTheAnswer(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		reply := make(chan string)
		go func() {
			reply <- r.promptTool("AskUserQuestion", `{"questions":[{"question":"Which?","options":[{"label":"Redis"},{"label":"SQS"}]}]}`, time.Minute)
		}()
		synctest.Wait()
		r.answer(r.theOpenReview().ID, "SQS", "In eu-west.")
		wantIn(t, <-reply, `"Which?":"SQS (ada added: In eu-west.)"`)
	})
}
