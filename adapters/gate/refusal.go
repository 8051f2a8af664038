package gate

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/adapters/scrub"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
)

// The codes that only the gate gives.
const (
	codePending  refuse.Code = "PENDING"
	codeDenied   refuse.Code = "DENIED"
	codeUpstream refuse.Code = "UPSTREAM_FAILED"
)

// refusal is a reply of the gate's own, as an RFC 9457 problem document.
type refusal struct {
	Title  string      `json:"title"`
	Status int         `json:"status"`
	Code   refuse.Code `json:"code"`
	// Verdict tells the kinds of DENIED apart. It is empty for a request that never met the rules.
	Verdict  review.VerdictCode `json:"verdict,omitempty"`
	Detail   string             `json:"detail"`
	Rule     string             `json:"rule,omitempty"`
	ReviewID string             `json:"review_id,omitempty"`
	URL      string             `json:"url,omitempty"`
}

func (f *refusal) Error() string { return f.Detail }

var (
	errNoKey = &refusal{Status: http.StatusProxyAuthRequired, Code: refuse.CodeUnauthorized,
		Detail: "Give an agent's key as the proxy password, as in http://SESSION:KEY@HOST:PORT. A person's token won't do. `countersign key create NAME` makes a key."}
	errAbandoned = &refusal{Status: http.StatusServiceUnavailable, Code: refuse.CodeUnavailable,
		Detail: "The connection ended as the approval came. Nothing was sent; the same request collects the approval."}
	errStopping = &refusal{Status: http.StatusServiceUnavailable, Code: refuse.CodeUnavailable,
		Detail: "The gate is stopping. Nothing was sent; try again shortly."}
)

func malformed(format string, args ...any) *refusal {
	return &refusal{Status: http.StatusBadRequest, Code: refuse.CodeInvalidRequest, Detail: fmt.Sprintf(format, args...)}
}

func forbidden(detail string) *refusal {
	return &refusal{Status: http.StatusForbidden, Code: refuse.CodeNotEligible, Detail: detail}
}

func misdirected(what, host string) *refusal {
	return forbidden(fmt.Sprintf("This tunnel was opened to %s, but %s names another. Open a tunnel for each host.", host, what))
}

// unreachable says whether the request can have arrived, which decides whether to send it again.
func unreachable(err error, approved bool) *refusal {
	what, advice := fmt.Sprintf("The upstream server gave no reply (%v).", err), "The request may have arrived: check before you send it again."
	if errors.Is(err, scrub.ErrWithheld) {
		what, advice = fmt.Sprintf("The request reached the upstream server, but %v.", err), "Check before you send it again."
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if op, ok := errors.AsType[*net.OpError](err); untrusted || ok && op.Op == "dial" {
		advice = "Nothing was sent."
	}
	if approved {
		advice += " The approval is used up, so another try asks again."
	}
	return &refusal{Status: http.StatusBadGateway, Code: codeUpstream, Detail: what + " " + advice}
}

func (g *Gate) notAllowed(v review.Verdict) *refusal {
	verdict := client.Verdict{Code: string(v.Code), Reason: v.Reason}
	f := &refusal{
		Status: http.StatusForbidden, Code: codeDenied, Verdict: v.Code, Detail: "Nothing was sent. " + verdict.Denial(),
		Rule: v.Rule, ReviewID: v.ReviewID,
	}
	if v.ReviewID != "" {
		f.URL = g.engine.URLs().Review(v.ReviewID)
	}
	if v.Decision == review.Pending {
		f.Code, f.Detail = codePending, "This request is held for approval: try again once approved, with the very same request. Nothing was sent. "+v.Reason
	}
	return f
}

func (g *Gate) refuse(w http.ResponseWriter, r *http.Request, err error) {
	g.explain(r, err).write(w, r)
}

// explain turns any error into what the agent may see.
func (g *Gate) explain(r *http.Request, err error) *refusal {
	if own, ok := errors.AsType[*refusal](err); ok {
		return own
	}
	cause := refuse.From(err)
	f := &refusal{Status: http.StatusBadRequest, Code: cause.Code, Detail: cause.Detail}
	switch cause.Code {
	case refuse.CodeUnauthorized:
		f.Status, f.Detail = http.StatusProxyAuthRequired, "The proxy password is no valid agent's key. "+f.Detail
	case refuse.CodeNotEligible, refuse.CodeFeatureNotAvailable:
		f.Status = http.StatusForbidden
	case refuse.CodeTooLarge:
		f.Status = http.StatusRequestEntityTooLarge
	case refuse.CodeRateLimited:
		f.Status = http.StatusTooManyRequests
	case refuse.CodeUnavailable:
		if f.Status = http.StatusServiceUnavailable; r.Context().Err() == nil {
			g.log.Error("the gate could not decide a request, and refused it", "error", err)
		}
	default:
	}
	return f
}

func (f *refusal) write(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		// Else net/http would first wait for the rest of the body, from a stranger too.
		w.Header().Set("Connection", "close")
	}
	var body bytes.Buffer
	// git shows a refusal only if it is plain text.
	if strings.HasPrefix(r.UserAgent(), "git/") {
		f.setHeaders(w.Header(), "text/plain; charset=utf-8")
		body.WriteString(f.text() + "\n")
	} else {
		f.setHeaders(w.Header(), "application/problem+json")
		document := *f
		document.Title = http.StatusText(f.Status)
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(document) // It is plain data.
	}
	// With a length, the reply is whole while the gate still waits for the request's end.
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(f.Status)
	_, _ = body.WriteTo(w) // Only a client that has left can make this fail.
}

// text is fit for a terminal.
func (f *refusal) text() string { return "Countersign: " + visible.Text(f.Detail) }

func (f *refusal) setHeaders(header http.Header, contentType string) {
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Countersign-Code", string(f.Code))
	if f.Verdict != "" {
		header.Set("Countersign-Verdict", string(f.Verdict))
	}
	if f.URL != "" {
		header.Set("Countersign-Review", f.URL)
	}
	switch f.Status {
	case http.StatusProxyAuthRequired:
		header.Set("Proxy-Authenticate", `Basic realm="countersign"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
}
