package survey_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/policy"
)

func TestCheckingOutAFileThatIsNamedLikeABranchAsks(t *testing.T) {
	m := newMachine(t, "fix-imports", "fix/total/a.go", "src/cart-feature", "main")
	m.want(policy.Ask, "git checkout fix-imports", "git checkout fix/total", "cd src && git checkout cart-feature", "git -C src checkout cart-feature", "rtk git checkout fix-imports")
	m.want(policy.Allow, "git checkout cart-feature", "git checkout fix/rounding", "git switch fix-imports", "git checkout main")
	if d := m.decide(m.surveyed(t.Context(), "git checkout fix-imports")); d.Boundary == "" || !strings.Contains(d.Reason, "git switch") {
		t.Errorf("the agent is told %q", d.Reason)
	}
}
