package mcp

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// checkOrigin refuses a request from another site's page, as MCP's Streamable HTTP transport demands.
// Programs send no Origin.
func checkOrigin(r *http.Request, publicURL string) *client.Problem {
	for _, origin := range r.Header.Values("Origin") {
		if !isOwnOrigin(origin, r.Host, publicURL) {
			return refusal(http.StatusForbidden, client.CodeNotEligible,
				"MCP takes no request from another site's page. Send no Origin header, or the one of COUNTERSIGN_PUBLIC_URL.")
		}
	}
	return nil
}

// isOwnOrigin believes the Host header only for a loopback address. After DNS rebinding, both headers name the foreign site.
func isOwnOrigin(origin, host, publicURL string) bool {
	from, err := url.Parse(origin)
	if err != nil || from.Host == "" || !strings.EqualFold(origin, from.Scheme+"://"+from.Host) {
		return false
	}
	if public, err := url.Parse(publicURL); err == nil && originOf(from) == originOf(public) {
		return true
	}
	address, _ := netip.ParseAddr(from.Hostname()) // A name gives the zero address, which is not loopback.
	return (address.IsLoopback() || from.Hostname() == "localhost") && strings.EqualFold(origin, "http://"+host)
}

func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
