package hook_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// grantThread approves the newest review with a grant for its session.
func (d *desk) grantThread() {
	testkit.Must(d.ada.Answer(d.t.Context(), d.newest().ID, client.Answer{Choice: "approve", Grant: "thread", Scope: "wide"}))(d.t)
}

func TestAGrantResumesItsSessionAtOnceWhileTheCardStaysOpenForAnother(t *testing.T) {
	const waiting, granted = `{"command":"terraform plan"}`, `{"command":"terraform plan -no-color"}`
	for name, prompted := range map[string]bool{"held": false, "beside a prompt": true} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				d.kit.UsePolicy("default: ask")
				d.mode = "dontAsk"
				other := d.start(strings.Replace(d.call("Bash", waiting).before(), `"s1"`, `"s2"`, 1), d.flags...)
				shared := d.theOpenReview().ID
				var resume func()
				if prompted {
					d.mode = "default"
					call := d.prompts("Bash", waiting)
					resume = func() { call.wantReply("allow") }
				} else {
					done := d.start(d.call("Bash", waiting).before(), d.flags...)
					resume = func() { d.wantAllowed(<-done) }
				}
				d.mode = "default"
				d.call("Bash", granted).submit()
				time.Sleep(time.Second)
				start := time.Now()
				d.grantThread()
				resume()
				equal(d.t, "whether it took under a second", time.Since(start) < time.Second, true)
				equal(d.t, "whether the other session still waits", d.review(shared).Open() && len(other) == 0, true)
				d.answer(shared, "deny", "No.")
				d.wantDenied(<-other, "No.")
			})
		})
	}
}

func TestAGrantThatClosesAPromptDoesNotLiftPlanMode(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.kit.UsePolicy("default: ask")
		d.mode = "plan"
		released, approved := d.prompts("Bash", `{"command":"terraform plan"}`), d.prompts("Bash", `{"command":"terraform plan -no-color"}`)
		d.grantThread()
		approved.wantReply("allow")
		released.wantReply("deny", "retry the same call")
	})
}

func TestNoYesIsRecordedWhileAPromptStillShows(t *testing.T) {
	withDesk(t, func(d *desk) {
		call := d.prompts("Bash", deploy)
		d.says("busy") // Another call's prompt has closed, and this one's comes next.
		time.Sleep(time.Second)
		d.says("waiting")
		time.Sleep(time.Minute)
		call.endBatch(userSaysNo)
		call.wantReply("")
		d.wantFromTerminal(d.newest(), "deny", "")
	})
}

func TestTheApprovalOfOneCallDoesNotAnswerThePromptOfAnEqualOne(t *testing.T) {
	withDesk(t, func(d *desk) {
		asked := d.call("Bash", deploy)
		asked.submit()
		time.Sleep(time.Second)
		d.answer(d.theOpenReview().ID, "approve", "")
		equal(d.t, "the decision on the second call", d.call("Bash", deploy).submit().Specific.Decision, "allow")
		asked.showPrompt().wantReply("deny", "fresh proposal")
	})
}

func TestAYesToAReadThatCouldNotBeGuardedClosesItsCard(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.withSandbox()
		d.kit.UsePolicy(statusRules)
		d.env["KUBECONFIG"] = "k"
		call := d.prompts("Bash", `{"command":"kubectl get pods","dangerouslyDisableSandbox":true}`)
		call.ran("{}")
		call.wantReply("")
		d.wantFromTerminal(d.newest(), "approve", "")
	})
}

func TestAChangedFileTakesThePromptAwayWhileTheServerIsDown(t *testing.T) {
	withDesk(t, func(d *desk) {
		call := d.prompts("Write", `{"file_path":`+js(d.file("a.txt", "old"))+`,"content":"new"}`)
		d.down.Store(true)
		time.Sleep(time.Minute)
		equal(d.t, "whether the outage alone took it away", len(call.beside) > 0, false)
		d.file("a.txt", "other")
		call.wantReply("deny", "changed while it waited")
	})
}
