package mcp_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestASlipJoinsTheReviewOfTheSameActionAndOtherContentDoesNot(t *testing.T) {
	overStdio(t, func(r *rig) {
		held := func(action string) string {
			result, text := r.call("request_action", `{"action":`+action+`,"editable":null,"attachments":"","private":"false"}`)
			if result.IsError {
				r.t.Fatalf("%s gave %s", action, text)
			}
			return parse[client.Verdict](r.t, text).ReviewID
		}
		deploy := held(`{"kind":"shell","command":"deploy"}`)
		for _, input := range []string{`null`, `{}`, `""`, `[]`} {
			equal(r.t, "the review with the input "+input, held(`{"kind":"shell","command":"deploy","input":`+input+`,"needs":[]}`), deploy)
		}
		if held(`{"kind":"tool","tool":"a","input":{"b":null}}`) == held(`{"kind":"tool","tool":"a","input":{}}`) {
			r.t.Error("a null inside input was dropped")
		}
		emptied := testkit.Must(r.ada.Get(r.t.Context(), held(`{"kind":"edit","path":"/etc/a","current":"b\n","proposed":""}`), 0))(r.t).Action
		equal(r.t, "the edit", emptied.Current+">"+emptied.Proposed, "b\n>")
		equal(r.t, "the refusal of data", r.refused("request_review", `{"question":"q","attachments":[{"name":"a","data":"not base64"}]}`).Detail,
			`The field "attachments.0.data" must be a string in standard base64, with its padding.`)
	})
}

func TestNoToolOffersWhatOnlyTheGateMaySet(t *testing.T) {
	overStdio(t, func(r *rig) {
		tool := testkit.Must(r.session.ListTools(r.t.Context(), nil))(r.t).Tools[slices.Index(r.toolNames(), "request_action")]
		listed := string(testkit.Must(json.Marshal(tool.InputSchema))(r.t))
		if !strings.Contains(listed, `"read_only_hint"`) || strings.Contains(strings.ToLower(listed), "only the gate") {
			r.t.Errorf("request_action takes %s", listed)
		}
	})
}

func TestAForeignOriginIsRefusedBeforeTheKeyIsRead(t *testing.T) {
	handler := mcp.Handler(apiOf(testkit.New(t)), mcp.Options{Prompt: hook.Prompt, PublicURL: "https://Countersign.example:443"})
	const own, foreign = http.StatusUnauthorized, http.StatusForbidden
	for _, c := range []struct {
		host    string
		origins []string
		want    int
	}{
		{"rebound.example:8484", nil, own},
		{"127.0.0.1:8484", []string{"https://countersign.example"}, own},
		{"localhost:8484", []string{"http://localhost:8484"}, own},
		{"[::1]:8484", []string{"http://[::1]:8484"}, own},
		{"localhost:8484", []string{"http://localhost:3000"}, foreign},
		{"rebound.example:8484", []string{"http://rebound.example:8484"}, foreign},
		{"127.0.0.1.example", []string{"http://127.0.0.1.example"}, foreign},
		{"countersign.example", []string{"null"}, foreign},
		{"countersign.example", []string{""}, foreign},
		{"countersign.example", []string{"http://countersign.example"}, foreign},
		{"countersign.example", []string{"https://countersign.example:8443"}, foreign},
		{"countersign.example", []string{"https://countersign.example.other.example"}, foreign},
		{"countersign.example", []string{"https://other.example@countersign.example"}, foreign},
		{"countersign.example", []string{"https://countersign.example", "https://other.example"}, foreign},
	} {
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete, http.MethodOptions} {
			request, reply := httptest.NewRequestWithContext(t.Context(), method, "http://"+c.host+"/mcp", strings.NewReader("{}")), httptest.NewRecorder()
			request.Header["Origin"] = c.origins
			if handler.ServeHTTP(reply, request); reply.Code != c.want {
				t.Errorf("%s to %s from %q gave %d, want %d", method, c.host, c.origins, reply.Code, c.want)
			}
		}
	}
}
