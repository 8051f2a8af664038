package action

import (
	"net/url"
	"strings"
)

// ServerAt names the MCP server at a URL by its host, with the port unless that is the scheme's own.
// Neither an agent nor the server can choose that name.
func ServerAt(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	switch port := strings.TrimLeft(u.Port(), "0"); {
	case port == "", port == "80" && u.Scheme == "http", port == "443" && u.Scheme == "https":
		return host
	default:
		return host + ":" + port
	}
}
