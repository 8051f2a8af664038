package faults_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestBudgetsAndPausesOnThreeNodes(t *testing.T) {
	t.Parallel()
	c := &cluster{site: harness.On(t, storagetest.Postgres(t))}
	for range 3 {
		c.nodes = append(c.nodes, c.site.Serve())
	}
	c.ada = &person{token: c.site.Person("ada", "--admin")}
	c.key = c.site.Key("hermes", "--owner", "ada")
	testkit.Must(c.person(0).ApplyPolicy(t.Context(), "default: ask\nrules:\n"+budgetRule+
		"  - {name: lookups, match: {tool: lookup}, effect: allow}\n"+
		"  - {name: mails, match: {tool: mail}, effect: allow, limit: {max: 20, per: 24h, by: action.input.to}}\n"))(t)
	t.Run("200 racing calls fill a sum and never pass it", c.keepsASum)
	t.Run("200 racing calls fill a count for each key", c.keepsACountByKey)
	for _, agent := range []string{"hermes", ""} {
		t.Run(fmt.Sprintf("no call is allowed after a pause of %q", agent), func(t *testing.T) { c.stopsOnEveryNode(t, agent) })
	}
}

func toolCall(tool, field, value string) client.ActionRequest {
	return client.ActionRequest{Action: client.Action{Kind: client.ActionTool, Tool: tool, Input: fmt.Appendf(nil, `{%q:%q}`, field, value)}}
}

// race sends 200 calls at once, and lists those that were allowed. The rest have to wait for people.
func (c *cluster) race(t *testing.T, call func(i int) client.ActionRequest) (passed []int) {
	ctx := harness.Context(t)
	for i, r := range atOnce(200, func(i int) (*client.Verdict, error) { return c.agent(i).Act(ctx, call(i), 0) }) {
		if v := testkit.Must(r.value, r.err)(t); v.Allowed() {
			passed = append(passed, i)
		} else if v.Code != client.VerdictPending {
			t.Fatalf("call %d got %+v", i, v)
		}
	}
	return passed
}

func (c *cluster) keepsASum(t *testing.T) {
	const cents = 30
	passed := c.race(t, func(i int) client.ActionRequest {
		return client.ActionRequest{Action: refundOf(strconv.Itoa(i), cents)}
	})
	usage := testkit.Must(c.person(1).Budgets(t.Context(), "hermes"))(t).Items
	if len(passed) != budgetCents/cents || len(usage) != 1 || usage[0].Used != strconv.Itoa(len(passed)*cents) {
		t.Errorf("%d refunds of %d passed a budget of %d, which shows %+v", len(passed), cents, budgetCents, usage)
	}
}

func (c *cluster) keepsACountByKey(t *testing.T) {
	var byKey [2]int
	for _, i := range c.race(t, func(i int) client.ActionRequest { return toolCall("mail", "to", strconv.Itoa(i%2)) }) {
		byKey[i%2]++
	}
	if byKey != [2]int{20, 20} {
		t.Errorf("the two keys got %v calls, of 20 each", byKey)
	}
}

func (c *cluster) stopsOnEveryNode(t *testing.T, agent string) {
	ctx, which := harness.Context(t), client.PauseRequest{Agent: agent, Reason: pauseReason}
	for node := range c.nodes {
		deploy := toolCall("deploy", "version", fmt.Sprint(agent, node))
		id := testkit.Must(c.agent(node).Act(ctx, deploy, 0))(t).ReviewID
		testkit.Must(c.person(node).Answer(ctx, id, client.Answer{Choice: "approve"}))(t)

		c.pauseUnderLoad(ctx, t, func() error {
			_, err := c.person(node).Pause(ctx, which)
			return err
		})
		if v := testkit.Must(c.agent(node+1).Act(ctx, deploy, 0))(t); v.Code != client.VerdictPaused {
			t.Fatalf("an unspent approval got %+v", v)
		}
		testkit.Must(c.person(node+1).Resume(ctx, which))(t)
		if v := testkit.Must(c.agent(node+2).Act(ctx, deploy, 0))(t); !v.Allowed() || v.ReviewID != id {
			t.Fatalf("after the resume, that approval got %+v", v)
		}
	}
}

// pauseUnderLoad has callers on every node go on from before a pause until each has begun several calls after its reply.
func (c *cluster) pauseUnderLoad(ctx context.Context, t *testing.T, stop func() error) {
	const callers, callsAfter = 24, 3
	var acknowledged atomic.Bool
	var begun, calling sync.WaitGroup
	for i := range callers {
		begun.Add(1)
		calling.Go(func() {
			lookup := toolCall("lookup", "order", strconv.Itoa(i))
			v, err := c.agent(i).Act(ctx, lookup, 0)
			if begun.Done(); err != nil || !v.Allowed() {
				t.Errorf("before the pause: %+v, %v", v, err)
			}
			for after := 0; after < callsAfter; {
				late := acknowledged.Load()
				if v, err = c.agent(i).Act(ctx, lookup, 0); err != nil || late && v.Code != client.VerdictPaused {
					t.Errorf("a call got %+v, %v", v, err)
					return
				}
				if late {
					after++
				}
			}
		})
	}
	begun.Wait()
	err := stop()
	acknowledged.Store(true)
	calling.Wait()
	must(t, err)
}
