package policy

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review/platform"
)

// Settle says who may answer an Ask.
type Settle int

// From the strictest to the most lenient.
const (
	// ByPeople leaves it to people, or to a grant where no approvers or boundary stand in the way.
	ByPeople Settle = iota
	// ByModel has the model assess it first.
	ByModel
	// ByLevel lets it pass, because the agent has full access.
	ByLevel
)

const (
	restricted     = "restricted"
	autoReview     = "auto_review"
	fullAccess     = "full_access"
	reviewRequired = "review_required"

	needHost    = "host"
	needNetwork = "network"
)

// settings are what the top of the file, or one agent's entry, says. Empty means unsaid.
type settings struct {
	permission   string
	planning     string
	capabilities map[string]string
	// standingGrants is nil where it is unsaid.
	standingGrants *bool
	// channels are only an agent's.
	channels platform.IDs
}

func (p *Policy) planRequired(agent string) bool {
	return cmp.Or(p.agents[agent].planning, p.settings.planning) == reviewRequired
}

// mayStand reports whether the agent's settings leave room for standing grants.
func (p *Policy) mayStand(agent string) bool {
	said := cmp.Or(p.agents[agent].standingGrants, p.settings.standingGrants)
	return said == nil || *said
}

// settle returns the strictest answer among the capabilities that an action uses.
func (p *Policy) settle(agent string, kinds, needs []string) Settle {
	settle := ByLevel
	for _, kind := range kinds {
		settle = min(settle, p.level(agent, kind))
	}
	for _, need := range needs {
		capability, _, _ := strings.Cut(need, ":")
		settle = min(settle, ByModel, p.level(agent, capability))
	}
	return settle
}

func (p *Policy) level(agent, capability string) Settle {
	own := p.agents[agent]
	switch cmp.Or(own.capabilities[capability], own.permission, p.settings.capabilities[capability], p.settings.permission) {
	case fullAccess:
		return ByLevel
	case autoReview:
		return ByModel
	default:
		return ByPeople
	}
}
