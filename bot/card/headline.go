package card

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/sheet"
)

// The bounds on a rule's title. It may be cut, since the action follows it whole.
const (
	maxTitle      = 120
	maxTitleParts = 12
)

// headline says who wants what.
func headline(r *review.Review) Line {
	if title := sheet.HeadlineOf(r).Title; len(title) > 0 {
		return slices.Concat(whoWants(r), Line{words(": ")}, ruleTitle(title))
	}
	return whoWants(r)
}

// whoWants is the headline without a rule's title, for where the gist stands beside it.
func whoWants(r *review.Review) Line {
	h := sheet.HeadlineOf(r)
	if h.Who == "" {
		return line(words("%s", h.Deed))
	}
	return line(name(h.Who), words(" %s", h.Deed))
}

// ruleTitle has the action's values in a fixed font where they are more than a word, so that they can't pass for the rule's own.
func ruleTitle(parts []policy.TitlePart) Line {
	var title Line
	left := maxTitle
	for i, part := range parts {
		if left <= 1 || i == maxTitleParts {
			return append(title, words(clip.Mark))
		}
		span := untrusted(part.Text, left)
		if part.Value && strings.ContainsFunc(part.Text, endsWord) {
			span = literal(part.Text, min(left, maxName))
		}
		title, left = append(title, line(span)...), left-utf8.RuneCountInString(span.Text)
	}
	return title
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.,", r)
}

// placed is a card's title: the headline, and where the agent works.
func placed(r *review.Review, place Line) Line {
	if h := r.Held; h != nil && len(h.Title) == 0 && !h.Test() && len(place) > 0 {
		return slices.Concat(headline(r), Line{words(" ")}, place)
	}
	return dotted(headline(r), place)
}

func titleOf(r *review.Review) Line {
	if r.Open() {
		return headline(r)
	}
	return dotted(line(words("%s", sheet.State(r))), headline(r))
}

// fitsTitle reports whether a fact says where the agent works, and is short enough to stand whole in a title.
func fitsTitle(e sheet.Entry) bool {
	text := oneLine(e.Text)
	return e.Place != "" && utf8.RuneCountInString(text) <= maxName && text == strings.TrimSpace(text)
}

// gist names a review in one untrusted line: as sheet.Gist does, and without Markdown's marks.
func gist(r *review.Review) string {
	if r.Held != nil || r.Change != nil {
		return summary(sheet.Gist(r))
	}
	return summary(flatten(r.Question))
}

// notificationText is what a phone shows of an open card. A rule's title stands for the action.
func notificationText(r *review.Review) string {
	return summary(whoWants(r).String() + ": " + gist(r))
}

func toneOf(r *review.Review) Tone {
	switch {
	case r.RanUnapproved():
		return Bad
	case r.Open():
		return Waiting
	case sheet.Overtaken(r), r.Outcome() == review.ChangesRequested:
		return Warning
	case r.Outcome() == review.Approved:
		return Good
	case r.Outcome() == review.Denied:
		return Bad
	}
	return Neutral
}
