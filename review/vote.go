package review

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
)

// Vote is one person's answer.
type Vote struct {
	By      identity.PersonRef `json:"by"`
	Choice  string             `json:"choice,omitempty"`
	Outcome Outcome            `json:"outcome,omitempty"`
	Comment string             `json:"comment,omitempty"`
	// Values fill in the review's form.
	Values form.Values  `json:"values,omitempty"`
	Via    identity.Via `json:"via"`
	// Origin is that of the credential that the vote was cast with.
	Origin identity.Origin `json:"origin,omitempty"`
	// Groups are the chat groups or roles that the platform vouched for with this click.
	Groups  []string  `json:"groups,omitempty"`
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	// CountsOnce says why this approval and an earlier one take only one seat between them.
	CountsOnce string `json:"counts_once,omitempty"`
	// Void says why an approval no longer counts. It never counts again, but its voter may vote anew.
	Void string `json:"void,omitempty"`
}

// StandingVotes lists the votes that are not void, in order.
func (r *Review) StandingVotes() []Vote {
	return slices.DeleteFunc(slices.Clone(r.Votes), func(v Vote) bool { return v.Void != "" })
}

// Approvers names those whose approval counts, in order.
func (r *Review) Approvers() []string {
	var names []string
	for _, vote := range r.StandingVotes() {
		if vote.Outcome == Approved {
			names = append(names, vote.By.Name)
		}
	}
	return names
}

// AnswerValues are the values with which the form was filled in, if it was.
func (r *Review) AnswerValues() form.Values { return r.lastStandingVote().Values }

// lastStandingVote is the zero Vote when none stands.
func (r *Review) lastStandingVote() Vote {
	for _, vote := range slices.Backward(r.Votes) {
		if vote.Void == "" {
			return vote
		}
	}
	return Vote{}
}

// StandingAnswer is Answer as it is reported. If the deciding vote has gone void since, it names
// the last approver who still counts, or nobody.
func (r *Review) StandingAnswer() *Answer {
	if r.Answer == nil || len(r.Votes) == 0 {
		return r.Answer
	}
	answer, last := *r.Answer, r.lastStandingVote()
	answer.By, answer.Comment = last.By.Name, last.Comment
	return &answer
}

func (r *Review) votedBy(personID string) bool {
	return slices.ContainsFunc(r.Votes, func(v Vote) bool { return v.By.ID == personID && v.Void == "" })
}

// castVote is the vote of this change's actor on the review as it stands.
func (c *commit) castVote(r *Review, v voter, choice Choice, b Ballot) Vote {
	return Vote{
		By: v.PersonRef, Choice: choice.Label, Outcome: choice.Outcome, Comment: b.Comment, Values: b.Values,
		Via: c.actor.Via, Origin: c.actor.Origin(), Groups: c.actor.Groups(), Version: r.Version, At: c.now,
	}
}
