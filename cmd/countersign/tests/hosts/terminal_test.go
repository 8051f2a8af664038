//go:build hosts

package hosts

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const hostPrompt = "Do you want to proceed?"

// desk is a machine with the hook in Claude Code, whose owner also has Slack on her phone.
type desk struct {
	*machine
	slack *slacktest.Server
	phone *slacktest.Person
}

func newDesk(t *testing.T, installFlags ...string) *desk {
	slack := slacktest.New(t)
	slack.LiftRateLimits()
	d := &desk{slack: slack, phone: slack.AddUser(slacktest.User{ID: adaInSlack, Name: "ada"})}
	d.machine = newMachine(t, slack.SocketEnv()...)
	d.installer.Run(append([]string{"hook", "install", "claude-code"}, installFlags...)...)
	return d
}

func push(branch string) step { return claudeCode().shell("git push origin main:"+branch, false) }

func (m *machine) pushed(branch string) bool {
	return m.git("--git-dir", m.remote, "branch", "--list", branch) != ""
}

func (m *machine) reviews() []client.Review {
	return testkit.Must(m.ada.Reviews(m.t.Context(), client.ReviewFilter{}))(m.t).Items
}

// review waits until the newest review has a status.
func (term *terminal) review(status string) (newest client.Review) {
	term.m.t.Helper()
	term.await("a review that is "+status, func() bool {
		all := term.m.reviews()
		if len(all) > 0 {
			newest = all[0]
		}
		return newest.Status == status
	})
	return newest
}

// card waits for the card in Slack that has a text, with or without its buttons.
func (d *desk) card(term *terminal, text string, open bool) (card slacktest.Message) {
	d.t.Helper()
	term.await("a card with "+text, func() bool {
		return d.slack.Sockets() > 0 && slices.ContainsFunc(d.slack.Messages(), func(m slacktest.Message) bool {
			card = m
			return m.Has(text) && slices.Contains(m.Labels(), "Approve") == open
		})
	})
	return card
}

func (d *desk) tap(card slacktest.Message, label string) {
	d.t.Helper()
	testkit.Must(d.phone.PressAndWait(harness.Context(d.t), testkit.Must(card.Button(label))(d.t)))(d.t)
}

