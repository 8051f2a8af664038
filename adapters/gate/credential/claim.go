package credential

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Claim is the credentials that a request asks for and may have. It holds no value.
type Claim struct {
	slots []slot
}

// Names are sorted, and nil for a request with no placeholder.
func (c Claim) Names() []string {
	var names []string
	for _, s := range c.slots {
		names = append(names, s.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Claim finds the placeholders in a request's header, which has one value for each name. It refuses one that can't be honoured.
func (v *Vault) Claim(agent, method string, target *url.URL, header http.Header) (Claim, error) {
	var claim Claim
	for _, name := range slices.Sorted(maps.Keys(header)) {
		s, misplaced := findSlot(name, header[name][0])
		if misplaced && name == authorization {
			return Claim{}, refused("The Authorization header has a placeholder in a form that the gate does not fill in. " +
				"Send it once, in lower case: after Bearer or token, or as the password or user of Basic.")
		} else if s.name == "" {
			continue
		}
		if err := v.check(s, agent, target); err != nil {
			return Claim{}, err
		}
		claim.slots = append(claim.slots, s)
	}
	if claim.slots == nil {
		return claim, nil
	}
	return claim, checkRoute(method, target, header)
}

func (v *Vault) named(name string) (Credential, bool) {
	at := slices.IndexFunc(v.all, func(c Credential) bool { return c.Name == name })
	if at < 0 {
		return Credential{}, false
	}
	return v.all[at], true
}

func (v *Vault) check(s slot, agent string, target *url.URL) error {
	switch c, known := v.named(s.name); {
	case !known:
		return refused("The gate holds no credential by the name in the placeholder. Check its spelling, or ask the operator to set %sNAME.", SettingPrefix)
	case c.Agents != nil && !slices.Contains(c.Agents, agent):
		return refused("The credential %s is not for %s. The operator can add that name to its agents.", c.Name, agent)
	case target.Scheme != "https" || !c.goesTo(target):
		return refused("The credential %s goes only to %s. Leave its placeholder out of requests to any other address.", c.Name, c.Origins())
	case !slices.Contains(c.Headers, s.header):
		return refused("The credential %s goes only in the header %s, and its placeholder is in %.64s. Move it, or ask the operator to add that header to the credential's setting.",
			c.Name, strings.Join(c.Headers, " or "), s.header)
	}
	return nil
}

// Fill returns a copy of a header with the real values in it. The error is for the operator.
func (v *Vault) Fill(claim Claim, header http.Header) (http.Header, error) {
	if claim.slots == nil {
		return header, nil
	}
	filled := header.Clone()
	for _, s := range claim.slots {
		c, _ := v.named(s.name)
		value, err := v.read(c)
		if err != nil {
			return nil, err
		}
		filled.Set(s.header, s.filled(value))
	}
	return filled, nil
}

// Some servers, and the proxies before them, take another host or path from these headers.
var routeHeaders = []string{"forwarded", "x-forwarded-host", "x-forwarded-server", "x-host", "x-original-host", "x-http-host-override", "x-original-url", "x-rewrite-url"}

// checkRoute refuses a request that asks to be echoed, or to be passed on elsewhere.
func checkRoute(method string, target *url.URL, header http.Header) error {
	methods := append(target.Query()["_method"], method)
	for name, values := range header {
		if name = strings.ReplaceAll(strings.ToLower(name), "_", "-"); slices.Contains(routeHeaders, name) {
			return refused("The header %s could steer a credential to another server. Leave it out.", name)
		} else if facts.OverridesMethod(name) {
			methods = append(methods, values...)
		}
	}
	if all := strings.ToUpper(strings.Join(methods, " ")); strings.Contains(all, "TRACE") || strings.Contains(all, "TRACK") {
		return refused("TRACE and TRACK ask the server to echo the request, so they get no credential. Leave the placeholder out.")
	}
	return nil
}

func refused(format string, args ...any) error {
	return refuse.With(refuse.CodeNotEligible, "%s Nothing was sent.", fmt.Sprintf(format, args...))
}
