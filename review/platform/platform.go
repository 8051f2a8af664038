// Package platform describes a chat platform to code that must not know any by name.
// Each adapter declares one Platform. The names in policies, JSON, flags and settings follow from it.
package platform

import (
	"regexp"
	"slices"
	"strings"
)

// Platform is what an adapter declares about its chat platform.
type Platform struct {
	// Name is lower-case letters. It is stored with people, votes and deliveries, so it can never change.
	Name string
	// Title is the name that people read.
	Title string
	// User, Channel and Group are the shapes of its IDs. Group is zero if the platform has no groups.
	User, Channel, Group Shape
	// LinksByEmail says that the platform verifies email addresses, so that a person's first click can link their account.
	LinksByEmail bool
	// FormInputs is how many inputs one dialog holds, or 0 if there is room for any form. A longer form takes several steps.
	FormInputs int
	// AlwaysDescribed lists the platform in the description of a person who has no account there. That text is hashed
	// into waiting admin changes, so only the first release's platforms set this: on a new one it would make them all stale.
	AlwaysDescribed bool
}

// Shape tells an ID from a name, which would silently match nobody.
type Shape struct {
	// Noun is the platform's own word for the thing, such as "member" or "role".
	Noun string
	// Pattern is a regular expression for the whole ID.
	Pattern string
	// Hint is a sentence that says where to find the ID.
	Hint string
	// Upper has a person's ID turned to upper case. Digits says that it has nothing else, for a numeric keyboard.
	Upper, Digits bool
}

// Fits reports whether an ID has the shape.
func (s Shape) Fits(id string) bool {
	return regexp.MustCompile(`^(?:` + s.Pattern + `)$`).MatchString(id)
}

// Normal is an ID as it is stored, however it was typed.
func (s Shape) Normal(id string) string {
	if id = strings.TrimSpace(id); s.Upper {
		return strings.ToUpper(id)
	}
	return id
}

// IDLabel is what people call a user's ID, as in "Example member ID".
func (p Platform) IDLabel() string { return p.Title + " " + p.User.Noun + " ID" }

// IDField is the JSON name of a person's ID.
func (p Platform) IDField() string { return p.Name + idSuffix }

// ChannelKey is the policy's key for a team's channel.
func (p Platform) ChannelKey() string { return p.Name + "_" + p.Channel.Noun }

// GroupKey is the policy's key for the group that adds people to a team.
func (p Platform) GroupKey() string { return p.Name + "_" + p.Group.Noun }

// HasGroups reports whether people can join teams through the platform.
func (p Platform) HasGroups() bool { return p.Group != Shape{} }

// Variable is the environment variable that holds one of the platform's settings.
func (p Platform) Variable(setting string) string {
	return "COUNTERSIGN_" + strings.ToUpper(p.Name) + "_" + setting
}

// Provider is the name of the identity provider, where it stands beside the chat platforms.
const Provider = "oidc"

// IdentityProvider describes single sign-on as far as policies name it: by its groups.
func IdentityProvider() Platform {
	return Platform{Name: Provider, Title: "single sign-on", Group: Shape{Noun: "group", Pattern: `.{1,256}`, Hint: "Give the group exactly as the provider's groups claim does"}}
}

// WayTitle is Title, for the identity provider too.
func (l List) WayTitle(name string) string { return append(List{IdentityProvider()}, l...).Title(name) }

// List is every platform that a build knows, whether it is switched on or not.
type List []Platform

// Named finds a platform.
func (l List) Named(name string) (p Platform, known bool) {
	if i := slices.IndexFunc(l, func(p Platform) bool { return p.Name == name }); i >= 0 {
		return l[i], true
	}
	return Platform{}, false
}

// Title is the title of a platform, or the name itself if it is no platform's.
func (l List) Title(name string) string {
	if p, known := l.Named(name); known {
		return p.Title
	}
	return name
}

// Titles lists the titles in order.
func (l List) Titles() []string {
	titles := make([]string, len(l))
	for i, p := range l {
		titles[i] = p.Title
	}
	return titles
}
