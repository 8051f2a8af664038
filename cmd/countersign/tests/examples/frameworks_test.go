package examples_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// conversation is a running example, with the test in its model's place.
type conversation struct {
	*program
	model *model
	// heard is the model's latest request.
	heard prompt
	calls int
}

func (c *conversation) listen() {
	t := c.shop.t
	t.Helper()
	select {
	case c.heard = <-c.model.prompts:
	case <-c.ended:
		t.Fatal("the example ended before it asked its model")
	case <-c.shop.ctx().Done():
		t.Fatal("the example did not ask its model")
	}
	if len(c.heard.results) != c.calls {
		t.Fatalf("%d calls have the results %q", c.calls, c.heard.results)
	}
}

// turn has the model make calls in one reply, and returns their results. Meanwhile, people can answer.
func (c *conversation) turn(meanwhile func(), refunds ...refund) (results []string) {
	c.shop.t.Helper()
	var calls []toolCall
	for _, input := range refunds {
		c.calls++
		calls = append(calls, toolCall{fmt.Sprint("call_", c.calls), string(testkit.Must(json.Marshal(input))(c.shop.t))})
	}
	c.heard.reply <- calls
	meanwhile()
	c.listen()
	for _, call := range calls {
		results = append(results, c.heard.results[call.id])
	}
	return results
}

func nobodyAnswers() {}

func TestTheExamplesFitTheFrameworksTypes(t *testing.T) {
	t.Parallel()
	tsc := exec.CommandContext(t.Context(), installed(t, ".tools/bin/node"), installed(t, "node_modules/.bin/tsc"), "--project", example(t, "tsconfig.json"))
	if output, err := tsc.CombinedOutput(); err != nil {
		t.Errorf("tsc: %v\n%s", err, output)
	}
}

// One conversation meets every case, since starting a framework takes longer than all of them.
func TestAFrameworkRunsOnlyWhatWasAllowedAndTellsItsModel(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"openai-agents.js", "vercel-ai.js", "langgraph.js", "claude-agent.js", "python/langgraph_agent.py"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			s, model := newShop(t), newModel(t)
			c := &conversation{program: s.start(file, model.env(), "Clear the backlog."), model: model}
			c.listen()
			saysOnce(t, c.heard.whole, "Clear the backlog.")

			t.Log("A rule allows one call. Beside it, one is edited and one is denied.")
			results := c.turn(func() {
				for range 2 {
					if r, order := s.held("EDITED", "DENIED"); order == "EDITED" {
						s.answer(r, edit("10000", "Shipping is not refunded."))
					} else {
						s.answer(r, client.Answer{Choice: "deny", Comment: "It was paid back in May."})
					}
				}
			}, refund{"SMALL", 2000}, refund{"EDITED", 12900}, refund{"DENIED", 7000})
			saysOnce(t, results[0], "Refunded 2000 cents on order SMALL.")
			saysOnce(t, results[1], "Refunded 10000 cents on order EDITED.")
			saysOnce(t, results[2], "denied by ada: It was paid back in May.")
			saysOnce(t, c.heard.whole, "ada edited this call", "cents: from 12900 to 10000", "Shipping is not refunded.")
			ran := []string{"SMALL 2000", "EDITED 10000"}

			t.Log("Two identical calls count twice, so the second is past the budget.")
			results = c.turn(func() {
				r, _ := s.held("TWICE")
				s.answer(r, client.Answer{Choice: "deny", Comment: "Once is enough."})
			}, refund{"TWICE", 2000}, refund{"TWICE", 2000})
			saysOnce(t, strings.Join(results, "\n"), "Refunded 2000 cents", "Once is enough.")
			ran = append(ran, "TWICE 2000")

			t.Log("The server is killed during a wait, and a message outlasts that.")
			results = c.turn(func() {
				r, _ := s.held("LATE")
				c.waitsFor(r)
				s.write(r, "Apologise for the delay.")
				s.node.Kill()
				s.node.Start()
				s.answer(r, client.Answer{Choice: "approve"})
			}, refund{"LATE", 9000})
			saysOnce(t, results[0], "Refunded 9000 cents")
			saysOnce(t, c.heard.whole, "ada wrote to you", "Apologise for the delay.")
			ran = append(ran, "LATE 9000")

			t.Log("An edit breaks the tool's schema.")
			c.turn(func() {
				r, _ := s.held("UNFIT")
				s.answer(r, edit("-5", "Charge them instead."))
			}, refund{"UNFIT", 8000})
			saysOnce(t, c.heard.whole, "cents: from 8000 to -5", "Charge them instead.")

			t.Log("The agent is paused during a wait.")
			results = c.turn(func() {
				s.held("PAUSED")
				testkit.Must(s.ada.Pause(s.ctx(), client.PauseRequest{Agent: "support", Reason: "Too many refunds."}))(t)
			}, refund{"PAUSED", 6000})
			saysOnce(t, results[0], "Too many refunds.", "Stop now")
			testkit.Must(s.ada.Resume(s.ctx(), client.PauseRequest{Agent: "support"}))(t)

			t.Log("The server is down, so even what a rule would allow does not run.")
			s.node.Kill()
			saysOnce(t, c.turn(nobodyAnswers, refund{"DOWN", 1})[0], "could not check this call", "not a person's refusal")

			c.heard.reply <- nil
			saysOnce(t, c.ends(0, ran...), "Done.")
		})
	}
}
