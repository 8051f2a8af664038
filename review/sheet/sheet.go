// Package sheet works out what people are shown of a review: one ordered account of its facts and
// warnings. Chat, the page and the command line draw it, and add no fact of their own.
// Review.Shown, which every vote carries, hashes the facts behind it.
package sheet

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/platform"
)

// Sheet is a review as people see it.
type Sheet struct {
	Headline Headline
	// State says in a word or two how the review stands.
	State   string
	Entries []Entry
	Choices []Choice
	// ReadAnew says that something was changed under its readers, so that a card, which
	// changes in place, can't tell what they have read.
	ReadAnew bool
}

// Part says where in the account an entry stands. The parts come in this order.
type Part string

// The parts.
const (
	// Subject is what an answer or a permit is bound to. Whoever goes ahead must have been offered all of it.
	Subject Part = "subject"
	// Background is further reading.
	Background Part = "background"
	// Reasons say why people are asked, by whom, and what to beware of.
	Reasons Part = "reasons"
	// Answers say who must answer, and who has.
	Answers Part = "answers"
	// Outcome says how the review ended.
	Outcome Part = "outcome"
	// Aftermath says what has come of the outcome.
	Aftermath Part = "aftermath"
	// Details are for looking things up.
	Details Part = "details"
)

// Form says how an entry's text is drawn.
type Form string

// The forms.
const (
	// Fact is an exact value, usually short.
	Fact Form = "fact"
	// Field is a value of any length, under a Name that an agent chose. Those that follow each other with one Label
	// are one group, which that Label heads. A surface sets them off, so that none can pass for a Fact.
	Field Form = "field"
	// Note is a label that reads as a sentence, and perhaps a line of text after it.
	Note Form = "note"
	// Prose is text of any length.
	Prose Form = "prose"
	// Code is text in a fixed font, with every space kept.
	Code Form = "code"
	// Diff is Code that holds a unified diff.
	Diff Form = "diff"
	// Markdown is a document.
	Markdown Form = "markdown"
	// Steps is a numbered list.
	Steps Form = "steps"
	// File is a whole file that a diff was made from. A surface with no way to fold it away leaves it out.
	File Form = "file"
)

// Tone is an entry's weight. Its words say the same without it.
type Tone string

// The tones. An everyday entry has none.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Warning Tone = "warning"
)

// Entry is one fact or warning, which reads as Name, Label, Text and At. Label alone is in our own words.
// Name, Text and Items come from agents or people, and a surface escapes them.
type Entry struct {
	Part Part
	Form Form
	Tone Tone
	// Name is whom or what the label speaks of.
	Name  string
	Label string
	Text  string
	At    time.Time
	// Items are the steps that Text numbers.
	Items []string
	Ref   Ref
	// Lead marks a text that needs no label where it stands, such as the question or the command.
	Lead bool
	// Aside marks what a card leaves to its full view.
	Aside bool
	// Place is the word with which a fact can follow the headline instead, as in "on laptop".
	Place string
}

// Ref is what an entry leads to. At most one of its fields is set.
type Ref struct {
	Review string
	// Artifact is registered here, and URL is an address that an agent chose.
	Artifact *review.Link
	URL      string
	Agent    string
	Session  string
	Rule     string
	// Attachment is one of this review's.
	Attachment *Attached
}

// Choice is an answer on offer, under the title that people see.
type Choice struct {
	review.Choice
	Title string
}

// Of is the whole sheet of a review, as Engine.Get returns it. The platforms give their titles to the votes cast on them.
func Of(r *review.Review, platforms platform.List) Sheet {
	s := Changing(r, platforms)
	s.Entries = slices.Concat(part(Subject, subject, r), part(Background, background, r), s.Entries)
	return s
}

// Changing is the sheet without its subject and background, which can be large, and change only with the review's version.
func Changing(r *review.Review, platforms platform.List) Sheet {
	s := Sheet{Headline: HeadlineOf(r), State: State(r), ReadAnew: r.Link != nil && r.Link.Edited}
	for _, choice := range r.Choices {
		s.Choices = append(s.Choices, Choice{Choice: despitePause(r, choice), Title: ChoiceTitle(r, choice.Label)})
	}
	answered := func(s *entries, r *review.Review) { answers(s, r, platforms) }
	detailed := func(s *entries, r *review.Review) { details(s, r, platforms) }
	s.Entries = slices.Concat(part(Reasons, reasons, r), part(Answers, answered, r), part(Outcome, outcome, r),
		part(Aftermath, aftermath, r), part(Details, detailed, r))
	return s
}

// In lists the entries of some parts.
func (s Sheet) In(parts ...Part) []Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return !slices.Contains(parts, e.Part) })
}

// Warnings lists what to beware of beyond the subject. Whoever approves from a list must be shown these too.
func (s Sheet) Warnings() []Entry {
	return slices.DeleteFunc(s.In(Reasons), func(e Entry) bool { return e.Tone == "" })
}

// After lists all the entries that follow a part.
func (s Sheet) After(part Part) []Entry {
	order := []Part{Subject, Background, Reasons, Answers, Outcome, Aftermath, Details}
	return s.In(order[slices.Index(order, part)+1:]...)
}

// entries is one part while it is written.
type entries []Entry

func part(name Part, write func(*entries, *review.Review), r *review.Review) []Entry {
	var written entries
	write(&written, r)
	for i := range written {
		written[i].Part = name
	}
	return written
}

// text adds an entry, unless its text is empty.
func (s *entries) text(e Entry) {
	if e.Text != "" {
		*s = append(*s, e)
	}
}

func (s *entries) fact(label, value string) { s.text(Entry{Form: Fact, Label: label, Text: value}) }

func (s *entries) note(e Entry) {
	e.Form = Note
	*s = append(*s, e)
}
