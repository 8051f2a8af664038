package sheet_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/sheet"
)

func tool(input string) action.Action {
	return action.Action{Kind: action.Tool, Input: json.RawMessage(input)}
}

func post(contentType, body string) action.Action {
	return action.Action{Kind: action.HTTP, Method: "POST", Headers: map[string]string{"content-type": contentType}, Body: body}
}

func fieldsOf(entries []sheet.Entry) []string {
	var fields []string
	for _, e := range entries {
		if e.Form == sheet.Field {
			fields = append(fields, e.Name+"="+e.Text)
		}
	}
	return fields
}

func TestInputsAndBodiesShowAsFields(t *testing.T) {
	const asForm = "application/x-www-form-urlencoded"
	for name, c := range map[string]struct {
		action action.Action
		want   []string
	}{
		"text":         {tool(`{"to":"a\u0040b","body":"Hi,\n\nBye"}`), []string{"to=a@b", "body=Hi,\n\nBye"}},
		"types":        {tool(`{"a":129,"b":"129","c":"null","d":null,"e":"\"x\"","f":1.50}`), []string{"a=129", `b="129"`, `c="null"`, "d=null", `e="\"x\""`, "f=1.50"}},
		"empty values": {tool(`{"a":"","b":[ ],"c":{},"d":" x","e":"x\n"}`), []string{`a=""`, "b=[]", "c={}", `d=" x"`, `e="x\n"`}},
		"paths":        {tool(`{"a":{"b":1},"a.b":2,"":3,"l":[{"x y":4}],"m":[1, "2"]}`), []string{"a.b=1", `"a.b"=2`, `""=3`, `l[0]."x y"=4`, `m=[1,"2"]`}},
		"repeated key": {post("application/json; charset=UTF-8", `{"a":1,"\u0061":2}`), []string{"a=1", "a=2"}},
		"form":         {post(asForm, "a=1&a=2&m[k]=x+y%0Az&e="), []string{"a=1", "a=2", "m[k]=x y\nz", `e=""`}},
		"JSON as form": {post(asForm, `{"a":"&amount=9&"}`), nil},
		"unclear form": {post(asForm, "a=1;b=2"), nil},
		"other type":   {post("text/plain", `{"a":1}`), nil},
		"trailing":     {post("application/json", `{"a":1} {"a":2}`), nil},
		"no object":    {tool(`"a"`), nil},
	} {
		s := sheet.Of(held(c.action), nil)
		if got := fieldsOf(s.In(sheet.Subject)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if body := c.action.Body; !slices.ContainsFunc(s.Entries, func(e sheet.Entry) bool { return e.Text == body && e.Aside == (c.want != nil) }) && body != "" {
			t.Errorf("%s: the exact body is missing:\n%s", name, text(s))
		}
		if warns := strings.Contains(text(s), "more than once"); warns != (name == "repeated key") {
			t.Errorf("%s: shows\n%s", name, text(s))
		}
	}
}

func TestALargeInputLosesNoValueAndGrowsOnlyLinearly(t *testing.T) {
	var values []string
	for i := range 5000 {
		values = append(values, fmt.Sprintf(`"value-%d-"`, i))
	}
	list := "[" + strings.Join(values, ",") + "]"
	for _, input := range []string{
		list, `{"body":"a\nb","list":` + list + `}`, `{"` + strings.Repeat("k", 50_000) + `":` + list + `}`,
		strings.Repeat(`{"a":`, 2000) + list + strings.Repeat("}", 2000),
	} {
		s := sheet.Of(held(tool(input)), nil)
		s.Entries = s.In(sheet.Subject)
		if got := text(s); strings.Count(got, "value-") != len(values) || len(got) > 2*len(input) {
			t.Errorf("%.30s: %d values in %d bytes", input, strings.Count(got, "value-"), len(got))
		}
	}
}

func TestAnEditSaysWhoChangedWhat(t *testing.T) {
	r := held(tool(`{"cents":100,"body":"Hi\nthere"}`))
	r.Held.Edit = &review.Edit{Original: tool(`{"cents":129,"body":"Hi\nyou"}`), By: identity.PersonRef{Name: "Ada"}, Changes: []action.Change{
		{Field: "cents", From: []byte("129"), To: []byte("100")}, {Field: "body", From: []byte(`"Hi\nyou"`), To: []byte(`"Hi\nthere"`)},
	}}
	if got := sheet.HeadlineOf(r).Deed; got != "wants to use a tool (edited)" {
		t.Errorf("the headline puts the edit down to the agent: %s", got)
	}
	got := text(sheet.Of(r, nil))
	for _, want := range []string{"Ada edited this", "cents Changed 129 → 100", " Hi\n-you\n+there\n", `"cents": 129`} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestAGistNamesAToolsFieldsWithoutJSON(t *testing.T) {
	r := held(tool(`{"order":{"id":"A-1"},"note":"x ·\ncents 1","cents":129}`))
	r.Held.Action.Tool = "refund"
	if got := sheet.Gist(r); got != `refund · order.id A-1 · note "x · cents 1" · cents 129` {
		t.Errorf("got %s", got)
	}
}

func TestARulesTitleIsTheHeadlineAndHidesNothing(t *testing.T) {
	r := held(tool("{}"))
	r.Agent, r.Held.Title = "hermes", []policy.TitlePart{{Text: "Deploy "}, {Text: "4.2\n\u202e", Value: true}}
	if got := sheet.HeadlineOf(r).String(); got != `hermes asks: Deploy 4.2\n\u202E` || sheet.Gist(r) != `Deploy 4.2\n\u202E` {
		t.Errorf("got %q and %q", got, sheet.Gist(r))
	}
}

func TestAGistOfABriefReadsTheFieldsThatItsSummaryKept(t *testing.T) {
	long := strings.Repeat("x", 600)
	for input, want := range map[string]string{
		`{"a":{"b":1},"text":"Hi,\n` + long + `"}`:                "send · a.b 1 · text Hi, " + long[:35] + "… · …",
		`{"a":"` + long[:178] + `","b":12900,"c":"` + long + `"}`: "send · a " + long[:39] + "… · …",
		`{"` + long + `":1}`:                                      "send · …",
	} {
		r := held(tool(input))
		r.Held.Action.Tool = "send"
		r.Question = r.Held.Action.Summary()
		if got := sheet.Gist(r.Brief()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", r.Question, got, want)
		}
	}
}

func TestAValueCannotPassForTheWordsOfATitle(t *testing.T) {
	r := held(tool("{}"))
	r.Held.Title = []policy.TitlePart{{Text: "Deploy "}, {Text: "4.2” to staging, not", Value: true}, {Text: " to "}, {Text: "eu/prod", Value: true}}
	if got := sheet.Gist(r); got != "Deploy “4.2' to staging, not” to eu/prod" {
		t.Errorf("got %s", got)
	}
}
