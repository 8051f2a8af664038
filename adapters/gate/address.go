package gate

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// origin is where a request goes, in the one spelling that is checked, shown and dialled.
type origin struct{ scheme, host, port string }

func defaultPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	}
	return ""
}

// parseOrigin reads HOST or HOST:PORT. With no scheme, the port is required.
func parseOrigin(scheme, hostPort string) (origin, error) {
	bad := malformed("The target is not HOST:PORT with a plain host name or address. Write an international name in its xn-- form.")
	u, err := url.Parse("//" + hostPort)
	if err != nil || u.Host != hostPort {
		return origin{}, bad
	}
	host := place.Host(u.Host)
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort(scheme)), 10, 16)
	if _, notAddress := netip.ParseAddr(host); err != nil || port == 0 || notAddress != nil && !plainName(host) {
		return origin{}, bad
	}
	return origin{scheme, host, strconv.FormatUint(port, 10)}, nil
}

func plainName(host string) bool {
	const longest = 253
	return host != "" && len(host) <= longest && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "" && !strings.Contains("."+host, "..")
}

func (o origin) url() *url.URL {
	return &url.URL{Scheme: o.scheme, Host: strings.TrimSuffix(net.JoinHostPort(o.host, o.port), ":"+defaultPort(o.scheme))}
}

// destinationOf gives a tunnel's origin even with an error, so that the refusal can be recorded.
func destinationOf(r *http.Request, t *tunnel) (origin, error) {
	// For a whole URL, net/http takes Host from it and drops the header.
	if t == nil {
		scheme := r.URL.Scheme
		if opensSocket(r) && (scheme == "ws" || scheme == "wss") {
			scheme = strings.Replace(scheme, "ws", "http", 1)
		}
		if defaultPort(scheme) == "" {
			return origin{}, malformed("The gate carries http, https and WebSockets alone.")
		}
		return parseOrigin(scheme, r.Host)
	}
	if named, err := parseOrigin(cmp.Or(r.URL.Scheme, t.to.scheme), r.Host); err != nil || named != t.to {
		return t.to, misdirected("the Host header", t.to.url().Host)
	}
	return t.to, nil
}

// targetOf is the URL that the rules see and that goes upstream.
func targetOf(r *http.Request, to origin) (*url.URL, error) {
	u := to.url()
	u.Path, u.RawPath, u.RawQuery, u.ForceQuery = cmp.Or(r.URL.Path, "/"), r.URL.RawPath, r.URL.RawQuery, r.URL.ForceQuery
	switch {
	case r.Method == http.MethodConnect || r.Method != strings.ToUpper(r.Method):
		return nil, malformed("The method must be in capitals, and a tunnel can't hold another.")
	case r.URL.User != nil || r.URL.Opaque != "" || u.Path[0] != '/' || strings.Contains(r.RequestURI, "#"):
		return nil, malformed("The URL must be a path and a query, with no user name or fragment. Put credentials in a header.")
	case climbs(u.Path):
		return nil, malformed(`The path holds a "." or ".." segment or a NUL, plain or encoded, and servers differ on what that means. Send the path that you mean.`)
	}
	return u, nil
}

// climbs reports whether any server could take a path to lead elsewhere than its segments say.
func climbs(path string) bool {
	path = unescaped(path)
	for segment := range strings.SplitSeq(strings.ReplaceAll(path, `\`, "/"), "/") {
		name, _, _ := strings.Cut(segment, ";")
		if name = strings.TrimSpace(name); name == "." || name == ".." {
			return true
		}
	}
	return strings.ContainsRune(path, 0)
}

// unescaped undoes as many layers of percent-encoding as a chain of servers might.
func unescaped(text string) string {
	for range 3 {
		if decoded, err := url.PathUnescape(text); err == nil {
			text = decoded
		}
	}
	return text
}
