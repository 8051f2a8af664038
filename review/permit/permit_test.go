package permit_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/permit"
)

var (
	now    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	seed   = bytes.Repeat([]byte{1}, 32)
	deploy = action.Action{Kind: action.Shell, Command: "deploy"}
	claims = permit.Claims{
		ID: "r1", Issuer: "https://countersign.example.com", Agent: "hermes", Digest: permit.Digest("hermes", "laptop", "/srv", deploy),
		Device: "laptop", Workspace: "/srv", Approvers: []string{"ana", "bo"}, IssuedAt: now, ExpiresAt: now.Add(15 * time.Minute),
	}
	encode = base64.RawURLEncoding.EncodeToString
)

func sign(t *testing.T, seed []byte, c permit.Claims) string {
	t.Helper()
	token, err := permit.NewSigner(seed).Sign(c)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestAPermitVerifiesOfflineAndIsTheSameEachTime(t *testing.T) {
	token := sign(t, seed, claims)
	got, err := permit.Verify(token, permit.NewSigner(seed).JWKS(), "hermes", claims.Digest, claims.ExpiresAt.Add(-time.Nanosecond))
	if diff := cmp.Diff(claims, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if again := sign(t, seed, claims); again != token {
		t.Errorf("signed %s, then %s", token, again)
	}
}

func TestVerifyRefuses(t *testing.T) {
	token, jwks := sign(t, seed, claims), permit.NewSigner(seed).JWKS()
	parts, key := strings.Split(token, "."), ed25519.NewKeyFromSeed(seed)
	header, err := base64.RawURLEncoding.DecodeString(parts[0])
	if err != nil {
		t.Fatal(err)
	}
	reheaded := func(from, to string, sign func([]byte) []byte) string {
		signed := encode(bytes.Replace(header, []byte(from), []byte(to), 1)) + "." + parts[1]
		return signed + "." + encode(sign([]byte(signed)))
	}
	longer := claims
	longer.ExpiresAt = now.Add(time.Hour)
	for name, c := range map[string]struct {
		token, agent, digest string
		at                   time.Time
		want                 error
	}{
		"at its expiry":  {token, "hermes", claims.Digest, claims.ExpiresAt, permit.ErrExpired},
		"another agent":  {token, "zeus", claims.Digest, now, permit.ErrOtherAgent},
		"no agent":       {token, "", claims.Digest, now, permit.ErrOtherAgent},
		"another action": {token, "hermes", permit.Digest("hermes", "laptop", "/tmp", deploy), now, permit.ErrOtherAction},
		"no digest":      {token, "hermes", "", now, permit.ErrOtherAction},
		"another server": {sign(t, make([]byte, 32), claims), "hermes", claims.Digest, now, permit.ErrInvalid},
		"no token":       {"", "hermes", claims.Digest, now, permit.ErrInvalid},
		"changed claims": {parts[0] + "." + strings.Split(sign(t, seed, longer), ".")[1] + "." + parts[2], "hermes", claims.Digest, now, permit.ErrInvalid},
		"unsigned":       {reheaded("EdDSA", "none", func([]byte) []byte { return nil }), "hermes", claims.Digest, now, permit.ErrInvalid},
		"another type": {reheaded("countersign-permit+jwt", "JWT", func(b []byte) []byte { return ed25519.Sign(key, b) }),
			"hermes", claims.Digest, now, permit.ErrInvalid},
		"public key as an HMAC key": {reheaded("EdDSA", "HS256", func(b []byte) []byte {
			mac := hmac.New(sha256.New, key[32:])
			mac.Write(b)
			return mac.Sum(nil)
		}), "hermes", claims.Digest, now, permit.ErrInvalid},
	} {
		if got, err := permit.Verify(c.token, jwks, c.agent, c.digest, c.at); !errors.Is(err, c.want) || got.ID != "" {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, c.want)
		}
	}
	for _, keys := range []string{"", "<html>", `{"keys":[]}`} {
		if _, err := permit.Verify(token, []byte(keys), "hermes", claims.Digest, now); err == nil {
			t.Errorf("verified against the key set %q", keys)
		}
	}
}

func TestAnUnboundPermitIsNotSigned(t *testing.T) {
	if token, err := permit.NewSigner(seed).Sign(permit.Claims{Agent: "hermes", ExpiresAt: now}); err == nil {
		t.Errorf("signed %s", token)
	}
}

// The key and thumbprint of RFC 8037, appendix A.
func TestTheKeySetFollowsTheStandard(t *testing.T) {
	seed, err := base64.RawURLEncoding.DecodeString("nWGxne_9WmC6hEr0kuwsxERJ" + "xWl7MmkZcDusAxyuf2A")
	if err != nil {
		t.Fatal(err)
	}
	want := `{"keys":[{"kty":"OKP","crv":"Ed25519","alg":"EdDSA","use":"sig",` +
		`"kid":"kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]}`
	if got := string(permit.NewSigner(seed).JWKS()); got != want {
		t.Errorf("got %s", got)
	}
}

// Clients compute the digest themselves, so its input is part of the protocol.
func TestDigestIsStable(t *testing.T) {
	want := fmt.Sprintf("%x", sha256.Sum256([]byte("6:hermes6:laptop4:/srv5:shell7:command6:deploy")))
	if claims.Digest != want {
		t.Errorf("got %s, want %s", claims.Digest, want)
	}
}
