package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func filled(title Title, a action.Action) (text string) {
	for _, part := range title.Fill(a) {
		if part.Value {
			part.Text = "«" + part.Text + "»"
		}
		text += part.Text
	}
	return text
}

func TestATitleTakesEachValueAsOneShortLine(t *testing.T) {
	for _, c := range []struct {
		title  Title
		action action.Action
		want   string
	}{
		{"Deploy {action.input.version} to { action.input.to.env }", tool("deploy", `{"version": 1.10, "to": {"env": "prod"}}`), "Deploy «1.10» to «prod»"},
		{"{action.server}: {action.tool} {action.input.ids}", tool("mcp__shop__refund", `{"ids": [12345678901234567891, true]}`), "«shop»: «refund» «[12345678901234567891,true]»"},
		{"Say {action.input.a}", tool("t", `{"a": "x\ny\u202e {action.tool}"}`), `Say «x\ny\u202E {action.tool}»`},
		{"Run {action.command}", sh("echo " + strings.Repeat("é", 99)), "Run «echo " + strings.Repeat("é", 54) + "…»"},
		{"{action.method} {action.host}{action.path} {action.query.a} {action.json.n}", request("post", "https://example.com/v1?a=b", `{"n": 5}`), "«POST» «example.com»«/v1» «b» «5»"},
		{"Plain", sh("ls"), "Plain"},
		{"Missing {action.input.b}", tool("t", `{"a": 1}`), ""},
		{"Null {action.input.a}", tool("t", `{"a": null}`), ""},
		{"Two readings {action.input.a}", tool("t", `{"a": 1, "A": 2}`), ""},
		{"Twice {action.query.a}", request("GET", "https://example.com/?a=1&a=2", ""), ""},
		{"Another kind {action.command}", tool("t", `{}`), ""},
	} {
		if got := filled(c.title, c.action); got != c.want {
			t.Errorf("%s: got %q, want %q", c.title, got, c.want)
		}
	}
}

func TestATitleSpeaksForAllThatIsAsked(t *testing.T) {
	p := mustParse(t, `rules:
  - {name: z-deploys, match: {command: "deploy *"}, effect: ask, title: Deploy}
  - {name: a-later, match: {command: "deploy prod"}, effect: ask, title: Later}
  - {name: wipes, match: {command: "wipe *"}, effect: ask}
  - {name: large, match: {tool: refund}, when: action.input.cents > 100, effect: ask, title: A large refund}`)
	for _, c := range []struct {
		action action.Action
		want   Title
	}{
		{sh("deploy prod"), "Deploy"}, {sh("cd app && deploy a && deploy b"), "Deploy"},
		{sh("deploy prod && wipe all"), ""}, {sh("deploy prod; rm -rf /"), ""}, {sh("$TOOL prod"), ""},
		{tool("refund", `{"cents": 500}`), "A large refund"}, {tool("refund", `{}`), ""},
	} {
		if got := decide(p, c.action).Title; got != c.want {
			t.Errorf("%s: got %q, want %q", describe(c.action), got, c.want)
		}
	}
}

func TestABadTitleOrChannelIsNamedWithItsLine(t *testing.T) {
	rule := func(effect, title string) string {
		return fmt.Sprintf("rules:\n- {name: a, match: {}, effect: %s, title: %s}", effect, title)
	}
	for source, want := range map[string]string{
		rule("ask", `"{action.comand}"`):         `no place {action.comand}. Did you mean "action.command"?`,
		rule("ask", `"{action.input}"`):          "no place",
		rule("ask", `"{version}"`):               "no place",
		rule("ask", `"{action}"`):                "no place",
		rule("ask", `"{action.input.a[0]}"`):     "no place",
		rule("ask", `"a {action.tool"`):          "don't pair up",
		rule("ask", `{action.tool}`):             "in quotes",
		rule("ask", strings.Repeat("a", 151)):    "at most 150",
		rule("deny", "No"):                       "its effect is deny",
		"agents:\n  a: {slack_channel: support}": "which is no ID",
		"default: ask\nslack_channel: C1":        "unknown key",
	} {
		if _, err := Parse([]byte(source), testPlatforms); err == nil || !strings.HasPrefix(err.Error(), "line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestAnAgentHasChannelsOfItsOwn(t *testing.T) {
	p := mustParse(t, "teams: {sre: {slack_channel: C2}, dev: {}}\nagents: {Support: {slack_channel: C1, discord_channel: 11}, other: {slack_channel: C2}}")
	if own := p.AgentChannels("support"); own["slack"] != "C1" || own["discord"] != "11" || p.AgentChannels("hermes") != nil {
		t.Errorf("got %v", own)
	}
	if got := p.Channels("slack"); !slices.Equal(got, []string{"C1", "C2"}) {
		t.Errorf("doctor would check %v", got)
	}
}
