package mcp

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

func toolNamed(name string) tool {
	type numbers struct {
		Count int     `json:"count,omitzero"`
		Share float64 `json:"share,omitzero"`
	}
	all := append(tools(Options{}), tool{name: "numbers", implementation: implementation{input: reflect.TypeFor[numbers]()}})
	return all[slices.IndexFunc(all, func(t tool) bool { return t.name == name })]
}

func mended(name, arguments string) (string, error) {
	t := toolNamed(name)
	out, err := t.mend(t.argumentSchema(), jsontext.Value(arguments))
	return string(out), err
}

// A slip with no want is to stay as it is.
var slips = []struct{ tool, arguments, want string }{
	{"request_review", `{"question":"q","choices":" [\"a\", \"b\"]\n"}`, `{"question":"q","choices":["a","b"]}`},
	{"request_review", `{"context":null,"question":"q","choices":null,"form":"null","private":null,"session":null}`, `{"question":"q"}`},
	{"request_review", `{"choices":[ ],"team":{},"form":{},"plan":"","session":[],"escalate":"[]","question":"q","wait":""}`, `{"question":"q"}`},
	{"request_review", `{"question":"q","plan":{"steps":[],"markdown":null},"session":"{\"id\":\"\"}"}`, `{"question":"q"}`},
	{"request_review", `{"question":"q","private":"True","choice_notes":"{\"yes\":\"\"}"}`, `{"question":"q","private":true,"choice_notes":{"yes":""}}`},
	{"request_review", `{"question":"q","escalate":["{\"after\":\"5m\",\"team\":\"a\"}"]}`, `{"question":"q","escalate":[{"after":"5m","team":"a"}]}`},
	{"request_review", `{"question":"[\"a\"]","context":"null","team":"{}"}`, ""},
	{"request_review", `{"question":"q","attachments":[{"name":"a","text":"{\"a\": null}","data":null}]}`, `{"question":"q","attachments":[{"name":"a","text":"{\"a\": null}"}]}`},
	{"submit_plan", `{"plan":"{\"steps\":\"[\\\"a\\\"]\",\"targets\":null}"}`, `{"plan":{"steps":["a"]}}`},
	{"ask_clarification", `{"question":"q","form":"{\"properties\":{\"n\":{\"default\":\"\",\"enum\":[]}}}"}`, `{"question":"q","form":{"properties":{"n":{"default":"","enum":[]}}}}`},
	{"get_review", `"{\"id\":\"a\"}"`, `{"id":"a"}`},
	{"get_review", `null`, `{}`},
	{"numbers", `{"count":" 30","share":"0.50"}`, `{"count":30,"share":0.50}`},
	{"request_action", `{"action":{"kind":"shell","command":"[]","url":null,"params":{},"large_body":null,"headers":[],"needs":"[\"host\"]","exact_body":"false"}}`,
		`{"action":{"kind":"shell","command":"[]","needs":["host"],"exact_body":false}}`},
	{"request_action", `{"action":"{\"kind\":\"tool\",\"input\":{\"n\": 1.10e0}}"}`, `{"action":{"kind":"tool","input":{"n": 1.10e0}}}`},
	{"request_action", `{"action":{"kind":"tool","input":{"a": null, "b":"", "c":"[1]", "d":"true", "n":9007199254740993, "\u0065":{}}}}`, ""},
	{"request_action", `{"action":{"kind":"tool","input":"{\"a\":1}"}}`, ""},
	{"request_action", `{"action":{"kind":"tool","input":{}}}`, ""},
	{"request_action", `{"action":{"kind":"tool","input":null}}`, ""},
	{"request_action", `{"action":{"kind":"http","headers":{"A":"","B":"{}"},"body":" {\"a\": \u0031} "}}`, ""},
	{"permission_prompt", `{"tool_name":"a","input":{"b":null},"later":1,"session":""}`, `{"tool_name":"a","input":{"b":null}}`},
}

func TestASlipWithOneReadingIsMendedAndContentIsKept(t *testing.T) {
	for _, c := range slips {
		if c.want == "" {
			c.want = c.arguments
		}
		if got, err := mended(c.tool, c.arguments); got != c.want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", c.arguments, got, err, c.want)
		}
	}
}

