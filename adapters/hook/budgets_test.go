package hook_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const threeDeploys = `rules: [{name: deploys, match: {command: "deploy *"}, effect: allow, limit: {max: 3, per: 1h}}]`

func (r *rig) budgetUsed() string {
	return testkit.Must(r.ada.Budgets(r.t.Context(), ""))(r.t).Items[0].Used
}

func TestACallThatTheHostAsksAboutTwiceCountsOnce(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		const input = `{"command":"deploy web"}`
		r.kit.UsePolicy(threeDeploys)
		installed := []string{"--key-file", r.file("claude.key", r.env["COUNTERSIGN_KEY"])}
		r.wantAllowed(r.run(r.before("Bash", input, r.callID()), installed...))
		r.wantAllowed(r.run(r.before("Bash", input, r.callID()), installed...))
		r.wantBehavior(r.run(r.permissionRequest("Bash", input), installed...), "allow", "")
		equal(t, "the total", r.budgetUsed(), "1")
	})
}

func TestIdenticalCallsCountEachWhereTheHostNamesNone(t *testing.T) {
	withRig(t, hook.Gemini, func(r *rig) {
		r.kit.UsePolicy(threeDeploys)
		for range 3 {
			r.wantAllowed(r.run(r.shell("deploy web")))
		}
		equal(t, "the total", r.budgetUsed(), "3")
		done := r.start(r.shell("deploy web"))
		held := r.theOpenReview()
		equal(t, "what the review says is used", held.Hold.Overruns[0].Used, "3")
		r.answer(held.ID, "deny", "Enough.")
		r.wantDenied(<-done, "Enough.")
	})
}

func TestTheHostsOwnPromptCannotPassABudget(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy(threeDeploys)
		got := r.run(r.permissionRequest("Bash", `{"command":"deploy a; deploy b; deploy c; deploy d"}`))
		r.wantBehavior(got, "deny", "can't be given at this terminal")
	})
}
