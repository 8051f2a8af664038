package review

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Uncovered is what grants have to cover of an action that the rules ask about.
type Uncovered struct {
	Exact Scope              `json:"exact"`
	Parts []policy.AskedPart `json:"parts,omitempty"`
	// MayStand says that standing grants count.
	MayStand bool `json:"may_stand,omitempty"`
}

func uncoveredBy(d policy.Decision, digest string) *Uncovered {
	return &Uncovered{Exact: d.ExactScope(digest, ""), Parts: d.Asked, MayStand: d.MayStand}
}

// grantQuery is an action that looks for grants, with who takes it and where.
type grantQuery struct {
	*Uncovered
	agent, ownerID string
	where          SessionInfo
	// session has no ID where the action names none.
	session       *Session
	policyVersion int
	private       bool
}

// reaches checks all that binds a grant, in case one that should have ended has not been marked so yet.
func (q grantQuery) reaches(g *Grant) bool {
	// Across that line, a public grant's uses would count private calls, or a public call would quote a private scope.
	if q.private != (g.Private != nil) {
		return false
	}
	if g.Standing() {
		return g.holdsIn(q.where) && q.MayStand && g.By.ID == q.ownerID
	}
	return g.holdsIn(q.where) && g.Connection == q.session.Connection && g.PolicyVersion == q.policyVersion
}

// coveringGrants finds and locks the grants that together cover an action, so that none ends before this change commits.
func (c *commit) coveringGrants(q grantQuery) ([]*Grant, error) {
	grants, err := c.Grants().InReach(q.agent, q.session.ID)
	if err != nil {
		return nil, err
	}
	grants = slices.DeleteFunc(grants, func(g *Grant) bool { return !g.live(c.now) || !q.reaches(g) })
	for {
		var covering []*Grant
		used := policy.Covering(mapped(grants, (*Grant).granted), q.Exact, q.Parts)
		for _, i := range used {
			g, err := c.lockIfUsable(grants[i], q)
			if err != nil {
				return nil, err
			}
			if g == nil {
				grants = slices.Delete(grants, i, i+1)
				break
			}
			covering = append(covering, g)
		}
		if len(covering) == len(used) {
			return covering, nil
		}
	}
}

func (g *Grant) granted() policy.Granted { return policy.Granted{Exact: g.Scope, Wide: g.Wide} }

func (c *commit) lockIfUsable(g *Grant, q grantQuery) (*Grant, error) {
	giver, err := refuse.OrNil(c.People().Get(g.By.ID))
	if giver == nil || !(seat{onlyID: q.ownerID}).fits(asVoter(giver)) {
		return nil, err
	}
	if g.PolicyVersion < q.policyVersion {
		if err := c.carryOver(g); err != nil {
			return nil, err
		}
	}
	g, err = refuse.OrNil(c.Grants().GetLocked(g.ID))
	if g == nil || !g.live(c.now) || g.PolicyVersion != q.policyVersion {
		return nil, err
	}
	return g, nil
}

// allowByGrant allows an action that grants cover. It returns the zero Verdict if they do not.
func (c *commit) allowByGrant(s *submission, session *Session, prior *Review) (Verdict, error) {
	q := grantQuery{Uncovered: uncoveredBy(s.decision, s.digest), agent: s.agent, ownerID: c.actor.Key.OwnerID, where: s.session, session: session, policyVersion: s.policyVersion, private: s.private()}
	grants, err := c.coveringGrants(q)
	if grants == nil || err != nil {
		return Verdict{}, err
	}
	if prior != nil && prior.Open() {
		if err := c.releaseOnRetry(s, prior); err != nil {
			return Verdict{}, err
		}
		// That may have counted a use of them.
		if grants, err = c.coveringGrants(q); grants == nil || err != nil {
			return Verdict{}, err
		}
	}
	v := Verdict{Reason: coveredBy(grants), CheckFiles: grants[0].Wide == nil && s.Action.BindsFiles()}
	if prior.awaitsCollection(s.session.ID) {
		v.ReviewID, prior.Held.CollectedAt = prior.ID, c.now
		if err := c.revise(prior); err != nil {
			return Verdict{}, err
		}
	}
	for _, g := range grants {
		// A release was counted when it was made.
		if i := slices.Index(g.Uncollected, v.ReviewID); i >= 0 {
			g.Uncollected = slices.Delete(g.Uncollected, i, i+1)
		} else {
			g.Uses++
		}
		g.LastUsedAt = c.now
		if err := c.Grants().Save(g); err != nil {
			return Verdict{}, err
		}
	}
	return c.allow(s, ledger.Call{SettledBy: ledger.ByGrant, GrantID: grants[0].ID}, v), nil
}

func coveredBy(grants []*Grant) string {
	return strings.Join(mapped(grants, func(g *Grant) string {
		if g.Standing() {
			return "Covered by a standing grant from " + g.By.Name + ": " + g.Covers() + "."
		}
		return "Covered by a grant from " + g.By.Name + ": " + g.Covers() + "."
	}), " ")
}
