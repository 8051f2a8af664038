package policy

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

func socket(url string) action.Action {
	return action.Action{Kind: action.HTTP, Method: "GET", URL: url, WebSocket: true}
}

// signedIn takes the method MCP for a message that runs no tool.
func signedIn(method string, names ...string) action.Action {
	a := action.Action{Kind: action.HTTP, Method: method, URL: "https://api.example.com/items", Credentials: names}
	if method == "MCP" {
		a.Method, a.URL, a.Headers = "POST", "https://api.example.com/mcp", map[string]string{"content-type": "application/json"}
		a.Body = `{"jsonrpc": "2.0", "method": "resources/read", "params": {"uri": "crm://customers"}}`
	}
	return a
}

func TestAWebSocketPassesOnlyUnderARuleThatSaysSo(t *testing.T) {
	const allow, ask = "{name: ws, match: {websocket: true, host: live.example.com}, effect: allow}", "{name: ws, match: {websocket: true}, effect: ask}"
	for source, want := range map[string]Effect{
		"default: allow":                        Deny,
		"default: ask\npermission: full_access": Deny,
		"rules: [{name: a, match: {}, effect: allow}, {name: b, match: {read_only: true}, effect: allow}]":         Deny,
		"rules: [{name: a, match: {method: GET, host: live.example.com}, effect: allow, past_boundary: true}]":     Deny,
		"rules: [{name: a, match: {host: live.example.com}, effect: ask}]":                                         Deny,
		"rules: [{name: a, match: {websocket: false}, effect: allow}]":                                             Deny,
		"rules: [{name: a, match: {websocket: true, host: other.example.com}, effect: allow}]":                     Deny,
		"rules: [{name: a, match: {websocket: true}, when: action.query.room == 'a', effect: allow}]":              Deny,
		"rules: [" + allow + ", {name: a, match: {host: live.example.com}, effect: deny}]":                         Deny,
		"permission: full_access\nrules: [" + allow + ", {name: a, match: {host: live.example.com}, effect: ask}]": Ask,
		"permission: full_access\nrules: [" + ask + "]":                                                            Ask,
		"default: deny\nrules: [" + ask + "]":                                                                      Ask,
		"default: deny\nrules: [" + allow + "]":                                                                    Allow,
	} {
		if d := decide(mustParse(t, source), socket("https://live.example.com/feed")); d.Effect != want || d.Settleable() || d.ReadOnly {
			t.Errorf("%s\ngives %+v, want %s", source, d, want)
		}
	}
	if d := decide(mustParse(t, "default: deny\nrules: ["+allow+"]"), request("GET", "https://live.example.com/feed", "")); d.Effect != Deny {
		t.Errorf("a rule for WebSockets decided a plain request: %+v", d)
	}
}

func TestTheRuleThatAWebSocketsRefusalNamesWorks(t *testing.T) {
	opening := socket("https://live.example.com/feed")
	reason := decide(starterPolicy(t), opening).Reason
	p := mustParse(t, "rules: ["+reason[strings.Index(reason, "{"):strings.LastIndex(reason, "}")+1]+"]")
	if d := decide(p, opening); d.Effect != Ask || decide(p, p.Rules()[0].Sample()).Effect != Ask {
		t.Errorf("%s\ngives %+v", reason, d)
	}
}

func TestRulesMatchOnCredentials(t *testing.T) {
	p := mustParse(t, `
rules:
  - {name: staging, match: {credential: STAGING_*}, effect: allow}
  - {name: prod, match: {credential: prod}, effect: deny}`)
	for want, actions := range map[Effect][]action.Action{
		Allow: {signedIn("POST", "staging_a"), signedIn("POST", "staging_a", "staging_b"), p.Rules()[0].Sample()},
		Ask:   {signedIn("POST"), signedIn("POST", "other", "staging_a"), sh("eval $X")},
		Deny:  {signedIn("GET", "prod"), signedIn("POST", "prod", "staging_a"), p.Rules()[1].Sample()},
	} {
		for _, a := range actions {
			if d := decide(p, a); d.Effect != want {
				t.Errorf("%+v gives %+v, want %s", a, d, want)
			}
		}
	}
	for _, match := range []string{"{credential: countersign-credential-github}", "{kind: shell, credential: github}", "{kind: tool, websocket: true}"} {
		if _, err := Parse([]byte("rules: [{name: a, effect: deny, match: "+match+"}]"), testPlatforms); err == nil || !strings.Contains(err.Error(), "credential") {
			t.Errorf("%s gives %v", match, err)
		}
	}
}

func TestAGrantCoversOnlyTheCredentialsThatItShowed(t *testing.T) {
	p := mustParse(t, "rules: [{name: api, match: {host: api.example.com}, effect: ask}, {name: tools, match: {server: api.example.com}, effect: ask}]")
	for _, method := range []string{"GET", "POST", "MCP"} {
		for _, shown := range [][]string{nil, {"github"}, {"api_key", "prod_token"}} {
			given := decide(p, signedIn(method, shown...))
			if given.Wide == nil || shown != nil && (!strings.Contains(given.Wide.String(), shown[0]) || !strings.Contains(given.Scope.String(), shown[0])) {
				t.Fatalf("%s with %v offers %v and %v", method, shown, given.Scope, given.Wide)
			}
			grants := []Granted{{Exact: given.ExactScope("a", "")}, {Wide: given.Wide}}
			same, other := decide(p, signedIn(method, shown...)), decide(p, signedIn(method, "other"))
			for _, grant := range grants {
				if Covering([]Granted{grant}, same.ExactScope("b", ""), same.Asked) == nil || Covering([]Granted{grant}, other.ExactScope("b", ""), other.Asked) != nil {
					t.Errorf("%s with %v: %+v covers the wrong requests", method, shown, grant)
				}
			}
		}
	}
}

func TestAMethodOverrideIsNoReadInAnySpelling(t *testing.T) {
	for _, header := range []string{"X-HTTP-Method-Override", "X_HTTP_METHOD_OVERRIDE", "x-method_override"} {
		a := signedIn("GET", "prod")
		a.Headers = map[string]string{header: "DELETE"}
		if d := decide(starterPolicy(t), a); d.Effect != Ask {
			t.Errorf("%s gives %+v", header, d)
		}
	}
}

func TestAPlaceholderIsNoSecret(t *testing.T) {
	p := mustParse(t, "default: allow")
	for _, name := range []string{"github", "prod_api_key2", "s3"} {
		for _, text := range []string{"GITHUB_TOKEN=%", `{"api_key": "%"}`, `{"content": "export API_KEY=%\nok"}`, "Authorization: Bearer %", "password: %", "curl -u me:% example.com", "token=%&a=b"} {
			a := request("POST", "https://api.example.com/items", strings.ReplaceAll(text, "%", action.Placeholder(name)))
			a.Headers, a.Credentials = map[string]string{"authorization": "Bearer " + action.Placeholder(name), "x-api-key": action.Placeholder(name)}, []string{name}
			if d, masked := decide(p, a), mask.Action(a); d.Effect != Allow || mask.Marked(string(masked.Canonical())+mask.Text(a.Summary())) {
				t.Errorf("%s is masked as %+v, and gives %+v", a.Body, masked, d)
			}
		}
	}
	if masked := mask.Text("TOKEN=" + action.Placeholder("github") + "X9fKq27LmZ0pQ4"); !mask.Marked(masked) {
		t.Errorf("a secret that starts like a placeholder stays: %s", masked)
	}
}
