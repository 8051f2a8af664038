// Package privacy says who may read a private record. Reviews, events, notifications and grants all use its one rule.
package privacy

import (
	"net/url"
	"slices"
)

// Person is the group of one person. With no ID, it is that of the keys that nobody owns.
func Person(id string) string { return "person:" + id }

// Team is the group of a team's members.
func Team(name string) string { return "team:" + url.QueryEscape(name) }

// Key is the group of one key.
func Key(id string) string { return "key:" + id }

// KeysMadeBy is the group of the keys whose secret one person was shown.
func KeysMadeBy(personID string) string { return "maker:" + personID }

// Circle lists the groups that alone may read a record. That of a public record is empty.
type Circle []string

// Of is the circle of some groups.
func Of(groups ...string) Circle { return slices.Compact(slices.Sorted(slices.Values(groups))) }

// Viewer is someone who reads. The zero value sees only what is public.
type Viewer struct {
	// All is for the operator and the server.
	All    bool
	Groups []string
}

// Sees reports whether the viewer may read a record. The store's queries apply the same test.
func (v Viewer) Sees(c Circle) bool {
	return len(c) == 0 || v.All || slices.ContainsFunc(v.Groups, func(group string) bool { return slices.Contains(c, group) })
}
