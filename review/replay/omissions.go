package replay

import (
	"slices"

	"github.com/countersign-bot/countersign/review/mask"
)

// Omission is why something in the input is no part of the figures. Its values are printed as JSON.
type Omission string

// These hide nothing: the rules would never have seen such a call.
const (
	Repeat         Omission = "repeat"
	QuestionOrPlan Omission = "question_or_plan"
	NotForHooks    Omission = "not_for_hooks"
)

// These may hide calls that the rules would have seen.
const (
	ComputedCall   Omission = "computed_call"
	InvalidCall    Omission = "invalid_call"
	BrokenLine     Omission = "broken_line"
	ForeignLine    Omission = "foreign_line"
	LongLine       Omission = "long_line"
	UnreadableFile Omission = "unreadable_file"
)

// Omitted counts what was left out for one reason.
type Omitted struct {
	Why   Omission `json:"why"`
	Count int      `json:"count"`
	// First says where the first one is, and what is wrong with it.
	First string `json:"first"`
}

// Omissions has an entry for each reason that was met.
type Omissions []Omitted

// Add counts some more.
func (o *Omissions) Add(why Omission, count int, where string) {
	if at := slices.IndexFunc(*o, func(known Omitted) bool { return known.Why == why }); at >= 0 {
		(*o)[at].Count += count
	} else if count > 0 {
		*o = append(*o, Omitted{why, count, mask.Text(where)})
	}
}
