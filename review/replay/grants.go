package replay

import (
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/policy"
)

// mostScopes bounds the work for each call. Past it, a thread's oldest grant is forgotten.
const mostScopes = 1000

// thread has, for each workspace, the grants of a person who takes the exact one and of one who takes the widest.
type thread map[string]*[2]grants

func (t thread) grantsIn(workspace string) (exact, widest *grants) {
	if t[workspace] == nil {
		t[workspace] = &[2]grants{{repeats: map[string]bool{}}, {repeats: map[string]bool{}}}
	}
	return &t[workspace][0], &t[workspace][1]
}

type grants struct {
	// repeats are the grants for one very action, by its digest. scopes are all others.
	repeats map[string]bool
	scopes  []policy.Granted
}

func digestOf(in policy.Input) string {
	return permit.Digest(in.Agent, "", in.Workspace, in.Action)
}

// asks reports whether a call is stopped in spite of the grants. If so, it takes the grant on offer.
func (g *grants) asks(d policy.Decision, digest string, wide *policy.WideScope) bool {
	if !d.Settleable() {
		return true
	}
	exact := d.ExactScope(digest, "")
	switch {
	case g.repeats[exact.Digest] || policy.Covering(g.scopes, exact, d.Asked) != nil:
		return false
	case wide == nil && exact.Digest != "":
		g.repeats[exact.Digest] = true
	default:
		g.scopes = append(g.scopes[max(0, len(g.scopes)+1-mostScopes):], policy.Granted{Exact: exact, Wide: wide})
	}
	return true
}
