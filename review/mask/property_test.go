package mask_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// programs lists what a shell would run, by a parser that masking does not use.
func programs(script string) ([]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var names []string
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			name := call.Args[0].Lit()
			// A word that holds a secret's name is no real program, and may lose its value.
			if strings.ContainsAny(name, "=:") {
				name = ""
			}
			names = append(names, name)
		}
	}
	return names, nil
}

func TestPlantedSecretsGoAndAllElseStays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var marked string
		for part := range 1 + random.IntN(4) {
			if part > 0 {
				marked += pick(random, "; ", ";", " && ", "&&", "|", "\n")
			}
			q := pick(random, "", `"`, "'")
			marked += strings.NewReplacer("SECRET", "«"+noise(random.Uint64(), 8+random.IntN(40))+"»", "Q", q).Replace(pick(random,
				"API_TOKEN=QSECRETQ deploy prod.example.com", "export DB_PASSWORD=QSECRETQ", "pay --amount 5000 --api-key QSECRETQ",
				`curl -H "Authorization: Bearer SECRET" https://a.example.com`, "curl -u Qana:SECRETQ b.example.com",
				"psql Qpostgres://ana:SECRET@db.example.com/shopQ", "wget 'https://c.example.com/?token=SECRET&amount=70'",
				`post '{"amount":12,"client_secret":"SECRET"}'`, "rm -rf build", "echo $(whoami)",
				"env -u --token Qpython3Q a.py", "tool --token build"))
		}
		check(t, marked)
	}
}

func TestMaskingNeverChangesWhatAShellWouldRun(t *testing.T) {
	random, parsed := rand.New(rand.NewPCG(3, 4)), 0
	for range 60_000 {
		var script string
		for range 2 + random.IntN(9) {
			script += pick(random, "TOKEN=", " password=", " --token ", " secret: ", `"`, `"`, "'", " ", " ", ";", "|", "&&", "\n", "$(", ")", "`", `\`,
				"#", "echo ", "reboot", "x9 ", "curl -u a:", "https://a:", "@b.example ", "Cookie: a=", "${A:-", "}", "<<E\n", "\nE\n")
		}
		want, err := programs(script)
		if err != nil {
			continue
		}
		parsed++
		masked := mask.Text(script)
		if got, err := programs(masked); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q runs %q, but %q runs %q (%v)", script, want, masked, got, err)
		}
	}
	if parsed < 5000 {
		t.Errorf("only %d scripts were valid", parsed)
	}
}

func TestMaskedActionsStayValidAndMaskToThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		var text string
		for range 2 + random.IntN(9) {
			text += pick(random, "TOKEN=", " --token ", "secret: ", "key=", `"`, "'", " ", ";", "&", "\n", "$TOKEN", `\`, "x9A", "Bearer ", "https://",
				"a:", "@", "b.example", "Cookie: a=", "{", "]", "?", "/", "#", "%20", "=", "ghp_"+noise(1, 36), noise(2, 20), "mysql -p")
		}
		input, err := json.Marshal(entries{"token": text, text: text})
		if err != nil {
			t.Fatal(err)
		}
		for _, a := range []action.Action{
			{Kind: action.Shell, Command: text},
			{Kind: action.HTTP, Method: "POST", URL: "https://" + text, Body: text},
			{Kind: action.HTTP, Method: "GET", URL: "https://a.example/?" + text, Headers: entries{"Cookie": text, "Authorization": text}},
			{Kind: action.Tool, Tool: "t", Input: input},
			{Kind: action.Edit, Path: "a", Current: text, ProposedProperties: entries{"secret": text}},
		} {
			if a.Validate() != nil {
				continue
			}
			once := mask.Action(a)
			if twice := mask.Action(once); once.Validate() != nil || !slices.Equal(once.Canonical(), twice.Canonical()) {
				t.Fatalf("%q became %q (%v), then %q", a.Canonical(), once.Canonical(), once.Validate(), twice.Canonical())
			}
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{
		`TOKEN="a b" curl -u a:b1 -H 'Cookie: a=b; c=d' https://u:p@h.example/?token=x1&y=2`, `{"a":["--token","x"],"secret":"{\"pwd\":\"y\"}","n":1e3}`,
		"password: x\n<secret>y</secret> mysql -px1 ana@example.com 4111111111111111", "-----BEGIN " + "PRIVATE KEY-----\n" + noise(1, 64) + "\nghp_" + noise(2, 36),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		masked := mask.Text(text)
		if again := mask.Text(masked); again != masked {
			t.Errorf("%q became %q, then %q", text, masked, again)
		}
		if !json.Valid([]byte(text)) && strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q lost lines: %q", text, masked)
		}
		for _, a := range []action.Action{
			{Kind: action.Tool, Tool: "t", Input: json.RawMessage(text)},
			{Kind: action.HTTP, Method: "POST", URL: "https://" + text, Body: text},
			{Kind: action.HTTP, Method: "GET", URL: "https://example.com", Headers: entries{"Cookie": text, "Authorization": text}},
		} {
			if err := mask.PersonalAction(a).Validate(); err != nil && a.Validate() == nil && a.Kind == action.Tool {
				t.Errorf("without personal data, %q is no longer valid: %v", text, err)
			}
			if err := mask.Action(a).Validate(); err != nil && a.Validate() == nil {
				t.Errorf("masked, %q is no longer valid: %v", text, err)
			}
		}
		edit := mask.Action(action.Action{Kind: action.Edit, Current: text, Proposed: strings.Replace(text, "x", "y", 1)})
		if edit.Current == edit.Proposed && strings.Contains(text, "x") {
			t.Errorf("a change to %q is hidden: %q", text, edit.Current)
		}
	})
}

// Each text is timed at two sizes: the smaller is the baseline, and equal MB/s mean linear time.
func BenchmarkText(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "Shall I deploy the new queue to staging? ", "tokens": "ghp_" + noise(1, 36) + " ", "one word": noise(2, 4096),
		"names": "token=", "spaced names": "a_token ", "wrappers": "env --token ", "paths": "token=/", "colons": "?token:", "users": "curl=-ua:/", "long cookies": "cookie:a=/", "quotes": `token="`, "escaped quotes": `token=\"a `, "references": "token=$A ",
		"cookies": "cookie:a=", "URLs": "a://b:c@", "flags": "curl -u -b login -p ", "elements": "<token>", "JSON": `["token=a",`,
		"objects": ` {"token":"a"}`, "open objects": ` {"a":`, "pipes": "echo a | sudo -S ", "records": "- name: TOKEN\n  value: a\n", "stray @": "a://b:c/@", "rows": "password,a\n",
		"dashes": "- token: a ", "key": "-----BEGIN " + "PRIVATE KEY----- Ab12 ", "commas": "token=a1,", "spaces": "token   ",
	} {
		for _, size := range []int{1 << 16, action.MaxBytes} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					mask.Text(text)
				}
			})
		}
	}
}
