package hook_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestRulesAllowAndDeny(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.wantAllowed(r.run(r.shell("ls")))
		r.wantAllowed(r.run("\uFEFF" + r.shell("ls") + "\r\n"))
		r.wantDenied(r.run(r.shell("ls && rm -rf /srv")), "Move it to the trash.")
		equal(r.t, "the number of reviews", len(r.reviews("")), 0)
	})
}

func TestAReplyAfterFortyMinutesResumesTheCall(t *testing.T) {
	eachHost(t, func(r *rig) {
		done := r.start(r.shell("terraform apply"), "--wait", "12h")
		held := r.theOpenReview()
		equal(r.t, "the command", held.Action.Command, "terraform apply")
		equal(r.t, "the folder", held.Action.Cwd, r.workspace)
		equal(r.t, "the workspace", held.Session.Workspace, r.workspace)
		equal(r.t, "the session", held.Session.ID+" "+held.Session.OSUser+" "+held.Session.StartedAs, "s1 dev "+r.host)
		time.Sleep(20 * time.Minute)
		r.down.Store(true)
		time.Sleep(20 * time.Minute)
		r.answer(held.ID, "approve", "Staging only.")
		r.down.Store(false)
		got := <-done
		r.wantAllowed(got)

		after := r.run(r.event([3]string{"PostToolUse", "AfterTool", "postToolUse"},
			`"tool_name":"`+r.shellTool()+`","tool_input":{"command":"terraform apply"}`))
		toModel := after.stdout
		if r.host == hook.ClaudeCode {
			toModel = r.wantAllowed(got).Specific.Context
		}
		if !strings.Contains(toModel, "Staging only.") {
			r.t.Errorf("the model never got the comment: %+v, then %+v", got, after)
		}
		r.wantDenied(r.run(r.shell("terraform apply")), "still waiting")
	})
}

func TestARefusalReachesTheModel(t *testing.T) {
	eachHost(t, func(r *rig) {
		for _, c := range []struct{ choice, comment, want string }{
			{"deny", "Not on a Friday.", "This was denied by ada: Not on a Friday."},
			{"feedback", "Use \x1b[2Jstaging.", "feedback: Use \\"},
		} {
			done := r.start(r.shell("deploy --" + c.choice))
			r.answer(r.theOpenReview().ID, c.choice, c.comment)
			r.wantDenied(<-done, c.want)
		}
	})
}

func TestItGivesUpBeforeTheHostDoes(t *testing.T) {
	hostTimeouts := map[string]time.Duration{hook.ClaudeCode: 600 * time.Second, hook.Codex: 600 * time.Second, hook.Gemini: time.Minute, hook.Cursor: 30 * time.Second}
	eachHost(t, func(r *rig) {
		began := time.Now()
		first := r.before(r.shellTool(), `{"command":"make deploy","description":"Deploy"}`, `"tool_use_id":"a"`)
		r.wantDenied(r.run(first), "still waiting: retry the same call")
		if took := time.Since(began); took >= hostTimeouts[r.host] {
			r.t.Errorf("it gave up after %v, when the host had run the call", took)
		}
		held := r.theOpenReview()
		equal(r.t, "that the agent no longer waits", held.Hold.Waiters[0].Left, true)

		done := r.start(r.before(r.shellTool(), `{"description":"Ship it","command":"make deploy","timeout":5}`, `"tool_use_id":"b"`))
		joined := r.theOpenReview()
		equal(r.t, "the retry's review", joined.ID, held.ID)
		equal(r.t, "that the agent no longer waits", joined.Hold.Waiters[0].Left, false)
		r.answer(held.ID, "approve", "")
		r.wantAllowed(<-done)
	})
}

func TestAWaitEndsWithItsReview(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		done := r.start(r.shell("deploy a"))
		agent := client.New(client.DefaultURL, r.env["COUNTERSIGN_KEY"])
		agent.HTTP.Transport = r.network
		testkit.Must(agent.Withdraw(r.t.Context(), r.theOpenReview().ID))(r.t)
		r.wantDenied(<-done, "withdrawn")
		equal(r.t, "the number of open reviews", len(r.reviews(client.StatusOpen)), 0)

		done = r.start(r.shell("deploy b"))
		r.kit.Clock.Advance(25 * time.Hour)
		r.wantDenied(<-done, "nobody decided")

		done = r.start(r.shell("deploy c"))
		r.kit.UsePolicy("default: allow")
		r.wantAllowed(<-done)
	})
}

