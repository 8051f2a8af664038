package mcp_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestACallThatIsGivenUpAsItsAllowComesBurnsNothing(t *testing.T) {
	for tool, arguments := range map[string]string{
		"request_action":    `{"action":{"kind":"shell","command":"deploy"},"wait":"50s"}`,
		"permission_prompt": `{"tool_name":"Bash","input":{"command":"deploy"}}`,
	} {
		for name, lossy := range testkit.WaysToLoseAnAllow() {
			t.Run(tool+", "+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					kit := testkit.New(t)
					kit.UsePolicy("default: ask\n")
					api := apiOf(kit)
					r := &rig{t: t, kit: kit, ada: clientOf(api, kit.Person(identity.Person{Name: "ada"}).Bearer)}
					agent := clientOf(api, kit.Agent("hermes", "").Bearer)
					lossy.Next, agent.HTTP.Transport = agent.HTTP.Transport, lossy
					r.serveStdio(agent)
					allowedInTime := func() bool {
						ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
						defer cancel()
						result, err := r.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
						time.Sleep(5 * time.Second)
						return err == nil && strings.Contains(result.Content[0].(*sdk.TextContent).Text, `"allow"`)
					}
					allowedInTime()
					held := testkit.Must(r.ada.Reviews(t.Context(), client.ReviewFilter{}))(t).Items[0]
					testkit.Must(r.ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
					lost := allowedInTime()
					lossy.Mend()
					if retry, next := allowedInTime(), allowedInTime(); lost || !retry || next {
						t.Errorf("allowed: the lost try %v, its retry %v, the next %v", lost, retry, next)
					}
				})
			})
		}
	}
}

func TestAModelCannotPassOffASecondRunAsARetry(t *testing.T) {
	for _, naming := range []string{`"idempotency_key":"k"`, `"call_id":"c"`} {
		t.Run(naming, func(t *testing.T) {
			overStdio(t, func(r *rig) {
				r.kit.UsePolicy(`rules: [{name: deploys, match: {command: "deploy *"}, effect: allow, limit: {max: 1, per: 1h}}]`)
				for _, want := range []string{client.DecisionAllow, client.DecisionPending} {
					got := succeed[client.Verdict](r, "request_action", `{"action":{"kind":"shell","command":"deploy web"},`+naming+`}`)
					equal(r.t, "the decision", got.Decision, want)
				}
			})
		})
	}
}

func TestAPausedModelIsToldToStopAndGetsItsAnswerLater(t *testing.T) {
	overStdio(t, func(r *rig) {
		ctx := r.t.Context()
		id := succeed[client.Review](r, "request_review", `{"question":"Ship?"}`).ID
		testkit.Must(r.kit.Pause(ctx, identity.Operator(), "hermes", "It loops"))(r.t)
		testkit.Must(r.ada.Answer(ctx, id, client.Answer{Choice: "yes"}))(r.t)
		equal(r.t, "the code", succeed[client.Verdict](r, "request_action", `{"action":{"kind":"shell","command":"ls"}}`).Code, client.VerdictPaused)
		if _, text := r.call("get_review", `{"id":"`+id+`"}`); !strings.Contains(text, "It loops") || !strings.Contains(text, "once you are resumed") || strings.Contains(text, "Go ahead") {
			r.t.Errorf("the model is told %s", text)
		}
		testkit.Must(r.kit.Resume(ctx, identity.Operator(), "hermes", ""))(r.t)
		equal(r.t, "the outcome", succeed[client.Review](r, "get_review", `{"id":"`+id+`"}`).Outcome, client.OutcomeApproved)
	})
}
