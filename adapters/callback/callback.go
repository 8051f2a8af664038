// Package callback posts a closed review to its callback URL, signed per Standard Webhooks.
package callback

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
)

const (
	attemptTimeout = 15 * time.Second
	maxRetryAfter  = time.Hour
	maxReplyBytes  = 64 << 10
)

// Sender implements delivery.Callbacks.
type Sender struct {
	hosts  Hosts
	key    []byte
	encode func(*review.Review) ([]byte, error)
	client *http.Client
}

// Secret writes a signing key as the receivers' libraries take it.
func Secret(key []byte) string { return "whsec_" + base64.StdEncoding.EncodeToString(key) }

// New returns a Sender that signs with key. Encode gives a review in the form that the API returns.
func New(hosts Hosts, key []byte, encode func(*review.Review) ([]byte, error)) *Sender {
	return &Sender{hosts: hosts, key: key, encode: encode, client: &http.Client{
		// A proxy or a redirect would carry the review to a host that nobody allowed.
		Transport:     &http.Transport{Proxy: nil, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxReplyBytes},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       attemptTimeout,
	}}
}

// event is the envelope that Standard Webhooks recommends.
type event struct {
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp"`
	Data      json.RawMessage `json:"data"`
}

// Send makes one attempt. A *delivery.Failure names the receiver's host and never its path or query.
func (s *Sender) Send(ctx context.Context, id string, r *review.Review) error {
	// The operator may have withdrawn the host since the review was opened.
	if err := s.hosts.Check(r.CallbackURL); err != nil {
		return &delivery.Failure{Problem: "The callback was not sent: " + err.Error() + ".", Lasting: true}
	}
	request, err := s.request(ctx, id, r)
	if err != nil {
		return fmt.Errorf("prepare the callback: %w", err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return unreachable(request.URL.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	// Reading the reply only serves to reuse the connection.
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes)
	if response.StatusCode/100 == 2 {
		return nil
	}
	return refused(request.URL.Host, response)
}

func (s *Sender) request(ctx context.Context, id string, r *review.Review) (*http.Request, error) {
	data, err := s.encode(r)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(event{Type: "review." + string(r.Status), Timestamp: r.ClosedAt.UTC(), Data: data})
	if err != nil {
		return nil, err
	}
	signer, err := webhooks.NewWebhookRaw(s.key)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.CallbackURL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Countersign")
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	return request, nil
}

func unreachable(host string, err error) *delivery.Failure {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	failure := &delivery.Failure{Problem: fmt.Sprintf("The callback did not reach %s: %v.", host, err)}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		failure.Lasting, failure.Fix = true, "Give the receiver a certificate that this server trusts."
	}
	return failure
}

func refused(host string, response *http.Response) *delivery.Failure {
	status := response.StatusCode
	failure := &delivery.Failure{Problem: fmt.Sprintf("%s answered the callback with status %d.", host, status)}
	switch {
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests:
		failure.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	case status/100 == 3:
		failure.Lasting, failure.Fix = true, "Redirects are not followed: give the final address as callback_url."
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		failure.Lasting, failure.Fix = true, "Check that the receiver verifies with this server's callback secret."
	default:
		failure.Lasting, failure.Fix = true, "Check that callback_url takes a POST and answers it with a 2xx status."
	}
	return failure
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}
