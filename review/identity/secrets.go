package identity

import (
	"crypto/rand"
	"encoding/base32"
	"regexp"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/countersign-bot/countersign/review/ledger"
)

// The prefixes by which people and secret scanners can recognise our credentials.
const (
	keyPrefix     = "csk_"
	tokenPrefix   = "csp_"
	linkPrefix    = "csl_"
	sessionPrefix = "css_"
)

// newSecret makes a key or token, and the hash that is stored of it. It is random enough to need no keyed
// hash, so keys and tokens outlive a change of the secret.
func newSecret(prefix string) (secret, hash string) {
	secret = prefix + strings.ToLower(rand.Text() + rand.Text())[:40]
	return secret, ledger.Digest(secret)
}

var personCredential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?:" + tokenPrefix + "|" + linkPrefix + "|" + sessionPrefix + ")[a-z2-7]{40}")
})

// HoldsPersonCredential reports whether text holds what looks like a person's token, sign-in link or browser session.
func HoldsPersonCredential(text string) bool { return personCredential().MatchString(text) }

var agentKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(keyPrefix + "[a-z2-7]{40}") })

// AgentKeysIn lists what looks like an agent's key in text.
func AgentKeysIn(text string) []string { return agentKey().FindAllString(text, -1) }

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// NewID makes an ID that sorts by the time of its making.
func NewID(prefix string) string {
	id := uuid.Must(uuid.NewV7())
	return prefix + "_" + idEncoding.EncodeToString(id[:])
}
