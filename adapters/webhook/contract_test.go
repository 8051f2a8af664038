package webhook_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign-bot/countersign/storage/testkit"
)

var update = flag.Bool("update", false, "rewrite testdata/contract.txt")

func schemaType(s *jsonschema.Schema) string {
	if s.Items != nil {
		return "[]" + schemaType(s.Items)
	}
	return strings.TrimPrefix(s.Ref, "#/$defs/") + s.Type + strings.Join(s.Types, "|")
}

// Programs depend on every line of the file: add lines, and never change or remove one.
func TestNoRouteOrFieldChangesUnnoticed(t *testing.T) {
	doc := newSite(t).doc
	var lines []string
	for path, methods := range doc.Paths {
		for method, op := range methods {
			route := path + " " + strings.ToUpper(method)
			lines = append(lines, route+" "+slices.Min(slices.Collect(maps.Keys(op.Responses))))
			for _, p := range op.Parameters {
				if p.In != "path" {
					lines = append(lines, fmt.Sprintf("%s %s %s", route, p.In, p.Name))
				}
			}
		}
	}
	for name, schema := range doc.Components.Schemas {
		for field, property := range schema.Properties {
			lines = append(lines, fmt.Sprintf("%s.%s %s", name, field, schemaType(property)))
		}
	}
	slices.Sort(lines)
	const file = "testdata/contract.txt"
	got := strings.Join(lines, "\n") + "\n"
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(testkit.Must(os.ReadFile(file))(t)), got); diff != "" {
		t.Errorf("the API changed. If it only grew, run this test with -update:\n%s", diff)
	}
}

func TestEveryListTakesALimitAndACursor(t *testing.T) {
	doc, lists := newSite(t).doc, 0
	for path, methods := range doc.Paths {
		op := methods["get"]
		reply := op.Responses["200"].Content["application/json"].Schema
		if reply == nil || reply.Ref == "" || doc.Components.Schemas[schemaType(reply)].Properties["next_cursor"] == nil {
			continue
		}
		lists++
		for _, name := range []string{"limit", "cursor"} {
			if !slices.Contains(op.Parameters, struct{ Name, In string }{name, "query"}) {
				t.Errorf("%s takes no %s", path, name)
			}
		}
	}
	if lists == 0 {
		t.Error("no list was found")
	}
}
