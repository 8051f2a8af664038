package review

import "net/url"

// URLs makes the addresses that cards, replies and pages point to.
type URLs struct {
	// Base is the public URL, with no slash at its end.
	Base string
}

// Review is a review's page.
func (l URLs) Review(id string) string { return l.Base + "/reviews/" + id }

// Decided is the page of closed reviews.
func (l URLs) Decided() string { return l.Base + "/decided" }

// Notifications is the page of notifications.
func (l URLs) Notifications() string { return l.Base + "/notifications" }

// Account is the page of a person's own keys and sign-ins.
func (l URLs) Account() string { return l.Base + "/account" }

// Connect is the page on which a person confirms the pairing with a code.
func (l URLs) Connect(code string) string { return l.Base + "/connect?code=" + url.QueryEscape(code) }

// Artifact is an artifact's page.
func (l URLs) Artifact(artifactType, id string) string {
	return l.Base + "/artifacts/" + artifactType + "/" + url.PathEscape(id)
}

// Badge is the unguessable address of an artifact's badge.
func (l URLs) Badge(a *Artifact) string { return l.Base + "/badges/" + a.BadgeToken + ".svg" }
