package mcp_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func clientOf(api http.Handler, bearer string) *client.Client {
	c := client.New(client.DefaultURL, bearer)
	c.HTTP.Transport = transport(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		api.ServeHTTP(recorder, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	})
	return c
}

func apiOf(kit *testkit.Kit, disabled ...string) http.Handler {
	return webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed, Mounted: func() webhook.Mounted { return webhook.Mounted{MCP: mcp.Tools(disabled)} }})
}

// rig is the official client before our server and a real engine.
type rig struct {
	t        *testing.T
	kit      *testkit.Kit
	ada      *client.Client
	key      string
	session  *sdk.ClientSession
	progress atomic.Int32
}

func (r *rig) connect(over sdk.Transport) {
	r.t.Helper()
	r.session = testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { r.progress.Add(1) },
	}).Connect(r.t.Context(), over, nil))(r.t)
	r.t.Cleanup(func() { _ = r.session.Close() })
}

func (r *rig) serveStdio(api *client.Client) {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() {
		options := mcp.Options{Prompt: hook.Prompt, Session: client.SessionInfo{ID: "stdio", Workspace: "/srv/app"}}
		if err := mcp.ServeStdio(r.t.Context(), api, options, serverIn, serverOut); err != nil {
			r.t.Errorf("the server ended with %v", err)
		}
	}()
	r.connect(&sdk.IOTransport{Reader: clientIn, Writer: clientOut})
}

// overStdio runs in a bubble, where waiting takes no time.
func overStdio(t *testing.T, test func(*rig), disabled ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t, func(c *review.Config) {
			for _, feature := range disabled {
				c.Disabled = append(c.Disabled, review.Feature(feature))
			}
		})
		api := apiOf(kit, disabled...)
		r := &rig{t: t, kit: kit, ada: clientOf(api, kit.Person(identity.Person{Name: "ada"}).Bearer), key: kit.Agent("hermes", "").Bearer}
		r.serveStdio(clientOf(api, r.key))
		test(r)
	})
}

func (r *rig) call(tool, arguments string) (*sdk.CallToolResult, string) {
	r.t.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	params.SetProgressToken("p")
	result, err := r.session.CallTool(r.t.Context(), params)
	if err != nil || len(result.Content) != 1 {
		r.t.Fatalf("%s gave %+v, %v", tool, result, err)
	}
	text, _ := result.Content[0].(*sdk.TextContent)
	return result, text.Text
}

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return value
}

// succeed calls a tool, and holds its arguments and its result to the schemas that it lists.
func succeed[T any](r *rig, tool, arguments string) T {
	r.t.Helper()
	result, text := r.call(tool, arguments)
	if result.IsError {
		r.t.Fatalf("%s failed: %s", tool, text)
	}
	listed := testkit.Must(r.session.ListTools(r.t.Context(), nil))(r.t).Tools
	described := listed[slices.IndexFunc(listed, func(t *sdk.Tool) bool { return t.Name == tool })]
	for _, pair := range [][2]any{{described.InputSchema, parse[any](r.t, arguments)}, {described.OutputSchema, result.StructuredContent}} {
		schema := parse[jsonschema.Schema](r.t, string(testkit.Must(json.Marshal(pair[0]))(r.t)))
		if err := testkit.Must(schema.Resolve(nil))(r.t).Validate(pair[1]); err != nil {
			r.t.Errorf("%s does not keep to its schema: %v", tool, err)
		}
	}
	return parse[T](r.t, text)
}

func (r *rig) refused(tool, arguments string) client.Problem {
	r.t.Helper()
	result, text := r.call(tool, arguments)
	if !result.IsError {
		r.t.Fatalf("%s took %s: %s", tool, arguments, text)
	}
	return parse[client.Problem](r.t, text)
}

