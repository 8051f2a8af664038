package hook_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAYesAtTheTerminalClosesTheCardAndLeavesNothingToSpend(t *testing.T) {
	for name, runsLong := range map[string]bool{"once the call has run": false, "while it still runs": true} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				call := d.prompts("Bash", deploy)
				wantIn(d.t, call.input, d.theOpenReview().URL)
				if runsLong {
					d.says("busy")
				} else {
					call.ran("{}")
				}
				call.wantReply("")
				if d.wantFromTerminal(d.newest(), "approve", ""); runsLong {
					call.ran("{}")
				}
				equal(d.t, "the outcomes", d.outcomes(), "ok")
				d.wantAskedAnew("Bash", deploy)
			})
		})
	}
}

func TestANoAtTheTerminalIsRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		refuse  func(*hostCall)
		comment string
	}{
		"with words": {func(c *hostCall) {
			c.d.says("busy")
			c.endBatch(userSaysNo + " To tell you how to proceed, the user said:\nNot today")
		}, "Not today"},
		"with Esc": {func(c *hostCall) { c.logRefusal(""); c.stop() }, ""},
		"whose batch ends late": {func(c *hostCall) {
			c.d.says("busy")
			c.logRefusal("")
			time.Sleep(time.Minute)
			c.endBatch(userSaysNo)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				call := d.prompts("Bash", deploy)
				c.refuse(call)
				call.wantReply("")
				d.wantFromTerminal(d.newest(), "deny", c.comment)
				equal(d.t, "the outcomes", d.outcomes(), "denied")
			})
		})
	}
}

func TestARefusalThatNoHookSawIsRecordedAtTheNextPrompt(t *testing.T) {
	withDesk(t, func(d *desk) {
		call := d.call("Bash", deploy)
		call.submit()
		call.logRefusal("")
		d.run(d.fields("UserPromptSubmit", `"prompt":"Try staging."`), d.flags...)
		d.wantFromTerminal(d.newest(), "deny", "")
		equal(d.t, "the outcomes", d.outcomes(), "denied")
	})
}

func TestAPromptThatEndsWithNoAnswerIsNeverAnApproval(t *testing.T) {
	for name, end := range map[string]func(*hostCall){
		"the hook is stopped":         func(c *hostCall) { c.stop() },
		"the host's own rule refuses": func(c *hostCall) { c.endBatch("Permission to use Bash has been denied.") },
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				call := d.prompts("Bash", deploy)
				end(call)
				call.reply()
				equal(d.t, "the status", d.newest().Status, client.StatusWithdrawn)
			})
		})
	}
}

func TestACallThatIsStoppedWhileItRunsWasNotRefused(t *testing.T) {
	withDesk(t, func(d *desk) {
		call := d.prompts("Bash", deploy)
		call.logRefusal(`"toolCallEnded":"stopped_during_run",`)
		call.stop()
		call.wantReply("")
		d.wantFromTerminal(d.newest(), "approve", "")
		equal(d.t, "the outcomes", d.outcomes(), "error")
	})
}

func TestAnAnswerInChatClosesThePrompt(t *testing.T) {
	withDesk(t, func(d *desk) {
		call := d.prompts("Bash", deploy)
		d.write("Mind the cache.")
		d.answer(d.theOpenReview().ID, "approve", "Go on.")
		equal(d.t, "the new input", string(call.wantReply("allow").UpdatedInput), "")
		wantIn(d.t, call.ran("{}").stdout, "Go on.", "Mind the cache.")

		call = d.prompts("Bash", deploy)
		d.edit("command", `"./deploy staging"`)
		call.input = string(call.wantReply("allow").UpdatedInput)
		wantIn(d.t, call.ran("{}").stdout, "./deploy staging")

		call = d.prompts("Bash", deploy)
		d.answer(d.theOpenReview().ID, "deny", "Frozen.")
		call.endBatch(call.wantReply("deny", "Frozen.").Message)
		equal(d.t, "the outcomes", d.outcomes(), "ok ok")
		equal(d.t, "the number of reviews", len(d.reviews("")), 3)
	})
}

func TestAnApprovalInChatIsVoidOnceTheTerminalHasAnswered(t *testing.T) {
	for name, end := range map[string]func(*hostCall){"yes": func(*hostCall) {}, "no": func(c *hostCall) { c.endBatch(userSaysNo) }} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				call := d.prompts("Bash", deploy)
				d.says("busy")
				d.answer(d.theOpenReview().ID, "approve", "")
				end(call)
				call.wantReply("")
				if hold := d.newest().Hold; hold.Void == "" || !hold.CollectedAt.IsZero() {
					d.t.Errorf("the approval is spent, or still there: %+v", hold)
				}
				d.wantAskedAnew("Bash", deploy)
			})
		})
	}
}

