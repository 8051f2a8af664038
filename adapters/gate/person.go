package gate

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
)

// markHeader is on every request that leaves a gate. By it, a node knows an agent under whatever
// name, address or load balancer the node was reached.
const markHeader = "Countersign-Gate"

var errAsPerson = forbidden("An agent can't reach Countersign as a person: the gate passes no person's token, browser session or sign-in link, and no request for the web pages. Use the API with the agent's own key.")

// AgentsOnly keeps what came through a gate to the routes that serve agents. Every node needs it,
// with or without a gate of its own.
func AgentsOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, marked := r.Header[markHeader]; marked && (asPerson(r) || !servesAgents(r.URL.EscapedPath())) {
			errAsPerson.write(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func servesAgents(path string) bool {
	return strings.HasPrefix(path, "/api/") || slices.Contains([]string{"/mcp", "/healthz", "/readyz", "/.well-known/jwks.json"}, path)
}

// asPerson reports whether a request's address or headers hold a person's credential.
func asPerson(r *http.Request) bool {
	texts := []string{unescaped(r.URL.Path), unescaped(r.URL.RawQuery)}
	for _, values := range r.Header {
		texts = append(texts, values...)
	}
	for _, cookie := range r.Cookies() {
		decoded, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // What it could read is enough.
		texts = append(texts, string(decoded))
	}
	return slices.ContainsFunc(texts, identity.HoldsPersonCredential)
}
