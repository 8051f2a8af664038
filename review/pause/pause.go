// Package pause holds what a pause is: whom it stops, who may lift it, and how it is put into words.
// The engine stores pauses, and denies what they stop.
package pause

import (
	"cmp"
	"slices"
	"time"
)

// MaxReason is the limit on a reason, in Unicode code points.
const MaxReason = 500

// EveryAgent is what people type in an agent's place to mean all of them.
const EveryAgent = "all"

// Rank is the standing in which someone pauses or resumes.
type Rank string

// The ranks. The operator counts as an admin.
const (
	Admin Rank = "admin"
	Owner Rank = "owner"
)

// Pause stops an agent until someone lifts it. An agent can have one of each rank, beside the one of all agents.
type Pause struct {
	// Agent is empty for all agents, those made later too.
	Agent string `json:"agent,omitempty"`
	Rank  Rank   `json:"rank"`
	By    string `json:"by"`
	// Reason has its secrets masked.
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
}

// Same reports whether two pauses say the same. Either may be nil.
func Same(a, b *Pause) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Agent == b.Agent && a.Rank == b.Rank && a.By == b.By && a.Reason == b.Reason && a.At.Equal(b.At)
}

// Stops reports whether the pause holds for an agent.
func (p Pause) Stops(agent string) bool { return p.Agent == "" || p.Agent == agent }

// LiftedBy reports whether someone of a rank lifts the pause by resuming an agent, or all of them.
// Resuming all agents leaves the pauses of single ones, which were set for reasons of their own.
func (p Pause) LiftedBy(rank Rank, agent string) bool {
	return p.Agent == agent && (rank == Admin || rank == p.Rank)
}

// List is some pauses.
type List []Pause

// Sorted puts the pause of all agents first, and an admin's before an owner's.
func (l List) Sorted() List {
	return slices.SortedFunc(slices.Values(l), func(a, b Pause) int { return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Rank, b.Rank)) })
}

// Where keeps the pauses that fit.
func (l List) Where(fits func(Pause) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(p Pause) bool { return !fits(p) })
}

// Stopping keeps the pauses that hold for an agent.
func (l List) Stopping(agent string) List {
	return l.Where(func(p Pause) bool { return p.Stops(agent) })
}

// Foremost is the pause that an agent is told of, or nil if it may work.
func (l List) Foremost(agent string) *Pause {
	if stopping := l.Stopping(agent).Sorted(); len(stopping) > 0 {
		return &stopping[0]
	}
	return nil
}

// Change is what came of pausing or resuming.
type Change struct {
	// Agent is empty for all agents.
	Agent string
	// Set is the pause that was asked for. It is nil after a resume.
	Set *Pause
	// Repeated says that Set held already.
	Repeated bool
	Lifted   List
	// Holding is what stops the agent now. For all agents, it is every pause.
	Holding List
}

// Paused reports whether the agent is paused now or, with no agent, whether all are.
func (c Change) Paused() bool { return c.Holding.Foremost(c.Agent) != nil }

// Reader reads the pauses that hold.
type Reader interface {
	All() (List, error)
	// Foremost is List.Foremost, and costs next to nothing for an agent that may work.
	Foremost(agent string) (*Pause, error)
	// Marked lists the IDs of the reviews that show a pause.
	Marked() ([]string, error)
}

// Store keeps pauses.
type Store interface {
	Reader
	// ForemostLocked also keeps any pause from being set until the transaction ends.
	ForemostLocked(agent string) (*Pause, error)
	// Exclude waits for the transactions that have called ForemostLocked, and keeps others waiting until this one ends.
	Exclude() error
	// Save replaces the pause of the same agent and rank.
	Save(p Pause) error
	Delete(p Pause) error
	Mark(reviewID string) error
	Unmark(reviewID string) error
}
