package hook_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAWaitThatEndsAsTheAllowComesBurnsNothing(t *testing.T) {
	for _, end := range []string{"deadline", "signal"} {
		for name, lossy := range testkit.WaysToLoseAnAllow() {
			t.Run(end+", "+name, func(t *testing.T) {
				withRig(t, hook.ClaudeCode, func(r *rig) {
					ctx, signal := context.WithCancel(r.t.Context())
					defer signal()
					if lossy.Next, r.network = r.network, lossy.RoundTrip; end == "signal" {
						lossy.Taken = signal
					}
					deploy, done := r.shell("deploy"), make(chan result, 1)
					go func() { done <- r.runWith(ctx, strings.NewReader(deploy), "--wait", "10s") }()
					synctest.Wait()
					r.answer(r.theOpenReview().ID, "approve", "")
					got := <-done
					if r.wantDenied(got, "retry the same call"); strings.Contains(got.stdout, "stays open") {
						r.t.Errorf("the review is closed, and the agent heard %s", got.stdout)
					}

					notes := r.t.TempDir()
					if err := os.CopyFS(notes, os.DirFS(r.state)); err != nil {
						r.t.Fatal(err)
					}
					lossy.Mend()
					r.wantAllowed(r.run(deploy))
					// Not even the notes of that first try, put back, lead to a second run.
					r.state = notes
					r.wantDenied(r.run(deploy), "stays open")
				})
			})
		}
	}
}

const teamRules = `
default: ask
rules:
  - {name: deploys, match: {kind: shell, command: "deploy *"}, effect: ask, approvers: {team: sre}, self_approval: true}
  - {name: payments, match: {kind: shell, command: "pay *"}, effect: ask, web_only: true}
  - {name: no-wipes, match: {kind: shell, command: "rm *"}, effect: deny}
`

func (r *rig) withTeam() {
	r.ada = client.New(client.DefaultURL, r.kit.Person(identity.Person{Name: "sam", Teams: []string{"sre"}}).Bearer)
	r.ada.HTTP.Transport = r.network
	r.kit.UsePolicy(teamRules)
}

func (r *rig) permissionRequest(tool, input string) string {
	return r.event(named("PermissionRequest"), `"tool_name":"`+tool+`","tool_input":`+input)
}

// ranAs reports a call as run, and returns its outcome on record.
func (r *rig) ranAs(id, tool, input string) string {
	r.t.Helper()
	got := r.run(r.event([3]string{"PostToolUse", "AfterTool", "postToolUse"}, `"tool_name":"`+tool+`","tool_input":`+input+`,"tool_use_id":"`+id+`"`))
	equal(r.t, "the warning", got.stderr, "")
	return testkit.Must(r.ada.Activity(r.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(r.t).Items[0].Outcome
}

func (r *rig) wantBehavior(got result, behavior, saying string) {
	r.t.Helper()
	if !strings.Contains(got.stdout, `"behavior":"`+behavior+`"`) || !strings.Contains(got.stdout, saying) {
		r.t.Fatalf("want %s with %q, got %+v", behavior, saying, got)
	}
}

func TestBesideTheHostsPromptACallForOthersIsDeniedAtOnce(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.withTeam()
		const deploy = `{"command":"deploy api"}`
		got := r.run(r.permissionRequest("Bash", deploy))
		held := r.theOpenReview()
		r.wantBehavior(got, "deny", "can't be given at this terminal")
		r.wantBehavior(got, "deny", held.URL)
		equal(r.t, "whether the agent has left", held.Hold.Waiters[0].Left, true)
		r.answer(held.ID, "approve", "")
		r.wantBehavior(r.run(r.permissionRequest("Bash", deploy)), "allow", "")
		equal(r.t, "the outcome", r.ranAs("t1", "Bash", deploy), "ok")
		r.wantBehavior(r.run(r.permissionRequest("Bash", `{"command":"pay 5"}`)), "deny", "can't be given at this terminal")

		// These wait: nothing can overrule them, or the user may approve them anyway.
		waiting := []<-chan result{r.start(r.shell("deploy web")), r.start(r.permissionRequest("Bash", `{"command":"make"}`))}
		for _, done := range waiting {
			if got := <-done; !strings.Contains(got.stdout, "still waiting") {
				r.t.Errorf("got %+v", got)
			}
		}
		r.host = hook.Codex
		r.wantBehavior(<-r.start(r.permissionRequest("Bash", `{"command":"deploy db"}`)), "deny", "still waiting")
	})
}

func TestACallThatTheHostRanAllTheSameIsFlagged(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.withTeam()
		path := r.file("a.txt", "one two")
		edit := func(old string) string {
			return `{"file_path":` + js(path) + `,"old_string":"` + old + `","new_string":"three"}`
		}
		r.run(r.permissionRequest("Edit", edit("one")))
		held := r.theOpenReview()
		r.file("a.txt", "three three")
		equal(r.t, "another edit of that file", r.ranAs("t1", "Edit", edit("two")), "ok")
		equal(r.t, "the held edit", r.ranAs("t2", "Edit", edit("one")), "unapproved")
		if held = r.review(held.ID); held.Open() || held.Hold.RanUnapprovedAt.IsZero() {
			r.t.Errorf("its review is %+v", held)
		}

		const wipe = `{"command":"rm x; cd sub"}`
		r.wantBehavior(r.run(r.permissionRequest("Bash", wipe)), "deny", "")
		r.workspace += "/sub"
		equal(r.t, "a denied command that moved elsewhere", r.ranAs("t3", "Bash", wipe), "unapproved")
		equal(r.t, "a later run, which the host did not put to us", r.ranAs("t4", "Bash", wipe), "ok")

		done := r.start(r.permissionRequest("Bash", `{"command":"make"}`))
		equal(r.t, "a call whose hook still waits", r.ranAs("t5", "Bash", `{"command":"make"}`), "unapproved")
		r.wantBehavior(<-done, "deny", "without an allow")
	})
}

func TestAnOutcomeMatchesItsAllowThoughTheInputWasChanged(t *testing.T) {
	eachHost(t, func(r *rig) {
		id := map[bool]string{true: "t1"}[r.host != hook.Gemini]
		done := r.start(r.shell("deploy", `"tool_use_id":"`+id+`"`))
		r.answer(r.theOpenReview().ID, "approve", "")
		r.wantAllowed(<-done)
		r.wantDenied(r.run(r.shell("deploy")), "still waiting")
		equal(r.t, "the allowed call", r.ranAs(id, r.shellTool(), `{"command":"deploy","dangerouslyDisableSandbox":true}`), "ok")
		equal(r.t, "its held twin", r.ranAs("", r.shellTool(), `{"command":"deploy"}`), "unapproved")
	})
}
