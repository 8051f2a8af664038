package action

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/phrase"
)

const (
	placeholderPrefix = "countersign-credential-"
	maxCredentialName = 32
	maxCredentials    = 16
)

// IsCredentialName reports whether a credential of the gate's can have this name.
func IsCredentialName(name string) bool {
	return name != "" && len(name) <= maxCredentialName && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// Placeholder is what an agent sends in place of a credential that the gate holds. It is no secret.
func Placeholder(name string) string { return placeholderPrefix + name }

// IsPlaceholder reports whether a text is a placeholder and nothing more.
func IsPlaceholder(text string) bool {
	name, found := strings.CutPrefix(text, placeholderPrefix)
	return found && IsCredentialName(name)
}

// HoldsPlaceholder reports whether a placeholder, or an attempt at one, is anywhere in a text.
func HoldsPlaceholder(text string) bool {
	return strings.Contains(strings.ToLower(text), placeholderPrefix)
}

// CredentialNamedBy is the name in a placeholder.
func CredentialNamedBy(placeholder string) string {
	return strings.TrimPrefix(placeholder, placeholderPrefix)
}

// credentialsInWords is "credential github", or "credentials api and app".
func (a Action) credentialsInWords() string {
	if len(a.Credentials) == 1 {
		return "credential " + a.Credentials[0]
	}
	return "credentials " + phrase.List(a.Credentials)
}

func (a Action) checkCredentials() error {
	if len(a.Credentials) > maxCredentials || slices.ContainsFunc(a.Credentials, func(name string) bool { return !IsCredentialName(name) }) {
		return invalid("credentials", "must be at most %d names, of up to %d lower-case letters, digits and _ each", maxCredentials, maxCredentialName)
	}
	return nil
}
