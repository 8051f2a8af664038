package mcp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestEachWayToAskEscalates(t *testing.T) {
	overStdio(t, func(r *rig) {
		r.kit.Person(identity.Person{Name: "sam", Teams: []string{"sre"}})
		lea := r.kit.Person(identity.Person{Name: "lea", Teams: []string{"leads"}}).Actor
		for tool, subject := range map[string]string{
			"request_review": `"question": "Ship?"`, "ask_clarification": `"question": "Where?"`, "submit_plan": `"plan": {"steps": ["a"]}`,
		} {
			ask := func(after string) string {
				_, text := r.call(tool, fmt.Sprintf(`{%s, "team": "sre", "escalate": [{"after": %q, "team": "leads"}]}`, subject, after))
				return text
			}
			testkit.Equal(r.t, tool+" names a bad step", strings.Contains(ask("soon"), "escalate.after"), true)
			id := parse[client.Review](r.t, ask("15m")).ID
			testkit.Refused(r.t, r.kit.Try(lea, id, "yes"), refuse.CodeNotEligible, "not on the team")
			r.kit.Clock.Advance(15 * time.Minute)
			r.kit.OK(r.kit.Sweep(r.t.Context()))
			_, text := r.call("get_review", fmt.Sprintf(`{"id": %q}`, id))
			testkit.Equal(r.t, tool+" has added the team", parse[client.Review](r.t, text).Escalate[0].Added, true)
		}
	})
}
