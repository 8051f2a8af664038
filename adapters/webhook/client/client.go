// Package client calls a Countersign server over HTTP. Its types are the API's wire format:
// the server describes the same ones in its OpenAPI document.
//
// It has a call for what agents and approvers do. Managing people is left to the HTTP API.
//
// A refusal by the server is a *Problem. Any error means "not approved".
//
// Later versions only add: fields, calls, and values of the string enumerations. So name the fields
// in struct literals, and take a status, outcome or decision that you don't know as "not approved".
package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// DefaultURL is where a server with no settings listens.
const DefaultURL = "http://127.0.0.1:8484"

const (
	// replyTimeout is how long a reply may take, beyond any wait that was asked for.
	replyTimeout  = 30 * time.Second
	maxReplyBytes = 256 << 20
)

// Client calls one server as one agent or person. Set its fields before the first call;
// it is then safe for concurrent use.
type Client struct {
	// HTTP sends the requests. It needs no Timeout: one shorter than a wait cuts that wait short.
	HTTP *http.Client
	// OnRetry, if set, hears of each failure that a call is about to ride out.
	OnRetry func(error)
	// StateDir, if set, is a folder in which an approval that could not be given back is noted, so
	// that a retry from another process still collects it.
	StateDir string

	base, secret string
	// owed holds the idempotency keys that are yet to be given back.
	owed sync.Map
}

// New returns a client for the server at baseURL. The secret is an agent's key or a person's token.
func New(baseURL, secret string) *Client {
	return &Client{
		// A followed redirect would turn a POST into a GET.
		HTTP:   &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		base:   strings.TrimRight(strings.TrimSpace(baseURL), "/"),
		secret: strings.TrimSpace(secret),
	}
}

type request struct {
	method, path   string
	query          url.Values
	body           any
	idempotencyKey string
	wait           time.Duration
	// session is the one that waits.
	session string
	// unanswered, if not nil, is set once an attempt has ended that the server may have carried out.
	unanswered *bool
}

// v1 joins a path under /api/v1 from segments that may hold any text.
func v1(segments ...string) string {
	path := "/api/v1"
	for _, segment := range segments {
		escaped := url.PathEscape(segment)
		if segment == "." || segment == ".." {
			escaped = strings.Repeat("%2E", len(segment))
		}
		path += "/" + escaped
	}
	return path
}

// params makes a query of name and value pairs, without the empty ones.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (*T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

func post[T any](ctx context.Context, c *Client, path string, body any) (*T, error) {
	return call[T](ctx, c, request{method: http.MethodPost, path: path, body: body})
}

// call makes one attempt.
func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	reply := new(T)
	body, err := c.send(ctx, r)
	if err == nil {
		if err = decode(body, reply); err == nil {
			return reply, nil
		}
	}
	if r.unanswered != nil && (body != nil || inDoubt(err)) {
		*r.unanswered = true
	}
	return nil, err
}

func decode[T any](body []byte, reply *T) error {
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("the reply is not Countersign's, so check the server's URL: %w", err)
	}
	return nil
}

func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.wait+replyTimeout)
	defer cancel()
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, &ConnectionError{Err: err}
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return nil, &ConnectionError{Err: err}
	}
	if resp.StatusCode < 200 || resp.StatusCode > 299 {
		return nil, readProblem(resp, body)
	}
	return body, nil
}

func (c *Client) build(ctx context.Context, r request) (*http.Request, error) {
	var body []byte
	if r.body != nil {
		var err error
		// Unlike encoding/json, this refuses invalid UTF-8 instead of sending other text for approval.
		if body, err = json.Marshal(r.body, json.Deterministic(true)); err != nil {
			return nil, fmt.Errorf("the request can't be sent as JSON: %w", err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, fmt.Errorf("the server's URL is not valid: write it like %s", DefaultURL)
	}
	if r.wait > 0 {
		r.query = params("wait", r.wait.String())
	}
	req.URL.RawQuery = r.query.Encode()
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.secret != "" {
		req.Header.Set("Authorization", "Bearer "+c.secret)
	}
	if r.idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	if r.session != "" {
		req.Header.Set("Countersign-Session", r.session)
	}
	return req, nil
}
