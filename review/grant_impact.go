package review

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
)

// mostAgentsNamed bounds each list of a GrantImpact.
const mostAgentsNamed = 5

// GrantImpact is what an admin change does to the grants that are live at one time. Everyone can read it, so it leaves out private ones.
type GrantImpact struct {
	At time.Time `json:"at"`
	// LayoutOnly marks a policy that differs in comments, layout and tests alone, and so ends none. NewTests says that its tests do.
	LayoutOnly bool       `json:"layout_only,omitempty"`
	NewTests   bool       `json:"new_tests,omitempty"`
	Ending     GrantCount `json:"ending,omitzero"`
	// Staying counts those that a new policy keeps.
	Staying GrantCount `json:"staying,omitzero"`
}

// GrantCount counts grants, and names the first few agents that hold them.
type GrantCount struct {
	Count      int      `json:"count"`
	Agents     []string `json:"agents,omitempty"`
	MoreAgents bool     `json:"more_agents,omitempty"`
}

func (n *GrantCount) add(g *Grant) {
	switch n.Count++; {
	case slices.Contains(n.Agents, g.Agent):
	case len(n.Agents) < mostAgentsNamed:
		n.Agents = append(n.Agents, g.Agent)
	default:
		n.MoreAgents = true
	}
}

func (n GrantCount) word(noun string) string {
	holders := slices.Sorted(slices.Values(n.Agents))
	if n.MoreAgents {
		holders = append(holders, "others")
	}
	if n.Count == 0 {
		return "no " + noun
	}
	return plural.Count(n.Count, noun) + " (of " + phrase.List(holders) + ")"
}

// GrantNote says what the change does to grants. It is empty for one that can't end any.
func (c *AdminChange) GrantNote() string {
	impact := c.Grants
	if impact == nil {
		return ""
	} else if impact.NewTests {
		return "The tests change and the rules stay as they are, so no grant ends."
	} else if impact.LayoutOnly {
		return "Only comments or layout change, so no grant ends."
	}
	rule, kept := "It ends every grant that this person gave, and those of their agents.", ""
	switch {
	case c.Key != nil:
		rule = "It ends every grant of " + c.Key.Agent + "."
	case c.Policy != "":
		rule = "It ends every grant for a session, and each standing grant that the new rules don't offer."
	}
	if impact.Staying.Count > 0 {
		kept = ", and keeps " + impact.Staying.word("standing grant")
	}
	return fmt.Sprintf("%s As of %s, that ends %s%s. Private grants are not counted.", rule, impact.At.UTC().Format("2 Jan, 15:04 MST"), impact.Ending.word("live grant"), kept)
}

// grantImpact puts the live grants to a test of whether each one ends.
func grantImpact(tx Reader, now time.Time, ends func(*Grant) (bool, error)) (*GrantImpact, error) {
	grants, err := tx.Grants().Unended("", "")
	if err != nil {
		return nil, err
	}
	impact := &GrantImpact{At: now.UTC().Truncate(time.Second)}
	for _, g := range grants {
		if !g.live(now) || len(g.Private) > 0 {
			continue
		}
		if ending, err := ends(g); err != nil {
			return nil, err
		} else if ending {
			impact.Ending.add(g)
		} else {
			impact.Staying.add(g)
		}
	}
	return impact, nil
}

// endsWithThePolicy holds for a grant that no change of the rules leaves. The others stay if they are offeredUnder the new ones.
func (g *Grant) endsWithThePolicy() bool { return !g.Standing() }

func policyGrantImpact(tx Reader, now time.Time, present, proposed *policyInForce) (*GrantImpact, error) {
	layoutOnly := policy.SameButForTests(present.source, proposed.source)
	impact, err := grantImpact(tx, now, func(g *Grant) (bool, error) {
		if layoutOnly || g.endsWithThePolicy() {
			return !layoutOnly, nil
		}
		r, err := tx.Reviews().Get(g.ReviewID)
		return err == nil && !g.offeredUnder(proposed, r), err
	})
	if err != nil {
		return nil, err
	}
	impact.LayoutOnly, impact.NewTests = layoutOnly, layoutOnly && !policy.SameButForLayout(present.source, proposed.source)
	return impact, nil
}

// ownerGrantImpact is for a change of an agent's owner and for the removal of a person. For any other change it is nil.
func (c *commit) ownerGrantImpact(wanted *AdminChange) (*GrantImpact, error) {
	removal := wanted.PersonID != "" && wanted.Person == nil
	if wanted.Diff == "" || wanted.Key == nil && !removal {
		return nil, nil
	}
	keys, err := c.Keys().All()
	if err != nil {
		return nil, err
	}
	impact, err := grantImpact(c.Reader(), c.now, func(g *Grant) (bool, error) {
		if !removal {
			return g.Agent == wanted.Key.Agent, nil
		}
		owned := func(k *identity.Key) bool { return k.Agent == g.Agent && k.OwnerID == wanted.PersonID && !k.Revoked() }
		return g.By.ID == wanted.PersonID || slices.ContainsFunc(keys, owned), nil
	})
	if err != nil {
		return nil, err
	}
	impact.Staying = GrantCount{}
	return impact, nil
}

// keepGrants brings the grants of one version of the policy under the next, which says the same.
func (c *commit) keepGrants(version int) error {
	grants, err := c.Grants().Unended("", "")
	if err != nil {
		return err
	}
	for _, listed := range grants {
		g, r, err := c.lockGrant(listed)
		if err == nil && r != nil && g.PolicyVersion == version {
			g.PolicyVersion++
			err = c.Grants().Save(g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
