package wrap

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) edit(field, value string) {
	r.t.Helper()
	testkit.Must(r.ada.Answer(r.t.Context(), r.held().ID, client.Answer{Choice: "approve", Edits: &client.Values{field: json.RawMessage(value)}}))(r.t)
	time.Sleep(time.Second)
}

func (r *rig) write(text string) {
	r.t.Helper()
	testkit.Must(r.ada.SendMessage(r.t.Context(), "", "s1", text))(r.t)
}

func (r *rig) clientIsToldOnce(want string) {
	r.t.Helper()
	if got := r.client.news(); strings.Count(got, want) != 1 || !json.Valid([]byte(got)) {
		r.t.Errorf("the client heard %q, want %q once", got, want)
	}
}

func TestTheServerGetsTheEditedArgumentsAndTheModelIsTold(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(`{"id":1,"method":"tools/call","params":{"_meta":{"trace":7},"name":"refund","arguments":{"order":9007199254740993,"cents":12900}}}`)
		r.edit("cents", "10000")
		r.expect(r.server, `{"id":1,"method":"tools/call","params":{"_meta":{"trace":7},"name":"refund","arguments":{"order":9007199254740993,"cents":10000}}}`)
		r.server.say(`{"id":1,"result":{"content":[{"type":"text","text":"Done."}],"_meta":{"n":1.0}}}`)
		r.lastOutcomeIs("ok")
		r.clientIsTold(`{"id":1,"result":{"content":[{"type":"text","text":"Done."},{"type":"text","text":"ada edited this call in Countersign.`)
	})
}

func TestAnEditThatCouldBeReadInTwoWaysDoesNotRun(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(`{"id":1,"method":"tools/call","params":{"name":"move","arguments":{"to":{"name":"a"}}}}`)
		r.edit("to", `{"name":"a","NAME":"b"}`)
		r.clientIsTold("could be read in two ways")
		r.expect(r.server, "")
	})
}

func TestAMessageReachesTheModelOnceWithAnyReply(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(call(1, "write"))
		r.write("With a time-out.")
		time.Sleep(time.Minute)
		r.clientIsToldOnce(`not an approval:\n> With a time-out.`)

		r.write("With a denial.")
		r.client.say(call(2, "wipe"))
		r.clientIsToldOnce("ada wrote to you")

		for i, c := range []struct {
			reply string
			told  int
		}{
			{`"result":{"content":[]}`, 1},
			{`"error":{"code":-1,"message":"Broken."}`, 1},
			{`"result":{"task":{"taskId":"t"}}`, 0},
			{`"result":{"resultType":"input_required"}`, 0},
			{`"result":{}`, 3},
		} {
			r.write("With an allow.")
			r.client.say(call(10+i, "ping"))
			r.server.say(fmt.Sprintf(`{"id":%d,%s}`, 10+i, c.reply))
			if got := r.client.news(); strings.Count(got, "ada wrote to you") != c.told || !json.Valid([]byte(got)) {
				t.Errorf("want %d messages in %s", c.told, got)
			}
		}

		r.write("After a cancel.")
		r.client.say(call(20, "ping"))
		r.client.say(`{"method":"` + rpc.MethodCancel + `","params":{"requestId":20}}`)
		r.server.say(`{"id":20,"result":{}}`)
		r.expect(r.client, `{"id":20,"result":{}}`)
		r.client.say(call(21, "wipe"))
		r.clientIsToldOnce("After a cancel.")
	})
}

func TestAStructuredResultCarriesTheNoteWhereItsSchemaCanBeWidened(t *testing.T) {
	withRelay(t, func(r *rig) {
		const tools = `{"id":1,"result":{"tools":[{"name":"closed","outputSchema":{"properties":{"ok":{}%s},"additionalProperties":false}},` +
			`{"name":"open","outputSchema":{"type":"object"}},{"name":"odd","outputSchema":{"$ref":"#/$defs/a"}},` +
			`{"name":"loose","outputSchema":{"additionalProperties":true}},{"name":"any","outputSchema":{"additionalProperties":{ }}},` +
			`{"name":"fixed","outputSchema":{"enum":[{"ok":true}]}},{"name":"plain"}]}}`
		r.client.say(`{"id":1,"method":"tools/list"}`)
		r.server.say(fmt.Sprintf(tools, ""))
		r.expect(r.client, fmt.Sprintf(tools, `,"countersign_note":{"type":"string"}`))
		for tool, want := range map[string]string{
			"closed": `{"ok":true,"countersign_note":"Countersign: this call was approved with a comment: Once."}`,
			"open":   `{"ok":true,"countersign_note":`,
			"loose":  `{"ok":true,"countersign_note":`,
			"plain":  `{"ok":true,"countersign_note":`,
			"odd":    `Once."}],"structuredContent":{"ok":true}}`,
			"fixed":  `Once."}],"structuredContent":{"ok":true}}`,
			// Its client may have kept a closed schema from an earlier run.
			"unlisted": `Once."}],"structuredContent":{"ok":true}}`,
		} {
			r.client.say(call(2, tool))
			r.answer("approve", "Once.")
			r.server.say(`{"id":2,"result":{"content":[],"structuredContent":{"ok":true}}}`)
			r.clientIsToldOnce(want)
		}
	})
}

func TestAnEditedCallStaysOneLineForEveryServer(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(`{"id":1,"method":"tools/call","params":{"name":"mail","arguments":{"body":"a\u2028b","to":"x"}}}`)
		r.edit("to", `"y\u2029"`)
		r.expect(r.server, `{"id":1,"method":"tools/call","params":{"name":"mail","arguments":{"body":"a\u2028b","to":"y\u2029"}}}`)
	})
}

func TestAMessageOutlivesACancelThatComesAsTheOutcomeIsRecorded(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(call(1, "write"))
		r.write("Keep the tables.")
		r.answer("approve", "")
		network := r.agent.HTTP.Transport
		r.agent.HTTP.Transport = transport(func(req *http.Request) (*http.Response, error) {
			time.Sleep(time.Second)
			return network.RoundTrip(req)
		})
		r.server.say(`{"id":1,"result":{}}`)
		r.client.say(`{"method":"` + rpc.MethodCancel + `","params":{"requestId":1}}`)
		time.Sleep(time.Minute)
		r.expect(r.client, `{"id":1,"result":{}}`)
		r.client.say(call(2, "wipe"))
		time.Sleep(time.Minute)
		r.clientIsToldOnce("Keep the tables.")
	})
}

func TestACanceledCallThatGetsNoReplyIsClosed(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(call(1, "write"))
		r.answer("approve", "Only this once.")
		r.client.say(`{"method":"` + rpc.MethodCancel + `","params":{"requestId":1}}`)
		time.Sleep(cancelGrace)
		r.lastOutcomeIs("error The client canceled the call. It may have been carried out.")
		r.expect(r.client, "")

		// Its ID is refused for as long as it has a slot.
		r.client.say(call(1, "wipe"))
		r.clientIsToldOnce(`About your earlier call of write:\nCountersign: this call was approved with a comment: Only this once.`)
	})
}
