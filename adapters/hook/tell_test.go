package hook_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// write is ada's message to the session, which has to have had a review.
func (r *rig) write(text string) {
	r.t.Helper()
	testkit.Must(r.ada.SendMessage(r.t.Context(), "", "s1", text))(r.t)
}

// wantToldBy checks that of all the replies, only the given one holds ada's message.
func (r *rig) wantToldBy(text string, by int, replies ...result) {
	r.t.Helper()
	for i, reply := range replies {
		if told := strings.Contains(reply.stdout, text) && strings.Contains(reply.stdout, "ada wrote to you"); told != (i == by) {
			r.t.Errorf("%q should be in reply %d alone, and reply %d is %+v", text, by, i, reply)
		}
	}
}

func TestAMessageReachesTheModelOnceWithAnyVerdict(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.run(r.shell("deploy"), "--wait", "1s")
		r.write("With a time-out.")
		r.wantToldBy("With a time-out.", 0, r.run(r.shell("deploy"), "--wait", "70s"), r.run(r.shell("deploy"), "--wait", "1s"))

		r.write("With a denial.")
		denied := r.run(r.shell("rm -rf build"))
		r.wantDenied(denied, "With a denial.")
		r.wantToldBy("With a denial.", 0, denied, r.run(r.shell("rm -rf build")))

		done := r.start(r.shell("deploy", r.callID()))
		r.write("During the wait.")
		time.Sleep(10 * time.Second)
		r.answer(r.theOpenReview().ID, "approve", "")
		allowed := <-done
		r.wantAllowed(allowed)
		// Only Claude Code's model reads what comes with an allow.
		by := map[bool]int{true: 0, false: 1}[r.host == hook.ClaudeCode]
		r.wantToldBy("During the wait.", by, allowed, r.after(r.shellTool(), `{"command":"deploy"}`), r.run(r.shell("rm -rf build")))
	})
}

func TestAMessageOutlivesAHookThatTheHostEnds(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.run(r.shell("deploy"), "--wait", "1s")
		r.write("Keep the tables.")
		ctx, cancel := context.WithCancel(r.t.Context())
		time.AfterFunc(time.Minute, cancel)
		ended := r.runWith(ctx, strings.NewReader(r.shell("deploy")))
		r.wantToldBy("Keep the tables.", 1, ended, r.run(r.prompt("Go on.")), r.run(r.shell("ls")))
	})
}

func TestAMessageWaitsPastAnEventThatTheModelDoesNotSee(t *testing.T) {
	for host, event := range map[string][2]string{
		hook.Gemini: {"AfterTool", `"tool_response":{"error":{"message":"spawn failed"}}`},
		hook.Cursor: {"postToolUseFailure", `"error_message":"spawn failed"`},
	} {
		withRig(t, host, func(r *rig) {
			done := r.start(r.shell("deploy"))
			r.write("Keep the tables.")
			r.answer(r.theOpenReview().ID, "approve", "Only once.")
			<-done
			failed := r.run(r.event(named(event[0]), `"tool_name":`+js(r.shellTool())+`,"tool_input":{"command":"deploy"},`+event[1]))
			next := r.run(r.shell("rm -rf build"))
			r.wantToldBy("Keep the tables.", 1, failed, next)
			wantIn(t, next.stdout, "About your earlier call", "Only once.")
		})
	}
}

func TestWithoutAStateFolderAMessageHoldsTheCallBack(t *testing.T) {
	withRig(t, hook.Codex, func(r *rig) {
		r.state = r.file("no-folder", "")
		done := r.start(r.shell("deploy"))
		r.write("Keep the tables.")
		r.answer(r.theOpenReview().ID, "approve", "")
		r.wantDenied(<-done, "Keep the tables.")
		r.wantAllowed(r.run(r.shell("deploy")))
		r.wantDenied(r.edited(r.shell("deploy prod"), "command", `"deploy staging"`), "--state-dir")
	})
}
