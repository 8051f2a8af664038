package feed_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func inSession(a action.Action) review.ActionRequest {
	return review.ActionRequest{Action: a, Session: testkit.Laptop}
}

func toolCall(server, name, input string) review.ActionRequest {
	return inSession(action.Action{Kind: action.Tool, Server: server, Tool: name, Input: json.RawMessage(input)})
}

func posting(url, body string) review.ActionRequest {
	return inSession(action.Action{Kind: action.HTTP, Method: "POST", URL: url, Body: body})
}

func editing(path, text string) review.ActionRequest {
	return inSession(action.Action{Kind: action.Edit, Path: path, Proposed: text})
}

func approveFive(r testkit.Cast, nth func(int) review.ActionRequest) {
	for i := range 5 {
		r.Approve(r.Hold(r.Hermes, nth(i)), r.Ana)
		r.Expect(r.Hermes, nth(i), review.Allow, "")
	}
}

func suggested(t *testing.T, r testkit.Cast) []string {
	var entries []string
	for _, rule := range testkit.Got(r.Insights(t.Context(), r.Ben)).Rules {
		entries = append(entries, rule.Suggestions...)
	}
	return entries
}

const asksAboutPushes = "rules:\n- {name: pushes, match: {command: \"git push*\"}, effect: ask, expires: 1h}\n"

func TestASuggestionCoversWhatWasApprovedAndNoMore(t *testing.T) {
	type requests = []review.ActionRequest
	push := func(i int) review.ActionRequest { return testkit.Shell(fmt.Sprint("git push origin feature-", i)) }
	onHost := push(0)
	onHost.Action.Needs = []string{"host"}
	for name, c := range map[string]struct {
		nth    func(int) review.ActionRequest
		others requests
	}{
		"pushes": {push, requests{testkit.Shell("git push --force origin main"), testkit.Shell("git push origin +main"), testkit.Shell("git push origin :main"), testkit.Shell("git push origin main"),
			testkit.Shell("git push origin feature-1 --delete"), testkit.Shell("git push --mirror"), testkit.Shell("git push origin feature-1:main"), onHost}},
		"YAML in a command": {func(int) review.ActionRequest { return testkit.Shell("make a: ] x#y,z") }, requests{testkit.Shell("make a:")}},
		"a server's tool": {func(i int) review.ActionRequest {
			return toolCall("wiki", "publish", fmt.Sprintf(`{"page":%d,"title":"it's }*"}`, i))
		},
			requests{toolCall("bank", "publish", `{"page":1,"title":"it's }*"}`), toolCall("", "publish", `{"page":1,"title":"it's }*"}`),
				toolCall("wiki", "publish", `{"page":1,"title":"it's }*","force":true}`), toolCall("wiki", "publish", `{"page":9,"title":"it's }*"}`)}},
		"the host's tool": {func(int) review.ActionRequest { return toolCall("", "publish", `{}`) }, requests{toolCall("bank", "publish", `{}`), toolCall("", "mcp__bank__publish", `{}`)}},
		"a writing tool": {func(i int) review.ActionRequest {
			return toolCall("", "Write", fmt.Sprintf(`{"file_path":"/srv/app/a","content":"%d"}`, i))
		},
			requests{toolCall("", "Write", `{"file_path":"/srv/app/b","content":"1"}`)}},
		"requests": {func(i int) review.ActionRequest {
			return posting("https://a.test/refunds", fmt.Sprintf(`{"amount":%d}`, i))
		},
			requests{posting("https://a.test/refunds", `{"amount":9000}`), posting("https://a.test/refunds?all=1", `{"amount":1}`), posting("http://a.test:81/refunds", `{"amount":1}`)}},
		"edits": {func(i int) review.ActionRequest { return editing("/srv/app/[id]*.ts", fmt.Sprint(i)) }, requests{editing("/srv/app/i.ts", "1"), editing("/srv/app/[id]x.ts", "1")}},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t).Cast()
			r.UsePolicy(asksAboutPushes)
			approveFive(r, c.nth)
			entries := suggested(t, r)
			testkit.Equal(t, "suggestions", len(entries), 1)
			r.UsePolicy(asksAboutPushes + entries[0])
			for i := range 5 {
				r.Expect(r.Hermes, c.nth(i), review.Allow, "approved-")
			}
			for _, other := range c.others {
				r.Hold(r.Hermes, other)
			}
			testkit.Equal(t, "suggestions once it is applied", len(suggested(t, r)), 0)
			r.Hermes = r.Agent("iris", "ana").Actor
			r.Hold(r.Hermes, c.nth(0))
		})
	}
}

