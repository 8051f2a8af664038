package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// deed is one part of a summary, such as "wrote 2 notes".
type deed struct {
	// phrase has a place for the counted noun.
	phrase, noun string
	types        []EventType
}

// deeds leave no event out, so that a summary's figures add up to the rows of its list.
var deeds = []deed{
	{"wrote %s", "note", []EventType{EventNoteWritten}},
	{"wrote %s", "document", []EventType{EventArtifactWritten}},
	{"made %s", "edit", []EventType{EventArtifactEdited}},
	{"asked %s", "question", []EventType{EventAsked}},
	{"submitted %s", "plan", []EventType{EventPlanSubmitted}},
	{"requested %s", "approval", []EventType{EventActionHeld}},
	{"made %s", "tool call", []EventType{EventCallAllowed, EventCallDenied}},
	{"finished %s", "call", []EventType{EventCallFinished}},
	{"gave back %s", "approval", []EventType{EventCallReturned}},
	{"sent %s", "notification", []EventType{EventNotified}},
	{"sent %s", "digest", []EventType{EventDigest}},
	{"got %s", "answer", []EventType{EventAnswered}},
	{"got %s", "automatic approval", []EventType{EventAutoApproved}},
	{"got %s towards a quorum", "vote", []EventType{EventVoted}},
	{"got %s that did not count", "answer", []EventType{EventRefused}},
	{"had %s", "expired review", []EventType{EventExpired}},
	{"had %s", "withdrawn review", []EventType{EventWithdrawn}},
	{"had %s", "superseded review", []EventType{EventSuperseded}},
	{"had %s", "review update", []EventType{EventUpdated, EventEscalated}},
	{"got %s", "grant", []EventType{EventGranted}},
	{"had %s", "ended grant", []EventType{EventGrantEnded}},
	{"had %s", "session update", []EventType{EventSessionChanged, EventSessionEnded}},
	{phrase: "had %s", noun: "administrative event"},
	{phrase: "had %s", noun: "other event"},
}

func deedOf(t EventType) int {
	if i := slices.IndexFunc(deeds, func(d deed) bool { return slices.Contains(d.types, t) }); i >= 0 {
		return i
	}
	if t.Kind() == EventsAdmin {
		return len(deeds) - 2
	}
	return len(deeds) - 1
}

// deedCount is how often a deed was done. Some of its unexamined events may be denials too.
type deedCount struct{ all, denied, unexamined int64 }

type deedCounts map[int]deedCount

func (counts deedCounts) add(c EventCount) {
	i := deedOf(c.Type)
	n := counts[i]
	n.all += c.Count
	switch c.Type {
	case EventCallDenied:
		n.denied += c.Count
	case EventAnswered:
		n.denied, n.unexamined = n.denied+c.Denied, n.unexamined+c.Count-c.Examined
	default:
	}
	counts[i] = n
}

func (counts deedCounts) String() string {
	var parts []string
	for _, i := range slices.Sorted(maps.Keys(counts)) {
		n := counts[i]
		part := fmt.Sprintf(deeds[i].phrase, counted(n.all, deeds[i].noun))
		if n.denied > 0 && n.unexamined > 0 {
			part += fmt.Sprintf(" (at least %d denied)", n.denied)
		} else if n.denied > 0 {
			part += fmt.Sprintf(" (%d denied)", n.denied)
		}
		parts = append(parts, part)
	}
	return inWords(parts)
}

// summarize words what the busiest agents did, as in "hermes wrote 2 notes and asked 1 question".
// What concerns no agent, such as an admin change, comes last.
func summarize(counts []EventCount, q EventQuery) string {
	const mostAgents = 3
	totals := map[string]int64{}
	for _, count := range counts {
		if count.Agent != "" {
			totals[count.Agent] += count.Count
		}
	}
	agents := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	named := agents[:min(len(agents), mostAgents)]
	others, server := counted(len(agents)-len(named), "other agent"), "Countersign itself"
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
	switch {
	case sentences != nil:
		return strings.Join(sentences, "; ")
	case q.Kind != "":
		return "Nothing of this kind from " + cmp.Or(q.Agent, "any agent")
	}
	return "Nothing from " + cmp.Or(q.Agent, "any agent")
}
