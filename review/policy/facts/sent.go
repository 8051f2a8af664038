package facts

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

// SendsPrivateData returns the boundary's sentence if a request's body, or the input of an MCP
// server's tool, holds a secret or personal data. Headers are left out: a credential there is how
// a request signs in. Scanning is slow, so this is not part of Of.
func (f *Facts) SendsPrivateData() string {
	texts := f.sent
	switch a := f.action; {
	case a.LargeBody.Private():
		return privateSent
	case a.LargeBody.Unread():
		return unreadBody
	case a.Kind == action.HTTP && a.BodyEncoding != "":
		if binaryHoldsToken(a) {
			return privateSent
		}
	case a.Kind == action.HTTP:
		texts = []string{a.Body}
	case a.Kind == action.Tool && f.Parts[0].Tool.Server != "" && !f.Parts[0].ReadOnly:
		texts = []string{string(a.Input), string(a.Params)}
	}
	if slices.ContainsFunc(texts, HoldsPrivateData) {
		return privateSent
	}
	return ""
}

// binaryHoldsToken looks for tokens alone: random bytes often pass for a name or an address, but not for a token.
func binaryHoldsToken(a action.Action) bool {
	if a.BodyEncoding == "" {
		return false
	}
	raw, err := base64.StdEncoding.DecodeString(a.Body)
	return err != nil || mask.BytesHoldToken(raw)
}

// HoldsPrivateData reports whether a text holds a secret or personal data, as it is or percent-decoded.
func HoldsPrivateData(text string) bool {
	holds := func(text string) bool { return mask.Personal(text) != text }
	if holds(text) {
		return true
	}
	// A plus is a space only in a form. Elsewhere it starts a phone number, or would cut base64 into words such as "pw".
	unescape := url.PathUnescape
	if !strings.ContainsAny(text, ` "`) && strings.ContainsAny(strings.TrimRight(text, "=\r\n"), "=%") {
		unescape = url.QueryUnescape
	}
	decoded, err := unescape(text)
	return err == nil && decoded != text && holds(decoded)
}
