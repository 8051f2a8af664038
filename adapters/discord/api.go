package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/delivery"
)

const (
	requestTimeout = 15 * time.Second
	uploadTimeout  = 40 * time.Second
)

// api makes single attempts on Discord's REST API. It uses v10, where discordgo's typed calls use v9.
type api struct {
	base      string
	bot       *discordgo.Session
	anonymous *discordgo.Session // for URLs that hold an interaction's token
	transport *http.Transport
}

func newAPI(base, token string) *api {
	return &api{
		base:      base,
		bot:       newSession("Bot " + token),
		anonymous: newSession(""),
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute},
	}
}

// newSession turns off discordgo's own retries, which ignore contexts and can post twice, and its logging.
func newSession(authorization string) *discordgo.Session {
	session, _ := discordgo.New(authorization) // It never fails.
	session.ShouldRetryOnRateLimit = false
	session.MaxRestRetries = 0
	session.LogLevel = -1
	return session
}

type request struct {
	method    string
	path      []string
	query     url.Values
	body      json.RawMessage
	files     []*discordgo.File
	anonymous bool
}

func route(method string, path ...string) request { return request{method: method, path: path} }

func withBody[T any](r request, body T) request {
	r.body, _ = json.Marshal(body) // Bodies are plain structs of strings and numbers.
	return r
}

// fetch makes the request and decodes its answer.
func fetch[T any](ctx context.Context, a *api, r request) (T, error) {
	var answer T
	data, err := a.do(ctx, r)
	if err == nil && json.Unmarshal(data, &answer) != nil {
		err = &delivery.Failure{Problem: "Discord's answer could not be read.", Fix: "Check COUNTERSIGN_DISCORD_API_URL."}
	}
	return answer, err
}

// do returns a *refusal if Discord answered with an error. No error quotes the URL, which may hold a token.
func (a *api) do(ctx context.Context, r request) ([]byte, error) {
	contentType, body, timeout := "application/json", []byte(r.body), requestTimeout
	if len(r.files) > 0 {
		timeout = uploadTimeout
		var err error
		if contentType, body, err = discordgo.MultipartBodyWithJSON(r.body, r.files); err != nil {
			return nil, err
		}
	}
	session := a.bot
	if r.anonymous {
		session = a.anonymous
	}
	var response http.Response
	client := &http.Client{Timeout: timeout, Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		got, err := a.transport.RoundTrip(r)
		if err == nil {
			response.StatusCode, response.Header = got.StatusCode, got.Header
		}
		return got, err
	})}
	// A bucket of its own keeps discordgo from queueing the request or sleeping on it.
	bucket := discordgo.NewRatelimiter().LockBucket("")
	data, err := session.RequestWithLockedBucket(r.method, a.url(r), contentType, body, bucket, 0,
		discordgo.WithContext(ctx), discordgo.WithClient(client))
	switch {
	case err == nil:
		return data, nil
	case response.StatusCode >= http.StatusBadRequest:
		return nil, newRefusal(response.StatusCode, response.Header, data)
	}
	return nil, unreachable(err)
}

func (a *api) url(r request) string {
	address := a.base + "v10"
	for _, segment := range r.path {
		address += "/" + url.PathEscape(segment)
	}
	if r.query != nil {
		address += "?" + r.query.Encode()
	}
	return address
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func unreachable(err error) *delivery.Failure {
	var quoting *url.Error
	if errors.As(err, &quoting) {
		err = quoting.Err
	}
	return &delivery.Failure{Problem: fmt.Sprintf("Discord could not be reached: %.200s.", err.Error())}
}

// refusal is an error answer from Discord. Codes decide, since the docs don't pair them with statuses.
type refusal struct {
	Code       int             `json:"code"`
	Message    string          `json:"message"`
	Errors     json.RawMessage `json:"errors"`
	RetryAfter float64         `json:"retry_after"`
	Global     bool            `json:"global"`
	status     int
}

func newRefusal(status int, header http.Header, body []byte) *refusal {
	r := &refusal{status: status}
	if json.Unmarshal(body, r) != nil {
		// A page that is not JSON comes from Discord's edge, whose limits hold for the whole address.
		r.Message, r.Global = http.StatusText(status), true
	}
	if r.RetryAfter == 0 {
		r.RetryAfter, _ = strconv.ParseFloat(header.Get("Retry-After"), 64) // Zero leaves the wait to the backoff.
	}
	return r
}

func (r *refusal) Error() string {
	return fmt.Sprintf("Discord answered %d (code %d): %.300s.", r.status, r.Code, r.Message+string(r.Errors))
}

// refusedWith reports whether Discord answered with one of these codes.
func refusedWith(err error, codes ...int) bool {
	var r *refusal
	return errors.As(err, &r) && slices.Contains(codes, r.Code)
}
