package bot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
)

func TestArgumentsComeFromALineOrFromOptions(t *testing.T) {
	sub := Subcommand{Name: "lend", Values: []string{"off"}, Arguments: []Argument{
		{Name: "to", Kind: ArgumentPerson}, {Name: "until"}, {Name: "why", Kind: ArgumentText},
	}}
	roster := identity.Roster{{Name: "Dana", Accounts: platform.IDs{"chat": "U1"}}, {Name: "Dana Lee"}}
	for _, c := range []struct {
		line    string
		options []Option
		want    string
	}{
		{"", nil, "|||"},
		{"OFF", nil, "off|||"},
		{"<@U1> Friday On  Leave", nil, "|Dana|Friday|On Leave"},
		{"Friday @dana", nil, "|Dana|Friday|"},
		{"@dana lee Friday", nil, "|Dana Lee|Friday|"},
		{"Friday", nil, "||Friday|"},
		{"", []Option{{"why", " On Leave "}, {"to", Mention("U1")}}, "|Dana||On Leave"},
		{"@dan Friday", nil, `nobody in Countersign is named "dan"`},
		{"", []Option{{"to", Mention("U2")}}, "is not registered"},
		{"", []Option{{"agent", "x"}}, "lend takes no agent"},
	} {
		in := invocation{user: identity.ChatUser{Platform: "chat"}, roster: roster}
		if err := in.read(sub, strings.Fields(c.line), c.options); err != nil {
			if strings.Contains(c.want, "|") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q %v: %v, want %s", c.line, c.options, err, c.want)
			}
			continue
		}
		name := ""
		if in.person != nil {
			name = in.person.Name
		}
		if got := fmt.Sprintf("%s|%s|%s|%s", in.value, name, in.text["until"], in.text["why"]); got != c.want {
			t.Errorf("%q %v: %s, want %s", c.line, c.options, got, c.want)
		}
	}
}

func TestArgumentsOfOneNameAreAlike(t *testing.T) {
	seen := map[string]Argument{}
	for _, sub := range Subcommands() {
		for _, argument := range sub.Arguments {
			if other, ok := seen[argument.Name]; ok && other != argument {
				t.Errorf("%s has %+v, and another has %+v", sub.Name, argument, other)
			}
			seen[argument.Name] = argument
		}
	}
}
