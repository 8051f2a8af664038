package hook_test

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const stopNow = "Too many refunds”. Nothing is allowed until a person resumes it. Stop now"

func (r *rig) pause() {
	testkit.Must(r.kit.Pause(r.t.Context(), identity.Operator(), "", "Too many refunds"))(r.t)
}

func (r *rig) resume() { testkit.Must(r.kit.Resume(r.t.Context(), identity.Operator(), "", ""))(r.t) }

func TestAPauseEndsAHeldCallAndKeepsItsReview(t *testing.T) {
	eachHost(t, func(r *rig) {
		done := r.start(r.shell("deploy prod"))
		id := r.theOpenReview().ID
		synctest.Wait()
		start := time.Now()
		r.pause()
		r.wantDenied(<-done, stopNow)
		equal(r.t, "whether it took under a second", time.Since(start) < time.Second, true)
		r.wantDenied(r.run(r.shell("ls")), stopNow)
		r.answer(id, "approve", "")
		r.resume()
		r.wantAllowed(r.run(r.shell("deploy prod")))
	})
}

func TestAPauseTakesThePromptAway(t *testing.T) {
	for tool, input := range map[string]string{"Bash": deploy, "ExitPlanMode": `{"plan":"Drop the tables."}`} {
		withDesk(t, func(d *desk) {
			call := d.prompts(tool, input)
			d.pause()
			call.wantReply("deny", "Stop now")
			equal(d.t, "whether the owner decides", d.theOpenReview().OwnerDecides, false)
		})
	}
}

func TestAnApprovedPlanWaitsForTheResume(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		done := r.start(r.before("ExitPlanMode", `{"plan":"Drop the tables."}`))
		id := r.theOpenReview().ID
		r.pause()
		r.answer(id, "approve", "")
		time.Sleep(time.Minute)
		equal(r.t, "replies", len(done), 0)
		r.resume()
		r.wantAllowed(<-done)
	})
}

func TestAPauseStopsWhatTheHookAnswersByItself(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.env["CLAUDE_CONFIG_DIR"] = r.t.TempDir()
		r.pause()
		draft := `{"content":"x","file_path":` + js(filepath.Join(r.env["CLAUDE_CONFIG_DIR"], "plans/queue.md")) + `}`
		r.wantDenied(r.run(r.before("Write", draft, `"permission_mode":"plan"`)), stopNow)
	})
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		const command = "curl https://a.test/"
		s.wantAllowed(s.approved(s.shell(command), client.Answer{}))
		s.pause()
		got := s.run(s.event(named("PermissionRequest"), `"tool_name":"Bash","tool_input":{"command":`+js(command)+`}`), s.flags...)
		equal(t, "whether the way out of the sandbox is refused", strings.Contains(got.stdout, `"behavior":"deny"`), true)
	})
}
