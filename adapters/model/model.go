// Package model asks a language model for Auto Review's opinion and for "Why the agent asks",
// through Anthropic's Messages API or OpenAI's Chat Completions API.
package model

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
)

const (
	// maxOutputTokens leaves room for the thinking that many models do before they reply.
	maxOutputTokens  = 4096
	maxSentenceRunes = 400
)

// Config holds the MODEL_ settings.
type Config struct {
	// Provider is "anthropic" or "openai".
	Provider, Name string
	// URL is empty for the provider's own service. A server of one's own may need no Key.
	URL, Key string
}

// Model implements review.Assessor and review.Explainer. It makes one attempt per call, until the caller's deadline.
type Model struct {
	provider provider
	key      string
}

// provider is one API's wire format.
type provider interface {
	// complete fails unless the model's reply ended normally.
	complete(ctx context.Context, t task, data string) (completion, error)
}

type completion struct {
	text string
	// promptTokens is how much of the prompt the server says that it read, cached or not.
	promptTokens int
}

// New checks the settings, without a call to the provider. Its errors name the one that is wrong.
func New(c Config) (*Model, error) {
	c.Name, c.URL, c.Key = strings.TrimSpace(c.Name), strings.TrimSpace(c.URL), strings.TrimSpace(c.Key)
	connect, known := map[string]func(Config) provider{
		"anthropic": connectAnthropic, "openai": connectOpenAI,
	}[strings.ToLower(strings.TrimSpace(c.Provider))]
	u, err := url.Parse(c.URL)
	switch {
	case !known:
		return nil, errors.New("COUNTERSIGN_MODEL_PROVIDER must be anthropic, or openai for any OpenAI-compatible server")
	case c.Name == "":
		return nil, errors.New("COUNTERSIGN_MODEL_NAME is missing: set it to the model's ID, as the provider spells it")
	case c.URL == "" && c.Key == "":
		return nil, errors.New("COUNTERSIGN_MODEL_KEY is missing: set it to the provider's API key, or set COUNTERSIGN_MODEL_URL to a server that needs none")
	case c.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(c.URL, "?#")):
		return nil, errors.New("COUNTERSIGN_MODEL_URL must be an http or https URL without a password or a query, such as http://localhost:11434/v1")
	}
	return &Model{key: c.Key, provider: connect(c)}, nil
}

// Assess has the model weigh one action. Anything but a whole, well-formed verdict is an error.
func (m *Model) Assess(ctx context.Context, c review.Case) (review.Assessment, error) {
	data, err := caseData(c)
	if err != nil {
		return review.Assessment{}, err
	}
	var reply struct {
		Explanation string `json:"explanation"`
		Verdict     string `json:"verdict"`
	}
	if err := m.ask(ctx, assessTask(), data, &reply); err != nil {
		return review.Assessment{}, err
	}
	// Constrained output does not always keep the letter case of a choice.
	verdict, explanation := strings.ToLower(reply.Verdict), m.sentence(reply.Explanation)
	if verdict != approve && verdict != handOver || explanation == "" {
		return review.Assessment{}, errMalformed
	}
	return review.Assessment{Approve: verdict == approve, Explanation: explanation}, nil
}

// Explain sums up the agent's own account of why it asks.
func (m *Model) Explain(ctx context.Context, account, actionSummary string) (string, error) {
	data, err := accountData(account, actionSummary)
	if err != nil {
		return "", err
	}
	var reply struct {
		Summary string `json:"summary"`
	}
	if err := m.ask(ctx, explainTask(), data, &reply); err != nil {
		return "", err
	}
	if summary := m.sentence(reply.Summary); summary != "" {
		return summary, nil
	}
	return "", errMalformed
}

var (
	errMalformed = errors.New("the model's reply was malformed")
	errRefused   = errors.New("the model refused to answer")
	errCut       = errors.New("the model's reply was cut short")
)

func (m *Model) ask(ctx context.Context, t task, data string, reply any) error {
	got, err := m.provider.complete(ctx, t, data)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("the model did not answer in time: %w", ctx.Err())
	case err != nil:
		return err
	}
	if err := checkRead(t.instructions+data, got.promptTokens); err != nil {
		return err
	}
	if json.Unmarshal([]byte(got.text), reply, json.RejectUnknownMembers(true)) != nil {
		return errMalformed
	}
	return nil
}

// sentence makes a model's words fit a card.
func (m *Model) sentence(text string) string {
	if m.key != "" {
		text = strings.ReplaceAll(text, m.key, mask.Mark)
	}
	return clip.Runes(mask.Text(strings.Join(strings.Fields(text), " ")), maxSentenceRunes)
}
