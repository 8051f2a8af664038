package card

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
)

// QueueStart is the ID of a VerbQueue that lists from the newest review.
const QueueStart = "-"

const labelList = "List what waits"

// Burst stands for asks that came faster than their cards could be posted. In a thread, its list is that session's.
// record is the address of the page of decided reviews, or empty.
func Burst(tally review.Tally, waiting review.Waiting, inThread bool, record string) Card {
	came := plural.Count(tally.Total, "ask") + " came at once"
	if waiting.Count == 0 {
		title := came + " · none waits any more"
		return Card{Summary: title, Title: line(words("%s", title)), Blocks: []Block{wayToRecord(record)}}
	}
	title := came + " · " + plural.Phrase(waiting.Count, "waits", "wait")
	list := Control{Verb: VerbQueue, ID: QueueStart, Version: 1}
	if inThread {
		list.Verb, list.ID = VerbSessionQueue, waiting.Oldest[0].ID
	}
	return Card{
		Summary: title, Tone: Waiting, Title: line(words("%s", title)), Items: waitingItems(waiting, !inThread), Buttons: []Button{list.button(labelList)},
		Blocks: []Block{smallPrint(words("They have no cards of their own. The oldest are here, and the list has the rest."))},
	}
}

// Warnings stands for escalations and reminders that fell due together.
func Warnings(waiting review.Waiting) Card {
	title := "Still waiting for an answer: " + plural.Count(waiting.Count, "ask")
	warning := Card{
		Summary: title, Tone: Warning, Title: line(words("%s", title)), Items: waitingItems(waiting, true),
		Buttons: []Button{Control{Verb: VerbQueue, ID: QueueStart, Version: 1}.button(labelList)},
	}
	var first time.Time
	for _, r := range waiting.Oldest {
		if !r.ExpiresAt.IsZero() && (first.IsZero() || r.ExpiresAt.Before(first)) {
			first = r.ExpiresAt
		}
	}
	if !first.IsZero() {
		warning.Blocks = []Block{paragraph(words("The first of them expires "), when(first), words("."))}
	}
	return warning
}

// ClosedUnposted stands for reviews that closed before their cards could be posted.
func ClosedUnposted(tally review.Tally, record string) Card {
	var endings []string
	for _, ending := range []struct {
		count int
		how   string
	}{
		{tally.Approved, "approved"}, {tally.Automatic, "approved automatically"}, {tally.Denied, "denied"}, {tally.SentBack, "sent back"},
		{tally.Answered, "answered"}, {tally.Expired, "expired"}, {tally.TakenBack, "withdrawn or superseded"},
	} {
		if ending.count > 0 {
			endings = append(endings, fmt.Sprint(ending.count, " ", ending.how))
		}
	}
	title := plural.Count(tally.Total, "ask") + " closed before a card could be posted"
	return Card{
		Summary: summary(title + ": " + strings.Join(endings, ", ")), Title: line(words("%s", title)),
		Blocks: []Block{
			paragraph(words("%s. They were asked between ", phrase.List(endings)), when(tally.First), words(" and "), when(tally.Last), words(".")),
			wayToRecord(record),
		},
	}
}

// UnpostedReports stands for routine notifications that piled up. page is the address of their list, or empty.
func UnpostedReports(tally review.Tally, page string) Card {
	title := plural.Count(tally.Total, "notification") + " came faster than they could be posted"
	return Card{
		Summary: title, Title: line(words("%s", title)),
		Blocks: []Block{
			paragraph(words("They were sent between "), when(tally.First), words(" and "), when(tally.Last), words(". None is a warning or an error.")),
			wayTo("Read them", page, "countersign activity --kind notification"),
		},
	}
}

func wayToRecord(address string) Block {
	return wayTo("See each decision", address, "countersign inbox --decided")
}

// wayTo links to a page or, where there is none, names the command that shows the same.
func wayTo(label, address, command string) Block {
	if page := link(label, address); page.Text != "" {
		return smallPrint(page)
	}
	return smallPrint(words("%s with ", label), literal(command, maxName))
}

// waitingItems offers the oldest waiting reviews. Within a thread it goes without saying who asks.
func waitingItems(waiting review.Waiting, sayWho bool) (items []Item) {
	for _, r := range waiting.Oldest[:min(len(waiting.Oldest), WaitingShown)] {
		item := entry(r)
		// The channel sees this, where a green button under a command would look like its approval.
		item.Label, item.Button.Style = line(words("Waits: "), literal(gist(r), maxEntry)), Plain
		if !sayWho {
			item.Note = nil
		}
		items = append(items, item)
	}
	return items
}
