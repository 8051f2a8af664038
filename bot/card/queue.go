package card

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/sheet"
)

// maxEntry bounds a review's question in a list.
const maxEntry = 100

// Queue lists the reviews that wait for a person. The cursor, if there is one, leads to older ones.
func Queue(waiting []queue.Row, cursor string) *Card {
	if len(waiting) == 0 {
		return say(Good, "Nothing waits for you.")
	}
	list := say(Waiting, "Waiting for you")
	for _, r := range waiting {
		item := rowEntry(r)
		item.Button.Control = Walk{}.Carry(item.Button.Control)
		list.Items = append(list.Items, item)
	}
	if cursor != "" {
		list.Buttons = []Button{Control{Verb: VerbQueue, ID: cursor, Version: 1}.button("Show older ones")}
	}
	return list
}

// QueueFromStart is the Queue for someone who asked for older reviews when none was left.
func QueueFromStart(waiting []queue.Row, cursor string) *Card {
	list := Queue(waiting, cursor)
	if len(waiting) > 0 {
		list.Blocks = []Block{smallPrint(words("Nothing older is left. This is the list from the newest."))}
	}
	return list
}

// SessionQueue is one page of what waits in a session: first what waits for the reader, then the rest. With more, older ones are left out.
func SessionQueue(c Control, mine, others []*review.Review, more bool) *Card {
	if len(mine)+len(others) == 0 {
		return say(Good, "Nothing waits in this session.")
	}
	list := book{title: line(words("Waiting in this session")), tone: Waiting, turn: c}
	if len(others) > 0 {
		list.body.add(paragraph(words("%s for you, and %d for other people.", plural.Phrase(len(mine), "waits", "wait"), len(others))))
	}
	if more {
		list.body.add(smallPrint(words("These are the newest. Older ones follow as these are answered.")))
	}
	for _, r := range mine {
		list.items = append(list.items, entry(r))
	}
	for _, r := range others {
		item := entry(r)
		item.Note, item.Button.Style = dotted(line(words("For other people")), item.Note), Plain
		list.items = append(list.items, item)
	}
	return list.page(c.Index, "")
}

// Home is the Queue, followed by the reviews that closed last.
func Home(waiting []queue.Row, cursor string, closed []*review.Review) *Card {
	home := Queue(waiting, cursor)
	for _, r := range closed {
		home.Items = append(home.Items, entry(r))
	}
	if len(closed) > 0 {
		home.Blocks = []Block{smallPrint(words("The latest answers stand at the end of the list."))}
	}
	return home
}

func entry(r *review.Review) Item { return rowEntry(queue.Row{Review: r}) }

func rowEntry(row queue.Row) Item {
	r := row.Review
	item := Item{Label: line(untrusted(gist(r), maxEntry)), Button: controlOf(VerbView, r).button("Open")}
	if r.Open() {
		who := whoWants(r)
		if r.Held != nil && r.Session.Device != "" {
			who = append(who, words(" on "), name(r.Session.Device))
		}
		item.Note, item.Button.Style = dotted(who, line(when(r.CreatedAt))), Primary
		for _, mark := range sheet.Marks(r, row.Together) {
			item.Note = dotted(item.Note, line(bold(words("%s", mark.Label))))
		}
		return item
	}
	item.Label, item.Button.Label = dotted(line(bold(words("%s", sheet.State(r)))), item.Label), "View"
	if item.Note = line(name(sheet.Deciders(r))); r.Answer != nil && r.Kind == review.KindQuestion {
		item.Note = dotted(item.Note, line(untrusted(r.Answer.Choice, MaxButtonLabel)))
	}
	item.Note = dotted(item.Note, line(when(r.ClosedAt)))
	return item
}
