package sheet

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/phrase"
)

// readers says that a review is private, and to whom.
func (s *entries) readers(r *review.Review) {
	if !r.Private {
		return
	}
	var who []string
	for _, p := range r.NamedReaders() {
		if !slices.Contains(who, p.Name) {
			who = append(who, p.Name)
		}
	}
	for _, team := range r.Teams() {
		who = append(who, "the team "+team)
	}
	s.note(Entry{Tone: Warning, Label: "Private. Seen only by", Text: phrase.List(who)})
}
