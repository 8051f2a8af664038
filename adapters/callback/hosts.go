package callback

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// origin is a receiver. Its port counts, or allowing one service would open all others on that machine.
type origin struct{ scheme, host, port string }

func originOf(u *url.URL) (origin, bool) {
	port, known := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	// Unicode case folding could make a host equal to one that DNS tells apart from it.
	plain := !strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' || r == '*' })
	o := origin{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port)}
	return o, known && plain && o.host != "" && u.User == nil
}

func (o origin) loopback() bool {
	address, err := netip.ParseAddr(o.host)
	return o.host == "localhost" || err == nil && address.IsLoopback()
}

// Hosts are the receivers that the operator allows. The zero value allows none.
type Hosts struct{ allowed map[origin]bool }

// ParseHosts reads the entries of CALLBACK_HOSTS: HOST, HOST:PORT or http://HOST:PORT.
func ParseHosts(hosts []string) (Hosts, error) {
	allowed := map[origin]bool{}
	for i, entry := range hosts {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		schemes := []string{""}
		if !strings.Contains(entry, "://") {
			schemes = []string{"https://", "http://"}
		}
		for _, scheme := range schemes {
			o, ok := parseEntry(scheme + entry)
			if !ok {
				return Hosts{}, fmt.Errorf("COUNTERSIGN_CALLBACK_HOSTS: entry %d is not a host: write hooks.example.com, hooks.example.com:8443 "+
					"or http://ci.internal:8080, without a path, a user or a wildcard", i+1)
			}
			// Plain HTTP beyond this machine has to be asked for.
			if scheme != "http://" || o.loopback() {
				allowed[o] = true
			}
		}
	}
	return Hosts{allowed}, nil
}

func parseEntry(entry string) (origin, bool) {
	u, err := url.Parse(entry)
	if err != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return origin{}, false
	}
	return originOf(u)
}

// Check says why callbacks can't go to an address.
func (h Hosts) Check(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return errors.New("it is not a URL: give one such as https://hooks.example.com/countersign")
	}
	o, ok := originOf(u)
	if !ok {
		return errors.New("it must be an http or https URL with an ASCII host, and no user or password")
	}
	if !h.allowed[o] {
		return fmt.Errorf("its host is not allowed: ask the operator to add %s://%s to COUNTERSIGN_CALLBACK_HOSTS",
			o.scheme, net.JoinHostPort(o.host, o.port))
	}
	return nil
}
