package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxReplyBytes = 1 << 20

// endpoint is the one URL of a provider that we post to.
type endpoint struct {
	url    string
	header http.Header
	client *http.Client
}

func newEndpoint(url, key string) endpoint {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"countersign"}}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	// A redirect would carry the key and the action to another host.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return endpoint{url: url, header: header, client: &http.Client{CheckRedirect: stay}}
}

// post makes one attempt. Its errors never repeat the URL or the provider's words, which can hold the key or the action.
func (e endpoint) post(ctx context.Context, body, reply any) error {
	data, err := json.Marshal(body, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("write the request for the model: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(data))
	if err != nil {
		return unreachable(err)
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the model provider answered with status %d: %s", response.StatusCode, adviceOn(response.StatusCode))
	}
	// Invalid UTF-8 is allowed, since a local model's reasoning may be cut off in the middle of a character.
	if json.UnmarshalRead(http.MaxBytesReader(nil, response.Body, maxReplyBytes), reply, jsontext.AllowInvalidUTF8(true)) != nil {
		return errMalformed
	}
	return nil
}

func unreachable(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("the model provider could not be reached: %w", err)
}

func adviceOn(status int) string {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "check COUNTERSIGN_MODEL_KEY"
	case status == http.StatusPaymentRequired:
		return "check the account's billing"
	case status == http.StatusNotFound, status/100 == 3:
		return "check COUNTERSIGN_MODEL_NAME and COUNTERSIGN_MODEL_URL"
	case status == http.StatusRequestEntityTooLarge:
		return "the request is larger than it takes"
	case status == http.StatusTooManyRequests:
		return "its rate limit or quota is used up"
	case status >= http.StatusInternalServerError:
		return "it is down or overloaded"
	}
	return "check that COUNTERSIGN_MODEL_NAME is a model with structured output"
}
