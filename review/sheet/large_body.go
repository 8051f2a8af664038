package sheet

import (
	"cmp"
	"fmt"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

var riskNotes = map[action.Risk]string{
	action.RiskToken:             "The body holds a well-known kind of token.",
	action.RiskPrivateData:       "The body holds a secret or personal data.",
	action.RiskDestructive:       "A field of the body deletes or drops data.",
	action.RiskAsksForCredential: "A field of the body asks for a credential.",
	action.RiskTwoReadings:       "The body's JSON can be read in more than one way.",
}

// largeBody says what is known of a body that people can't be shown.
func (s *entries) largeBody(a action.Action) {
	b := a.LargeBody
	if b == nil {
		return
	}
	unseen, clean := "The body is too large to show, and is not text. You would approve it unseen.",
		"No well-known token was found in it. What is compressed or encoded inside it was not searched."
	if b.Start != "" {
		unseen, clean = "The body is too large to show. You would approve all but its beginning unseen.", "No secret or personal data was found in it."
	}
	s.note(Entry{Tone: Warning, Label: unseen})
	for _, risk := range b.Risks {
		// The note on private data covers a token.
		if risk != action.RiskToken || !b.Has(action.RiskPrivateData) {
			s.note(Entry{Tone: Warning, Label: riskNotes[risk]})
		}
	}
	if !b.Private() {
		s.note(Entry{Label: clean})
	}
	s.fact("Size of the body", fmt.Sprintf("%.1f MiB (%d bytes)", float64(b.Size)/(1<<20), b.Size))
	s.fact("Its declared type", cmp.Or(a.Header("Content-Type"), "none"))
	if !mask.Marked(b.SHA256) {
		s.fact("Its SHA-256", b.SHA256)
	}
	s.text(Entry{Form: Code, Label: "Its beginning", Text: b.Start})
}
