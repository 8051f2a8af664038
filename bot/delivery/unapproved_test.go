package delivery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestApproversHearOfACallThatRanWithoutThem(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask\nrules: [{name: no-wipes, match: {kind: shell, command: 'rm *'}, effect: deny}]\n")
		host := r.Kit.Key(identity.KeySpec{Agent: "hermes", Harness: true}).Actor
		for _, command := range []string{"deploy", "rm x"} {
			ran := action.Action{Kind: action.Shell, Command: command}
			testkit.Must(r.Kit.Submit(r.Context(), host, review.ActionRequest{Action: ran}))(r)
			if err := r.Kit.ReportCall(r.Context(), host, review.CallReport{Action: ran, Outcome: ledger.CallOK}); err != nil {
				r.Fatal(err)
			}
		}
		// The review has closed before its card could go out.
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		calls := r.Calls(3)
		for _, command := range []string{"deploy", "rm x"} {
			i := slices.IndexFunc(calls, func(c bottest.Call) bool {
				return strings.Contains(c.Card.Summary, "This ran without an approval") && (c.Under != nil) == (command == "deploy")
			})
			if i < 0 || command == "deploy" && len(calls[i].Card.Mentions) != 1 {
				r.Errorf("no notice of %s to its approvers in %+v", command, calls)
			}
		}
	})
}

func TestWhatRanWithoutApprovalIsNeverGathered(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask")
		host := r.Kit.Key(identity.KeySpec{Agent: "hermes", Harness: true}).Actor
		deploy := func(i int) action.Action { return action.Action{Kind: action.Shell, Command: fmt.Sprint("deploy ", i)} }
		run := func(i int) {
			if err := r.Kit.ReportCall(r.Context(), host, review.CallReport{Action: deploy(i), Outcome: ledger.CallOK}); err != nil {
				r.Fatal(err)
			}
		}
		for i := range 40 {
			testkit.Must(r.Kit.Submit(r.Context(), host, review.ActionRequest{Action: deploy(i)}))(r)
		}
		for i := range 7 {
			run(i)
		}
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		run(20) // A burst stands for this one.
		bottest.Elapse(time.Minute)
		calls := posts(r.Chat.Seen())
		if cards, alarms := titled(calls, "Ran without approval"), titled(calls, "This ran without"); len(cards) != 8 || len(alarms) != 8 || len(calls) != 17 {
			r.Errorf("%d cards and %d alarms among %d posts, want 8 of each and the burst", len(cards), len(alarms), len(calls))
		}
	})
}
