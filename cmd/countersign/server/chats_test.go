package server

import (
	"regexp"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// A name becomes a way in, a flag, a form's field and part of a variable, so it must not be another's.
func TestEachPlatformHasANameOfItsOwn(t *testing.T) {
	taken := []string{review.SurfaceCallback, "name", "admin", "team", "teams", "email", "dm", "model", "oidc"}
	for _, via := range []identity.Via{identity.ViaAPI, identity.ViaWeb, identity.ViaGate, identity.ViaOperator, identity.ViaServer} {
		taken = append(taken, string(via))
	}
	for _, p := range Platforms() {
		if slices.Contains(taken, p.Name) || !regexp.MustCompile(`^[a-z]+$`).MatchString(p.Name) {
			t.Errorf("%q is taken, or is not lower-case letters", p.Name)
		}
		if p.User.Fits("") || p.Channel.Fits("") || p.HasGroups() && p.Group.Fits("") {
			t.Errorf("%s lacks the pattern of an ID", p.Name)
		}
		taken = append(taken, p.Name)
	}
}