func TestADoubtNamesTheFieldAndItsType(t *testing.T) {
	const texts, flag = "must be a list in which each item is a string, but is a string", `"private" must be true or false`
	for _, c := range []struct{ tool, arguments, want string }{
		{"request_review", `{"choices":"yes, no"}`, `"choices" ` + texts},
		{"request_review", `{"choices":"['a', 'b']"}`, "That string is not strict JSON either"},
		{"request_review", `{"choices":"[\"a\"] [\"b\"]"}`, "That string is not strict JSON either"},
		{"request_review", `{"session":"{\"id\":\"a\",\"id\":\"b\"}"}`, "That string is not strict JSON either"},
		{"request_review", `{"choices":["a",null]}`, `"choices.1" must be a string, but is null`},
		{"request_review", `{"choice_outcomes":{"yes":null}}`, `"choice_outcomes.yes" must be a string, but is null`},
		{"request_review", `{"question":null}`, `"question" must be a string, but is null`},
		{"request_review", `{"private":"yes"}`, flag},
		{"request_review", `{"private":1}`, flag},
		{"request_review", `{"private":""}`, flag},
		{"put_artifact", `{"private":{}}`, flag},
		{"request_action", `{"private":[]}`, flag},
		{"request_review", `{"session":{"name":null}}`, `There is no field "session.name". The fields here are: id, turn,`},
		{"request_review", `{"choices":` + strconv.Quote("["+strings.Repeat(`"",`, 1<<20)+`""]`) + `}`, `"choices" has too many values`},
		{"submit_plan", `{"plan":"1. Back up"}`, `"plan" must be an object, but is a string. Its fields are: targets, steps, `},
		{"submit_plan", `{"plan":{"steps":"Back up"}}`, `"plan.steps" ` + texts},
		{"get_review", `{"id":"a","wait":30}`, `"wait" must be a string, but is a number. Its description: How long to wait for people, such as 30s.`},
		{"get_review", `[]`, "The value of arguments must be an object, but is a list"},
		{"numbers", `{"count":"1.5"}`, `"count" must be a whole number`},
		{"numbers", `{"count":"007"}`, `"count" must be a whole number`},
		{"request_action", `{"action":{"command":["ls"]}}`, `"action.command" must be a string, but is a list`},
		{"request_action", `{"action":{"body":{}}}`, `"action.body" must be a string, but is an object`},
		{"request_action", `{"action":{"proposed":[]}}`, `"action.proposed" must be a string, but is a list`},
		{"request_action", `{"action":{"headers":"{\"A\":\"b\"}"}}`, `"action.headers" must be an object in which each value is a string, but is a string`},
		{"request_action", `{"action":{"headers":{"A":null}}}`, `"action.headers.A" must be a string, but is null`},
	} {
		if _, err := mended(c.tool, c.arguments); client.CodeOf(err) == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s gave %v, want %q", c.arguments, err, c.want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	all := tools(Options{})
	for _, c := range slips {
		f.Add(uint8(max(0, slices.IndexFunc(all, func(t tool) bool { return t.name == c.tool }))), c.arguments)
	}
	schemas := map[string]*jsonschema.Schema{}
	for _, t := range all {
		schemas[t.name] = t.argumentSchema()
	}
	f.Fuzz(func(t *testing.T, which uint8, arguments string) {
		called := all[int(which)%len(all)]
		out, err := called.mend(schemas[called.name], jsontext.Value(arguments))
		if err != nil {
			if client.CodeOf(err) == "" {
				t.Fatalf("a refusal with no code: %v", err)
			}
			return
		}
		if again, err := called.mend(schemas[called.name], out); err != nil || string(again) != string(out) {
			t.Fatalf("%s was mended again, to %s, %v", out, again, err)
		}
		// An action that needed no mending is the same action, and as private.
		var sent, taken actionInput
		if called.action == "action" && json.Unmarshal([]byte(arguments), &sent) == nil && json.Unmarshal(out, &taken) == nil {
			a, b := sent.Action, taken.Action
			if a.Command != b.Command || a.Body != b.Body || a.Proposed != b.Proposed || string(a.Input) != string(b.Input) || !maps.Equal(a.Headers, b.Headers) || sent.Private != taken.Private {
				t.Fatalf("%+v became %+v", sent, taken)
			}
		}
	})
}
