package model

import (
	"context"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
)

// Both providers are reached through a service of their SDK, and not through its client:
// that would take keys, addresses and headers from the environment.

func connectAnthropic(c Config, client *http.Client) completer {
	options := []anthropicoption.RequestOption{
		anthropicoption.WithEnvironmentProduction(), anthropicoption.WithHTTPClient(client),
		anthropicoption.WithMaxRetries(0), anthropicoption.WithoutOpenTelemetry(),
	}
	if c.URL != "" {
		// This SDK adds the version itself, unlike OpenAI's.
		options = append(options, anthropicoption.WithBaseURL(strings.TrimSuffix(strings.TrimRight(c.URL, "/"), "/v1")))
	}
	if c.Key != "" {
		options = append(options, anthropicoption.WithAPIKey(c.Key))
	}
	messages := anthropic.NewMessageService(options...)
	return func(ctx context.Context, t task, data string) (completion, error) {
		var response *http.Response
		message, err := messages.New(ctx, anthropic.MessageNewParams{
			Model:        c.Name,
			MaxTokens:    maxOutputTokens,
			System:       []anthropic.TextBlockParam{{Text: t.instructions}},
			Messages:     []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(data))},
			OutputConfig: anthropic.OutputConfigParam{Format: anthropic.JSONOutputFormatParam{Schema: t.schema}},
		}, anthropicoption.WithResponseInto(&response))
		if err != nil || message == nil {
			return completion{}, callFailed(response, err)
		}
		text, err := anthropicText(message)
		// Here input_tokens leaves out what was read from the cache or written to it.
		usage := message.Usage
		return completion{text, int(usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens)}, err
	}
}

func anthropicText(message *anthropic.Message) (string, error) {
	switch message.StopReason {
	case anthropic.StopReasonEndTurn:
	case anthropic.StopReasonRefusal:
		return "", errRefused
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		return "", errCut
	default:
		return "", errMalformed
	}
	var text strings.Builder
	for _, block := range message.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	return text.String(), nil
}

func connectOpenAI(c Config, client *http.Client) completer {
	options := []openaioption.RequestOption{
		openaioption.WithEnvironmentProduction(), openaioption.WithHTTPClient(client), openaioption.WithMaxRetries(0),
	}
	if c.URL != "" {
		options = append(options, openaioption.WithBaseURL(c.URL))
	}
	if c.Key != "" {
		options = append(options, openaioption.WithAPIKey(c.Key))
	}
	completions := openai.NewChatCompletionService(options...)
	return func(ctx context.Context, t task, data string) (completion, error) {
		var response *http.Response
		reply, err := completions.New(ctx, openai.ChatCompletionNewParams{
			Model:               c.Name,
			MaxCompletionTokens: openai.Int(maxOutputTokens),
			Messages:            []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(t.instructions), openai.UserMessage(data)},
			ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &shared.ResponseFormatJSONSchemaParam{
				JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: t.name, Strict: openai.Bool(true), Schema: t.schema},
			}},
		}, openaioption.WithResponseInto(&response))
		if err != nil || reply == nil {
			return completion{}, callFailed(response, err)
		}
		text, err := openAIText(reply)
		// Here prompt_tokens includes the cached ones, unless a server reports more of those than in all.
		read, cached := reply.Usage.PromptTokens, reply.Usage.PromptTokensDetails.CachedTokens
		if cached > read {
			read += cached
		}
		return completion{text, int(read)}, err
	}
}

func openAIText(reply *openai.ChatCompletion) (string, error) {
	if len(reply.Choices) != 1 {
		return "", errMalformed
	}
	switch choice := reply.Choices[0]; {
	case choice.Message.Refusal != "", choice.FinishReason == "content_filter":
		return "", errRefused
	case choice.FinishReason == "length":
		return "", errCut
	case choice.FinishReason != "stop":
		return "", errMalformed
	default:
		return choice.Message.Content, nil
	}
}
