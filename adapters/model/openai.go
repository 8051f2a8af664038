package model

import (
	"cmp"
	"context"
	"strings"
)

const openAIURL = "https://api.openai.com/v1"

// openAI speaks OpenAI's Chat Completions API, which Ollama and many other servers offer too.
type openAI struct {
	endpoint endpoint
	model    string
}

func connectOpenAI(c Config) provider {
	base := strings.TrimRight(cmp.Or(c.URL, openAIURL), "/")
	return openAI{endpoint: newEndpoint(base+"/chat/completions", c.Key), model: c.Name}
}

type openAIRequest struct {
	Model          string          `json:"model"`
	MaxTokens      int             `json:"max_completion_tokens"`
	Messages       []openAIMessage `json:"messages"`
	ResponseFormat openAIFormat    `json:"response_format"`
}

type openAIMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Refusal string `json:"refusal,omitempty"`
}

type openAIFormat struct {
	Type   string       `json:"type"`
	Schema openAISchema `json:"json_schema"`
}

type openAISchema struct {
	Name   string `json:"name"`
	Strict bool   `json:"strict"`
	Schema schema `json:"schema"`
}

type openAIReply struct {
	Choices []struct {
		Message      openAIMessage `json:"message"`
		FinishReason string        `json:"finish_reason"`
	} `json:"choices"`
	Usage openAIUsage `json:"usage"`
}

type openAIUsage struct {
	Prompt  int `json:"prompt_tokens"`
	Details struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// promptTokens includes the cached ones. OpenAI counts those in prompt_tokens, but a server that reports
// more cached tokens than that has left them out.
func (u openAIUsage) promptTokens() int {
	if u.Details.Cached > u.Prompt {
		return u.Prompt + u.Details.Cached
	}
	return u.Prompt
}

func (o openAI) complete(ctx context.Context, t task, data string) (completion, error) {
	request := openAIRequest{
		Model: o.model, MaxTokens: maxOutputTokens,
		Messages:       []openAIMessage{{Role: "system", Content: t.instructions}, {Role: "user", Content: data}},
		ResponseFormat: openAIFormat{Type: "json_schema", Schema: openAISchema{Name: t.name, Strict: true, Schema: t.schema}},
	}
	var reply openAIReply
	if err := o.endpoint.post(ctx, request, &reply); err != nil {
		return completion{}, err
	}
	if len(reply.Choices) != 1 {
		return completion{}, errMalformed
	}
	switch choice := reply.Choices[0]; {
	case choice.Message.Refusal != "", choice.FinishReason == "content_filter":
		return completion{}, errRefused
	case choice.FinishReason == "length":
		return completion{}, errCut
	case choice.FinishReason != "stop":
		return completion{}, errMalformed
	default:
		return completion{text: choice.Message.Content, promptTokens: reply.Usage.promptTokens()}, nil
	}
}
