package survey_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/policy"
)

func TestCheckingOutAFileThatIsNamedLikeABranchAsks(t *testing.T) {
	m := newMachine(t, "run-checks", "fix/total/a.go", "src/new-cart", "main")
	m.want(policy.Ask, "git checkout run-checks", "git checkout fix/total", "cd src && git checkout new-cart", "git -C src checkout new-cart", "rtk git checkout run-checks")
	m.want(policy.Allow, "git checkout new-cart", "git checkout fix/rounding", "git switch run-checks", "git checkout main")
	if d := m.decide(m.surveyed(t.Context(), "git checkout run-checks")); !strings.Contains(d.Reason, "git switch") {
		t.Errorf("the agent is told %q", d.Reason)
	}
}
