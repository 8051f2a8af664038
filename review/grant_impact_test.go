package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const asksByDefault = "default: ask\nrules:\n- {name: hr, match: {command: payroll *}, effect: ask, private: true}\n"

// withGrants gives hermes a grant for its session and two standing ones, and iris, who is Ben's, one for its session.
func withGrants(r testkit.Cast) {
	r.UsePolicy(asksByDefault)
	iris := r.Agent("iris", "ben").Actor
	for command, span := range map[string]review.GrantSpan{"make a": "1h", "make b": review.GrantAlways, "make c": review.GrantAlways} {
		r.Vote(r.Ana, r.Hold(r.Hermes, testkit.Shell(command)), review.Ballot{Choice: review.ChoiceApprove, Grant: span})
		r.Expect(r.Hermes, testkit.Shell(command), review.Allow, "")
	}
	r.Vote(r.Ben, r.Hold(iris, testkit.Shell("make d")), review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantThread})
}

func TestAChangeEndsTheGrantsThatItsCardCounts(t *testing.T) {
	policy := func(source string) func(testkit.Cast) (review.Applied, error) {
		return func(r testkit.Cast) (review.Applied, error) { return r.ApplyPolicy(t.Context(), r.Ana, []byte(source)) }
	}
	for want, change := range map[string]func(testkit.Cast) (review.Applied, error){
		"Only comments or layout change, so no grant ends":                                 policy("# Ours.\n" + strings.Replace(asksByDefault, "default: ask", "default:   'ask'\n", 1)),
		"ends 2 live grants (of hermes and iris), and keeps 2 standing grants (of hermes)": policy(asksByDefault + "planning: standard\n"),
		"ends 3 live grants (of hermes and iris), and keeps 1 standing grant (of hermes)":  policy(asksByDefault + "- {name: no, match: {command: make b}, effect: deny}\n"),
		"ends 4 live grants (of hermes and iris). ":                                        policy("---\n---\n" + asksByDefault + "standing_grants: false\n"),
		"ends 3 live grants (of hermes). ": func(r testkit.Cast) (review.Applied, error) {
			return r.SetKeyOwner(t.Context(), r.Ana, "hermes", identity.Ownership{Owner: "ben"})
		},
		"ends 1 live grant (of iris). ": func(r testkit.Cast) (review.Applied, error) { return r.RemovePerson(t.Context(), r.Ana, "ben") },
	} {
		t.Run(want, func(t *testing.T) {
			r := testkit.New(t).Cast()
			withGrants(r)
			eve := secondAdmin(r)
			waiting := must(r.Get(t.Context(), eve, must(change(r)).Pending.ID))
			if note := waiting.Change.GrantNote(); !strings.Contains(note, want) {
				t.Errorf("the card says %q", note)
			}
			r.Approve(waiting.ID, eve)
			equal(t, "grants that ended", 4-len(must(r.Grants(t.Context(), eve, "", ""))), waiting.Change.Grants.Ending.Count)
		})
	}
}

func TestGrantsWorkAfterACommentIsAdded(t *testing.T) {
	testkit.EachCast(t, func(_ *testing.T, r testkit.Cast) {
		withGrants(r)
		r.UsePolicy(asksByDefault + "# One.\n")
		r.UsePolicy(asksByDefault + "# Two.\n")
		r.Node().Expect(r.Hermes, testkit.Shell("make a"), review.Allow, "Covered by a grant")
		r.Node().Expect(r.Hermes, testkit.Shell("make b"), review.Allow, "Covered by a standing grant")
		r.UsePolicy(asksByDefault + "planning: standard\n")
		r.Hold(r.Hermes, testkit.Shell("make a"))
	})
}

func TestADryRunCountsNoPrivateGrant(t *testing.T) {
	r := testkit.New(t).Cast()
	r.UsePolicy(asksByDefault)
	r.Vote(r.Ben, r.Hold(r.Agent("iris", "ben").Actor, testkit.Shell("payroll run")), review.Ballot{Choice: review.ChoiceApprove, Grant: "1h"})
	change := must(r.PreviewPolicy(t.Context(), r.Ana, []byte("default: deny\n")))
	equal(t, "ending and staying", fmt.Sprint(change.Grants.Ending, change.Grants.Staying), "{0 [] false} {0 [] false}")
}
