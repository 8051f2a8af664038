package server

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestDoctorWarnsOfJustTheCredentialFilesThatAnAgentMayRead(t *testing.T) {
	t.Chdir(t.TempDir())
	s := Settings{DataDir: absolute("data"), GateListen: "127.0.0.1:0"}
	starter := testkit.Must(policy.Parse(policy.Starter(s.DataDir), nil))(t)
	for file, open := range map[string]bool{"github": true, "data-old/github": true, "data/github": false, "github.key": false} {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte("plum-orchard-lantern"), 0o600); err != nil {
			t.Fatal(err)
		}
		s.gateCredentials = []credential.Credential{{Name: "github", File: file}}
		if check := s.examineCredentials()[0]; check.OK() == open || open && (!check.Warning || !strings.Contains(check.Fix, s.DataDir)) {
			t.Errorf("%s gave %+v", file, check)
		}
		read := action.Action{Kind: action.Shell, Command: "cat " + absolute(file)}
		if d := starter.Decide(policy.Input{Agent: "coder", Workspace: "/work", Action: read}); d.Passes() != open {
			t.Errorf("the starter policy's verdict on %s is %s", file, d.Effect)
		}
	}
}

func TestCredentialFilesAreNamedByTheirFullPaths(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	s := Settings{gateCredentials: []credential.Credential{{File: "github"}, {Variable: "SHOP_KEY"}}}
	if got := s.credentialFiles(); !slices.Equal(got, []string{filepath.Join(here, "github")}) {
		t.Errorf("the files are %q", got)
	}
}
