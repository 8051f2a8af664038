package form_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/refuse"
)

const token = "ghp_" + "Zx8Kq2LmN4pR7sT9vW1yB3dF5hJ6cG0aE2uQ"

const everything = `{"$schema": "x", "type": "object", "additionalProperties": false, "required": ["replicas", "region"], "properties": {
	"replicas": {"type": "integer", "title": " How  many ", "minimum": 1, "maximum": 10, "default": 2},
	"share": {"type": "number", "minimum": 0.1},
	"note": {"type": "string", "minLength": 2, "maxLength": 80, "description": "For the log"},
	"mail": {"type": "string", "format": "email"},
	"site": {"type": "string", "format": "uri"},
	"at": {"type": "string", "format": "date-time"},
	"day": {"type": "string", "format": "date"},
	"dry": {"type": "boolean"},
	"region": {"type": "string", "oneOf": [{"const": "eu", "title": "Europe"}, {"const": "us", "title": "States, United"}]},
	"size": {"enum": ["s", "l"], "enumNames": ["Small", "Large"]},
	"zones": {"type": "array", "uniqueItems": true, "maxItems": 2, "items": {"type": "string", "enum": ["c", "a", "b"]}},
	"teams": {"type": "array", "items": {"anyOf": [{"const": "sre", "title": "Ops, on call"}, {"const": "dev"}]}},
	"db_password": {"type": "string"}}}`