// answerIn answers the open review after a while.
func (r *rig) answerIn(delay time.Duration, choice, comment string) {
	time.AfterFunc(delay, func() {
		open, err := r.ada.Reviews(r.t.Context(), client.ReviewFilter{Status: client.StatusOpen})
		if err == nil && len(open.Items) == 1 {
			_, err = r.ada.Answer(r.t.Context(), open.Items[0].ID, client.Answer{Choice: choice, Comment: comment})
		}
		if err != nil || len(open.Items) != 1 {
			r.t.Errorf("answering %+v: %v", open, err)
		}
	})
}

func (r *rig) toolNames() []string {
	var names []string
	for _, tool := range testkit.Must(r.session.ListTools(r.t.Context(), nil))(r.t).Tools {
		names = append(names, tool.Name)
	}
	return names
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func TestTheToolsAreTheContracts(t *testing.T) {
	overStdio(t, func(r *rig) {
		equal(r.t, "the list", strings.Join(r.toolNames(), " "),
			"ask_clarification create_digest get_review notify permission_prompt put_artifact request_action request_review submit_plan withdraw_review")
	})
}

func TestNoToolOffersTheVouchOfAHarness(t *testing.T) {
	overStdio(t, func(r *rig) {
		for _, tool := range testkit.Must(r.session.ListTools(r.t.Context(), nil))(r.t).Tools {
			if schema := string(testkit.Must(json.Marshal(tool.InputSchema))(r.t)); strings.Contains(schema, `"sandboxed"`) {
				r.t.Errorf("%s takes %s", tool.Name, schema)
			}
		}
	})
}

func TestWithheldToolsAreHiddenAndRefused(t *testing.T) {
	arguments := map[string]string{
		"notify": `{"title":"t"}`, "create_digest": `{"title":"t"}`, "request_review": `{"question":"q"}`, "ask_clarification": `{"question":"q"}`,
		"submit_plan": `{"plan":{"steps":["s"]}}`, "get_review": `{"id":"x"}`, "withdraw_review": `{"id":"x"}`,
		"request_action": `{"action":{"kind":"shell","command":"ls"}}`,
	}
	for feature, left := range map[string]int{"notify": 8, "reviews": 3} {
		overStdio(t, func(r *rig) {
			list := mcp.Tools([]string{feature})
			equal(r.t, "the tools on offer", strings.Join(r.toolNames(), " "), strings.Join(slices.Sorted(slices.Values(list.Tools)), " "))
			equal(r.t, "their number", len(list.Tools), left)
			for _, tool := range list.GatedTools {
				if tool != "permission_prompt" {
					equal(r.t, tool+"'s refusal", r.refused(tool, arguments[tool]).Code, client.CodeFeatureNotAvailable)
				}
			}
		}, feature)
	}
}

func TestAWaitEndsWithinAMinuteAndResumes(t *testing.T) {
	overStdio(t, func(r *rig) {
		r.answerIn(70*time.Second, "ship", "Go.")
		began := time.Now()
		const question = `"question":"Ship?","choices":["ship","hold"],"choice_outcomes":{"ship":"approved"},"idempotency_key":"k"`
		asked := succeed[client.Review](r, "request_review", `{`+question+`,"wait":"10m"}`)
		equal(r.t, "the first wait", time.Since(began), 50*time.Second)
		equal(r.t, "the review", asked.Status+" "+asked.Agent+" "+asked.Session.ID, "open hermes stdio")
		answered := succeed[client.Review](r, "get_review", `{"id":"`+asked.ID+`","wait":"50s"}`)
		equal(r.t, "the whole wait", time.Since(began).Round(time.Second), 70*time.Second)
		equal(r.t, "the answer", answered.Outcome+" "+answered.AnsweredBy+" "+answered.AnswerComment, "approved ada Go.")
		equal(r.t, "a repeat's review", succeed[client.Review](r, "request_review", `{`+question+`}`).ID, asked.ID)
		equal(r.t, "a late withdrawal", r.refused("withdraw_review", `{"id":"`+asked.ID+`"}`).Code, client.CodeNotOpen)
	})
}

func TestPlansClarificationsAndAwareness(t *testing.T) {
	overStdio(t, func(r *rig) {
		r.answerIn(time.Second, "feedback", "Add a rollback.")
		plan := succeed[client.Review](r, "submit_plan", `{"question":"Migrate?","plan":{"steps":["a"]},"wait":"5s"}`)
		equal(r.t, "the plan", plan.Kind+" "+plan.Outcome, "plan changes_requested")
		revised := succeed[client.Review](r, "submit_plan", `{"question":"Migrate?","plan":{"steps":["a"],"rollback":"undo"},"revises":"`+plan.ID+`"}`)
		equal(r.t, "that it shows what changed", strings.Contains(revised.PlanDiff, "+Rollback: undo"), true)
		equal(r.t, "the status", succeed[client.Review](r, "withdraw_review", `{"id":"`+revised.ID+`"}`).Status, client.StatusWithdrawn)

		r.answerIn(time.Second, "", "eu-west-1")
		equal(r.t, "the answer", succeed[client.Review](r, "ask_clarification", `{"question":"Where?","wait":"5s"}`).AnswerComment, "eu-west-1")

		artifact := succeed[client.Artifact](r, "put_artifact", `{"type":"note","id":"a/b c","title":"Notes"}`)
		equal(r.t, "the artifact", artifact.Agent+" "+artifact.ID, "hermes a/b c")
		equal(r.t, "the digest", succeed[client.Notification](r, "create_digest", `{"title":"Done"}`).Kind, "digest")
		r.kit.Clock.Advance(time.Hour)
		for range 10 {
			equal(r.t, "the title", succeed[client.Notification](r, "notify", `{"title":"Hi"}`).Title, "Hi")
		}
		_, text := r.call("notify", `{"title":"Hi"}`)
		if !strings.Contains(text, `"RATE_LIMITED"`) || !strings.Contains(text, `"retry_after_seconds":`) {
			r.t.Errorf("the eleventh notification gave %s", text)
		}
	})
}

func TestTheModelHearsWhichVersionOfADocumentWasAnswered(t *testing.T) {
	type guided struct{ ID, Next string }
	overStdio(t, func(r *rig) {
		write := func(body string) {
			succeed[client.Artifact](r, "put_artifact", `{"type":"document","id":"d","title":"Terms","body":"`+body+`"}`)
		}
		write("One.")
		id := succeed[guided](r, "request_review", `{"question":"Send it?","linked_type":"document","linked_id":"d"}`).ID
		next := func() string { return succeed[guided](r, "get_review", `{"id":"`+id+`"}`).Next }
		write("Two.")
		equal(r.t, "that an open review names a version", strings.Contains(next(), "version"), false)
		seen := testkit.Must(r.ada.Get(r.t.Context(), id, 0))(r.t)
		testkit.Must(r.ada.Answer(r.t.Context(), id, client.Answer{Choice: "yes", Version: seen.Version}))(r.t)
		write("Three.")
		for _, want := range []string{"Approved.", "version 2 of the document", "edited while the review was open", "linked_body"} {
			equal(r.t, "that it says "+want, strings.Contains(next(), want), true)
		}
	})
}

func TestAnActionIsAllowedOnceWithItsNumbersIntact(t *testing.T) {
	overStdio(t, func(r *rig) {
		const action = `"action":{"kind":"tool","tool":"refund","input":{"order":9007199254740993}}`
		pending := succeed[client.Verdict](r, "request_action", `{`+action+`}`)
		held := succeed[client.Review](r, "get_review", `{"id":"`+pending.ReviewID+`"}`)
		equal(r.t, "the input", string(held.Action.Input), `{"order":9007199254740993}`)
		r.answerIn(time.Second, "approve", "")
		allowed := succeed[client.Verdict](r, "request_action", `{`+action+`,"wait":"5s"}`)
		equal(r.t, "that it has a permit", allowed.Allowed() && allowed.Permit != "", true)
		equal(r.t, "the next try", succeed[client.Verdict](r, "request_action", `{`+action+`}`).Code, client.VerdictPending)
	})
}

func TestRefusalsHaveTheCodesOfHTTP(t *testing.T) {
	overStdio(t, func(r *rig) {
		for _, c := range []struct{ tool, arguments, code, names string }{
			{"request_review", `{}`, client.CodeInvalidRequest, "question"},
			{"request_review", `{"Question":"q"}`, client.CodeInvalidRequest, "Question"},
			{"request_review", `{"question":7}`, client.CodeInvalidRequest, "question"},
			{"request_review", `{"question":"a","question":"b"}`, client.CodeInvalidJSON, "duplicate"},
			{"request_review", `{"question":"q","choices":["one"]}`, client.CodeInvalidRequest, "choices"},
			{"request_review", `{"question":"q","choice_notes":{"maybe":"x"}}`, client.CodeInvalidChoiceNotes, "maybe"},
			{"request_review", `{"question":"q","wait":"soon"}`, client.CodeInvalidRequest, "wait"},
			{"submit_plan", `{"question":"q","kind":"question"}`, client.CodeInvalidRequest, "kind"},
			{"get_review", `{"id":"rev_none"}`, client.CodeNotFound, ""},
			{"get_review", `{}`, client.CodeInvalidRequest, "id"},
			{"put_artifact", `{"title":"t"}`, client.CodeInvalidRequest, "type"},
			{"request_action", `{"action":{"kind":"shell","command":"ls"},"outcome":"ok"}`, client.CodeInvalidRequest, "outcome"},
			{"request_action", `{"action":{"kind":"shell","command":"` + strings.Repeat("a", 1<<20+1) + `"}}`, client.CodeTooLarge, "command"},
		} {
			if got := r.refused(c.tool, c.arguments); got.Code != c.code || !strings.Contains(got.Detail, c.names) {
				r.t.Errorf("%s with %.60s gave %+v, want %s about %q", c.tool, c.arguments, got, c.code, c.names)
			}
		}
		equal(r.t, "the number of reviews", len(testkit.Must(r.ada.Reviews(r.t.Context(), client.ReviewFilter{}))(r.t).Items), 0)
	})
}

func TestPermissionPromptBlocksWithProgress(t *testing.T) {
	overStdio(t, func(r *rig) {
		r.answerIn(10*time.Minute+time.Second, "approve", "")
		result, text := r.call("permission_prompt", `{"tool_name":"Bash","input":{"command":"terraform apply"},"later_field":1}`)
		equal(r.t, "the decision", text, `{"behavior":"allow","updatedInput":{"command":"terraform apply"}}`)
		equal(r.t, "that there is only text", result.StructuredContent == nil && !result.IsError, true)
		equal(r.t, "the count of progress notes", r.progress.Load(), 41)

		r.answerIn(time.Second, "deny", "No.")
		_, text = r.call("permission_prompt", `{"tool_name":"Write","input":{"file_path":"/etc/hostname","content":"x"},"tool_use_id":"1"}`)
		equal(r.t, "the decision", text, `{"behavior":"deny","message":"Countersign: This was denied by ada: No."}`)
		denied := testkit.Must(r.ada.Reviews(r.t.Context(), client.ReviewFilter{Outcome: client.OutcomeDenied}))(r.t).Items[0]
		equal(r.t, "the text read from the server's own disk", testkit.Must(r.ada.Get(r.t.Context(), denied.ID, 0))(r.t).Action.Current, "")

		_, text = r.call("permission_prompt", `{"tool_name":"Bash"}`)
		equal(r.t, "that bad input is a deny", strings.HasPrefix(text, `{"behavior":"deny","message":"Countersign could not check`), true)
	})
}

func TestAModelCannotVouchForItsOwnIntentOverStdio(t *testing.T) {
	overStdio(t, func(r *rig) {
		r.serveStdio(clientOf(apiOf(r.kit), r.kit.Key(identity.KeySpec{Agent: "hermes", Harness: true}).Bearer))
		result, text := r.call("request_action", `{"action":{"kind":"shell","command":"deploy"},"session":{"id":"s","intent":"Deploy."}}`)
		if !result.IsError || !strings.Contains(text, "never its harness key") {
			r.t.Errorf("a harness key gave %s", text)
		}
	})
}