func TestAYesAtOnePromptDoesNotPassTheSameCallAtAnother(t *testing.T) {
	withDesk(t, func(d *desk) {
		first, second := d.prompts("Bash", deploy), d.prompts("Bash", deploy)
		first.ran("{}")
		first.wantReply("")
		second.wantReply("deny", "another prompt")
	})
}

func TestThePromptIsTakenAwayOnceAYesWouldNotDo(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*desk)
		says   string
	}{
		"a team must decide": {func(d *desk) { d.kit.UsePolicy(opsDecide) }, "can't be approved at this terminal"},
		"a rule denies":      {func(d *desk) { d.kit.UsePolicy("default: deny") }, "superseded"},
		"the file changes":   {func(d *desk) { d.file("a.txt", "other") }, "changed while it waited"},
		"it changes, and people approve": {func(d *desk) {
			d.file("a.txt", "other")
			d.answer(d.theOpenReview().ID, "approve", "")
		}, "fresh proposal"},
		"time runs out": {func(*desk) {}, "retry the same call"},
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				d.kit.Person(identity.Person{Name: "ben", Teams: []string{"ops"}})
				d.flags = append(d.flags, "--wait", "20s")
				call := d.prompts("Write", `{"file_path":`+js(d.file("a.txt", "old"))+`,"content":"new"}`)
				c.change(d)
				call.wantReply("deny", c.says)
			})
		})
	}
}

func TestACallIsHeldWhereAPromptIsNotCertain(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*desk)
		more   []string
	}{
		"headless":          {change: func(d *desk) { d.env["CLAUDE_CODE_SESSION_ATTENDED"] = "0" }},
		"an older host":     {change: func(d *desk) { delete(d.env, "CLAUDE_CODE_SESSION_ATTENDED") }},
		"the SDK":           {change: func(d *desk) { d.env["CLAUDE_CODE_ENTRYPOINT"] = "sdk-ts" }},
		"bypassPermissions": {change: func(d *desk) { d.mode = "bypassPermissions" }},
		"dontAsk":           {change: func(d *desk) { d.mode = "dontAsk" }},
		"an unknown mode":   {change: func(d *desk) { d.mode = "turbo" }},
		"an older install":  {change: func(d *desk) { d.flags = d.flags[1:] }},
		"a subagent":        {change: func(*desk) {}, more: []string{`"agent_id":"a1"`}},
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				c.change(d)
				done := d.start(d.call("Bash", deploy).before(c.more...), d.flags...)
				d.answer(d.theOpenReview().ID, "approve", "")
				d.wantAllowed(<-done)
			})
		})
	}
}

func TestWhereTheKeyboardCannotDecideTheTerminalSaysWhoAndWhere(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*desk)
		who    string
	}{
		"a team":       {func(d *desk) { d.kit.UsePolicy(opsDecide) }, "1 person of ops"},
		"the web page": {func(d *desk) { d.kit.UsePolicy("rules: [{name: page, match: {}, effect: ask, web_only: true}]") }, "ada"},
		"a plain key":  {func(d *desk) { d.useKey(identity.KeySpec{Agent: "plain", Ownership: identity.Ownership{Owner: "ada"}}) }, "ada"},
		"no notes":     {func(d *desk) { d.put(filepath.Join(d.keys, "host.key.calls"), "") }, "ada"},
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				ben := client.New(client.DefaultURL, d.kit.Person(identity.Person{Name: "ben", Teams: []string{"ops"}}).Bearer)
				ben.HTTP.Transport = d.network
				c.change(d)
				got := d.run(d.call("Bash", deploy).before(), d.flags...)
				d.wantDenied(got, "Send the same call again")
				held := d.theOpenReview()
				wantIn(d.t, got.stdout, `"systemMessage":"Countersign waits for `+c.who, held.URL)

				done := d.start(d.call("Bash", deploy).before(), d.flags...)
				if !strings.Contains(c.who, "ops") {
					ben = d.ada
				}
				testkit.Must(ben.Answer(d.t.Context(), held.ID, client.Answer{Choice: "deny", Comment: "Frozen."}))(d.t)
				d.wantDenied(<-done, "Frozen.")
			})
		})
	}
}

