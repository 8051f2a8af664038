package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func badRequest(message string) *refusal { return &refusal{http.StatusBadRequest, message} }

// decode refuses any field that the fake does not know, and so any that it could not check.
func decode(r *http.Request, body any) *refusal {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return badRequest("the body must be application/json")
	}
	if err := json.UnmarshalRead(r.Body, body, json.RejectUnknownMembers(true)); err != nil {
		return badRequest(err.Error())
	}
	return nil
}

// schema holds the keywords that both providers take in structured output.
type schema struct {
	Type                 string     `json:"type"`
	Description          string     `json:"description"`
	Enum                 []string   `json:"enum"`
	Properties           properties `json:"properties"`
	Required             []string   `json:"required"`
	AdditionalProperties *bool      `json:"additionalProperties"`
}

// properties keeps the order in which they were sent.
type properties struct {
	names   []string
	schemas []schema
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (p *properties) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if open, err := in.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("schema: properties must be an object")
	}
	for in.PeekKind() == '"' {
		var name string
		var property schema
		if err := cmp.Or(json.UnmarshalDecode(in, &name), json.UnmarshalDecode(in, &property)); err != nil {
			return err
		}
		p.names, p.schemas = append(p.names, name), append(p.schemas, property)
	}
	_, err := in.ReadToken()
	return err
}

func (s schema) request(model, instructions, data string) (Request, *refusal) {
	switch {
	case model != Name:
		return Request{}, &refusal{http.StatusNotFound, "model: " + model}
	case strings.TrimSpace(data) == "":
		return Request{}, badRequest("messages: the content must not be empty")
	case s.Type != "object" || s.AdditionalProperties == nil || *s.AdditionalProperties:
		return Request{}, badRequest("schema: the root must be an object with additionalProperties set to false")
	case !slices.Equal(slices.Sorted(slices.Values(s.Properties.names)), slices.Sorted(slices.Values(s.Required))):
		return Request{}, badRequest("schema: required must list every property")
	}
	for i, property := range s.Properties.schemas {
		if property.Type == "" {
			return Request{}, badRequest("schema: " + s.Properties.names[i] + " has no type")
		}
	}
	names := s.Properties.names
	return Request{Summary: slices.Contains(names, "summary"), Instructions: instructions, Data: data, Properties: names}, nil
}

type anthropicAPI struct{}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (anthropicAPI) read(r *http.Request) (Request, *refusal) {
	if r.Header.Get("Authorization") != "Bearer "+Key && r.Header.Get("X-Api-Key") != Key {
		return Request{}, &refusal{http.StatusUnauthorized, "invalid API key"}
	}
	if !slices.Contains([]string{"2023-06-01", "2026-10-21"}, r.Header.Get("Anthropic-Version")) {
		return Request{}, badRequest("anthropic-version: missing or unknown")
	}
	var body struct {
		Model     string      `json:"model"`
		MaxTokens int         `json:"max_tokens"`
		System    []textBlock `json:"system"`
		Messages  []struct {
			Role    string      `json:"role"`
			Content []textBlock `json:"content"`
		} `json:"messages"`
		OutputConfig struct {
			Format struct {
				Type   string `json:"type"`
				Schema schema `json:"schema"`
			} `json:"format"`
		} `json:"output_config"`
	}
	switch refused := decode(r, &body); {
	case refused != nil:
		return Request{}, refused
	case body.MaxTokens < 1:
		return Request{}, badRequest("max_tokens: field required")
	case len(body.Messages) != 1 || body.Messages[0].Role != "user" || !oneText(body.Messages[0].Content) || !oneText(body.System):
		return Request{}, badRequest("this fake takes one system text and one user text")
	case body.OutputConfig.Format.Type != "json_schema":
		return Request{}, badRequest("output_config.format.type must be json_schema")
	}
	return body.OutputConfig.Format.Schema.request(body.Model, body.System[0].Text, body.Messages[0].Content[0].Text)
}

func oneText(blocks []textBlock) bool { return len(blocks) == 1 && blocks[0].Type == "text" }

