package credential

import (
	"encoding/base64"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
)

const authorization = "Authorization"

// slot is a header's value, split around its placeholder.
type slot struct {
	header, name string
	// scheme is such as "Bearer ", with its space.
	scheme string
	// With Basic, before or after holds the other half of the login, with its colon.
	basic         bool
	before, after string
}

// findSlot reads a value that is a placeholder, alone or after Bearer or token, or a Basic login with one as either half.
// misplaced says that the value has a placeholder in some other way.
func findSlot(header, value string) (s slot, misplaced bool) {
	s.header = header
	switch scheme, rest, _ := strings.Cut(value, " "); strings.ToLower(scheme) {
	case "bearer", "token":
		s.scheme, value = scheme+" ", strings.TrimSpace(rest)
	case "basic":
		login, err := base64.StdEncoding.DecodeString(strings.TrimSpace(rest))
		user, password, isLogin := strings.Cut(string(login), ":")
		if err != nil || !isLogin {
			return s, action.HoldsPlaceholder(rest + string(login))
		}
		s.scheme, s.basic = scheme+" ", true
		if action.HoldsPlaceholder(user) {
			value, s.after = user, ":"+password
		} else {
			value, s.before = password, user+":"
		}
	}
	if action.IsPlaceholder(value) && !action.HoldsPlaceholder(s.after) {
		s.name = action.CredentialNamedBy(value)
		return s, false
	}
	return s, action.HoldsPlaceholder(value)
}

func (s slot) filled(secret string) string {
	if s.basic {
		return s.scheme + base64.StdEncoding.EncodeToString([]byte(s.before+secret+s.after))
	}
	return s.scheme + secret
}
