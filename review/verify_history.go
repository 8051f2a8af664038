package review

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
)

// opens reports whether a review begins with this type of event.
func (t EventType) opens() bool {
	return t == EventAsked || t == EventPlanSubmitted || t == EventActionHeld || t == EventChangeProposed || t == EventRuleTested || t == EventAutoApproved
}

// closesAs is the status in which this type of event leaves a review, if it closes one.
func (t EventType) closesAs() Status {
	switch t {
	case EventAnswered, EventAutoApproved:
		return StatusAnswered
	case EventWithdrawn:
		return StatusWithdrawn
	case EventExpired:
		return StatusExpired
	case EventSuperseded:
		return StatusSuperseded
	default:
		return ""
	}
}

// settles reports whether this type of event vouches for how a review ended.
func (t EventType) settles() bool { return t.closesAs() != "" || t == EventKept }

// settled hashes what a closed review showed and how it ended.
func (r *Review) settled() string { return r.settledAs(r.Shown()) }

func (r *Review) settledAs(shown string) string {
	votes := slices.Clone(r.Votes)
	for i := range votes {
		votes[i].Void = "" // A vote can still go void after this hash is taken.
	}
	body, _ := json.Marshal(Review{Status: r.Status, Votes: votes, Answer: r.Answer}) // Plain data, which is stored as JSON too.
	return sha(shown + string(body))
}

// fault says how a review's row differs from what its events vouch for, if it does.
func (h History) fault(a anchor) string {
	var opened, spent bool
	var ending *Event
	for i, e := range h.Events {
		opened, spent = opened || e.Type.opens(), spent && e.Type != EventCallReturned || e.Type == EventCallAllowed
		if e.Type.settles() {
			ending = &h.Events[i]
		}
	}
	r := h.Review
	switch {
	case h.Misfiled:
		return "was edited: its row can't be read, or its columns disagree with its content"
	case r == nil && (ending == nil && opened || ending != nil && ending.Seq > a.Swept.Seq):
		return "was removed"
	case r == nil:
		return ""
	case !opened && ending == nil:
		return "was forged: no event vouches for it"
	case !h.showsTheSame():
		return "was edited: its content is not what was shown"
	case !r.endedAs(ending):
		return "was edited: its status or answer is not the one on record"
	case opened && !h.votesMatch():
		return "was edited: its votes are not those on record"
	case spent && r.Spendable():
		return "was edited: its permit was spent, and can be spent again"
	}
	return ""
}

// showsTheSame holds every event to the review's content, and the one that closed it to its terms as well.
func (h History) showsTheSame() bool {
	shown, inFormat1 := h.Review.Shown(), sync.OnceValue(h.Review.shownInFormat1)
	content, _, _ := strings.Cut(shown, ".")
	for _, e := range h.Events {
		recorded, _, hasTerms := strings.Cut(e.Shown, ".")
		switch {
		case e.Shown == "" || e.Type == EventKept:
		case !hasTerms && recorded != inFormat1(),
			hasTerms && recorded != content,
			hasTerms && e.Type.closesAs() != "" && e.Shown != shown:
			return false
		}
	}
	return h.Review.Link.keptWhole()
}

func (r *Review) endedAs(e *Event) bool {
	switch {
	case e == nil:
		return r.Open() && r.Answer == nil
	case e.Type == EventKept:
		return e.Shown == r.settled() || e.Shown == r.settledAs(r.shownInFormat1())
	case r.Status != e.Type.closesAs() || (r.Answer != nil) != (r.Status == StatusAnswered):
		return false
	case r.Answer == nil:
		return true
	}
	answer := Answer{Choice: e.Choice, Outcome: Outcome(e.Outcome), Comment: e.Detail, By: e.Actor}
	if e.Type == EventAutoApproved {
		answer.Choice, answer.Automatic = ChoiceApprove, true
	}
	return *r.Answer == answer
}

// votesMatch compares sets, since the vote that decides after a change of the rules is on record twice.
func (h History) votesMatch() bool {
	type cast struct {
		by, choice, outcome, comment string
		via                          Via
	}
	stored, recorded := map[cast]bool{}, map[cast]bool{}
	voided, voidings := map[string]int{}, map[string]int{}
	for _, v := range h.Review.Votes {
		if v.Void != "" {
			voided[v.By.ID]++
		}
		stored[cast{v.By.Name, v.Choice, string(v.Outcome), v.Comment, v.Via}] = true
	}
	for _, e := range h.Events {
		if e.Type == EventVoted || e.Type == EventAnswered {
			recorded[cast{e.Actor, e.Choice, e.Outcome, e.Detail, e.Via}] = true
		}
		if e.Type == EventUpdated && e.Subject != "" {
			voidings[e.Subject]++
		}
	}
	// Only someone whose vote went void can have voted twice.
	standing := h.Review.StandingVotes()
	names := map[string]bool{}
	for _, v := range standing {
		names[v.By.Name] = true
	}
	return maps.Equal(stored, recorded) && maps.Equal(voided, voidings) && len(names) == len(standing)
}

func (h History) settled() bool {
	return slices.ContainsFunc(h.Events, func(e Event) bool { return e.Type.settles() })
}
