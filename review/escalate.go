package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// FurtherTeam is a team that escalate adds to those who may answer a review.
type FurtherTeam struct {
	policy.Step
	// At is when it is due. Added is set by the first change to the review from then on, which also pings the team.
	At    time.Time `json:"at"`
	Added bool      `json:"added,omitempty"`
	// VotesBefore counts the votes from before At. They don't count as this team's, or adding it could decide the review.
	VotesBefore int `json:"votes_before,omitempty"`
	// Cards are those that were posted to reach it.
	Cards []Route `json:"cards,omitempty"`
}

// escalation checks the steps of a question, a clarification or a plan, and puts them in normal form.
func (q Request) escalation() ([]FurtherTeam, error) {
	if len(q.Escalate) > policy.MaxSteps {
		return nil, refuse.Invalid("escalate has %d steps, and the limit is %d. Leave some out.", len(q.Escalate), policy.MaxSteps)
	}
	var steps []policy.Step
	for _, step := range q.Escalate {
		team := input.FoldName(step.Team)
		if step.After <= 0 || team == "" {
			return nil, refuse.Invalid(`Each step of escalate needs a team, and an after above zero, as in {"after": "15m", "team": "managers"}.`)
		}
		if err := input.Slug("a team", team); err != nil {
			return nil, err
		}
		steps = append(steps, policy.Step{After: step.After, Team: team})
	}
	slices.SortStableFunc(steps, func(a, b policy.Step) int { return cmp.Compare(a.After, b.After) })
	if fault, fix := policy.CheckSteps(steps, []string{input.FoldName(q.Team)}, q.ExpiresIn); fault != "" {
		return nil, refuse.Invalid("%s. %s.", fault, fix)
	}
	return mapped(steps, func(step policy.Step) FurtherTeam { return FurtherTeam{Step: step} }), nil
}

// steps is what the review's escalation was made from.
func (r *Review) steps() []policy.Step {
	return mapped(r.Further, func(f FurtherTeam) policy.Step { return f.Step })
}

// scheduled is the review's escalation under some steps. Those that it has already keep their clock. The others count
// from when it was asked, or else from its last edit, so that the approvers of an edited action get their time too.
func (r *Review) scheduled(steps []policy.Step) []FurtherTeam {
	return mapped(steps, func(step policy.Step) FurtherTeam {
		i := slices.IndexFunc(r.Further, func(f FurtherTeam) bool { return f.Rule == step.Rule && f.Team == step.Team && !f.At.IsZero() })
		start := r.CreatedAt
		switch {
		case i >= 0 && r.Further[i].After == step.After:
			return r.Further[i]
		case i >= 0:
			start = r.Further[i].At.Add(-r.Further[i].After)
		case r.Held != nil && r.Held.Edit != nil:
			start = r.Held.Edit.At
		}
		return FurtherTeam{Step: step, At: start.Add(step.After).Truncate(time.Microsecond)}
	})
}

// addDue marks the teams whose time has come.
func addDue(further []FurtherTeam, votes []Vote, now time.Time) []FurtherTeam {
	return mapped(further, func(f FurtherTeam) FurtherTeam {
		if f.Added || now.Before(f.At) {
			return f
		}
		f.Added = true
		for _, vote := range votes {
			if vote.At.Before(f.At) {
				f.VotesBefore++
			}
		}
		return f
	})
}

// addedTeams lists the further teams that may answer by now.
func (r *Review) addedTeams() (teams []string) {
	for _, f := range r.Further {
		if f.Added {
			teams = withNew(teams, f.Team)
		}
	}
	return teams
}

// notePosted notes that the card on a route is posted to reach a further team.
func (r *Review) notePosted(team string, route Route) {
	for i, f := range r.Further {
		if f.Added && f.Team == team {
			r.Further[i].Cards = withNew(f.Cards, route)
		}
	}
}
