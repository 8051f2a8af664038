package sheet

import (
	"fmt"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/plural"
)

// Attached is one of a review's attachments, with the position that Engine.Attachment takes.
type Attached struct {
	attachment.Info
	Position int
}

func (s *entries) attachments(r *review.Review) {
	for position, info := range r.Attachments {
		kind := "text"
		switch info.MediaType {
		case attachment.PNG:
			kind = "PNG"
		case attachment.JPEG:
			kind = "JPEG"
		}
		label := fmt.Sprintf("Attached %s (%s)", kind, size(info.Size))
		s.text(Entry{Form: Fact, Label: label, Text: info.Name, Ref: Ref{Attachment: &Attached{info, position}}})
	}
	if r.Held != nil {
		s.origins(r.Held.Action, r.Attachments)
	}
}

func size(bytes int) string {
	switch {
	case bytes < 1<<10:
		return plural.Count(bytes, "byte")
	case bytes < 1<<20:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
