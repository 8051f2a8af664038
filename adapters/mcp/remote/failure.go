package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	maxRefusalBytes = 64 << 10
	maxQuoteBytes   = 300

	checkURL = "Check that --url is its MCP endpoint, which often ends in /mcp."
)

// Fate is how far a message got.
type Fate int

// The fates of a message that failed.
const (
	// Unknown means that the server may have acted on it.
	Unknown Fate = iota
	// Refused means that it was sent, and that the server says it did not take it.
	Refused
	// Unsent means that the server did not get it, or only in a session that it had ended.
	Unsent
)

// Failure says why a message got no reply.
type Failure struct {
	// Reason names the cause and the fix in whole sentences. It holds no secret.
	Reason string
	Fate   Fate
	// Canceled is set if the client wants no reply any more.
	Canceled bool

	sessionEnded bool
	// general marks a refusal that any other message would meet too.
	general bool
	// maybeOlder marks the statuses with which a server of HTTP+SSE answers a POST to its stream.
	maybeOlder bool
}

// failure names the server by its host alone, since the rest of a URL can hold a token.
func (s *Server) failure(fate Fate, format string, args ...any) *Failure {
	return &Failure{Reason: "The MCP server at " + action.ServerAt(s.config.URL) + " " + fmt.Sprintf(format, args...), Fate: fate}
}

func (s *Server) unreachable(ctx context.Context, err error) *Failure {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if ctx.Err() != nil {
		return s.failure(Unsent, "was not reached in time. Check --url, and that the server is up.")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return s.failure(Unsent, "can't be verified (%s). If it has a private CA, name that CA's file in SSL_CERT_FILE.", s.quote(err.Error()))
	}
	return s.failure(Unsent, "can't be reached (%s). Check --url, and that the server is up.", s.quote(err.Error()))
}

func (s *Server) brokeOff(ctx context.Context) *Failure {
	switch {
	case s.ctx.Err() != nil:
		return s.failure(Unknown, "had not replied when the wrapper closed.")
	case ctx.Err() != nil:
		return s.failure(Unknown, "did not reply in time. Check that it is up.")
	}
	return s.failure(Unknown, "closed the connection without a reply. Check that it is up.")
}

func (s *Server) tooLarge() *Failure {
	return s.failure(Unknown, "sent a message of over %d MiB. Ask it for less at a time.", maxMessageBytes>>20)
}

func (s *Server) notMCP(response *http.Response) *Failure {
	what, page := "no MCP reply", mediaType(response) == typePage
	if page {
		what = "a web page, which may be a sign-in page"
	}
	failure := s.failure(Unknown, "answered %d with %s. %s", response.StatusCode, what, checkURL)
	failure.general = page
	return failure
}

func (s *Server) sessionEnded(fate Fate) *Failure {
	failure := s.failure(fate, "has ended the session. Try again, which begins a new one.")
	failure.sessionEnded = true
	return failure
}

// refusal reads a response that is no success. It is nil if the client has been given the server's own error.
func (s *Server) refusal(m *outgoing, response *http.Response, older bool) *Failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // The status says enough.
	status, said := response.StatusCode, serverWords(response, body)
	inSession := response.Request.Header.Get(headerSession) != "" || older
	switch {
	// The specification says 404, but many servers follow their SDK's examples, which answer 400.
	case inSession && (status == http.StatusNotFound || status == http.StatusBadRequest && strings.Contains(strings.ToLower(said), "session")):
		return s.sessionEnded(Refused)
	case (status == http.StatusBadRequest || status == http.StatusNotFound) && s.passOn(m, body):
		return nil
	}
	fate, general, fix := Refused, true, checkURL
	switch {
	case status == http.StatusUnauthorized:
		fix = "Give the wrapper a token that the server accepts, as in --header 'Authorization: Bearer env:TOKEN'. It can't sign in with OAuth."
	case status == http.StatusForbidden:
		general, fix = false, "Check that the token in --header may do this."
	case status == http.StatusTooManyRequests:
		fix = "Try again later."
	case status == http.StatusRequestEntityTooLarge:
		general, fix = false, "Send less at a time."
	case status >= 500:
		fate, general, fix = Unknown, status >= http.StatusBadGateway, "Try again later, or ask whoever runs it."
	case status < 400:
		fate, fix = Unknown, s.redirectAdvice(response)
	default:
		general = false
	}
	if said != "" {
		said = ` ("` + s.quote(said) + `")`
	}
	failure := s.failure(fate, "answered %s%s. %s", strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))), said, fix)
	failure.general = general
	failure.maybeOlder = status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	return failure
}

func (s *Server) redirectAdvice(response *http.Response) string {
	to, err := response.Location()
	if err != nil {
		return "Check --url."
	}
	place := url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}
	return "The wrapper did not follow it to " + s.quote(place.String()) + ". If that is the server's address, put it in --url."
}

// serverWords finds the sentence in an error's body. A web page has none that is worth showing.
func serverWords(response *http.Response, body []byte) string {
	if mediaType(response) == typePage {
		return ""
	}
	if rpc.ObjectOf(body) == nil {
		return strings.TrimSpace(string(body))
	}
	for _, path := range [][]string{{"error", "message"}, {"error_description"}, {"message"}, {"detail"}, {"error"}} {
		if words := text(member(body, path...)); words != "" {
			return words
		}
	}
	return ""
}

// quote makes text from outside fit for an error of ours.
func (s *Server) quote(words string) string {
	return visible.Line(clip.Words(mask.Text(s.secrets.all.Text(words)), maxQuoteBytes))
}
