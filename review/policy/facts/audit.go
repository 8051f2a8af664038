package facts

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const (
	publicRegistries wordSet = "registry.npmjs.org registry.yarnpkg.com"

	bulkAudit = "/-/npm/v1/security/advisories/bulk"
	// treeAudits are the older endpoints, which pnpm and Yarn use, and npm falls back to.
	treeAudits wordSet = "/-/npm/v1/security/audits /-/npm/v1/security/audits/quick"
)

// IsAuditPath reports whether a URL's path is where some npm registry looks up advisories.
func IsAuditPath(path string) bool {
	at := strings.LastIndex(path, "/-/npm/")
	return at >= 0 && (path[at:] == bulkAudit || treeAudits.has(path[at:]))
}

// auditsPackages recognises the POST by which a package manager looks up advisories. It changes nothing,
// but it tells what the project depends on, so it is a read only where no stranger gets it.
func (f *Facts) auditsPackages(p *Part) bool {
	u, err := url.Parse(f.action.URL)
	body, isObject := f.document.value.(map[string]any)
	if err != nil || !isObject || u.RawQuery != "" || u.RawPath != "" || !slices.Equal(p.Methods, []string{"POST"}) || slices.ContainsFunc(p.Hosts, isStranger) {
		return false
	}
	if treeAudits.has(u.Path) {
		_, isTree := body["dependencies"].(map[string]any)
		return isTree
	}
	for _, value := range body {
		if _, isList := value.([]any); !isList {
			return false
		}
	}
	return u.Path == bulkAudit
}

func isStranger(host string) bool {
	address, _ := netip.ParseAddr(host) // A name is no loopback address.
	return !publicRegistries.has(host) && host != "localhost" && !address.IsLoopback()
}