func TestCommandsThatTheDefaultHeldAreListedByTheirSubcommand(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy("default: ask\n")
	approveFive(r, func(i int) review.ActionRequest { return testkit.Shell(fmt.Sprint("./script-", i)) })
	approveFive(r, func(i int) review.ActionRequest { return testkit.Shell(fmt.Sprint("git push origin feature-", i)) })
	entries := suggested(t, r)
	testkit.Equal(t, "suggestions", len(entries), 1)
	r.UsePolicy("rules:\n" + entries[0])
	r.Expect(r.Hermes, testkit.Shell("git push origin feature-3"), review.Allow, "approved-")
	r.Hold(r.Hermes, testkit.Shell("git push --force origin main"))
	r.Hold(r.Hermes, testkit.Shell("git push origin main"))
}

func TestNothingIsSuggestedThatCannotBeExactOrWasRefused(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy(asksAboutPushes)
	masked := posting("https://a.test/x?password=correct-horse", "")
	for _, req := range []review.ActionRequest{
		testkit.Shell("git push --force origin a"), testkit.Shell("make a?"), testkit.Shell("make 'a b'"), testkit.Shell("make a && make b"), testkit.Shell("mysql --password=correct-horse"), masked,
		toolCall("s", "get_*", `{}`), toolCall("*", "x", `{}`), toolCall("s", "delete_x", `{}`), toolCall("s", "run", `{"command":"make"}`), editing("/srv/app/.env", "a"),
		testkit.Shell("make docs"), editing("/srv/app/a", "fine"),
	} {
		approveFive(r, func(int) review.ActionRequest { return req })
	}
	testkit.Equal(t, "suggestions before the refusals", len(suggested(t, r)), 2)
	// Each is another spelling of what was approved, which only a replay shows.
	for _, req := range []review.ActionRequest{testkit.Shell("make 'docs'"), toolCall("", "Write", `{"file_path":"/srv/app/a","content":"bad"}`)} {
		r.OK(r.Try(r.Ana, r.Hold(r.Hermes, req), review.ChoiceDeny))
	}
	testkit.Equal(t, "suggestions", strings.Join(suggested(t, r), "\n"), "")
}

func TestInsightsSuggestOnlyWhatPeopleAlwaysApprove(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy("default: ask")
	for range 5 {
		for _, command := range []string{"make docs", "rm -rf build", "make a*"} {
			id := r.Hold(r.Hermes, testkit.Shell(command))
			r.Clock.Advance(time.Minute)
			r.Approve(id, r.Ana)
			r.Expect(r.Hermes, testkit.Shell(command), review.Allow, "")
		}
	}
	insights := testkit.Got(r.Insights(t.Context(), r.Ben))
	testkit.Equal(t, "the median", insights.Median.Round(time.Minute), time.Minute)
	testkit.Equal(t, "asked and suggested", fmt.Sprint(insights.Rules[0].Asked, len(insights.Rules[0].Suggestions)), "15 1")
	r.UsePolicy("rules:\n" + insights.Rules[0].Suggestions[0])
	r.Expect(r.Hermes, testkit.Shell("make docs"), review.Allow, "")
	r.Hold(r.Hermes, testkit.Shell("make deploy"))
}

func TestInsightsCountOnlyVotesAsDecisions(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy("default: ask")
	host := r.Key(identity.KeySpec{Agent: "hermes", Harness: true, Replace: true}).Actor
	r.Hermes = host
	atTerminal := func(command, choice string) {
		id := r.Hold(host, testkit.Shell(command))
		r.Clock.Advance(time.Hour)
		testkit.Got(r.AnswerAtHost(t.Context(), host, id, review.HostAnswer{Session: testkit.Laptop.ID, Choice: choice}))
	}
	for i := range 5 {
		atTerminal("make docs", review.ChoiceApprove)
		r.Hold(r.Hermes, testkit.Shell(fmt.Sprint("tracker show ", i)))
	}
	r.Clock.Advance(time.Hour)
	r.Vote(r.Ana, r.Hold(r.Hermes, testkit.Shell("tracker list")), review.Ballot{Choice: review.ChoiceApprove, Grant: "1h", Wide: true})
	insights := testkit.Got(r.Insights(t.Context(), r.Ben))
	testkit.Equal(t, "the slowest decisions", insights.P90.Round(time.Minute), 0)
	rule := insights.Rules[0]
	testkit.Equal(t, "asked, approved and suggested", fmt.Sprint(rule.Asked, rule.Approved, len(rule.Suggestions)), "11 1 0")

	approveFive(r, func(int) review.ActionRequest { return testkit.Shell("make site") })
	testkit.Equal(t, "suggestions", len(suggested(t, r)), 1)
	atTerminal("make site", review.ChoiceDeny)
	testkit.Equal(t, "suggestions after a refusal at the terminal", len(suggested(t, r)), 0)
}

