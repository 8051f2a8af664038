package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAPolicysTestsExpectWhatTheEngineDoes(t *testing.T) {
	const rules = `default: ask
agents: {hermes: {permission: full_access}}
rules:
- {name: pushes, match: {command: "git push *"}, effect: allow}
- {name: wipes, match: {command: "rm -rf *"}, effect: deny}
- {name: deploys, match: {command: "make deploy *"}, effect: ask, approvers: {count: 1}}
- {name: pay, match: {command: "make * payroll"}, effect: ask, private: true}
- {name: restarts, match: {command: "restart *"}, effect: allow, limit: {max: 1, per: 1h}}
tests:
`
	r := testkit.New(t).Cast()
	expected := map[review.Decision]string{review.Allow: "allow", review.Pending: "ask", review.Deny: "deny"}
	for command, decision := range map[string]review.Decision{
		"git push origin a": review.Allow, "git push --force": review.Pending, "rm -rf a": review.Deny, "make report": review.Allow, "curl https://a.test": review.Pending,
		"make deploy shop": review.Pending, "make deploy payroll": review.Deny, "restart a && restart b": review.Pending,
	} {
		for other, expect := range expected {
			_, err := r.ApplyPolicy(t.Context(), r.Ana, fmt.Appendf(nil, "%s- {agent: hermes, command: %q, expect: %s}\n", rules, command, expect))
			if other == decision {
				r.OK(err)
				r.Expect(r.Hermes, testkit.Shell(command), decision, "")
			} else {
				testkit.Refused(t, err, refuse.CodeInvalidRequest, fmt.Sprintf("line 10: the test %q expects %s, but gets %s", command, expect, expected[decision]))
			}
		}
	}
}

func TestAStoredPolicyServesThoughItMissesATest(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy("default: deny\ntests: [{command: ls, expect: deny}]\n")
	testkit.Tamper(t, r.Database, `UPDATE policies SET doc = replace(doc, 'expect: deny', 'expect: allow')`)
	r.Node().Expect(r.Hermes, testkit.Shell("ls"), review.Deny, "denies by default")
}

func TestNewTestsEndNoGrantAndWaitForASecondAdmin(t *testing.T) {
	r := testkit.New(t).Cast()
	withGrants(r)
	eve := secondAdmin(r)
	tested := asksByDefault + "tests:\n- {method: POST, url: 'https://a.test/', body: password=example, expect: ask}\n"
	waiting := must(r.ApplyPolicy(t.Context(), r.Ana, []byte(tested))).Pending
	if note := waiting.Change.GrantNote(); !strings.Contains(note, "The tests change and the rules stay") {
		t.Errorf("the card says %q", note)
	}
	r.Approve(waiting.ID, eve)
	equal(t, "the policy", must(r.Feed.Policy(t.Context(), eve, 0)).Source, tested)
	r.Expect(r.Hermes, testkit.Shell("make a"), review.Allow, "Covered by a grant")
	r.Expect(r.Hermes, testkit.Shell("make b"), review.Allow, "Covered by a standing grant")
}
