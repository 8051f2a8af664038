package facts

import (
	"encoding/base64"
	"net/url"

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
		// Random bytes often pass for a name or an address, but not for a token.
		if raw, err := base64.StdEncoding.DecodeString(a.Body); err != nil || mask.HoldsToken(string(raw)) {
			return privateSent
		}
	case a.Kind == action.HTTP:
		texts = []string{a.Body}
	case a.Kind == action.Tool && f.Parts[0].Tool.Server != "" && !f.Parts[0].ReadOnly:
		texts = []string{string(a.Input), string(a.Params)}
	}
	for _, text := range texts {
		if decoded, err := url.QueryUnescape(text); err == nil {
			text = decoded
		}
		if text != "" && mask.Personal(text) != text {
			return privateSent
		}
	}
	return ""
}