func TestARefusalOfALargeEditCountsHoweverManyAreNewer(t *testing.T) {
	r, large := testkit.New(t).Cast(), strings.Repeat("a plain line\n", 75_000)
	r.UsePolicy("default: ask\n")
	approveFive(r, func(i int) review.ActionRequest { return editing("/srv/app/a", fmt.Sprint(i)) })
	refused := r.Hold(r.Hermes, editing("/srv/app/a", large))
	for i := range 4 {
		r.Hold(r.Hermes, editing(fmt.Sprint("/srv/app/other-", i), large))
	}
	testkit.Equal(t, "suggestions while it waits", len(suggested(t, r)), 1)
	r.OK(r.Try(r.Ana, refused, review.ChoiceDeny))
	testkit.Equal(t, "suggestions once it is refused", len(suggested(t, r)), 0)
}

func TestAnEditedApprovalSuggestsNoRule(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy(asksAboutPushes)
	push := testkit.Shell("git push origin main")
	push.Editable = []string{"command"}
	for range 5 {
		r.Vote(r.Ana, r.Hold(r.Hermes, push), review.Ballot{Choice: "approve", Edits: form.Values{"command": []byte(`"git push origin feature"`)}})
		r.Expect(r.Hermes, push, review.Allow, "")
	}
	testkit.Equal(t, "suggestions after edits", len(suggested(t, r)), 0)
	approveFive(r, func(int) review.ActionRequest { return push })
	testkit.Equal(t, "suggestions for what people once had to correct", len(suggested(t, r)), 0)
}

// Each case approves five times, and then presses the button of whatever is on offer.
func TestWhatIsSuggestedWorksOnceProposed(t *testing.T) {
	const budget = "- {name: few, match: {command: make deploy}, effect: allow, limit: {max: 1, per: 24h}}\n"
	for name, c := range map[string]struct {
		policy, command string
		offered         int
	}{
		"a rule with expires":  {asksAboutPushes, "git push origin main", 1},
		"no rules yet":         {"default: ask", "make docs", 1},
		"sudo":                 {"default: ask", "sudo systemctl restart nginx", 0},
		"a wrapper":            {"default: ask", "timeout 5 make docs", 0},
		"a rule for a team":    {"rules:\n- {name: a, match: {command: make *}, effect: ask, approvers: {team: finance}, self_approval: true}", "make docs", 0},
		"a budget":             {asksAboutPushes + budget + "- {name: deploys, match: {command: make *}, effect: ask}\n", "make deploy", 0},
		"a private rule":       {"rules:\n- {name: a, match: {command: make *}, effect: ask, private: true}", "make payroll", 0},
		"a policy in brackets": {`{"default": "ask"}`, "make docs", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t).Cast()
			r.UsePolicy(c.policy)
			approveFive(r, func(int) review.ActionRequest { return testkit.Shell(c.command) })
			entries := testkit.Got(r.Insights(t.Context(), r.Ana)).Suggestions()
			if testkit.Equal(t, fmt.Sprint(entries), len(entries), c.offered); len(entries) == 0 {
				return
			}
			eve := r.Person(identity.Person{Name: "eve", Admin: true}).Actor
			extended := testkit.Got(r.WithSuggestions(t.Context(), r.Ana, entries))
			waiting := testkit.Got(r.ReplacePolicy(t.Context(), r.Ana, []byte(extended.Source), extended.Version)).Pending
			rule := testkit.Got(r.Insights(t.Context(), eve)).Rules[0]
			testkit.Equal(t, "on offer while it waits", fmt.Sprint(rule.Suggestions, rule.Proposed), "[]"+waiting.ID)
			r.Approve(waiting.ID, eve)
			r.Expect(r.Hermes, testkit.Shell(c.command), review.Allow, "approved-")
			testkit.Refused(t, testkit.ErrOf(r.WithSuggestions(t.Context(), r.Ana, entries)), refuse.CodeStale, "no longer on offer")
		})
	}
}

func TestNoRuleIsSuggestedThatATestForbids(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy(asksAboutPushes + "tests:\n- {agent: hermes, command: git push origin main, expect: ask}\n")
	for _, branch := range []string{"main", "docs"} {
		approveFive(r, func(int) review.ActionRequest { return testkit.Shell("git push origin " + branch) })
	}
	entries := suggested(t, r)
	if len(entries) != 1 || !strings.Contains(entries[0], "origin docs") {
		t.Fatalf("the suggestions are %q", entries)
	}
	r.UsePolicy(testkit.Got(r.Feed.WithSuggestions(t.Context(), r.Ana, entries)).Source)
	r.Expect(r.Hermes, testkit.Shell("git push origin docs"), review.Allow, "")
}
