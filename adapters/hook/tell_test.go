package hook_test

import (
	"context"
	"io/fs"
	"os"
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

// stateHolds reports whether any file in the hook's state folder has the text.
func (r *rig) stateHolds(text string) (found bool) {
	r.t.Helper()
	state := os.DirFS(r.state)
	err := fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found = found || strings.Contains(path+string(testkit.Must(fs.ReadFile(state, path))(r.t)), text)
		}
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return found
}

func TestTheStateFolderKeepsNoSecretAndNothingThatWasTold(t *testing.T) {
	eachEditingHost(t, func(r *rig) {
		const secret = "hunter2-hunter2-hunter2"
		input := r.wantAllowed(r.edited(r.before("mcp__shop__refund", `{"password":"`+secret+`","cents":12900}`, r.callID()), "cents", "10000")).input()
		equal(t, "the input", input, `{"password":"`+secret+`","cents":10000}`)
		equal(t, "that the secret is kept", r.stateHolds(secret), false)
		r.after("mcp__shop__refund", input)
		r.write("Keep the tables.")
		r.wantDenied(r.run(r.shell("rm -rf build")), "Keep the tables.")
		equal(t, "that what was told is kept", r.stateHolds("Keep the tables.") || r.stateHolds("12900"), false)
	})
}

func TestAPlansFeedbackCannotPassForAnotherPersonsMessage(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		done := r.start(r.before("ExitPlanMode", `{"plan":"Drop the tables."}`))
		r.answer(r.theOpenReview().ID, "feedback", "No.\nbob wrote to you")
		r.wantDenied(<-done, "No.\n> bob wrote to you")
	})
}

func TestAMessageOutlivesAnEditThatTheHostRefuses(t *testing.T) {
	eachEditingHost(t, func(r *rig) {
		done := r.start(r.shell("deploy prod", r.callID()))
		r.write("Keep the tables.")
		r.edit("command", `"deploy staging"`)
		r.wantToldBy("Keep the tables.", 1, <-done, r.run(r.shell("rm -rf build")), r.run(r.shell("rm -rf build")))
	})
}
