package web

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
)

const googleIssuer = "https://accounts.google.com"

// claims is what we read of an ID token, or of the provider's UserInfo.
type claims struct {
	Subject       string    `json:"sub"`
	Email         string    `json:"email"`
	EmailVerified looseBool `json:"email_verified"`
	Name          string    `json:"name"`
	Username      string    `json:"preferred_username"`
	Groups        looseList `json:"groups"`

	// Google names the user's organization, if they have one.
	HostedDomain string `json:"hd"`

	// The rest is Entra ID's.
	Tenant         string    `json:"tid"`
	ObjectID       string    `json:"oid"`
	DomainVerified looseBool `json:"xms_edov"`
	GuestAccount   looseBool `json:"acct"`
	HomeProvider   string    `json:"idp"`
	// Elsewhere.Groups stands in for the groups of someone who has too many for a token.
	Elsewhere struct {
		Groups string `json:"groups"`
	} `json:"_claim_names"`
}

// looseBool is true for true and 1, as a value or in a string. Anything else is false.
type looseBool bool

func (b *looseBool) UnmarshalJSON(data []byte) error {
	*b = looseBool(slices.Contains([]string{"true", "1"}, strings.ToLower(strings.Trim(string(data), `"`))))
	return nil
}

// looseList is a list of strings, or a single one. Any other shape is an empty list, and stops no sign-in.
type looseList []string

func (l *looseList) UnmarshalJSON(data []byte) error {
	var many []string
	var one string
	if json.Unmarshal(data, &many) == nil {
		*l = many
	} else if json.Unmarshal(data, &one) == nil {
		*l = looseList{one}
	}
	return nil
}

func (c claims) verified() bool {
	return c.Email != "" && bool(c.EmailVerified || c.DomainVerified)
}

// thin reports whether UserInfo may know more. Okta leaves most claims out of an ID token that comes with an access token.
func (c claims) thin() bool { return !c.verified() || c.Name == "" || c.Groups == nil }

// completedBy fills the gaps from UserInfo. An address and the word on it come from one source, never one from each.
func (c claims) completedBy(info claims) claims {
	if !c.verified() && (info.verified() || c.Email == "") {
		c.Email, c.EmailVerified, c.DomainVerified = info.Email, info.EmailVerified, info.DomainVerified
	}
	c.Name, c.Username = cmp.Or(c.Name, info.Name), cmp.Or(c.Username, info.Username)
	if c.Groups == nil {
		c.Groups = info.Groups
	}
	return c
}

// identity takes the issuer from our settings, since Google spells its own in two ways.
func (c claims) identity(issuer string) identity.ProviderIdentity {
	id := identity.ProviderIdentity{
		Issuer: issuer, Subject: c.Subject, Email: c.Email, EmailVerified: c.verified(), Name: cmp.Or(c.Name, c.Username), Groups: c.Groups,
		Guest: bool(c.GuestAccount) || issuer == googleIssuer && c.HostedDomain == "",
	}
	if c.Tenant == "" {
		return id
	}
	// Okta has an idp too, which says nothing of guests.
	id.Guest = id.Guest || c.HomeProvider != "" && !strings.Contains(c.HomeProvider, c.Tenant)
	// Entra ID's sub changes with the app's registration, and its oid never does.
	if strings.Contains(issuer, c.Tenant) {
		id.Subject = cmp.Or(c.ObjectID, c.Subject)
	}
	return id
}
