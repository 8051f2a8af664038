package joining

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// The limits on asking to join.
const (
	// RequestTTL is how long a request waits for an admin.
	RequestTTL = 7 * 24 * time.Hour
	// AskAgainAfter is how long someone who was declined has to wait.
	AskAgainAfter = 24 * time.Hour
	// MaxRequests is how many may wait, and how many may be made within an hour.
	MaxRequests = 100
	// MaxGuestRequests is the same for guests, who are counted apart so that they can't crowd out members.
	MaxGuestRequests = 10

	ticketTTL = 15 * time.Minute
)

// Request is an earlier request to join.
type Request struct {
	Newcomer
	Open             bool
	MadeAt, DeniedAt time.Time
}

// Same reports whether both are the same account.
func (n Newcomer) Same(other Newcomer) bool {
	return n.Way == other.Way && n.Issuer == other.Issuer && n.Account == other.Account
}

// MayAsk refuses a new request from an outsider in chat, from someone who was just declined, and past the limits.
func (n Newcomer) MayAsk(earlier []Request, now time.Time) error {
	if n.Guest && n.InChat() {
		return refuse.With(refuse.CodeNotEligible, "Only full members can ask to join. If you are one, try again in a minute. Otherwise, give an admin your ID: `%s`.", n.Account)
	}
	var waiting, recent int
	for _, r := range earlier {
		if wait := r.DeniedAt.Add(AskAgainAfter).Sub(now); n.Same(r.Newcomer) && wait > 0 {
			return refuse.TooOften(wait, "An admin declined your request to join. You can ask again after %s.", now.Add(wait).Format("2006-01-02 15:04 MST"))
		}
		if r.Guest == n.Guest && r.Open {
			waiting++
		}
		if r.Guest == n.Guest && now.Sub(r.MadeAt) < time.Hour {
			recent++
		}
	}
	limit := MaxRequests
	if n.Guest {
		limit = MaxGuestRequests
	}
	if max(waiting, recent) >= limit {
		return refuse.TooOften(time.Hour, "%d requests to join are waiting, or were made in the last hour, which is the limit. Try again later, or ask an admin to add you.", limit)
	}
	return nil
}

// Signer makes a keyed hash that only this installation can.
type Signer func(parts ...string) string

type ticket struct {
	Newcomer Newcomer  `json:"newcomer"`
	Until    time.Time `json:"until"`
}

// Ticket carries what the identity provider said from the page that offers to ask, to the press of its button.
func (n Newcomer) Ticket(sign Signer, now time.Time) string {
	body, _ := json.Marshal(ticket{n, now.Add(ticketTTL)}) // Plain data can't fail.
	text := base64.RawURLEncoding.EncodeToString(body)
	return text + "." + sign("join", text)
}

// FromTicket reads a Ticket, and refuses one that is forged or old.
func FromTicket(signed string, sign Signer, now time.Time) (Newcomer, error) {
	text, signature, _ := strings.Cut(signed, ".")
	body, err := base64.RawURLEncoding.DecodeString(text)
	var t ticket
	if err != nil || !hmac.Equal([]byte(signature), []byte(sign("join", text))) || json.Unmarshal(body, &t) != nil || !now.Before(t.Until) {
		return Newcomer{}, refuse.With(refuse.CodeUnauthorized, "That page was open for too long. Continue with single sign-on again.")
	}
	return t.Newcomer, nil
}
