package wrap

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAnAllowThatComesTooLateIsCollectedByTheRetry(t *testing.T) {
	for _, end := range []string{"deadline", "cancel"} {
		for name, lossy := range testkit.WaysToLoseAnAllow() {
			t.Run(end+", "+name, func(t *testing.T) {
				withRelay(t, func(r *rig) {
					lossy.Next, r.agent.HTTP.Transport = r.agent.HTTP.Transport, lossy
					r.client.say(call(1, "write"))
					r.answer("approve", "")
					if end == "cancel" {
						r.client.say(`{"method":"` + rpc.MethodCancel + `","params":{"requestId":1}}`)
					}
					if time.Sleep(time.Minute); end == "deadline" {
						r.clientIsTold(map[bool]string{false: "just as it was approved", true: "the retry collects"}[lossy.Cut])
					}
					r.expect(r.server, "")
					lossy.Mend()
					r.client.say(call(2, "write"))
					r.expect(r.server, call(2, "write"))
					r.client.say(call(3, "write"))
					r.expect(r.server, "")
				})
			})
		}
	}
}

func TestAnApprovalIsForACallsOtherParametersToo(t *testing.T) {
	withRelay(t, func(r *rig) {
		try := func(id int, dryRun bool) string {
			line := strings.Replace(call(id, "write"), `"name"`, fmt.Sprintf(`"_meta":{"vscode.requestId":"%d","dry_run":%t},"name"`, id, dryRun), 1)
			r.client.say(line)
			return line
		}
		try(1, true)
		if shown := string(r.held().Action.Params); shown != `{"_meta":{"dry_run":true}}` {
			t.Errorf("people are shown %s", shown)
		}
		time.Sleep(time.Minute)
		r.clientIsTold("retry the same call")
		r.answer("approve", "")
		try(2, false)
		r.expect(r.server, "")
		r.expect(r.server, try(3, true))
	})
}
