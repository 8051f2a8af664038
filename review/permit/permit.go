// Package permit signs and checks the proof that an action was approved: a JWT under an Ed25519 key.
// A signature can't make a permit single-use. The server hands each out once, and whoever
// accepts permits offline remembers their IDs until they expire.
package permit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/countersign-bot/countersign/review/action"
)

const tokenType = "countersign-permit+jwt"

// The reasons for which Verify refuses a permit.
var (
	ErrInvalid     = errors.New("the permit is not one that this server signed")
	ErrExpired     = errors.New("the permit has expired: submit the action again")
	ErrOtherAgent  = errors.New("the permit was given to another agent")
	ErrOtherAction = errors.New("the permit was given for another action, device or workspace")
)

// Digest names "the same action" of a valid action, as a SHA-256 in hex.
func Digest(agent, device, workspace string, a action.Action) string {
	scope := fmt.Appendf(nil, "%d:%s%d:%s%d:%s", len(agent), agent, len(device), device, len(workspace), workspace)
	sum := sha256.Sum256(append(scope, a.Canonical()...))
	return hex.EncodeToString(sum[:])
}

// Claims is what a permit says. Its times are kept to the second, rounded down.
type Claims struct {
	ID, Issuer, Agent, Digest, Device, Workspace string
	Approvers                                    []string
	IssuedAt, ExpiresAt                          time.Time
}

type payload struct {
	ID        string   `json:"jti"`
	Issuer    string   `json:"iss,omitempty"`
	Agent     string   `json:"sub"`
	Digest    string   `json:"digest"`
	Device    string   `json:"device,omitempty"`
	Workspace string   `json:"workspace,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	IssuedAt  int64    `json:"iat"`
	ExpiresAt int64    `json:"exp"`
}

// Signer makes permits. It is safe for concurrent use.
type Signer struct {
	key    ed25519.PrivateKey
	public string
	keyID  string
}

// NewSigner derives the key from a seed of 32 bytes, and panics at any other length.
func NewSigner(seed []byte) *Signer {
	key := ed25519.NewKeyFromSeed(seed)
	public := base64.RawURLEncoding.EncodeToString(key[ed25519.SeedSize:])
	// The key's ID is its RFC 7638 thumbprint.
	sum := sha256.Sum256(fmt.Appendf(nil, `{"crv":"Ed25519","kty":"OKP","x":%q}`, public))
	return &Signer{key: key, public: public, keyID: base64.RawURLEncoding.EncodeToString(sum[:])}
}

// Sign returns the same permit whenever it is given the same claims.
func (s *Signer) Sign(c Claims) (string, error) {
	if c.Agent == "" || c.Digest == "" || c.ExpiresAt.IsZero() {
		return "", errors.New("sign permit: it needs an agent, a digest and an expiry")
	}
	signer, err := jose.NewSigner(
		jose.SigningKey{Algorithm: jose.EdDSA, Key: jose.JSONWebKey{Key: s.key, KeyID: s.keyID}},
		(&jose.SignerOptions{}).WithType(tokenType))
	if err != nil {
		return "", fmt.Errorf("sign permit: %w", err)
	}
	return jwt.Signed(signer).Claims(payload{
		ID: c.ID, Issuer: c.Issuer, Agent: c.Agent, Digest: c.Digest, Device: c.Device, Workspace: c.Workspace,
		Approvers: c.Approvers, IssuedAt: c.IssuedAt.Unix(), ExpiresAt: c.ExpiresAt.Unix(),
	}).Serialize()
}

// JWKS returns the public key as a JSON Web Key Set.
func (s *Signer) JWKS() []byte {
	return fmt.Appendf(nil, `{"keys":[{"kty":"OKP","crv":"Ed25519","alg":"EdDSA","use":"sig","kid":%q,"x":%q}]}`, s.keyID, s.public)
}

// Verify checks, offline, that token lets this agent run the action with this digest now.
func Verify(token string, jwks []byte, agent, digest string, now time.Time) (Claims, error) {
	var keys jose.JSONWebKeySet
	if err := json.Unmarshal(jwks, &keys); err != nil {
		return Claims{}, fmt.Errorf("read the key set, which should be the server's /.well-known/jwks.json: %w", err)
	}
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return Claims{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	var p payload
	if err := parsed.Claims(keys, &p); err != nil {
		return Claims{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	switch {
	case parsed.Headers[0].ExtraHeaders[jose.HeaderType] != tokenType:
		return Claims{}, fmt.Errorf("%w: it is another type of token", ErrInvalid)
	case p.Agent != agent:
		return Claims{}, ErrOtherAgent
	case p.Digest != digest:
		return Claims{}, ErrOtherAction
	case !now.Before(time.Unix(p.ExpiresAt, 0)):
		return Claims{}, ErrExpired
	}
	return Claims{
		ID: p.ID, Issuer: p.Issuer, Agent: p.Agent, Digest: p.Digest, Device: p.Device, Workspace: p.Workspace,
		Approvers: p.Approvers, IssuedAt: time.Unix(p.IssuedAt, 0).UTC(), ExpiresAt: time.Unix(p.ExpiresAt, 0).UTC(),
	}, nil
}
