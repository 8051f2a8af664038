package upkeep

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

// opens reports whether a review begins with this type of event. One that Auto Review approved begins and ends with the same.
func opens(t ledger.EventType) bool { return t.Opens() || t == ledger.EventAutoApproved }

// closesAs is the status in which this type of event leaves a review, if it closes one.
func closesAs(t ledger.EventType) review.Status {
	switch t {
	case ledger.EventReleased, ledger.EventAnswered, ledger.EventAutoApproved:
		return review.StatusAnswered
	case ledger.EventWithdrawn:
		return review.StatusWithdrawn
	case ledger.EventExpired:
		return review.StatusExpired
	case ledger.EventSuperseded:
		return review.StatusSuperseded
	default:
		return ""
	}
}

// settles reports whether this type of event vouches for how a review ended.
func settles(t ledger.EventType) bool { return closesAs(t) != "" || t == ledger.EventKept }

// voidsVote reports whether an event makes the vote of the person in its Subject void.
func voidsVote(e ledger.Event) bool { return e.Type == ledger.EventUpdated && e.Subject != "" }

func hasOpening(events []ledger.Event) bool {
	return slices.ContainsFunc(events, func(e ledger.Event) bool { return opens(e.Type) })
}

// unwrapped adds to a review's events those that retention has moved into them.
func unwrapped(events []ledger.Event) (all []ledger.Event) {
	for _, e := range events {
		all = append(append(all, e.Carried...), e)
	}
	return all
}

// settledAs hashes what a closed review showed, given as a hash, and how it ended.
func settledAs(r *review.Review, shown string) string {
	votes := slices.Clone(r.Votes)
	for i := range votes {
		votes[i].Void = "" // A vote can still go void after this hash is taken.
	}
	body, _ := json.Marshal(review.Review{Status: r.Status, Votes: votes, Answer: r.Answer}) // Plain data, which is stored as JSON too.
	return ledger.Digest(shown + string(body))
}

// fault says how a review's row differs from what its events vouch for, if it does.
func (h History) fault(a ledger.Anchor) string {
	h.Events = unwrapped(h.Events)
	opened, spent := hasOpening(h.Events), false
	var ending *ledger.Event
	for i, e := range h.Events {
		spent = spent && e.Type != ledger.EventCallReturned || e.Type == ledger.EventCallAllowed
		if settles(e.Type) {
			ending = &h.Events[i]
		}
	}
	r := h.Review
	switch {
	case r != nil && spent && r.Spendable():
		return "was edited: its permit was spent, and can be spent again"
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
	case !endedAs(r, ending):
		return "was edited: its status or answer is not the one on record"
	case opened && !h.votesMatch():
		return "was edited: its votes are not those on record"
	case opened && !h.editMatches():
		return "was edited: its action is not the one that people made of it"
	}
	return ""
}

// showsTheSame checks the review's content against the hash in each event, and its terms against the closing event.
func (h History) showsTheSame() bool {
	shown, inFormat1 := h.Review.Shown(), sync.OnceValue(h.Review.ShownInFormat1)
	content, _, _ := strings.Cut(shown, ".")
	for _, e := range h.Events {
		recorded, _, hasTerms := strings.Cut(e.Shown, ".")
		switch {
		case e.Shown == "" || e.Type == ledger.EventKept:
		case !hasTerms && recorded != inFormat1(),
			hasTerms && recorded != content,
			hasTerms && closesAs(e.Type) != "" && e.Shown != shown:
			return false
		}
	}
	return h.Review.Link.KeptWhole()
}

// endedAs reports whether a review's status and answer are those of its closing event. With none, it has to be open.
func endedAs(r *review.Review, e *ledger.Event) bool {
	switch {
	case e == nil:
		return r.Open() && r.Answer == nil
	case e.Type == ledger.EventKept:
		return e.Shown == settledAs(r, r.Shown()) || e.Shown == settledAs(r, r.ShownInFormat1())
	case r.Status != closesAs(e.Type) || (r.Answer != nil) != (r.Status == review.StatusAnswered):
		return false
	case r.Answer == nil:
		return true
	}
	answer := review.Answer{Choice: e.Choice, Outcome: review.Outcome(e.Outcome), Comment: e.Detail, By: e.Actor, HostReported: hostReported(e.Via)}
	if e.Type == ledger.EventAutoApproved {
		answer.Choice, answer.Automatic = review.ChoiceApprove, true
	}
	if e.Type == ledger.EventReleased {
		answer.Comment = "" // The event says which grants covered it, and nobody wrote that.
	}
	return *r.Answer == answer && r.AnswerValues().Text() == valuesOf(*e).Text()
}

func hostReported(via string) bool { return identity.Via(via) == identity.ViaTerminal }

// votesMatch compares sets, since the vote that decides after a change of the rules is on record twice.
func (h History) votesMatch() bool {
	type cast struct {
		by, choice, outcome, comment, values string
		via                                  identity.Via
	}
	stored, recorded := map[cast]bool{}, map[cast]bool{}
	voided, voidings := map[string]int{}, map[string]int{}
	for _, v := range h.Review.Votes {
		if v.Void != "" {
			voided[v.By.ID]++
		}
		stored[cast{v.By.Name, v.Choice, string(v.Outcome), v.Comment, v.Values.Text(), v.Via}] = true
	}
	for _, e := range h.Events {
		if e.Type == ledger.EventVoted || e.Type == ledger.EventAnswered && !hostReported(e.Via) {
			recorded[cast{e.Actor, e.Choice, e.Outcome, e.Detail, valuesOf(e).Text(), identity.Via(e.Via)}] = true
		}
		if voidsVote(e) {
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
	return slices.ContainsFunc(h.Events, func(e ledger.Event) bool { return settles(e.Type) })
}
