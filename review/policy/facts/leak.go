package facts

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/place"
)

var (
	percentEscapes = lazyPattern(`(%[0-9a-fA-F]{2})+`)
	awsKeyField    = lazyPattern(`(?i:[?&](X-Amz-Credential|AWSAccessKeyId)=)A[KS]IA[A-Z0-9]{16}`)
	signatureField = lazyPattern(`(?i)[?&](X-Amz-)?Signature=[^&]`)
	jwtField       = lazyPattern(`[?&](jwt|token)=eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+`)
)

// sendsToken flags text that leaves the machine with a well-known token in it: a URL, a search, a header.
func (p *Part) sendsToken(text string) {
	for word := range strings.FieldsSeq(text) {
		if p.Boundary == "" && holdsEncodedToken(withoutSignature(word)) {
			p.flag(privateSent)
		}
	}
}

// withoutSignature drops from a signed download link the fields that look like a token and belong
// there. The rest of the link is searched like any other.
func withoutSignature(address string) string {
	if !strings.Contains(address, "?") {
		return address
	}
	if signatureField().MatchString(address) {
		address = awsKeyField().ReplaceAllString(address, "&")
	}
	// Any JWT looks like any other, so it passes only to the hosts that sign their links with one.
	if u, err := url.Parse(address); err == nil {
		host := place.Host(u.Host)
		if strings.HasSuffix(host, ".githubusercontent.com") || strings.HasSuffix(host, ".supabase.co") && strings.HasPrefix(u.Path, "/storage/") {
			address = jwtField().ReplaceAllString(address, "&")
		}
	}
	return address
}

// holdsEncodedToken also looks beneath percent-encoding and base64.
func holdsEncodedToken(text string) bool {
	for i := 0; i < 3 && strings.Contains(text, "%"); i++ {
		text = percentEscapes().ReplaceAllStringFunc(text, func(escapes string) string {
			decoded, _ := url.PathUnescape(escapes) // the pattern admits only valid ones
			return decoded
		})
	}
	if mask.HoldsToken(text) {
		return true
	}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) && r != '-' && r != '_' }) {
		// What comes before an error is decoded, and that is enough.
		raw, _ := base64.RawURLEncoding.DecodeString(run)
		if !slices.ContainsFunc(raw, func(b byte) bool { return b > '~' }) && !strings.HasPrefix(run, "eyJ") && mask.HoldsToken(string(raw)) {
			return true
		}
	}
	return false
}

// signsIn reports whether a header, by its lower-case name, is where a service expects its credential.
func signsIn(header string) bool {
	return slices.ContainsFunc([]string{"auth", "key", "token", "secret", "cookie", "session", "signature", "jwt", "credential", "password", "assertion"},
		func(hint string) bool { return strings.Contains(header, hint) })
}
