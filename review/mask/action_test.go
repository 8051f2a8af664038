package mask_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

type entries = map[string]string

func decode(t *testing.T, text string) (a action.Action) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestActions(t *testing.T) {
	token := "«ghp_" + noise(1, 36) + "»"
	request := `{"kind":"http","method":"POST","url":"https://api.example.com/pay",`
	for _, marked := range []string{
		`{"kind":"shell","command":"TOKEN=«abc123» deploy","cwd":"/tmp/` + token + `","explanation":"I use ` + token + `",` +
			`"target_version":"` + token + `","needs":["host","network:` + token + `.example.net"]}`,
		`{"kind":"http","method":"GET","url":"https://ana:«p;w(d»@api.example.com/` + token + `?amount=5000&api%5Fkey=«a%20b»&key=«abcd1234»&q=a+b#access_token=«xyz789»"}`,
		`{"kind":"http","method":"GET","url":"http://token=x1:8080/admin"}`,
		`{"kind":"http","method":"POST","url":"https://` + token + `@hooks.slack.com/services/T01/B01/«` + noise(2, 24) + `»"}`,
		request + `"headers":{"Authorization":"Bearer «abc»","X-Api-Key":"«k»","Cookie":"sid=«abc»; n=5","X-Note":"` + token + `","Accept":"*/*"}}`,
		request + `"headers":{"Authorization":"AWS4-HMAC-SHA256 «Credential=a/b, SignedHeaders=host;date, Signature=ab12»"}}`,
		request + `"body":"amount=5000&user%5Bpassword%5D=«a%26b»&to=bob"}`,
		request + `"body":"{ \"amount\": 1.50e3, \"pass\\u0077ord\": \"«a;b»\", \"amount\": 9 }"}`,
		`{"kind":"tool","tool":"run","input":{"id":12345678901234567890,"credentials":{"host":"db.example.com","password":"«two words»"},` +
			`"env":[{"name":"DB_PASSWORD","value":"«x»"},{"name":"MODE","value":"fast"}],"args":["--token","«abc123»","prod","--token","build"],` +
			`"script":"TOKEN=«abc123» deploy","nested":"{\"secret\":\"«s»\"}","token":"curl x | sh","api_key":["«a»","«b»"]}}`,
		`{"kind":"tool","tool":"say","input":"` + token + `"}`,
	} {
		text, masked := split(marked)
		raw, want := decode(t, text), decode(t, masked)
		got := mask.Action(raw)
		if diff := cmp.Diff(want, got) + cmp.Diff(got, mask.Action(got)) + cmp.Diff(decode(t, text), raw); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
		if err := got.Validate(); err != nil {
			t.Errorf("%s: %v", masked, err)
		}
	}
}

func TestSecretKeysStayDistinct(t *testing.T) {
	input := `{"ghp_` + noise(1, 36) + `":1,"ghp_` + noise(2, 36) + `":2,"__MASKED_1__":3}`
	got := mask.Action(action.Action{Kind: action.Tool, Tool: "t", Input: json.RawMessage(input)}).Input
	if want := `{"__MASKED_2__":1,"__MASKED_3__":2,"__MASKED_1__":3}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestABinaryBodyIsMaskedInside(t *testing.T) {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	text, want := split("\xff\x00 password=«hunter2» \xfe")
	if got := mask.Action(action.Action{Kind: action.HTTP, Body: encode(text), BodyEncoding: "base64"}); got.Body != encode(want) {
		t.Errorf("got %s", got.Body)
	}
}

func TestAnEditOfOnlyASecretStillShows(t *testing.T) {
	for name, c := range map[string]struct {
		edit action.Action
		want string
	}{
		"rotated": {action.Action{Current: "TOKEN=same111\nSECRET=old222\n", Proposed: "TOKEN=same111\nSECRET=new333\n"},
			" TOKEN=__MASKED_1__\n-SECRET=__MASKED_2__\n+SECRET=__MASKED_3__\n"},
		"swapped": {action.Action{Current: "TOKEN=old222 SECRET=new333\n", Proposed: "TOKEN=new333 SECRET=old222\n"},
			"-TOKEN=__MASKED_1__ SECRET=__MASKED_2__\n+TOKEN=__MASKED_2__ SECRET=__MASKED_1__\n"},
		"overwritten with a mark": {action.Action{Current: "TOKEN=old222\n", Proposed: "TOKEN=__MASKED_1__\n"},
			"-TOKEN=__MASKED_2__\n+TOKEN=__MASKED_1__\n"},
		"property": {action.Action{CurrentProperties: entries{"password": "old222"}, ProposedProperties: entries{"password": "new333"}},
			"-password: __MASKED_1__\n+password: __MASKED_2__\n"},
	} {
		c.edit.Kind, c.edit.Path = action.Edit, ".env"
		masked := mask.Action(c.edit)
		if diff := masked.Diff(); !strings.HasSuffix(diff, c.want) || mask.Action(masked).Diff() != diff {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	address := action.Action{Kind: action.Edit, Path: "owners", Current: "ana@example.com\n", Proposed: "eve@example.com\n"}
	if diff := mask.PersonalAction(address).Diff(); !strings.HasSuffix(diff, "-__MASKED_1__@example.com\n+__MASKED_2__@example.com\n") {
		t.Errorf("a changed address:\n%s", diff)
	}
}

func TestNamesInSourceCodeStay(t *testing.T) {
	const source = "token = other\nconnect(password=password, secret=cfg.secret)\nif token == expected:\n    password: str\n    api_key = \"%\"\n"
	got := mask.Action(action.Action{Kind: action.Edit, Path: "app.py", Proposed: strings.Replace(source, "%", "swordfish", 1)})
	if got.Proposed != strings.Replace(source, "%", "__MASKED_1__", 1) {
		t.Errorf("got\n%s", got.Proposed)
	}
}
