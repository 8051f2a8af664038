package action_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func onDisk(d action.Disk) action.Action {
	return action.Action{Kind: action.Shell, Command: "ls", Disk: &d}
}

func TestEachFindingIsPartOfTheIdentity(t *testing.T) {
	if got := string(shell("ls").Canonical()); got != "5:shell7:command2:ls" {
		t.Errorf("an action with no findings has the new identity %q", got)
	}
	one, other := []action.Finding{{Path: "/a", File: "/b"}}, []action.Finding{{Path: "/a", File: "/c"}}
	seen := map[string]bool{}
	for _, d := range []action.Disk{{}, {Links: one}, {Links: other}, {Aliases: one}, {Reached: one}, {Checkouts: []string{"/a", "/b"}}, {Unfinished: true}} {
		identity := string(onDisk(d).Canonical())
		if seen[identity] {
			t.Errorf("%+v has the identity of another", d)
		}
		seen[identity] = true
	}
}

func TestFindingsAreBounded(t *testing.T) {
	request := post("", nil)
	request.Disk = &action.Disk{}
	for want, a := range map[string]action.Action{
		"limit is 100":   onDisk(action.Disk{Checkouts: slices.Repeat([]string{"/a"}, 101)}),
		"limit is 32768": onDisk(action.Disk{Checkouts: slices.Repeat([]string{strings.Repeat("a", 4000)}, 9)}),
		"empty":          onDisk(action.Disk{Links: []action.Finding{{Path: "/a"}}}),
		"NUL":            onDisk(action.Disk{Reached: []action.Finding{{Path: "/a", File: "/\x00"}}}),
		"kind http":      request,
	} {
		if err := a.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
