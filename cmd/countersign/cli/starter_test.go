package cli

import (
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

func TestTheStarterPolicyKeepsAgentsFromEveryCommandForPeople(t *testing.T) {
	starter, err := policy.Parse(policy.Starter("/var/lib/countersign"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for field := range reflect.TypeFor[commands]().Fields() {
		line := "countersign " + strings.ToLower(field.Name)
		if field.Name == "Policy" {
			line += " apply" // Checking a file is for agents too.
		}
		if group := field.Tag.Get("group"); group != "person" && group != "operator" {
			continue
		}
		d := starter.Decide(policy.Input{Agent: "hermes", Workspace: "/srv/app", Action: action.Action{Kind: action.Shell, Command: line + " x"}})
		if d.Effect != policy.Deny {
			t.Errorf("%s gets %s", line, d.Effect)
		}
	}
}
