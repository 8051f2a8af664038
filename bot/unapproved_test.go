package bot_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestApproversHearOfACallThatRanWithoutThem(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.kit.UsePolicy("default: ask\nrules: [{name: no-wipes, match: {kind: shell, command: 'rm *'}, effect: deny}]\n")
		host := r.kit.Key(review.KeySpec{Agent: "hermes", Harness: true}).Actor
		for _, command := range []string{"deploy", "rm x"} {
			ran := action.Action{Kind: action.Shell, Command: command}
			testkit.Must(r.kit.Submit(r.Context(), host, review.ActionRequest{Action: ran}))(r)
			if err := r.kit.ReportCall(r.Context(), host, review.CallReport{Action: ran, Outcome: review.CallOK}); err != nil {
				r.Fatal(err)
			}
		}
		// The review has closed before its card could go out.
		r.run(r.bot, nil)
		elapse(time.Minute)
		calls := r.calls(3)
		for _, command := range []string{"deploy", "rm x"} {
			i := slices.IndexFunc(calls, func(c call) bool {
				return strings.Contains(c.Card.Summary, "This ran without an approval") && (c.Under != nil) == (command == "deploy")
			})
			if i < 0 || command == "deploy" && len(calls[i].Card.Mentions) != 1 {
				r.Errorf("no notice of %s to its approvers in %+v", command, calls)
			}
		}
	})
}
