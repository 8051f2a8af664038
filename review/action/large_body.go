package action

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"
)

// MaxStartBytes is how much of a large body's beginning an action keeps. It fits a card in chat.
const MaxStartBytes = 600

// LargeBody stands for a request's body that is too large to be part of its action. Only the gate, which
// has the bytes, may describe one. It is zero for a body that has not been read yet.
type LargeBody struct {
	// Size and SHA256 are those of the whole body, uncompressed.
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Start is its masked beginning. It is empty unless all of the body is text.
	Start string `json:"start,omitempty"`
	// Risks are what a search of the whole body found, sorted.
	Risks []Risk `json:"risks,omitempty"`
}

// Risk is something in a body that bears on its verdict.
type Risk string

// The risks.
const (
	// RiskToken is a well-known token, and RiskPrivateData any secret or personal data.
	RiskToken       Risk = "token"
	RiskPrivateData Risk = "private_data"
	// RiskDestructive is a JSON field that deletes or drops, and RiskAsksForCredential one that asks the server for a credential.
	RiskDestructive       Risk = "destructive"
	RiskAsksForCredential Risk = "asks_for_credential"
	// RiskTwoReadings is JSON that two servers could read differently.
	RiskTwoReadings Risk = "two_readings"
)

// Unread reports whether there is a large body that nobody has hashed or searched to its end.
func (b *LargeBody) Unread() bool { return b != nil && b.SHA256 == "" }

// Has reports whether there is a large body with this risk.
func (b *LargeBody) Has(risk Risk) bool { return b != nil && slices.Contains(b.Risks, risk) }

// Private reports whether there is a large body with a secret or personal data in it.
func (b *LargeBody) Private() bool { return b.Has(RiskToken) || b.Has(RiskPrivateData) }

func (b *LargeBody) check(a Action) error {
	unknown := func(risk Risk) bool {
		return !slices.Contains([]Risk{RiskToken, RiskPrivateData, RiskDestructive, RiskAsksForCredential, RiskTwoReadings}, risk)
	}
	switch {
	case b == nil:
	case a.Kind != HTTP || a.Body != "" || a.BodyEncoding != "":
		return invalid("large_body", "belongs only to an action of kind http that has no body: leave it out")
	case len(b.Start) > MaxStartBytes || !utf8.ValidString(b.Start):
		return invalid("large_body", "has a start that is not UTF-8 text of at most %d bytes: shorten it", MaxStartBytes)
	case slices.ContainsFunc(b.Risks, unknown):
		return invalid("large_body", "has an unknown risk: use token, private_data, destructive, asks_for_credential or two_readings")
	}
	return nil
}

func appendLargeBody(out []byte, b *LargeBody) []byte {
	if b == nil {
		return out
	}
	out = appendText(out, "large_body", strconv.FormatInt(b.Size, 10), b.SHA256, b.Start, strconv.Itoa(len(b.Risks)))
	for _, risk := range b.Risks {
		out = appendText(out, string(risk))
	}
	return out
}

// IsBinary reports whether a body, or a part of one that cuts no character in two, is anything but text.
func IsBinary(body []byte) bool { return !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 }
