package review

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/google/uuid"
)

// MinSecretLength is the shortest secret allowed.
const MinSecretLength = 32

// The prefixes by which people and secret scanners can recognise our credentials.
const (
	keyPrefix     = "csk_"
	tokenPrefix   = "csp_"
	linkPrefix    = "csl_"
	sessionPrefix = "css_"
)

// keyring holds one key for each use of the secret.
type keyring struct {
	digest, audit, permitSeed, callback, gate []byte
	// check is stored, to tell whether a node has the same secret.
	check string
	// retired holds the digest keys of earlier secrets, newest first.
	retired []keyring
}

func deriveKeys(secret string) (keyring, error) {
	if utf8.RuneCountInString(secret) < MinSecretLength {
		return keyring{}, fmt.Errorf("the secret needs %d characters or more", MinSecretLength)
	}
	const size = 32
	all, err := hkdf.Key(sha256.New, []byte(secret), nil, "countersign keys v1", 6*size)
	if err != nil {
		return keyring{}, fmt.Errorf("derive keys: %w", err)
	}
	part := func(i int) []byte { return all[i*size : (i+1)*size] }
	return keyring{digest: part(0), audit: part(1), permitSeed: part(2), callback: part(3), check: hex.EncodeToString(part(4)), gate: part(5)}, nil
}

// GateSeed is what the gate makes its certificate authority from. It reveals no other key.
func (e *Engine) GateSeed() []byte { return e.keys.gate }

// hash is keyed, so that a secret inside the parts can't be guessed from the database.
func (k keyring) hash(parts ...string) string { return mac(k.digest, parts...) }

func mac(key []byte, parts ...string) string {
	h := hmac.New(sha256.New, key)
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func sha(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// newCredential makes a credential and its stored form. It is random enough to need no keyed
// hash, so keys and tokens outlive a change of the secret.
func newCredential(prefix string) (secret, hash string) {
	secret = prefix + strings.ToLower(rand.Text() + rand.Text())[:40]
	return secret, sha(secret)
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

// newID makes an ID that sorts by the time of its making.
func newID(prefix string) string {
	id := uuid.Must(uuid.NewV7())
	return prefix + "_" + idEncoding.EncodeToString(id[:])
}
