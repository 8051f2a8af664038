package hook_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAScriptThatIsSwappedDuringTheWaitDoesNotRun(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.file("deploy.sh", "echo staging\n")
		r.file("out.log", "one line\n")
		event := r.shell("bash deploy.sh out.log")
		done := r.start(event)
		first := r.theOpenReview()
		r.file("deploy.sh", "echo production\n")
		r.answer(first.ID, "approve", "")
		r.wantDenied(<-done, "changed while it waited")
		equal(r.t, "why the approval is void", r.review(first.ID).Hold.Void, "“deploy.sh” changed after this was proposed, so a fresh proposal is needed.")

		done = r.start(event)
		r.file("out.log", "two lines\n")
		r.answer(r.theOpenReview().ID, "approve", "")
		r.wantAllowed(<-done)
	})
}

func TestAnEditRunsNoScriptThatNobodyWasShown(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.file("deploy.sh", "echo staging\n")
		r.file("other.sh", "echo production\n")
		edit := func(command string) result {
			done := r.start(r.shell("bash deploy.sh"))
			edits := client.Values{"command": []byte(js(command))}
			testkit.Must(r.ada.Answer(r.t.Context(), r.theOpenReview().ID, client.Answer{Choice: "approve", Edits: &edits}))(r.t)
			return <-done
		}
		r.wantAllowed(edit("bash deploy.sh --dry-run"))
		r.wantDenied(edit("bash other.sh"), "a script that nobody was shown")
	})
}
