package hook_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook"
)

// codexShell is a command in a session of one of Codex's front ends.
func (d *desk) codexShell(originator, command string) string {
	d.put(d.transcript(), `{"type":"session_meta","payload":{"originator":"`+originator+`"}}`+"\n{}\n")
	return strings.Replace(d.call("Bash", `{"command":`+js(command)+`}`).before(), `"transcript_path":null,`, "", 1)
}

func TestCodexSaysWhoDecidesOnlyInItsTerminal(t *testing.T) {
	withRig(t, hook.Codex, func(r *rig) {
		d := newDesk(r)
		holds := func(event string) {
			done := d.start(event, d.flags...)
			d.answer(d.theOpenReview().ID, "approve", "")
			d.wantAllowed(<-done)
		}
		got := d.run(d.codexShell("codex-tui", "./deploy"), d.flags...)
		d.wantDenied(got, "Countersign waits for ada: "+d.theOpenReview().URL)
		holds(d.codexShell("codex-tui", "./deploy"))
		holds(d.codexShell("codex_exec", "./deploy"))
		d.mode = "bypassPermissions"
		holds(d.codexShell("codex-tui", "./deploy"))
	})
}

func TestCodexsOwnSandboxOpensOnlyForANeedThatWasApproved(t *testing.T) {
	withRig(t, hook.Codex, func(r *rig) {
		d := newDesk(r)
		d.kit.UsePolicy("default: ask")
		for command, opens := range map[string]bool{push: true, "make test": false} {
			done := d.start(d.codexShell("codex_exec", command), d.flags...)
			d.answer(d.theOpenReview().ID, "approve", "")
			d.wantAllowed(<-done)
			s := sandboxed{r, d.flags}
			equal(t, "whether the hook answers for "+command, s.answersPrompt(command), opens)
			equal(t, "whether it does so twice", s.answersPrompt(command), false)
		}
		d.put(d.transcript(), `{"payload":{"type":"function_call_output","call_id":"call_2","output":"exec command rejected by user"}}`+"\n")
		d.run(strings.Replace(d.fields("SessionEnd"), `"transcript_path":null,`, "", 1), d.flags...)
		equal(t, "the outcomes", d.outcomes(), "denied")
	})
}

func TestACodexPromptThatWasAbortedIsARefusalButAStoppedCommandIsNot(t *testing.T) {
	const aborted = `{"payload":{"type":"function_call_output","call_id":"call_1","output":"aborted by user after 1.2s"}}` + "\n"
	for logged, outcomes := range map[string]string{aborted: "", aborted + `{"payload":{"item":{"id":"call_1","status":"declined"}}}`: "denied"} {
		withRig(t, hook.Codex, func(r *rig) {
			d := newDesk(r)
			done := d.start(d.codexShell("codex_exec", "./deploy"), d.flags...)
			d.answer(d.theOpenReview().ID, "approve", "")
			d.wantAllowed(<-done)
			d.put(d.transcript(), logged+"\n")
			d.run(strings.Replace(d.fields("SessionEnd"), `"transcript_path":null,`, "", 1), d.flags...)
			equal(t, "the outcomes", d.outcomes(), outcomes)
		})
	}
}

func TestGeminiGetsABannerAndItsRefusalIsRecorded(t *testing.T) {
	withRig(t, hook.Gemini, func(r *rig) {
		d := newDesk(r)
		done := d.start(d.before("run_shell_command", deploy), d.flags...)
		held := d.theOpenReview()
		d.answer(held.ID, "approve", "")
		d.wantAllowed(<-done)
		wantIn(t, d.screen.String(), "Countersign waits for ada: "+held.URL)

		for _, c := range []struct{ result, outcomes string }{{"Stopped.", ""}, {"[Operation Cancelled] Reason: User denied execution.", "denied"}} {
			d.put(d.transcript(), `{"toolCalls":[{"name":"run_shell_command","args":`+deploy+`,"status":"cancelled","result":[`+js(c.result)+"]}]}\n")
			d.run(d.fields("BeforeAgent", `"prompt":"Go on."`), d.flags...)
			equal(t, "the outcomes", d.outcomes(), c.outcomes)
		}
		equal(t, "whether the review says that the host refused", d.review(held.ID).Hold.HostRefusedAt.IsZero(), false)
	})
}