func TestASubagentsWaitingCallIsShownWithTheMainAgentsNextEvent(t *testing.T) {
	withDesk(t, func(d *desk) {
		next := func() string { return d.run(d.fields("UserPromptSubmit", `"prompt":"Well?"`), d.flags...).stdout }
		for _, looks := range []bool{true, false} {
			done := d.start(d.call("Bash", deploy).before(`"agent_id":"a1"`), d.flags...)
			if looks {
				wantIn(d.t, next(), `"systemMessage":"Countersign waits for ada: `+d.theOpenReview().URL)
			}
			d.answer(d.theOpenReview().ID, "approve", "")
			d.wantAllowed(<-done)
			equal(d.t, "the reply once nothing waits", next(), "")
		}
	})
}

func TestThePromptLetsACommandOutExactlyWhenAnApprovalWould(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.withSandbox()
		d.kit.UsePolicy("rules: [{name: all, match: {}, effect: ask}]")
		for command, leaves := range map[string]bool{push: true, "make test": false} {
			call := d.prompts("Bash", `{"command":`+js(command)+`}`)
			equal(d.t, "whether "+command+" leaves", strings.Contains(call.input, `"dangerouslyDisableSandbox":true`), leaves)
			d.answer(d.theOpenReview().ID, "approve", "")
			equal(d.t, "the new input", string(call.wantReply("allow").UpdatedInput), "")
			call.ran("{}")
		}
		equal(d.t, "the outcomes", d.outcomes(), "ok ok")
		d.wantDenied(d.run(d.call("Monitor", `{"command":`+js(push)+`}`).before(), d.flags...), "Countersign waits for ada")
	})
}

func TestAnEditThatLeavesTheSandboxRunsOnARetryWithNoSecondPrompt(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.withSandbox()
		input := `{"command":` + js(push) + `}`
		call := d.prompts("Bash", input)
		d.edit("command", `"git push origin next"`)
		call.endBatch(call.wantReply("deny", "send the same call again", "git push origin next").Message)

		retry := d.call("Bash", input)
		equal(d.t, "the decision", retry.submit().Specific.Decision, "allow")
		wantIn(d.t, retry.input, "git push origin next", `"dangerouslyDisableSandbox":true`)
		retry.showPrompt().wantReply("allow")
		equal(d.t, "the number of reviews", len(d.reviews("")), 1)
	})
}

func TestTheHostsSecondPromptIsAnsweredOnceAndOnlyForWhatWasApproved(t *testing.T) {
	for name, installed := range map[string]bool{"installed": true, "by hand": false} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				if d.env["CLAUDE_CODE_SESSION_ATTENDED"] = "0"; !installed {
					d.flags = d.flags[1:]
				}
				d.flags = append(d.flags, "--wait", "1s")
				write := func(text string) *hostCall {
					return d.call("Write", `{"file_path":`+js(filepath.Join(d.workspace, ".npmrc"))+`,"content":"`+text+`"}`)
				}
				call := write("a")
				done := d.start(call.before(), d.flags...)
				d.answer(d.theOpenReview().ID, "approve", "")
				d.wantAllowed(<-done)

				call.showPrompt().wantReply("allow")
				equal(d.t, "the number of reviews", len(d.reviews("")), 1)
				for _, other := range []*hostCall{write("b"), call} {
					if other.showPrompt().reply().Behavior == "allow" {
						d.t.Errorf("the hook said yes to %s", other.input)
					}
				}
			})
		})
	}
}

func TestTheRecordSaysWhenTheHostRefusesWhatWeAllowed(t *testing.T) {
	withDesk(t, func(d *desk) {
		read := d.call("Bash", `{"command":"ls"}`)
		read.submit()
		read.showPrompt().logRefusal("")
		read.stop()
		read.wantReply("")

		d.env["CLAUDE_CODE_SESSION_ATTENDED"] = "0"
		call := d.call("Bash", deploy)
		done := d.start(call.before(), d.flags...)
		d.answer(d.theOpenReview().ID, "approve", "")
		d.wantAllowed(<-done)
		call.endBatch("Permission to use Bash has been denied.")
		equal(d.t, "the outcomes", d.outcomes(), "denied denied")
		equal(d.t, "whether the review says so", d.newest().Hold.HostRefusedAt.IsZero(), false)
	})
}

func TestAnAnswerAtTheTerminalOutlastsAnOutage(t *testing.T) {
	const secret = "ghp_0123456789abcdefghijABCDEFGHIJ012345"
	withDesk(t, func(d *desk) {
		call := d.prompts("Bash", `{"command":"./deploy --token `+secret+`"}`)
		wantNoSecret := func() {
			_ = filepath.WalkDir(d.keys, func(path string, _ fs.DirEntry, _ error) error {
				if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
					d.t.Errorf("%s holds the secret", path)
				}
				return nil
			})
		}
		wantNoSecret()
		d.down.Store(true)
		call.endBatch(userSaysNo + " the user said:\nRevoke " + secret)
		call.wantReply("")
		wantNoSecret()

		d.down.Store(false)
		d.run(d.fields("SessionEnd"), d.flags...)
		r := d.newest()
		d.wantFromTerminal(r, "deny", r.AnswerComment)
		wantIn(d.t, r.AnswerComment, "Revoke")
		equal(d.t, "the number of notes left", len(testkit.Must(os.ReadDir(filepath.Join(d.keys, "host.key.calls")))(d.t)), 0)
	})
}