// reply starts with a thinking block, as the replies of many models do.
func (anthropicAPI) reply(request Request, r Reply) string {
	stop, details := cmp.Or(r.Stop, "end_turn"), "null"
	if r.Refused {
		stop, details = "refusal", `{"type":"refusal","category":null,"explanation":null}`
	} else if r.Cut {
		stop = "max_tokens"
	}
	usage := ""
	if all, cached := r.Usage.count(request); !r.Usage.Missing {
		usage = fmt.Sprintf(`,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":30}`,
			all-cached, cached/2, cached-cached/2)
	}
	return fmt.Sprintf(`{"id":"msg_01","type":"message","role":"assistant","model":%q,`+
		`"content":[{"type":"thinking","thinking":"Weighing it.","signature":"c2ln"},{"type":"text","text":%s}],`+
		`"stop_reason":%q,"stop_details":%s,"stop_sequence":null%s}`, Name, quote(r.Text), stop, details, usage)
}

func (anthropicAPI) failure(r refusal) string {
	kind, known := map[int]string{400: "invalid_request_error", 401: "authentication_error", 402: "billing_error",
		403: "permission_error", 404: "not_found_error", 429: "rate_limit_error", 504: "timeout_error", 529: "overloaded_error"}[r.status]
	if !known {
		kind = "api_error"
	}
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s},"request_id":"req_01"}`, kind, quote(r.message))
}

type openAIAPI struct{}

func (openAIAPI) read(r *http.Request) (Request, *refusal) {
	if given := r.Header.Get("Authorization"); given != "Bearer "+Key {
		return Request{}, &refusal{http.StatusUnauthorized, "Incorrect API key provided: " + strings.TrimPrefix(given, "Bearer ")}
	}
	var body struct {
		Model               string `json:"model"`
		MaxCompletionTokens int    `json:"max_completion_tokens"`
		Messages            []struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		} `json:"messages"`
		ResponseFormat struct {
			Type       string `json:"type"`
			JSONSchema struct {
				Name   string `json:"name"`
				Strict bool   `json:"strict"`
				Schema schema `json:"schema"`
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	switch refused, format := decode(r, &body), &body.ResponseFormat; {
	case refused != nil:
		return Request{}, refused
	case body.MaxCompletionTokens < 1:
		return Request{}, badRequest("this fake takes no call without max_completion_tokens")
	case len(body.Messages) != 2 || body.Messages[0].Role != "system" || body.Messages[1].Role != "user":
		return Request{}, badRequest("this fake takes one system message and one user message")
	case format.Type != "json_schema" || !format.JSONSchema.Strict:
		return Request{}, badRequest("response_format must be a strict json_schema")
	case !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(format.JSONSchema.Name):
		return Request{}, badRequest("response_format.json_schema.name is not valid")
	}
	return body.ResponseFormat.JSONSchema.Schema.request(body.Model, body.Messages[0].Content, body.Messages[1].Content)
}

func (openAIAPI) reply(request Request, r Reply) string {
	finish, content, refused := cmp.Or(r.Stop, "stop"), quote(r.Text), "null"
	if r.Refused {
		content, refused = "null", `"I can't help with that."`
	} else if r.Cut {
		finish = "length"
	}
	usage := ""
	if all, cached := r.Usage.count(request); !r.Usage.Missing {
		if r.Usage.CachedApart {
			all -= cached
		}
		usage = fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":30,"total_tokens":%d}`,
			all, cached, all+30)
	}
	return fmt.Sprintf(`{"id":"chatcmpl-01","object":"chat.completion","created":1,"model":%q,"choices":[{"index":0,`+
		`"message":{"role":"assistant","content":%s,"refusal":%s},"logprobs":null,"finish_reason":%q}]%s}`, Name, content, refused, finish, usage)
}

func (openAIAPI) failure(r refusal) string {
	kind := "invalid_request_error"
	if r.status >= 500 {
		kind = "server_error"
	}
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":null}}`, quote(r.message), kind)
}
