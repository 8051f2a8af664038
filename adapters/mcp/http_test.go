package mcp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func handlerOf(kit *testkit.Kit) http.Handler {
	return mcp.Handler(apiOf(kit), mcp.Options{Prompt: hook.Prompt})
}

func TestAnyNodeServesAnyRequestUnderTheCallersKey(t *testing.T) {
	kit := testkit.New(t)
	nodes := []http.Handler{handlerOf(kit), handlerOf(kit.Node())}
	var turn atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { nodes[turn.Add(1)%2].ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	as := func(agent string) *rig {
		r, key := &rig{t: t}, kit.Agent(agent, "").Bearer
		r.connect(&sdk.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{
			Transport: transport(func(req *http.Request) (*http.Response, error) {
				req = req.Clone(req.Context())
				req.Header.Set("Authorization", "Bearer "+key)
				req.Host = "countersign.example" // As a reverse proxy on the same machine would send it.
				return server.Client().Transport.RoundTrip(req)
			}),
		}})
		return r
	}
	hermes, iris := as("hermes"), as("iris")
	asked := succeed[client.Review](hermes, "request_review", `{"question":"Ship?"}`)
	equal(t, "the agent", asked.Agent, "hermes")
	for range nodes {
		_, text := hermes.call("get_review", `{"id":"`+asked.ID+`"}`)
		equal(t, "the status", parse[client.Review](t, text).Status, client.StatusOpen)
		equal(t, "another agent's read", iris.refused("get_review", `{"id":"`+asked.ID+`"}`).Code, client.CodeNotFound)
	}
}

func post(ctx context.Context, handler http.Handler, authorization, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/mcp", strings.NewReader(body))
	request.Header.Set("Authorization", authorization)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

func TestOnlyAPlainKeyGetsIn(t *testing.T) {
	kit := testkit.New(t)
	handler, key := handlerOf(kit), kit.Agent("hermes", "").Bearer
	for authorization, want := range map[string]int{
		"": http.StatusUnauthorized, "Bearer wrong": http.StatusUnauthorized, "Basic " + key: http.StatusUnauthorized,
		"Bearer " + kit.Person(identity.Person{Name: "ada"}).Bearer: http.StatusForbidden, "bearer " + key: http.StatusOK,
		"Bearer " + kit.Key(identity.KeySpec{Agent: "hermes", Harness: true}).Bearer: http.StatusForbidden,
	} {
		reply := post(t.Context(), handler, authorization, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		equal(t, "the status", reply.Code, want)
		equal(t, "that tools are listed", strings.Contains(reply.Body.String(), "request_review"), want == http.StatusOK)
	}
}

const promptCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"permission_prompt","arguments":{"tool_name":"Bash","input":{"command":"deploy"}}}}`

func TestACallerThatHangsUpNoLongerWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t)
		key := kit.Agent("hermes", "").Bearer
		ctx, hangUp := context.WithCancel(t.Context())
		go post(ctx, handlerOf(kit), "Bearer "+key, promptCall)
		synctest.Wait()
		hangUp()
		synctest.Wait()
		open := testkit.Must(clientOf(apiOf(kit), key).Reviews(t.Context(), client.ReviewFilter{Status: client.StatusOpen}))(t).Items
		if len(open) != 1 || !open[0].Hold.Waiters[0].Left {
			t.Errorf("want one open review that nobody waits for, got %+v", open)
		}
	})
}

func TestAPanicEndsOneCallAndNotTheServer(t *testing.T) {
	kit := testkit.New(t)
	handler := mcp.Handler(apiOf(kit), mcp.Options{Prompt: func(context.Context, *client.Client, client.SessionInfo, string, []byte, string) ([]byte, error) {
		panic("boom")
	}})
	body := post(t.Context(), handler, "Bearer "+kit.Agent("hermes", "").Bearer, promptCall).Body.String()
	if !strings.Contains(body, `"isError":true`) || !strings.Contains(body, client.CodeUnavailable) {
		t.Errorf("got %s", body)
	}
}