func TestASignalDenies(t *testing.T) {
	eachHost(t, func(r *rig) {
		ctx, stop := context.WithCancel(r.t.Context())
		done := make(chan result)
		go func() { done <- r.runWith(ctx, strings.NewReader(r.shell("deploy"))) }()
		synctest.Wait()
		stop()
		r.wantDenied(<-done, "still waiting")
		equal(r.t, "that the agent no longer waits", r.theOpenReview().Hold.Waiters[0].Left, true)
	})
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("boom") }

func TestEveryFailureDenies(t *testing.T) {
	replying := func(status int, body string) func(*rig) result {
		return func(r *rig) result {
			r.network = serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
			}))
			return r.run(r.shell("ls"))
		}
	}
	flags := func(flags ...string) func(*rig) result {
		return func(r *rig) result { return r.run(r.shell("ls"), flags...) }
	}
	reading := func(stdin io.Reader) func(*rig) result {
		return func(r *rig) result { return r.runWith(r.t.Context(), stdin) }
	}
	sending := func(event string) func(*rig) result { return func(r *rig) result { return r.run(event) } }
	input := func(input string) func(*rig) result {
		return func(r *rig) result { return r.run(r.before(r.shellTool(), input)) }
	}
	failures := []struct {
		name, because string
		cause         func(*rig) result
	}{
		{"server down", "connection refused", func(r *rig) result { r.down.Store(true); return r.run(r.shell("ls")) }},
		{"server slow", "did not reply in time", func(r *rig) result {
			r.network = serve(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }))
			return r.run(r.shell("ls"))
		}},
		{"server error", "HTTP 500", replying(500, "oops")},
		{"redirect", "HTTP 302", replying(302, `{"decision":"allow"}`)},
		{"garbled reply", "not Countersign's", replying(200, "<html>allow")},
		{"empty reply", "no decision", replying(200, "{}")},
		{"unknown decision", "no decision", replying(200, `{"decision":"Allow"}`)},
		{"pending with no review", "no decision", replying(200, `{"decision":"pending"}`)},
		{"two decisions", "duplicate", replying(200, `{"decision":"deny","decision":"allow"}`)},
		{"bad key", "key", func(r *rig) result { r.env["COUNTERSIGN_KEY"] = "wrong"; return r.run(r.shell("ls")) }},
		{"no key", "has no key", func(r *rig) result { delete(r.env, "COUNTERSIGN_KEY"); return r.run(r.shell("ls")) }},
		{"no key file", "--key-file", flags("--key-file", "testdata/none")},
		{"no env file", "no such file", flags("--env-file", "testdata/none")},
		{"bad URL", "URL is not valid", flags("--url", "nowhere")},
		{"unknown flag", "not defined", flags("--bogus")},
		{"bad flag value", "invalid value", flags("--wait", "soon")},
		{"no time to wait", "--wait", flags("--wait", "0s")},
		{"bad mode", "--mode", flags("--mode", "free")},
		{"stray argument", "unexpected argument", flags("extra")},
		{"help flag", "command line", flags("-h")},
		{"empty input", "not the JSON", sending("")},
		{"cut input", "not the JSON", sending(`{"tool_name":`)},
		{"list as input", "not the JSON", sending(`[]`)},
		{"unknown event", "does not handle", sending(`{"hook_event_name":"Mystery"}`)},
		{"trailing data", "not the JSON", func(r *rig) result { return r.run(r.shell("ls") + "{}") }},
		{"no tool", "no tool_name", func(r *rig) result { return r.run(r.before("", "{}")) }},
		{"null input", "no tool_input", input("null")},
		{"no command", "no command", input(`{"Command":"ls"}`)},
		{"command of the wrong type", "can't be read", input(`{"command":["ls"]}`)},
		{"two commands", "duplicate", input(`{"command":"rm -rf /srv","command":"ls"}`)},
		{"broken Unicode", "not valid Unicode", input(`{"command":"ls \ud800"}`)},
		{"command too large", "limit", func(r *rig) result { return r.run(r.shell("echo " + strings.Repeat("a", 1<<20))) }},
		{"unreadable input", "can't be read", reading(iotest.ErrReader(io.ErrClosedPipe))},
		{"panic before the event is known", "crashed: boom", reading(panicking{})},
		{"panic after it", "crashed: boom", func(r *rig) result {
			r.network = func(*http.Request) (*http.Response, error) { panic("boom") }
			return r.run(r.shell("ls"))
		}},
		{"input that never ends", "ran out of time", func(r *rig) result {
			stdin, host := io.Pipe()
			defer func() { _ = host.Close() }()
			return r.runWith(r.t.Context(), stdin)
		}},
	}
	eachHost(t, func(r *rig) {
		network, key := r.network, r.env["COUNTERSIGN_KEY"]
		for _, f := range failures {
			r.network, r.env["COUNTERSIGN_KEY"] = network, key
			r.down.Store(false)
			got := f.cause(r)
			if _, decision, reason := r.hear(got); decision != "deny" || !strings.Contains(reason, f.because) || !strings.Contains(reason, "not a person's refusal") {
				r.t.Errorf("%s: want a deny that says %q, got %+v", f.name, f.because, got)
			}
			if strings.Contains(got.stdout+got.stderr, key) {
				r.t.Errorf("%s: the reply holds the key", f.name)
			}
		}
	})
}

