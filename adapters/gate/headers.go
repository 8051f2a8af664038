package gate

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ourPrefix starts the headers that the gate writes. Neither an agent nor an upstream can send them.
const ourPrefix = "countersign-"

func ours(name string) bool { return strings.HasPrefix(strings.ToLower(name), ourPrefix) }

// hopByHop headers describe the way to the gate, and end there.
var hopByHop = []string{
	"connection", "content-length", "expect", "http2-settings", "keep-alive", "proxy-authenticate",
	"proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
}

// volatile headers change with each retry. They go upstream, but are no part of the action.
// docs/gate.md lists them, and a test keeps the two alike.
var volatile = []string{
	"date", "x-date", "x-amz-date", "x-ms-date", "x-goog-date", "x-timestamp",
	"traceparent", "tracestate", "baggage", "b3", "x-b3-traceid", "x-b3-spanid", "x-b3-parentspanid", "x-b3-sampled",
	"sentry-trace", "uber-trace-id", "x-amzn-trace-id", "x-cloud-trace-context",
	"x-datadog-trace-id", "x-datadog-parent-id", "x-datadog-sampling-priority", "x-datadog-tags",
	"request-id", "x-request-id", "x-correlation-id", "x-client-request-id", "x-ms-client-request-id",
	"idempotency-key", "x-idempotency-key", "amz-sdk-invocation-id", "amz-sdk-request",
	"x-stainless-retry-count", "x-stripe-client-telemetry",
	"signature", "signature-input", "x-signature", "x-nonce", "dpop", "sec-websocket-key",
}

// endToEnd is the header that goes upstream. Repeated lines are joined, as people are shown them.
func endToEnd(sent http.Header) http.Header {
	named := tokens(sent, "Connection")
	header := make(http.Header, len(sent)+1)
	for name, values := range sent {
		lower, separator := strings.ToLower(name), ", "
		if lower == "cookie" {
			separator = "; "
		}
		if !slices.Contains(hopByHop, lower) && !named[lower] && !ours(lower) {
			header[name] = []string{strings.Join(values, separator)}
		}
	}
	return header
}

func tokens(header http.Header, name string) map[string]bool {
	set := map[string]bool{}
	for token := range strings.FieldsFuncSeq(strings.Join(header[name], ","), func(r rune) bool { return r == ',' || r <= ' ' }) {
		set[strings.ToLower(token)] = true
	}
	return set
}

// steadyHeaders are those that make an action what it is, by their lower-case names.
func steadyHeaders(header http.Header) map[string]string {
	steady := make(map[string]string, len(header))
	for name, values := range header {
		if name = strings.ToLower(name); name == "authorization" {
			steady[name] = unsigned(values[0])
		} else if !slices.Contains(volatile, name) {
			steady[name] = values[0]
		}
	}
	return steady
}

var (
	awsSignature   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/\d{8}\b|,? *Signature=[0-9a-f]+$`) })
	oauthSignature = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\boauth_(nonce|timestamp|signature)="[^"]*",? *`) })
)

// unsigned keeps who signs, so that an approval for one account can't be spent as another.
func unsigned(authorization string) string {
	switch {
	case strings.HasPrefix(authorization, "AWS4-"):
		return awsSignature().ReplaceAllString(authorization, "")
	case strings.HasPrefix(authorization, "OAuth "):
		return oauthSignature().ReplaceAllString(authorization, "")
	}
	return authorization
}
