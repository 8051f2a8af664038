package review_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

func inSession(a action.Action) review.ActionRequest {
	return review.ActionRequest{Action: a, Session: laptop}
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

func (r *rig) approveFive(nth func(int) review.ActionRequest) {
	r.t.Helper()
	for i := range 5 {
		r.approve(r.hold(nth(i)), r.ana)
		r.expect(nth(i), review.Allow, "")
	}
}

func (r *rig) suggested() []string {
	var entries []string
	for _, rule := range must(r.Insights(r.t.Context(), r.ben)).Rules {
		entries = append(entries, rule.Suggestions...)
	}
	return entries
}

const asksAboutPushes = "rules:\n- {name: pushes, match: {command: \"git push*\"}, effect: ask, expires: 1h}\n"

func TestASuggestionCoversWhatWasApprovedAndNoMore(t *testing.T) {
	type requests = []review.ActionRequest
	push := func(i int) review.ActionRequest { return shell(fmt.Sprint("git push origin feature-", i)) }
	onHost := push(0)
	onHost.Action.Needs = []string{"host"}
	for name, c := range map[string]struct {
		nth    func(int) review.ActionRequest
		others requests
	}{
		"pushes": {push, requests{shell("git push --force origin main"), shell("git push origin +main"), shell("git push origin :main"), shell("git push origin main"),
			shell("git push origin feature-1 --delete"), shell("git push --mirror"), shell("git push origin feature-1:main"), onHost}},
		"YAML in a command": {func(int) review.ActionRequest { return shell("make a: ] x#y,z") }, requests{shell("make a:")}},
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
			r := newRig(t)
			r.UsePolicy(asksAboutPushes)
			r.approveFive(c.nth)
			entries := r.suggested()
			equal(t, "suggestions", len(entries), 1)
			r.UsePolicy(asksAboutPushes + entries[0])
			for i := range 5 {
				r.expect(c.nth(i), review.Allow, "approved-")
			}
			for _, other := range c.others {
				r.hold(other)
			}
			equal(t, "suggestions once it is applied", len(r.suggested()), 0)
			r.hermes = r.Agent("iris", "ana").Actor
			r.hold(c.nth(0))
		})
	}
}

func TestCommandsThatTheDefaultHeldAreListedByTheirSubcommand(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask\n")
	r.approveFive(func(i int) review.ActionRequest { return shell(fmt.Sprint("./script-", i)) })
	r.approveFive(func(i int) review.ActionRequest { return shell(fmt.Sprint("git push origin feature-", i)) })
	entries := r.suggested()
	equal(t, "suggestions", len(entries), 1)
	r.UsePolicy("rules:\n" + entries[0])
	r.expect(shell("git push origin feature-3"), review.Allow, "approved-")
	r.hold(shell("git push --force origin main"))
	r.hold(shell("git push origin main"))
}

func TestNothingIsSuggestedThatCannotBeExactOrWasRefused(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(asksAboutPushes)
	masked := posting("https://a.test/x?password=correct-horse", "")
	for _, req := range []review.ActionRequest{
		shell("git push --force origin a"), shell("make a?"), shell("make 'a b'"), shell("make a && make b"), shell("mysql --password=correct-horse"), masked,
		toolCall("s", "get_*", `{}`), toolCall("*", "x", `{}`), toolCall("s", "delete_x", `{}`), toolCall("s", "run", `{"command":"make"}`), editing("/srv/app/.env", "a"),
		shell("make docs"), editing("/srv/app/a", "fine"),
	} {
		r.approveFive(func(int) review.ActionRequest { return req })
	}
	equal(t, "suggestions before the refusals", len(r.suggested()), 2)
	// Each is another spelling of what was approved, which only a replay shows.
	for _, req := range []review.ActionRequest{shell("make 'docs'"), toolCall("", "Write", `{"file_path":"/srv/app/a","content":"bad"}`)} {
		r.ok(r.try(r.ana, r.hold(req), review.ChoiceDeny))
	}
	equal(t, "suggestions", strings.Join(r.suggested(), "\n"), "")
}