func TestCursorRunningClaudeCodesHookIsToldTheFix(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.wantDenied(r.run(r.event(named("preToolUse"), `"cursor_version":"3.0"`)), "third-party configs")
	})
}

func TestInputPastTheLimitDenies(t *testing.T) {
	withRig(t, hook.Codex, func(r *rig) { r.wantDenied(r.run(strings.Repeat(" ", 33<<20)), "over 32 MiB") })
}

func TestWithNoWayToReplyItExitsWithTwo(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	for name, p := range map[string]hook.Process{
		"no host":       {Stdout: io.Discard},
		"unknown host":  {Args: []string{"claude"}, Stdout: io.Discard},
		"closed output": {Args: []string{hook.Gemini}, Stdout: closed},
	} {
		var stderr bytes.Buffer
		p.Stdin, p.Stderr = strings.NewReader("{}"), &stderr
		if code := hook.Run(t.Context(), p); code != 2 || !strings.Contains(stderr.String(), "Countersign") {
			t.Errorf("%s: exit code %d, and %q", name, code, stderr.String())
		}
	}
}

func TestPermissionRequestHasItsOwnForm(t *testing.T) {
	for _, host := range []string{hook.ClaudeCode, hook.Codex} {
		withRig(t, host, func(r *rig) {
			event := r.event(named("PermissionRequest"), `"tool_name":"Bash","tool_input":{"command":"ls"}`)
			const start = `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":`
			equal(r.t, "the allow", r.run(event).stdout, start+`"allow"}}}`+"\n")
			for _, got := range []result{r.run(event, "--bogus"), r.run(strings.Replace(event, `"ls"`, `"ls \ud800"`, 1))} {
				if got.code != 0 || !strings.HasPrefix(got.stdout, start+`"deny","message":"Countersign could not`) {
					r.t.Errorf("a failure gave %+v", got)
				}
			}
		})
	}
}

func TestKeyFromAFile(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		key := r.env["COUNTERSIGN_KEY"]
		r.env["COUNTERSIGN_KEY"] = "the model's own"
		keyFile := r.file("hook.key", "\uFEFF"+key+"\r\n")
		r.wantAllowed(r.run(r.shell("ls"), "--key-file", keyFile))
		r.wantDenied(r.run(r.before("Read", `{"file_path":`+js(keyFile)+`}`), "--key-file", keyFile), "names the hook's key")
		r.wantDenied(r.run(r.shell("cat ../"+filepath.Base(r.workspace)+"/hook.key"), "--key-file", keyFile), "names the hook's key")
		r.t.Chdir(r.workspace)
		r.wantAllowed(r.run(r.shell("grep hook.key README"), "--key-file", "hook.key"))
	})
}

func TestInvestigateMode(t *testing.T) {
	eachHost(t, func(r *rig) {
		r.wantAllowed(r.run(r.shell("ls"), "--mode", "investigate"))
		r.wantDenied(r.run(r.shell("touch x"), "--mode", "investigate"), "investigate mode")
	})
}
