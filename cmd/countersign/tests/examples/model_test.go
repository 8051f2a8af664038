package examples_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const modelKey = "scripted"

// refund is the input of the examples' tool.
type refund struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
}

// prompt is a request to the model, in either protocol.
type prompt struct {
	tool string
	// results has every tool result of the conversation, by the ID of its call.
	results map[string]string
	// whole is the request as it was sent.
	whole string
	// reply takes the calls to make. With none, the model says "Done."
	reply chan []toolCall
}

type toolCall struct{ id, input string }

// model speaks OpenAI's Responses API and Anthropic's Messages API, and leaves each reply to the test.
// It is the examples' proxy too, so that a request for any other host fails the test and goes nowhere.
type model struct {
	t       *testing.T
	url     string
	prompts chan prompt
}

func newModel(t *testing.T) *model {
	m := &model{t: t, prompts: make(chan prompt)}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) env() []string {
	return []string{
		"OPENAI_BASE_URL=" + m.url + "/v1", "OPENAI_API_KEY=" + modelKey, "ANTHROPIC_BASE_URL=" + m.url, "ANTHROPIC_API_KEY=" + modelKey,
		"HTTP_PROXY=" + m.url, "HTTPS_PROXY=" + m.url, "NO_PROXY=127.0.0.1", "NODE_USE_ENV_PROXY=1",
		"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead && !r.URL.IsAbs() { // Claude Code opens its connection early.
		return
	}
	p, write, err := readPrompt(r)
	if err != nil {
		m.t.Errorf("the model refused %s %s: %v", r.Method, r.RequestURI, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case m.prompts <- p:
	case <-m.t.Context().Done():
		return
	}
	select {
	case calls := <-p.reply:
		write(w, p.tool, calls)
	case <-m.t.Context().Done():
	}
}

type replyWriter func(w http.ResponseWriter, tool string, calls []toolCall)

// result is a tool's result as OpenAI (CallID, Output) or Anthropic (ToolUseID, Content) has it.
type result struct {
	CallID          string `json:"call_id"`
	ToolUseID       string `json:"tool_use_id"`
	Output, Content json.RawMessage
}

func readPrompt(r *http.Request) (p prompt, write replyWriter, err error) {
	var body struct {
		Model    string
		Stream   bool
		Tools    []struct{ Name string }
		Input    []result
		Messages []struct{ Content json.RawMessage }
	}
	data, _ := io.ReadAll(r.Body) // What breaks off is no JSON.
	switch {
	case r.Method != http.MethodPost || r.URL.IsAbs():
		return p, nil, errors.New("it is not for the model")
	case json.Unmarshal(data, &body) != nil || body.Model == "":
		return p, nil, fmt.Errorf("it is no JSON, or names no model: %s", data)
	case r.URL.Path == "/v1/responses" && r.Header.Get("Authorization") == "Bearer "+modelKey && !body.Stream:
		write = writeResponse
	case r.URL.Path == "/v1/messages" && r.Header.Get("X-Api-Key") == modelKey && body.Stream:
		write = streamMessage
	default:
		return p, nil, errors.New("the path, the key or the streaming is wrong")
	}
	items := body.Input
	for _, message := range body.Messages {
		var blocks []result
		_ = json.Unmarshal(message.Content, &blocks) // Plain text holds no result.
		items = append(items, blocks...)
	}
	p = prompt{results: map[string]string{}, whole: string(data), reply: make(chan []toolCall, 1)}
	for _, tool := range body.Tools {
		if strings.HasSuffix(tool.Name, "refund") {
			p.tool = tool.Name
		}
	}
	if p.tool == "" {
		return p, nil, errors.New("it offers no tool for refunds")
	}
	for _, item := range items {
		if id, text := item.CallID+item.ToolUseID, slices.Concat(item.Output, item.Content); id != "" && len(text) > 0 {
			if p.results[id] != "" {
				return p, nil, fmt.Errorf("the call %s has two results", id)
			}
			p.results[id] = string(text)
		}
	}
	return p, write, nil
}

func writeResponse(w http.ResponseWriter, tool string, calls []toolCall) {
	id, items := rand.Text(), []string(nil)
	for _, call := range calls {
		items = append(items, fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":%[1]q,"name":%q,"arguments":%q,"status":"completed"}`, call.id, tool, call.input))
	}
	if len(calls) == 0 {
		items = []string{`{"type":"message","id":"msg_1","role":"assistant","status":"completed","content":[{"type":"output_text","text":"Done.","annotations":[]}]}`}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"id":"resp_%s","object":"response","created_at":1,"model":"scripted","status":"completed","output":[%s],
		"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2,"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}}`,
		id, strings.Join(items, ","))
}

func streamMessage(w http.ResponseWriter, tool string, calls []toolCall) {
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	send := func(event, fields string) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event, fields)
	}
	block := func(index int, start, delta string) {
		at := fmt.Sprintf(`,"index":%d`, index)
		send("content_block_start", at+`,"content_block":`+start)
		send("content_block_delta", at+`,"delta":`+delta)
		send("content_block_stop", at)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send("message_start", `,"message":{"id":"msg_`+rand.Text()+`","type":"message","role":"assistant","model":"scripted","content":[],`+usage+`}`)
	stop := "tool_use"
	for i, call := range calls {
		block(i, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, call.id, tool), fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, call.input))
	}
	if len(calls) == 0 {
		stop = "end_turn"
		block(0, `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`)
	}
	send("message_delta", `,"delta":{"stop_reason":"`+stop+`"},`+usage)
	send("message_stop", "")
}
