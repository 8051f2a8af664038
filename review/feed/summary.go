package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
)

// deed is one part of a summary, such as "wrote 2 notes".
type deed struct {
	// phrase is a format, whose %s takes the count with the noun.
	phrase, noun string
	types        []ledger.EventType
}

// deeds cover every type of event, so that a summary's figures add up to the rows of its list.
var deeds = []deed{
	{"wrote %s", "note", []ledger.EventType{ledger.EventNoteWritten}},
	{"wrote %s", "document", []ledger.EventType{ledger.EventArtifactWritten}},
	{"made %s", "edit", []ledger.EventType{ledger.EventArtifactEdited}},
	{"asked %s", "question", []ledger.EventType{ledger.EventAsked}},
	{"submitted %s", "plan", []ledger.EventType{ledger.EventPlanSubmitted}},
	{"requested %s", "approval", []ledger.EventType{ledger.EventActionHeld}},
	{"made %s", "tool call", []ledger.EventType{ledger.EventCallAllowed, ledger.EventCallDenied}},
	{"finished %s", "call", []ledger.EventType{ledger.EventCallFinished}},
	{"gave back %s", "approval", []ledger.EventType{ledger.EventCallReturned}},
	{"sent %s", "notification", []ledger.EventType{ledger.EventNotified}},
	{"sent %s", "digest", []ledger.EventType{ledger.EventDigest}},
	{"got %s", "answer", []ledger.EventType{ledger.EventAnswered}},
	{"got %s", "automatic approval", []ledger.EventType{ledger.EventAutoApproved}},
	{"had %s released by a grant", "waiting action", []ledger.EventType{ledger.EventReleased}},
	{"got %s towards a quorum", "vote", []ledger.EventType{ledger.EventVoted}},
	{"got %s that did not count", "answer", []ledger.EventType{ledger.EventRefused}},
	{"had %s", "expired review", []ledger.EventType{ledger.EventExpired}},
	{"had %s", "withdrawn review", []ledger.EventType{ledger.EventWithdrawn}},
	{"had %s", "superseded review", []ledger.EventType{ledger.EventSuperseded}},
	{"had %s", "review update", []ledger.EventType{ledger.EventUpdated, ledger.EventEscalated, ledger.EventTeamAdded, ledger.EventWaiterReleased}},
	{"got %s", "grant", []ledger.EventType{ledger.EventGranted}},
	{"had %s", "ended grant", []ledger.EventType{ledger.EventGrantEnded}},
	{"had %s", "session update", []ledger.EventType{ledger.EventSessionChanged, ledger.EventSessionEnded}},
	{phrase: "had %s", noun: "administrative event"},
	{phrase: "had %s", noun: "other event"},
}

func deedOf(t ledger.EventType) int {
	if i := slices.IndexFunc(deeds, func(d deed) bool { return slices.Contains(d.types, t) }); i >= 0 {
		return i
	}
	if t.Kind() == ledger.EventsAdmin {
		return len(deeds) - 2
	}
	return len(deeds) - 1
}

// deedCount is how often a deed was done. unexamined counts the answers that were not read, so denied may be too low.
type deedCount struct{ all, denied, unexamined int64 }

type deedCounts map[int]deedCount

func (counts deedCounts) add(c ledger.EventCount) {
	i := deedOf(c.Type)
	n := counts[i]
	n.all += c.Count
	switch c.Type {
	case ledger.EventCallDenied:
		n.denied += c.Count
	case ledger.EventAnswered:
		n.denied, n.unexamined = n.denied+c.Denied, n.unexamined+c.Count-c.Examined
	default:
	}
	counts[i] = n
}

func (counts deedCounts) String() string {
	var parts []string
	for _, i := range slices.Sorted(maps.Keys(counts)) {
		n := counts[i]
		part := fmt.Sprintf(deeds[i].phrase, plural.Count(n.all, deeds[i].noun))
		if n.denied > 0 && n.unexamined > 0 {
			part += fmt.Sprintf(" (at least %d denied)", n.denied)
		} else if n.denied > 0 {
			part += fmt.Sprintf(" (%d denied)", n.denied)
		}
		parts = append(parts, part)
	}
	return phrase.List(parts)
}

// summarize words the counts, which cover the period.
func (a *Activity) summarize(q ledger.EventQuery, period string) {
	const longestHeadline = 140
	agents := busiestFirst(a.Counts)
	sentences := whoDidWhat(a.Counts, agents)
	a.Summary = cmp.Or(strings.Join(sentences, "; "), nothingFrom(q)) + " " + period
	a.Headline = a.Summary
	if len(sentences) > 0 && len(a.Summary) > longestHeadline {
		a.Headline, a.Breakdown = total(a.Counts, agents)+" "+period, sentences
	}
}

func busiestFirst(counts []ledger.EventCount) (agents []string) {
	totals := map[string]int64{}
	for _, count := range counts {
		if count.Agent != "" {
			totals[count.Agent] += count.Count
		}
	}
	return slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
}

// total words the sum of the counts, as in "48 events of 3 agents".
func total(counts []ledger.EventCount, agents []string) string {
	var sum int64
	for _, count := range counts {
		sum += count.Count
	}
	if len(agents) < 2 {
		return plural.Count(sum, "event")
	}
	return plural.Count(sum, "event") + " of " + plural.Count(len(agents), "agent")
}

// whoDidWhat has a sentence for each of the first agents, as in "hermes wrote 2 notes and asked 1 question",
// and one for the rest. What concerns no agent, such as an admin change, comes last.
func whoDidWhat(counts []ledger.EventCount, agents []string) []string {
	const mostAgents = 3
	named := agents[:min(len(agents), mostAgents)]
	others, server := plural.Count(len(agents)-len(named), "other agent"), "Countersign itself"
	done := map[string]deedCounts{}
	for _, count := range counts {
		subject := cmp.Or(count.Agent, server)
		if count.Agent != "" && !slices.Contains(named, count.Agent) {
			subject = others
		}
		if done[subject] == nil {
			done[subject] = deedCounts{}
		}
		done[subject].add(count)
	}
	var sentences []string
	for _, subject := range slices.Concat(named, []string{others, server}) {
		if done[subject] != nil {
			sentences = append(sentences, subject+" "+done[subject].String())
		}
	}
	return sentences
}

func nothingFrom(q ledger.EventQuery) string {
	if q.Kind != "" {
		return "Nothing of this kind from " + cmp.Or(q.Agent, "any agent")
	}
	return "Nothing from " + cmp.Or(q.Agent, "any agent")
}
