package model

import (
	"cmp"
	"context"
	"strings"
)

const (
	anthropicURL     = "https://api.anthropic.com"
	anthropicVersion = "2026-10-21"
)

// anthropic speaks Anthropic's Messages API.
type anthropic struct {
	endpoint endpoint
	model    string
}

func connectAnthropic(c Config) provider {
	// Anthropic's base URLs come without the version, and OpenAI's with it. Either form is taken here.
	base := strings.TrimSuffix(strings.TrimRight(cmp.Or(c.URL, anthropicURL), "/"), "/v1")
	messages := newEndpoint(base+"/v1/messages", c.Key)
	messages.header.Set("Anthropic-Version", anthropicVersion)
	return anthropic{endpoint: messages, model: c.Name}
}

type anthropicRequest struct {
	Model        string             `json:"model"`
	MaxTokens    int                `json:"max_tokens"`
	System       []anthropicBlock   `json:"system"`
	Messages     []anthropicMessage `json:"messages"`
	OutputConfig struct {
		Format anthropicFormat `json:"format"`
	} `json:"output_config"`
}

type anthropicMessage struct {
	Role    string           `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type anthropicFormat struct {
	Type   string `json:"type"`
	Schema schema `json:"schema"`
}

type anthropicReply struct {
	Content    []anthropicBlock `json:"content"`
	StopReason string           `json:"stop_reason"`
	// The three counts don't overlap.
	Usage struct {
		Uncached     int `json:"input_tokens"`
		CacheRead    int `json:"cache_read_input_tokens"`
		CacheWritten int `json:"cache_creation_input_tokens"`
	} `json:"usage"`
}

func (a anthropic) complete(ctx context.Context, t task, data string) (completion, error) {
	request := anthropicRequest{
		Model: a.model, MaxTokens: maxOutputTokens,
		System:   []anthropicBlock{{Type: "text", Text: t.instructions}},
		Messages: []anthropicMessage{{Role: "user", Content: []anthropicBlock{{Type: "text", Text: data}}}},
	}
	request.OutputConfig.Format = anthropicFormat{Type: "json_schema", Schema: t.schema}
	var reply anthropicReply
	if err := a.endpoint.post(ctx, request, &reply); err != nil {
		return completion{}, err
	}
	switch reply.StopReason {
	case "end_turn":
	case "refusal":
		return completion{}, errRefused
	case "max_tokens", "model_context_window_exceeded":
		return completion{}, errCut
	default:
		return completion{}, errMalformed
	}
	var text strings.Builder
	for _, block := range reply.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	return completion{text: text.String(), promptTokens: reply.Usage.Uncached + reply.Usage.CacheRead + reply.Usage.CacheWritten}, nil
}
