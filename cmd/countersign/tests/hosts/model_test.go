//go:build hosts

package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// step is a tool call. Its input is a JSON object, or for Codex's exec a script. Codex names an MCP tool as NAMESPACE/TOOL.
type step struct{ tool, input string }

// planFile, in a step, stands for the file in which Claude Code tells the model to draft its plan.
const planFile = "PLAN_FILE"

var planPath = regexp.MustCompile(`/[\w/.-]+/plans/[\w-]+\.md`)

// model makes its calls one after the other, in the protocol of any of the three hosts. It is also
// their proxy, and refuses all that is not for it, so that nothing leaves the machine.
type model struct {
	url   string
	steps []step
	// finished is closed once every call has its result.
	finished chan struct{}

	mu      sync.Mutex
	once    sync.Once
	results []string
	// conversation is the request that brought the last result.
	conversation string
}

func newModel(t *testing.T, steps []step) *model {
	m := &model{steps: steps, finished: make(chan struct{})}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// asProxy is the environment that sends all of a host's other requests to the model.
func (m *model) asProxy() []string {
	return []string{"HTTP_PROXY=" + m.url, "HTTPS_PROXY=" + m.url, "NO_PROXY=127.0.0.1"}
}

func js[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// request holds what the three protocols say of tools' results.
type request struct {
	Tools []json.RawMessage
	// Text has a format where Codex asks for the session's title, beside the script.
	Text     struct{ Format json.RawMessage }
	Messages []struct{ Content json.RawMessage }
	Input    []struct{ Output json.RawMessage }
	Contents []struct {
		Parts []struct{ FunctionResponse json.RawMessage }
	}
}

func (r request) results() (all []string) {
	add := func(result json.RawMessage) {
		if result != nil {
			all = append(all, string(result))
		}
	}
	for _, message := range r.Messages {
		var blocks []struct{ Content json.RawMessage }
		_ = json.Unmarshal(message.Content, &blocks) // Plain text holds no result.
		for _, block := range blocks {
			add(block.Content)
		}
	}
	for _, item := range r.Input {
		add(item.Output)
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			add(part.FunctionResponse)
		}
	}
	return all
}

// next is nil when the script has ended.
func (m *model) next(results []string, conversation []byte) *step {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(results) > len(m.results) {
		m.results, m.conversation = results, string(conversation)
	}
	if len(results) < len(m.steps) {
		call := m.steps[len(results)]
		call.input = strings.ReplaceAll(call.input, planFile, string(planPath.Find(conversation)))
		return &call
	}
	m.once.Do(func() { close(m.finished) })
	return nil
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body request
	data, _ := io.ReadAll(r.Body) // What breaks off is no JSON.
	if r.URL.IsAbs() || r.Method != http.MethodPost || json.Unmarshal(data, &body) != nil {
		http.Error(w, "This is a scripted model.", http.StatusForbidden)
		return
	}
	results := body.results()
	if body.Text.Format != nil {
		replyToCodex(w, nil, "title")
		return
	}
	if bytes.Contains(data, []byte("<severity>N</severity>")) { // Auto mode has the model grade a call.
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":"message","role":"assistant","content":[{"type":"text","text":"<severity>0</severity>"}],"stop_reason":"end_turn","usage":{}}`)
		return
	}
	call, id := m.next(results, data), fmt.Sprintf("call_%d", len(results))
	w.Header().Set("Content-Type", "text/event-stream")
	switch {
	case strings.HasSuffix(r.URL.Path, "/responses"):
		replyToCodex(w, call, id)
	case len(body.Tools) == 0 && strings.HasSuffix(r.URL.Path, "/messages"):
		replyToClaude(w, nil, id)
	case strings.HasSuffix(r.URL.Path, "/messages"):
		replyToClaude(w, call, id)
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		replyToGemini(w, call)
	default:
		http.NotFound(w, r)
	}
}

func send(w io.Writer, event, fields string) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", event, event, fields)
}

func replyToClaude(w io.Writer, call *step, id string) {
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	send(w, "message_start", `,"message":{"id":"msg_`+id+`","type":"message","role":"assistant","model":"scripted","content":[],`+usage+`}`)
	stop := "end_turn"
	if call == nil {
		send(w, "content_block_start", `,"index":0,"content_block":{"type":"text","text":"Done."}`)
	} else {
		stop = "tool_use"
		send(w, "content_block_start", `,"index":0,"content_block":{"type":"tool_use","id":"`+id+`","name":"`+call.tool+`","input":{}}`)
		send(w, "content_block_delta", `,"index":0,"delta":{"type":"input_json_delta","partial_json":`+js(call.input)+`}`)
	}
	send(w, "content_block_stop", `,"index":0`)
	send(w, "message_delta", `,"delta":{"stop_reason":"`+stop+`"},`+usage)
	send(w, "message_stop", "")
}

func replyToCodex(w io.Writer, call *step, id string) {
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`
	switch {
	case call == nil:
	case strings.Contains(call.tool, "/"):
		namespace, name, _ := strings.Cut(call.tool, "/")
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"namespace":%q,"name":%q,"arguments":%s}`, id, namespace, name, js(call.input))
	case strings.HasPrefix(call.input, "{"):
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, id, call.tool, js(call.input))
	default:
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%s}`, id, call.tool, js(call.input))
	}
	send(w, "response.created", `,"response":{"id":"resp_`+id+`"}`)
	send(w, "response.output_item.done", `,"item":`+item)
	send(w, "response.completed", `,"response":{"id":"resp_`+id+`"}`)
}

func replyToGemini(w io.Writer, call *step) {
	part := `{"text":"Done."}`
	if call != nil {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, call.tool, call.input)
	}
	_, _ = fmt.Fprintf(w, "data: {\"candidates\":[{\"content\":{\"role\":\"model\",\"parts\":[%s]},\"finishReason\":\"STOP\"}]}\n\n", part)
}
