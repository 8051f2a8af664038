package hook_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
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

// canceledPrompt puts a command to the prompt tool, and cancels the call once the server has given the reply that holds when.
func (r *rig) canceledPrompt(command, when string) string {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	api := client.New(client.DefaultURL, r.env["COUNTERSIGN_KEY"])
	api.HTTP.Transport = transport(func(req *http.Request) (*http.Response, error) {
		reply, err := r.network(req)
		if err != nil {
			return nil, err
		}
		body := testkit.Must(io.ReadAll(reply.Body))(r.t)
		if reply.Body = io.NopCloser(bytes.NewReader(body)); strings.Contains(req.URL.Path+string(body), when) {
			cancel()
		}
		return reply, nil
	})
	session := client.SessionInfo{ID: "s1", Workspace: r.workspace}
	return string(testkit.Must(hook.PromptOnDisk(ctx, api, session, "Bash", []byte(`{"command":`+js(command)+`}`), "t1"))(r.t))
}

func TestACanceledPromptLeavesItsMessagesForTheNextCall(t *testing.T) {
	for name, c := range map[string]struct{ command, when string }{
		"while it waits":      {"deploy", `"status":"open"`},
		"as a rule allows it": {"ls", "Keep the tables."},
		"as a rule denies it": {"rm -rf build", "Keep the tables."},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, hook.ClaudeCode, func(r *rig) {
				r.promptTool("Bash", `{"command":"deploy"}`, time.Second)
				r.write("Keep the tables.")
				wipe := func() result { return result{stdout: r.promptTool("Bash", `{"command":"rm -rf build"}`, time.Minute)} }
				canceled := result{stdout: r.canceledPrompt(c.command, c.when)}
				wantIn(t, canceled.stdout, `"behavior":"deny"`)
				r.wantToldBy("Keep the tables.", 1, canceled, wipe(), wipe())
			})
		})
	}
}

func TestThePromptToolRunsAnEditOnceItsOwnSessionHasReadOfIt(t *testing.T) {
	const deploy, edited = `{"command":"deploy prod"}`, `{"behavior":"allow","updatedInput":{"command":"deploy staging"}}`
	for name, before := range map[string]func(*rig){
		"a call that was canceled": func(r *rig) { r.canceledPrompt("deploy prod", "give-back") },
		"another session's call": func(r *rig) {
			api := client.New(client.DefaultURL, r.env["COUNTERSIGN_KEY"])
			api.HTTP.Transport = r.network
			testkit.Must(hook.PromptOnDisk(r.t.Context(), api, client.SessionInfo{ID: "s2", Workspace: r.workspace}, "Bash", []byte(deploy), "t2"))(r.t)
		},
	} {
		t.Run("after "+name, func(t *testing.T) {
			withRig(t, hook.ClaudeCode, func(r *rig) {
				ask := func() string { return r.promptTool("Bash", deploy, time.Minute) }
				ask()
				r.edit("command", `"deploy staging"`)
				before(r)
				wantIn(t, ask(), `"behavior":"deny"`, "ada edited it")
				r.write("One more thing.")
				wantIn(t, ask(), `"behavior":"deny"`, "One more thing.")
				equal(t, "the retry", ask(), edited)
				wantIn(t, ask(), "still waiting")
			})
		})
	}
}