func TestTheAgentCannotNameTheNotes(t *testing.T) {
	withDesk(t, func(d *desk) {
		forge := d.call("Write", `{"file_path":`+js(filepath.Join(d.keys, "host.key.calls/a/b"))+`,"content":"{}"}`)
		d.wantDenied(d.run(forge.before(), d.flags...), "not for the agent")
	})
}

func TestQuestionsAreAnsweredAtTheTerminalToo(t *testing.T) {
	const options = `"options":[{"label":"Red"},{"label":"Blue"}]`
	const questions = `"questions":[{"question":"Pick?",` + options + `},{"question":"Own?",` + options + `},{"question":"Many?","multiSelect":true,` + options + `},` +
		`{"question":"Skip?",` + options + `},{"question":"Phone?",` + options + `}]`
	withDesk(t, func(d *desk) {
		asked := func(question string) *client.Review {
			all := d.reviews("")
			return &all[slices.IndexFunc(all, func(r client.Review) bool { return r.Question == question })]
		}
		call := d.prompts("AskUserQuestion", "{"+questions+"}")
		d.answer(asked("Phone?").ID, "Blue", "")
		got := call.ran(`{` + questions + `,"answers":{"Pick?":"Red","Own?":"Green","Many?":"Red, Blue","Phone?":"Red"},"annotations":{"Pick?":{"notes":"Dark."}}}`)
		call.wantReply("")
		d.wantFromTerminal(asked("Pick?"), "Red", "Dark.")
		d.wantFromTerminal(asked("Own?"), "Something else", "Green")
		d.wantFromTerminal(asked("Many?"), "", "Red, Blue")
		equal(d.t, "the skipped question's status", asked("Skip?").Status, client.StatusWithdrawn)
		wantIn(d.t, got.stdout, "ada had already answered", "Blue")

		const one = `"questions":[{"question":"Pick?",` + options + `}]`
		call = d.prompts("AskUserQuestion", "{"+one+"}")
		d.answer(d.theOpenReview().ID, "Blue", "")
		wantIn(d.t, string(call.wantReply("allow").UpdatedInput), `"answers":{"Pick?":"Blue"}`)

		call = d.prompts("AskUserQuestion", "{"+one+"}")
		id := d.theOpenReview().ID
		call.ran(`{` + one + `,"answers":{"Pick?":"Red"},"afkTimeoutMs":60000}`)
		call.reply()
		equal(d.t, "the status of a question that timed out", d.review(id).Status, client.StatusWithdrawn)
	})
}

func TestOnlyThePlanThatWasApprovedAtTheTerminalCounts(t *testing.T) {
	const plan = `{"plan":"# Notes\n\nWrite them."}`
	for name, c := range map[string]struct {
		end func(*hostCall)
		// approved is the text that counts afterwards.
		approved string
	}{
		"approved":         {func(c *hostCall) { c.input = "{}"; c.ran(plan) }, "Write them."},
		"edited":           {func(c *hostCall) { c.ran(`{"plan":"Write one line."}`) }, "Write one line."},
		"approved in chat": {func(c *hostCall) { c.d.answer(c.d.theOpenReview().ID, "approve", "") }, "Write them."},
		"sent back":        {func(c *hostCall) { c.endBatch(userSaysNo + " the user said:\nShorter") }, ""},
		"dismissed":        {func(c *hostCall) { c.logRefusal(""); c.stop() }, ""},
		"with no text":     {func(c *hostCall) { c.ran("{}") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				d.kit.UsePolicy("default: allow\nplanning: review_required")
				d.mode = "plan"
				call := d.prompts("ExitPlanMode", plan)
				c.end(call)
				call.reply()
				d.mode = "default"
				equal(d.t, "whether work goes on", d.call("Bash", `{"command":"make"}`).submit().Specific.Decision == "allow", c.approved != "")
				equal(d.t, "the number of open reviews", len(d.reviews(client.StatusOpen)), 0)
				if approved := testkit.Must(d.ada.Reviews(d.t.Context(), client.ReviewFilter{Outcome: client.OutcomeApproved}))(d.t).Items; c.approved != "" {
					wantIn(d.t, approved[0].Plan.Markdown, c.approved)
				}
			})
		})
	}
}
