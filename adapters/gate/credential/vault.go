package credential

import (
	"errors"
	"net"
	"net/http"
	"slices"

	"github.com/countersign-bot/countersign/adapters/scrub"
)

// Vault is the credentials of one gate. The zero value has none.
type Vault struct {
	all []Credential
	// secrets are by host name alone, since a host may show on any port what it was sent on one.
	secrets map[string]*scrub.Secrets
}

// Open fails unless every credential can be read now.
func Open(credentials []Credential) (*Vault, error) {
	v := &Vault{all: credentials, secrets: map[string]*scrub.Secrets{}}
	var failures error
	for _, c := range credentials {
		for _, host := range c.hostNames() {
			if v.secrets[host] == nil {
				v.secrets[host] = &scrub.Secrets{}
			}
		}
		_, err := v.read(c)
		failures = errors.Join(failures, err)
	}
	return v, failures
}

func (c Credential) hostNames() []string {
	names := make([]string, len(c.Hosts))
	for i, host := range c.Hosts {
		names[i], _, _ = net.SplitHostPort(host)
	}
	return names
}

// read is the only way to a value, so that none is sent before replies are searched for it.
func (v *Vault) read(c Credential) (string, error) {
	value, err := c.Value()
	if err != nil {
		return "", err
	}
	for _, host := range c.hostNames() {
		v.secrets[host].Add(c.Name, value)
	}
	return value, nil
}

// All lists the credentials.
func (v *Vault) All() []Credential { return v.all }

// Guard returns next, behind a scrubber if the host has a credential.
func (v *Vault) Guard(host string, next http.RoundTripper) http.RoundTripper {
	secrets := v.secrets[host]
	if secrets == nil {
		return next
	}
	for _, c := range v.all {
		if slices.Contains(c.hostNames(), host) {
			_, _ = v.read(c) // Another node may have sent a new value already. If it can't be read, the old ones still count.
		}
	}
	return scrub.Transport{Next: next, Secrets: secrets}
}
