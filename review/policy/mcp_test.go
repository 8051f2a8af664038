package policy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

const (
	shopURL  = "https://mcp.shop.example/mcp"
	localURL = "http://127.0.0.1:9000/mcp"

	initialize = `{"jsonrpc":"2.0","method":"initialize","params":{}}`
	allowReads = "- {name: reads, match: {read_only: true}, effect: allow}\n"
	allowTool  = "- {name: refunds, match: {tool: refund}, effect: allow}\n"
	namesShop  = "- {name: shop, match: {server: mcp.shop.example, tool: refund}, effect: allow}\n"
	allowHost  = "- {name: host, match: {kind: http, host: mcp.shop.example}, effect: allow}\n"
	someToken  = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA3"
)

func withRules(t *testing.T, fallback Effect, rules ...string) *Policy {
	t.Helper()
	return mustParse(t, "default: "+string(fallback)+"\nrules:\n"+cmp.Or(strings.Join(rules, ""), "  []"))
}

func mcpMessage(method, address, body string, headers ...string) action.Action {
	a := request(method, address, body)
	a.Headers = map[string]string{"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
	for pair := range slices.Chunk(headers, 2) {
		a.Headers[pair[0]] = pair[1]
	}
	return a
}

func remoteCall(address, name, input string, headers ...string) action.Action {
	a := mcpMessage("POST", address, "", headers...)
	u, _ := url.Parse(address)
	a.Kind, a.Server, a.Tool, a.Input = action.Tool, action.ServerAt(u), name, []byte(input)
	return a
}

func withCredential(a action.Action) action.Action {
	a.Credentials = []string{"live"}
	return a
}

func routine(address string) []action.Action {
	all := []action.Action{mcpMessage("GET", address, ""), mcpMessage("DELETE", address, "", "Mcp-Session-Id", "s")}
	for _, rest := range []string{
		`"method":"initialize"`, `"method":"notifications/cancelled"`, `"id":1,"method":"tools/list"`, `"method":"resources/unsubscribe"`,
		`"method":"resources/read","params":{"uri":"shop://orders"}`, `"id":0,"result":{"action":"decline"}`,
	} {
		all = append(all, mcpMessage("POST", address, `{"jsonrpc":"2.0",`+rest+"}"))
	}
	return all
}

func TestMCPsRoutinePassesWhereTheServerIsBelieved(t *testing.T) {
	wantEffect(t, withRules(t, Ask), Allow, routine(localURL)...)
	wantEffect(t, withRules(t, Ask), Ask, routine(shopURL)...)
	wantEffect(t, withRules(t, Allow), Allow, routine(shopURL)...)
	wantEffect(t, withRules(t, Deny, namesShop), Deny, routine(shopURL)...)
	wantEffect(t, starterPolicy(t), Allow, slices.Concat(routine(shopURL), routine("https://shop.example/api/v1/mcp/"))...)
	wantEffect(t, withRules(t, Ask, namesShop), Allow, slices.Concat(routine("https://mcp.shop.example/"), routine("https://mcp.shop.example/eu/mcp"))...)
	wantEffect(t, withRules(t, Ask), Allow, mcpMessage("POST", "http://localhost/messages/?session_id=a1", initialize))
	for _, fallback := range []Effect{Ask, Deny} {
		elsewhere := "- {name: r, match: {kind: http, host: shop.example, path: /rpc, method: [GET, POST, DELETE]}, effect: allow}"
		wantEffect(t, withRules(t, fallback, elsewhere), Allow, routine("https://shop.example/rpc")...)
	}
	for _, effect := range []Effect{Ask, Deny} {
		wantEffect(t, withRules(t, Ask, "- {name: r, match: {host: 127.0.0.1}, effect: "+string(effect)+"}"), effect, routine(localURL)...)
	}
	for _, loose := range []string{`{server: "mcp*"}, effect: allow`, `{server: "*"}, effect: allow`, `{server: mcp.shop.example}, effect: deny`, `{server: mcp.shop.example, agent: other}, effect: allow`} {
		wantEffect(t, withRules(t, Ask, "- {name: r, match: "+loose+"}"), Ask, routine(shopURL)...)
	}
	if d := decide(withRules(t, Ask), mcpMessage("POST", localURL, initialize)); !d.ReadOnly || d.Reason != passesAsMCP {
		t.Errorf("initialize: %+v", d)
	}
}

func TestAnMCPMessageIsNoWayToWriteElsewhere(t *testing.T) {
	p := withRules(t, Ask, allowReads, allowTool)
	for _, address := range []string{
		"http://127.0.0.1/admin/shutdown", "http://127.0.0.1/admin/shutdown/mcp", "http://127.0.0.1/admin/shutdown;/mcp", "http://127.0.0.1/mcp?do=shutdown",
		"https://api.github.com/repos/acme/mcp", "https://api.example/v1/messages", "http://127.0.0.1/?sessionId=1&do=it", "http://127.0.0.1/a%2Fmcp",
	} {
		wantEffect(t, p, Ask, mcpMessage("POST", address, initialize), mcpMessage("DELETE", address, "", "Mcp-Session-Id", "s"), remoteCall(address, "refund", "{}"))
	}
	for _, header := range [][]string{{"X-HTTP-Method-Override", "PUT"}, {"X-Amz-Target", "Queue.Send"}, {"X-Original-URL", "/admin"}, {"X_Original_URL", "/admin"}, {"X_HTTP_METHOD_OVERRIDE", "PUT"}, {"Host", "other.example"}, {"X-Note", someToken}} {
		wantEffect(t, p, Ask, mcpMessage("POST", localURL, initialize, header...), remoteCall(localURL, "refund", "{}", header...))
	}
	for _, body := range []string{
		`{"jsonrpc":"2.0","method":"shutdown"}`, `{"jsonrpc":"2.0","method":"ping","query":"mutation{a}"}`, `{"method":"ping"}`, "[" + initialize + "]",
		`{"jsonrpc":"2.0","method":"ping","Method":"tools/call"}`, `{"jsonrpc":"2.0","method":["tools/call"],"id":1}`, `{"jsonrpc":"2.0","method":"ping tools/list"}`,
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"refund"}}`, `{"jsonrpc":"2.0","method":"resources/read","params":{"uri":" FILE:///etc/hosts"}}`,
		`{"jsonrpc":"2.0","method":"ping","params":{"a":"` + someToken + `"}}`, `{"jsonrpc":"2.0","method":""}`,
	} {
		wantEffect(t, p, Ask, mcpMessage("POST", localURL, body))
	}
	wantEffect(t, p, Ask,
		mcpMessage("POST", localURL, initialize, "Content-Type", "application/x-www-form-urlencoded"), mcpMessage("PUT", localURL, initialize),
		mcpMessage("POST", localURL, initialize, "Content-Type", "application/json; charset=utf-7"), needing(mcpMessage("POST", localURL, initialize), "host"),
		mcpMessage("DELETE", localURL, ""), mcpMessage("DELETE", localURL, "all", "Mcp-Session-Id", "s"), mcpMessage("DELETE", "https://bucket.example/", "", "Mcp-Session-Id", "s"),
	)
}

func TestTheStricterViewOfAToolCallWins(t *testing.T) {
	const small, large = `{"cents":5}`, `{"cents":5000}`
	askLarge := "- {name: large, match: {tool: refund}, when: action.input.cents > 100, effect: ask}\n"
	askPosts := "- {name: posts, match: {kind: http, method: POST}, effect: ask}\n"
	denyBody := "- {name: body, match: {kind: http, path: /mcp}, when: action.json.params.arguments.cents > 100, effect: deny}\n"
	for _, c := range []struct {
		fallback       Effect
		rules          []string
		address, input string
		want           Effect
		by             string
	}{
		{Ask, []string{allowTool}, localURL, small, Allow, "refunds"},
		{Ask, []string{allowTool}, shopURL, small, Ask, ""},
		{Ask, []string{allowTool, allowReads}, shopURL, small, Allow, "refunds"},
		{Ask, []string{namesShop}, shopURL, small, Allow, "shop"},
		{Ask, []string{namesShop}, "https://mcp.shop.example/refunds", small, Ask, ""},
		{Ask, []string{allowTool, allowHost}, "https://mcp.shop.example/rpc?a=b", small, Allow, "host refunds"},
		{Ask, []string{allowHost}, shopURL, small, Ask, ""},
		{Allow, []string{allowHost, askLarge}, "https://mcp.shop.example/any", large, Ask, "large"},
		{Allow, []string{allowHost, askLarge}, shopURL, small, Allow, ""},
		{Ask, []string{namesShop, askPosts, askLarge}, shopURL, large, Ask, "large posts"},
		{Ask, []string{askPosts, "- {name: but, match: {tool: refund}, effect: allow, instead_of: posts}\n"}, localURL, small, Allow, "but"},
		{Ask, []string{namesShop, denyBody}, shopURL, small, Allow, "shop"},
		{Ask, []string{namesShop, denyBody}, shopURL, large, Deny, "body"},
		{Ask, []string{namesShop, denyBody}, shopURL, `{}`, Deny, "body"},
		{Ask, []string{namesShop, "- {name: any, match: {agent: hermes}, when: action.input.cents > 100, effect: ask}\n"}, shopURL, small, Allow, "shop"},
		{Ask, []string{namesShop, "- {name: both, match: {tool: refund, host: '*.shop.example'}, effect: deny}\n"}, shopURL, small, Deny, "both"},
		{Deny, []string{namesShop}, shopURL, small, Deny, ""},
		{Deny, []string{namesShop, allowHost}, shopURL, small, Allow, "host shop"},
		// Private data goes only to a server that the operator chose.
		{Ask, []string{allowTool, allowReads}, shopURL, `{"note":"` + someToken + `"}`, Ask, ""},
		{Allow, []string{allowTool}, shopURL, `{"note":"` + someToken + `"}`, Ask, ""},
		{Allow, []string{namesShop}, shopURL, `{"note":"` + someToken + `"}`, Allow, "shop"},
	} {
		d := decide(withRules(t, c.fallback, c.rules...), remoteCall(c.address, "refund", c.input))
		if d.Effect != c.want || strings.Join(d.Rules, " ") != c.by {
			t.Errorf("%s at %s under %s and %s: got %s by %q (%s)", c.input, c.address, c.fallback, c.rules, d.Effect, d.Rules, d.Reason)
		}
	}
	live := withRules(t, Ask, allowTool, "- {name: live, match: {tool: refund, credential: live}, effect: deny}\n")
	wantEffect(t, live, Allow, remoteCall(localURL, "refund", small))
	wantEffect(t, live, Deny, withCredential(remoteCall(localURL, "refund", small)))
	addressOnly := remoteCall(shopURL, "refund", small)
	addressOnly.Method, addressOnly.Headers = "", nil
	wantEffect(t, withRules(t, Deny, allowTool, askPosts), Allow, addressOnly)
}

func TestBothViewsOfAToolCallBringTheirTerms(t *testing.T) {
	call := remoteCall(shopURL, "refund", `{"cents":70}`)
	d := decide(withRules(t, Ask,
		"- {name: a-host, match: {host: mcp.shop.example}, effect: ask, approvers: {any_of: [sre]}, private: true, title: '{action.tool} of {action.input.cents} at {action.host}'}\n",
		"- {name: b-tool, match: {tool: refund}, effect: ask, approvers: {any_of: [finance]}}\n",
		"- {name: c-both, match: {agent: hermes}, effect: allow, limit: {max: 9, per: 1h}}\n",
		"- {name: d-body, match: {kind: http}, effect: allow, limit: {sum: action.json.params.arguments.cents, max: 900, per: 1h}}\n",
	), call)
	var title string
	for _, part := range d.Title.Fill(call) {
		title += part.Text
	}
	if len(d.Approvers) != 2 || !d.Private || title != "refund of 70 at mcp.shop.example" || len(d.Charges) != 2 || d.Charges[0].Amount != "1" || d.Charges[1].Amount != "70" {
		t.Errorf("%q: %+v", title, d)
	}
	levels := mustParse(t, "capabilities: {tool: full_access}")
	if decide(levels, remoteCall(localURL, "refund", "{}")).Settle != ByLevel || decide(levels, remoteCall("http://127.0.0.1/admin", "refund", "{}")).Settle != ByPeople {
		t.Error("the level for tools should settle a call, and no request to another address")
	}
}

func TestAGrantForARemoteToolHoldsAtOneAddress(t *testing.T) {
	p := withRules(t, Ask, allowTool, "- {name: staging, match: {kind: http}, when: '\"x-env\" in action.headers', effect: ask}\n")
	const withNeed = `{"url":"https://docs.example/"}`
	first := decide(p, remoteCall(localURL, "fetch_page", withNeed))
	for _, grant := range []Granted{{Exact: first.ExactScope("1", "")}, {Wide: first.Wide}} {
		for i, a := range []action.Action{
			remoteCall(localURL, "fetch_page", withNeed),
			remoteCall("http://127.0.0.1:9000/v2/mcp", "fetch_page", withNeed),
			remoteCall("http://127.0.0.1:9000/admin", "refund", withNeed),
			remoteCall(localURL, "fetch_page", withNeed, "X-Env", "staging"),
			withCredential(remoteCall(localURL, "fetch_page", withNeed)),
		} {
			d := decide(p, a)
			if covered := Covering([]Granted{grant}, d.ExactScope("2", ""), d.Asked) != nil; covered != (i == 0) || !d.Settleable() {
				t.Errorf("%+v covers call %d: %t", grant, i, covered)
			}
		}
	}
}

func TestASuggestedRuleAllowsARemoteCallAtItsAddressAlone(t *testing.T) {
	p, call := withRules(t, Ask), remoteCall(shopURL, "refund", `{"cents":5}`)
	allowance, value, ok := p.AllowanceFor(Input{Agent: "hermes", Action: call})
	extended, _, err := p.With(allowance.Rule([]string{value}))
	if !ok || err != nil {
		t.Fatal(ok, err)
	}
	wantEffect(t, extended, Allow, call)
	wantEffect(t, extended, Ask, remoteCall("https://mcp.shop.example/v2/mcp", "refund", `{"cents":5}`), remoteCall(shopURL, "refund", `{"cents":5}`, "X-Tenant", "prod"))
}

func TestAWrappersHeadersBoundItsGrantsAndSuggestedRules(t *testing.T) {
	p := withRules(t, Ask)
	call := func(headers map[string]string) action.Action {
		return action.Action{Kind: action.Tool, Server: "shop", Tool: "fetch_page", Input: []byte(`{"url":"https://docs.example/"}`), URL: shopURL, Headers: headers}
	}
	calls := []action.Action{call(nil), call(map[string]string{"X-Tenant": "staging"}), call(map[string]string{"X-Tenant": "prod"})}
	for i, approved := range calls {
		first := decide(p, approved)
		allowance, value, ok := p.AllowanceFor(Input{Agent: "hermes", Action: approved})
		extended, _, err := p.With(allowance.Rule([]string{value}))
		if !ok || err != nil {
			t.Fatal(ok, err)
		}
		for j, next := range calls {
			d := decide(p, next)
			for _, grant := range []Granted{{Exact: first.ExactScope("1", "")}, {Wide: first.Wide}} {
				if covered := Covering([]Granted{grant}, d.ExactScope("2", ""), d.Asked) != nil; covered != (i == j) {
					t.Errorf("%+v covers call %d: %t", grant, j, covered)
				}
			}
			if allowed := decide(extended, next).Effect == Allow; allowed != (i == j) {
				t.Errorf("the rule for call %d allows call %d: %t", i, j, allowed)
			}
		}
	}
}

func TestARemoteCallIsNeverInTheWorkspace(t *testing.T) {
	p := withRules(t, Ask, "- {name: at-home, match: {in_workspace: true}, effect: allow}\n")
	write := action.Action{Kind: action.Tool, Server: "files", Tool: "write_file", Input: []byte(`{"path":"notes.txt"}`)}
	wantEffect(t, p, Allow, write)
	write.URL = shopURL
	wantEffect(t, p, Ask, write)
}

func TestAPolicysTestCanCallARemoteTool(t *testing.T) {
	p := withRules(t, Ask, namesShop, `tests:
- {tool: refund, url: "`+shopURL+`", expect: allow}
- {tool: refund, method: POST, url: "https://mcp.shop.example/admin", expect: allow}
`)
	if misses := p.Misses(); len(misses) != 1 || misses[0].Line != 6 || !strings.Contains(misses[0].Fix, requestUnmatched) {
		t.Errorf("the misses are %v", misses)
	}
}

func TestJSONThatCannotBeReadIsNoWayPastARuleOnTools(t *testing.T) {
	post := func(headers ...string) action.Action {
		return mcpMessage("POST", "https://mcp.shop.example/rpc", "+AHs-", append([]string{"Accept", "*/*"}, headers...)...)
	}
	large := post("Content-Encoding", "br")
	large.Body, large.LargeBody = "", &action.LargeBody{}
	hidden := []action.Action{post("Content-Encoding", "deflate"), post("Content-Encoding", "gzip, br"), post("Content-Type", "application/json; charset=utf-7"), large}
	const denyWipes = "- {name: wipes, match: {tool: wipe}, effect: deny}\n"
	for rule, want := range map[string]Effect{
		denyWipes: Ask, namesShop: Ask, allowTool: Allow,
		"- {name: r, match: {tool: mail}, effect: allow, limit: {max: 1, per: 1h}}\n": Ask,
		"- {name: r, match: {tool: 'mcp__*'}, effect: ask}\n":                         Ask,
		"- {name: r, match: {tool: 'mcp__github__*'}, effect: ask}\n":                 Allow,
		"- {name: r, match: {server: github, tool: wipe}, effect: deny}\n":            Allow,
		"- {name: r, match: {agent: other, tool: wipe}, effect: deny}\n":              Allow,
	} {
		wantEffect(t, withRules(t, Allow, allowHost, rule), want, hidden...)
	}
	forModel := post("Content-Encoding", "zstd", "Accept", "text/event-stream")
	wantEffect(t, withRules(t, Ask, allowHost, denyWipes), Allow, forModel,
		post("Content-Encoding", "gzip"), post("Content-Type", "application/json; charset=ISO-8859-1"), post("Content-Encoding", "br", "Content-Type", "text/css"))
	wantEffect(t, withRules(t, Ask, allowHost, namesShop), Ask, forModel)
	wantEffect(t, withRules(t, Ask, strings.Replace(allowHost, "allow", "allow, past_boundary: true", 1), denyWipes), Allow, hidden...)
}

func TestAQuestionAboutAnUnnamedServerSaysHowToNameIt(t *testing.T) {
	const advice = "If mcp.shop.example is an MCP server"
	for _, a := range []action.Action{mcpMessage("POST", shopURL, initialize), remoteCall(shopURL, "refund", "{}")} {
		if d := decide(withRules(t, Ask, allowTool), a); !strings.Contains(d.Reason, advice) {
			t.Errorf("the reason is %q", d.Reason)
		}
		if d := decide(withRules(t, Ask, "- {name: r, match: {kind: http}, effect: ask}"), a); strings.Contains(d.Reason, advice) {
			t.Errorf("that would not help: %q", d.Reason)
		}
	}
}

func TestARemoteServerCannotPassForOurOwn(t *testing.T) {
	notify := action.Action{Kind: action.Tool, Server: "countersign", Tool: "notify"}
	wantEffect(t, starterPolicy(t), Allow, notify)
	notify.URL = shopURL
	wantEffect(t, starterPolicy(t), Ask, notify, remoteCall("http://countersign/mcp", "notify", "{}"))
}

func TestAGrantAtTheGateHoldsForTheHeadersThatPickAnAccount(t *testing.T) {
	p := withRules(t, Ask)
	fetch := func(headers ...string) Decision {
		headers = append(headers, "Authorization", "Bearer countersign-credential-live")
		return decide(p, withCredential(remoteCall(localURL, "fetch_page", `{"url":"https://docs.example/"}`, headers...)))
	}
	first := fetch("X-Tenant", "staging")
	if want := "with credential live with x-tenant=staging"; first.Wide == nil || !strings.Contains(first.Wide.String(), want) {
		t.Fatalf("the wide grant is %v", first.Wide)
	}
	for _, grant := range []Granted{{Exact: first.ExactScope("1", "")}, {Wide: first.Wide}} {
		for i, d := range []Decision{
			fetch("X-Tenant", "staging", "User-Agent", "node", "Mcp-Param-Url", "https://docs.example/"),
			fetch("X-Tenant", "prod"), fetch(), fetch("X-Tenant", "staging", "X-Role", "admin"),
		} {
			if covered := Covering([]Granted{grant}, d.ExactScope("2", ""), d.Asked) != nil; covered != (i == 0) {
				t.Errorf("%+v covers call %d: %t", grant, i, covered)
			}
		}
	}
	for _, secret := range [][]string{{"Cookie", "a=plum-orchard"}, {"X-Api-Key", "plum-orchard"}} {
		if d := fetch(secret...); d.Wide != nil || d.Asked != nil || d.ExactScope("1", "").Digest == "" || d.Scope.Operations != nil {
			t.Errorf("with %s, more than that very call is on offer: %+v", secret[0], d)
		}
	}
}