// wantOutcomes waits for the record to show how the calls ended, the oldest first.
func (term *terminal) wantOutcomes(want ...string) {
	term.m.t.Helper()
	var got []string
	term.await("the outcomes "+strings.Join(want, ", "), func() bool {
		got = nil
		for _, e := range slices.Backward(testkit.Must(term.m.ada.Activity(term.m.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(term.m.t).Items) {
			if e.Type == "call.finished" {
				got = append(got, e.Outcome)
			}
		}
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		term.m.t.Errorf("the outcomes are %q, want %q", got, want)
	}
}

func wantFromTerminal(t *testing.T, r client.Review, choice string) {
	t.Helper()
	if !r.HostReported || r.AnswerChoice != choice || len(r.Votes) > 0 || r.Hold != nil && r.Hold.GrantID != "" {
		t.Errorf("want %q from the terminal, with no vote or grant, got %+v", choice, r)
	}
}

func TestTheOwnerAnswersAtTheTerminalAndTheCardCloses(t *testing.T) {
	d := newDesk(t)
	// The push does not end until the test lets it, and only works outside the sandbox.
	d.write("remote.git/hooks/pre-receive", "#!/bin/sh\nfor i in $(seq 1200); do [ -e go-on ] && exit; sleep 0.1; done\n")
	if err := os.Chmod(filepath.Join(d.remote, "hooks/pre-receive"), 0o700); err != nil {
		t.Fatal(err)
	}
	term := d.open(claudeAtTerminal("default"), push("one"))
	term.shows(hostPrompt, "unsandboxed", "Why: ", "Answer here, or at "+term.review(client.StatusOpen).URL)
	d.card(term, "main:one", true)
	term.press("Enter")

	d.card(term, "at the agent's terminal", false)
	wantFromTerminal(t, term.review(client.StatusAnswered), "approve")
	d.write("remote.git/go-on", "")
	term.finish()
	if term.wantOutcomes(client.CallOK); !d.pushed("one") || len(d.reviews()) != 1 {
		t.Errorf("pushed is %t, after %d reviews", d.pushed("one"), len(d.reviews()))
	}
}

// Claude Code saves such a rule when its user says "don't ask again".
func TestTheHostsOwnAllowRulesDoNotSkipThePrompt(t *testing.T) {
	for _, mode := range []string{"acceptEdits", "auto"} {
		t.Run(mode, func(t *testing.T) {
			m, h := newMachine(t), claudeCode()
			m.write(h.settings, `{"permissions": {"allow": ["Bash(touch:*)"]}}`)
			m.installer.Run("hook", "install", h.name)
			testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
			term := m.open(claudeAtTerminal(mode), h.shell("touch a", false))
			term.shows(hostPrompt, "Countersign holds this call", term.review(client.StatusOpen).URL)
			if _, err := os.Stat(filepath.Join(m.workspace, "a")); err == nil {
				t.Error("it ran unasked")
			}
		})
	}
}

// A command that leaves the sandbox meets auto mode's check first. The scripted model finds every call harmless.
func TestAutoModesCheckDoesNotAnswerForTheOwner(t *testing.T) {
	m := newMachine(t)
	m.installer.Run("hook", "install", "claude-code")
	m.env = append(m.env, "CLAUDE_CODE_AUTO_MODE_SERVER=0")
	term := m.open(claudeAtTerminal("auto"), push("one"))
	if term.shows(hostPrompt, term.review(client.StatusOpen).URL); m.pushed("one") {
		t.Error("it ran unasked")
	}
}

func TestAFetchIsAnsweredAtOnePrompt(t *testing.T) {
	m := newMachine(t)
	m.installer.Run("hook", "install", "claude-code")
	m.git("push", m.remote, "main:news")
	term := m.open(claudeAtTerminal("default"), claudeCode().shell("git fetch", false))
	term.shows(hostPrompt, "unsandboxed", term.review(client.StatusOpen).URL)
	term.press("Enter")
	term.finish()
	wantFromTerminal(t, term.review(client.StatusAnswered), "approve")
	m.git("rev-parse", "origin/news")
}

func TestAnAnswerInChatLetsTheTerminalGoOn(t *testing.T) {
	d := newDesk(t)
	term := d.open(claudeAtTerminal("default"), push("one"), push("two"), push("two"), push("three")) // After an edit, the hook asks for a retry.
	term.shows(hostPrompt, "main:one")
	d.tap(d.card(term, "main:one", true), "Approve")

	term.shows(hostPrompt, "main:two")
	edits := client.Values{"command": []byte(`"git push origin main:edited"`)}
	testkit.Must(d.ada.Answer(t.Context(), term.review(client.StatusOpen).ID, client.Answer{Choice: "approve", Comment: "Use this name.", Edits: &edits}))(t)

	term.shows(hostPrompt, "main:three")
	testkit.Must(d.ada.Answer(t.Context(), term.review(client.StatusOpen).ID, client.Answer{Choice: "deny", Comment: "Two are enough."}))(t)

	conversation := term.finish()
	for _, want := range []string{"Use this name.", "main:edited", "Two are enough."} {
		if !strings.Contains(conversation, want) {
			t.Errorf("the model never read %q", want)
		}
	}
	if got := strings.Fields(d.git("--git-dir", d.remote, "branch")); !slices.Equal(got, []string{"edited", "one"}) || len(d.reviews()) != 3 {
		t.Errorf("the remote has %q, after %d reviews", got, len(d.reviews()))
	}
	term.wantOutcomes(client.CallOK, client.CallOK)
}

func TestANoAtTheTerminalClosesTheCard(t *testing.T) {
	d := newDesk(t)
	term := d.open(claudeAtTerminal("default"), push("one"), push("two"))
	term.shows(hostPrompt, "main:one")
	term.press("Up", "Tab", "Not on a Friday", "Enter")

	term.shows(hostPrompt, "main:two")
	first := d.reviews()[1]
	if wantFromTerminal(t, first, "deny"); first.AnswerComment != "Not on a Friday" {
		t.Errorf("the comment is %q", first.AnswerComment)
	}
	term.press("Escape")
	wantFromTerminal(t, term.review(client.StatusAnswered), "deny")
	d.card(term, "main:two", false)
	if term.wantOutcomes(client.CallDenied, client.CallDenied); d.pushed("one") || d.pushed("two") {
		t.Error("a refused push ran")
	}
}

func TestACallForATeamCannotBePassedFromTheKeyboard(t *testing.T) {
	d := newDesk(t)
	ben := d.node.Client(d.site.Person("ben", "--team", "release"))
	testkit.Must(d.ada.ApplyPolicy(t.Context(), `rules: [{name: pushes, match: {command: "git push *"}, effect: ask, approvers: {team: release}}]`))(t)
	term := d.open(claudeAtTerminal("default"), push("one"), push("one")) // The hook tells the model to send it again.
	held := term.review(client.StatusOpen)
	term.shows("Countersign waits for "+held.WaitsFor, "release", held.URL, "calls that wait are at")

	term.press("Enter", "1", "y", "BSpace", "BSpace", "Enter")
	if strings.Contains(term.screen(), hostPrompt) || d.pushed("one") || !d.reviews()[0].Open() {
		t.Fatalf("the keyboard had a say:\n%s", term.screen())
	}
	testkit.Must(ben.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
	if term.finish(); !d.pushed("one") || len(d.reviews()) != 1 {
		t.Errorf("pushed is %t, after %d reviews", d.pushed("one"), len(d.reviews()))
	}
}

func TestAlwaysHoldsAfterARestart(t *testing.T) {
	d := newDesk(t)
	term := d.open(claudeAtTerminal("default"), push("one"))
	term.shows(hostPrompt)
	testkit.Must(d.ada.Answer(t.Context(), term.review(client.StatusOpen).ID, client.Answer{Choice: "approve", Grant: "always"}))(t)
	term.finish()
	term.press("/exit", "Enter")
	term.await("the host's end", func() bool { return term.screen() == "" })
	d.node.Stop()
	d.node.Start()

	d.git("--git-dir", d.remote, "branch", "--delete", "--force", "one")
	if d.open(claudeAtTerminal("default"), push("one")).finish(); !d.pushed("one") || len(d.reviews()) != 1 {
		t.Errorf("pushed is %t, after %d reviews", d.pushed("one"), len(d.reviews()))
	}
}

func TestQuestionsAreAnsweredInEitherPlace(t *testing.T) {
	ask := func(question string) step {
		return step{"AskUserQuestion", `{"questions": [{"question": "` + question + `", "header": "Store", "multiSelect": false,
			"options": [{"label": "SQLite", "description": "One file"}, {"label": "PostgreSQL", "description": "A server"}]}]}`}
	}
	d := newDesk(t)
	term := d.open(claudeAtTerminal("default"), ask("Which for tests?"), ask("Which for production?"))
	term.shows("Which for tests?", "1. SQLite")
	term.press("1")
	term.shows("Which for production?", "2. PostgreSQL")
	wantFromTerminal(t, d.reviews()[1], "SQLite")
	testkit.Must(d.ada.Answer(t.Context(), term.review(client.StatusOpen).ID, client.Answer{Choice: "PostgreSQL", Comment: "Version 18."}))(t)
	if conversation := term.finish(); !strings.Contains(conversation, `production?\"=\"PostgreSQL`) || !strings.Contains(conversation, "Version 18.") {
		t.Errorf("the model read %s", term.model.results)
	}
}

func TestAPlanApprovedAtTheTerminalCounts(t *testing.T) {
	draft, submit := func(text string) step { return claudeCode().write(planFile, "# Notes\n\n"+text) }, step{"ExitPlanMode", "{}"}
	d := newDesk(t)
	testkit.Must(d.ada.ApplyPolicy(t.Context(), "default: allow\nplanning: review_required\n"))(t)
	notes := filepath.Join(d.workspace, "notes.txt")
	term := d.open(claudeAtTerminal("plan"), draft("Write a book."), submit, draft("Write a line."), submit, claudeCode().write(notes, "A line."))
	term.shows("Write a book.", "Would you like to proceed?")
	term.press("3", "Shorter", "Enter")
	term.shows("Write a line.", "Would you like to proceed?")
	wantFromTerminal(t, d.reviews()[1], "feedback")
	term.press("2")
	term.finish()
	wantFromTerminal(t, d.reviews()[0], "approve")
	if _, err := os.Stat(notes); err != nil {
		t.Errorf("the plan did not count: %v\n%s", err, term.model.results)
	}
}

func TestModesThatSkipPermissionsStillHoldTheCall(t *testing.T) {
	for _, mode := range []string{"bypassPermissions", "dontAsk"} {
		t.Run(mode, func(t *testing.T) {
			d := newDesk(t)
			d.env = append(d.env, "IS_SANDBOX=1") // Claude Code asks for this where tests run as root, as in a container.
			term := d.open(claudeAtTerminal(mode), claudeCode().write(filepath.Join(d.home, "outside.txt"), "x"))
			held := term.review(client.StatusOpen)
			term.shows("calls that wait are at " + d.node.URL)
			term.press("Enter")
			if _, err := os.Stat(filepath.Join(d.home, "outside.txt")); err == nil || !d.reviews()[0].Open() {
				t.Fatalf("the call was not held:\n%s", term.screen())
			}
			testkit.Must(d.ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
			term.finish()
			term.wantOutcomes(client.CallOK)
		})
	}
}

func TestOneApprovalIsEnoughForAFileThatTheHostHoldsSensitive(t *testing.T) {
	for name, flags := range map[string][]string{"sandbox": nil, "no sandbox": {"--no-sandbox"}} {
		t.Run(name, func(t *testing.T) {
			m, h := newMachine(t), claudeCode()
			m.installer.Run(append([]string{"hook", "install", h.name}, flags...)...)
			testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
			withPromptTool := func(ctx context.Context, m *machine, model *model) *exec.Cmd {
				cmd := h.launch(ctx, m, model)
				cmd.Args = append(cmd.Args, "--permission-prompt-tool", "mcp__countersign__permission_prompt",
					"--mcp-config", `{"mcpServers": {"countersign": {"command": `+js(harness.Binary(t))+`, "args": ["mcp"]}}}`)
				return cmd
			}
			for file, launch := range map[string]launcher{".vscode/launch.json": h.launch, ".npmrc": withPromptTool} {
				path := filepath.Join(m.workspace, file)
				_, asked := m.session(launch, h.write(path, "{}"))
				if _, err := os.Stat(path); err != nil || len(asked) != 1 {
					t.Errorf("%s gives %v, after %d reviews", file, err, len(asked))
				}
			}
		})
	}
}

func TestTheRecordSaysThatTheHostRefusedAnApprovedCall(t *testing.T) {
	m, h := newMachine(t), claudeCode()
	m.write(h.settings, `{"permissions": {"deny": ["Bash(git push:*)"]}}`)
	m.installer.Run("hook", "install", h.name)
	m.session(h.launch, push("one"))
	if all := m.reviews(); len(all) != 1 || all[0].Hold.HostRefusedAt.IsZero() || m.pushed("one") {
		t.Errorf("pushed is %t, and the record has %+v", m.pushed("one"), all)
	}
}