func parsed(t *testing.T, schema string) *form.Form {
	t.Helper()
	f, err := form.Parse([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func field(t *testing.T, name string) form.Field {
	fields := parsed(t, everything).Fields
	return fields[slices.IndexFunc(fields, func(f form.Field) bool { return f.Name == name })]
}

func values(t *testing.T, object string) (v form.Values) {
	t.Helper()
	if err := json.Unmarshal([]byte(object), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestFieldsKeepTheirOrderAndSurviveTheirSchema(t *testing.T) {
	f := parsed(t, everything)
	var got []string
	for _, field := range f.Fields[:4] {
		got = append(got, field.Label()+": "+field.Rules())
	}
	want := []string{"How many: a whole number from 1 to 10", "share: a number of at least 0.1", "note: 2 to 80 characters", "mail: an email address"}
	if diff := cmp.Diff(want, got) + cmp.Diff(f, parsed(t, string(f.Schema()))); diff != "" {
		t.Error(diff)
	}
}

func TestASchemaThatCannotBeKeptIsRefusedByName(t *testing.T) {
	one := func(property string) string { return `{"properties": {"a": ` + property + `}}` }
	var many []string
	for i := range form.MaxOptions + 1 {
		many = append(many, fmt.Sprintf(`"n%d"`, i))
	}
	for schema, want := range map[string]string{
		`[]`: "JSON object", `{`: "not valid JSON", `null`: "with properties", `{"properties": {}}`: "with properties",
		`{"type": "array", "properties": {"a": {"type": "string"}}}`:                 "with properties",
		`{"properties": {"a": {"type": "string"}, "a": {"type": "string"}}}`:         `"a" appears twice`,
		`{"properties": {"a": {"type": "string"}}, "required": ["b"]}`:               `required names "b"`,
		`{"properties": {"a": {"type": "string"}}, "if": {}}`:                        `"if" would not be enforced`,
		`{"properties": {"` + token + `": {"type": "string"}}}`:                      "looks like a secret",
		`{"properties": {` + strings.Join(many, `: {}, `) + `: {}}}`:                 "limit is 20",
		one(`{"type": "string", "pattern": "x"}`):                                    `"pattern" would not`,
		one(`{"type": "string", "minimum": 1}`):                                      `"minimum" would not`,
		one(`{"type": "string", "format": "uuid"}`):                                  `format "uuid"`,
		one(`{"type": "string", "minLength": -1}`):                                   "minLength has a value",
		one(`{"type": "number", "exclusiveMinimum": 0}`):                             `"exclusiveMinimum" would not`,
		one(`{"type": "number", "minimum": 2, "maximum": 1}`):                        "nothing fits",
		one(`{"type": "integer", "minimum": 1.2, "maximum": 1.8}`):                   "nothing fits",
		one(`{"type": "integer", "maximum": 9007199254740993}`):                      "15 significant",
		one(`{"type": "integer", "maximum": "5"}`):                                   "maximum must be a number",
		one(`{"type": "integer", "maximum": 5, "default": 6}`):                       "default does not fit",
		one(`{"type": ["string", "null"]}`):                                          "type has a value",
		one(`{"type": "object", "properties": {}}`):                                  "flat",
		one(`{"$ref": "#/x"}`):                                                       "$ref",
		one(`true`):                                                                  "JSON object",
		one(`{"type": "array", "items": {"type": "string"}}`):                        "needs options",
		one(`{"type": "array", "minItems": 2, "items": {"enum": ["x"]}}`):            "nothing fits",
		one(`{"type": "array", "items": {"enum": ["x"], "minLength": 2}}`):           `"minLength" would not`,
		one(`{"enum": [1, 2]}`):                                                      "list of strings",
		one(`{"enum": []}`):                                                          "0 options",
		one(`{"enum": [` + strings.Join(many, ",") + `]}`):                           "26 options",
		one(`{"enum": ["x", "x"]}`):                                                  "could not tell",
		one(`{"enum": ["x", "y"], "enumNames": ["Same", "Same"]}`):                   "could not tell",
		one(`{"enum": ["x"], "enumNames": []}`):                                      "one name for each",
		one(`{"enum": ["` + token + `"]}`):                                           "looks like a secret",
		one(`{"anyOf": [{"type": "string"}, {"type": "null"}], "default": "maybe"}`): "leave it out of required",
	} {
		_, err := form.Parse([]byte(schema))
		if refuse.CodeOf(err) != refuse.CodeInvalidRequest || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}

func TestNoSecretStaysInAFormOrItsValues(t *testing.T) {
	f := parsed(t, strings.ReplaceAll(`{"properties": {"a": {"type": "string", "title": "T", "description": "T", "default": "T"},
		"b": {"oneOf": [{"const": "x", "title": "T"}]}, "db_password": {"type": "string"}}}`, "T", token))
	stored, err := f.Check(values(t, `{"a": "use `+token+`", "db_password": "hunter2hunter2"}`))
	_, refusal := f.Check(values(t, `{"b": "`+token+`", "`+token+`": 1}`))
	all := fmt.Sprintf("%s %s %v %v", f.Schema(), stored, refusal, refuse.From(refusal).Fields)
	if err != nil || refusal == nil || strings.Contains(all, token) || strings.Contains(all, "hunter2") {
		t.Errorf("%v: %s", err, all)
	}
}

func TestCheckStoresValuesThatTheSchemaAccepts(t *testing.T) {
	f := parsed(t, everything)
	got, err := f.Check(values(t, `{"replicas": 3.0, "share": 12345678901234567890.10, "note": " one\r\ntwo ", "mail": "", "site": null,
		"day": "2028-02-29", "dry": false, "region": "eu", "zones": ["a", "c"], "teams": []}`))
	stored, _ := json.Marshal(got)
	want := `{"day":"2028-02-29","dry":false,"note":"one\ntwo","region":"eu","replicas":3,"share":12345678901234567890.10,"zones":["c","a"]}`
	if err != nil || string(stored) != want {
		t.Fatalf("got %s, %v", stored, err)
	}
	var schema jsonschema.Schema
	var instance any
	if json.Unmarshal(f.Schema(), &schema) != nil || json.Unmarshal(stored, &instance) != nil {
		t.Fatal("no JSON")
	}
	if resolved, err := schema.Resolve(nil); err != nil || resolved.Validate(instance) != nil {
		t.Errorf("another validator disagrees: %v", err)
	}
}

func TestCheckNamesEveryFieldThatDoesNotFit(t *testing.T) {
	for _, object := range []string{
		`{"replicas": 11, "share": 0.09999999999999999999, "note": " x ", "mail": "Ana <a@example.com>", "site": "example.com", "at": "2026-12-31T10:00",
		  "day": "2026-02-30", "dry": "true", "region": "Europe", "zones": ["a", "b", "c"], "teams": ["sre", "sre"], "other": 1}`,
		`{"replicas": 1.5, "share": 1e999999999, "note": 5, "region": " ", "zones": "a", "teams": [1], "db_password": "` + strings.Repeat("é", form.MaxText+1) + `"}`,
		`{"replicas": null, "region": null}`,
	} {
		given := values(t, object)
		_, err := parsed(t, everything).Check(given)
		if diff := cmp.Diff(slices.Sorted(maps.Keys(given)), slices.Sorted(maps.Keys(refuse.From(err).Fields))); diff != "" || refuse.CodeOf(err) != refuse.CodeInvalidRequest {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestReadTakesWhatPeopleType(t *testing.T) {
	for _, c := range []struct{ field, typed, want, problem string }{
		{"replicas", " 007 ", "7", ""}, {"replicas", "+3.", "3", ""}, {"replicas", " ", "", ""}, {"replicas", "1,000", "", "comma"},
		{"replicas", "11", "", "from 1 to 10"}, {"replicas", "-", "", "whole number"}, {"replicas", "0x1", "", "whole number"}, {"replicas", "1 2", "", "whole number"},
		{"share", ".50", "0.50", ""}, {"share", "−1", "", "at least 0.1"}, {"share", "NaN", "", "a number"}, {"share", "0.1", "0.1", ""},
		{"note", " a\r\nb ", `" a\nb "`, ""}, {"dry", " YES", "true", ""}, {"dry", "no", "false", ""}, {"dry", "maybe", "", "true or false"},
		{"day", " 2026-12-31 ", `"2026-12-31"`, ""}, {"day", "12/31/2026", "", "such as 2026-12-31"},
		{"at", "2026-12-31 14:00 utc", `"2026-12-31T14:00:00Z"`, ""}, {"at", "2026-12-31 14:00", "", "zone"},
		{"region", "EUROPE ", `"eu"`, ""}, {"region", "mars", "", "eu, us"},
		{"zones", "a, C", `["c","a"]`, ""}, {"teams", "Ops, on call", `["sre"]`, ""},
	} {
		got, err := field(t, c.field).Read([]string{c.typed})
		if string(got) != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s %q: got %s, %v", c.field, c.typed, got, err)
		}
	}
}

func TestAnUntouchedInputGivesExactlyItsValue(t *testing.T) {
	for value, kind := range map[string]form.Type{
		`""`: form.Text, `" "`: form.Text, `"\n  a\r\nb\rc\n"`: form.Text, `"\u00e9<"`: form.Text, `1.50E+3`: form.Number,
		`123456789012345678901`: form.Number, `false`: form.Boolean, `{"b": [1.0, "\r\n"], "a": {}}`: form.JSON,
	} {
		f := form.Field{Type: kind, Default: []byte(value)}
		inBrowser := strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(f.Typed(f.Default)[0])
		if got, err := f.Read([]string{inBrowser}); string(got) != value {
			t.Errorf("%s came back as %s, %v", value, got, err)
		}
	}
}

func TestAnEditKeepsWhatWasNotTouched(t *testing.T) {
	for _, c := range []struct {
		kind                form.Type
		before, typed, want string
	}{
		{form.Text, `"a\r\nb\r\n"`, "a\nc\n", `"a\r\nc\r\n"`}, {form.Text, `"a\n"`, " b\r\n", `" b\n"`}, {form.Text, `"a"`, "", `""`},
		{form.JSON, `[]`, "{\"b\": 1.0,\r\n \"a\": \"\\u00e9\"}", `{"b":1.0,"a":"\u00e9"}`},
		{form.JSON, `[]`, `{"a": 1, "a": 2}`, "same name twice"}, {form.JSON, `[]`, "[\n1,\n]", "near line 3"},
		{form.JSON, `[]`, `[“a”]`, "straight quotes"}, {form.JSON, `[]`, `5`, "a list or an object"},
	} {
		got, err := form.Field{Type: c.kind, Default: []byte(c.before)}.Read([]string{c.typed})
		if string(got) != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q: got %s, %v", c.typed, got, err)
		}
	}
}

func TestValuesAreShownAsPeoplePickedThem(t *testing.T) {
	got := []string{field(t, "dry").Show([]byte("true")), field(t, "region").Show([]byte(`"eu"`)), field(t, "teams").Show([]byte(`["sre","dev"]`)), field(t, "share").Show([]byte("0.10"))}
	if diff := cmp.Diff([]string{"Yes", "Europe", "Ops, on call, dev", "0.10"}, got); diff != "" {
		t.Error(diff)
	}
}
