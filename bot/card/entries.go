package card

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/sheet"
)

// maxSharedLine is the weight up to which short entries share a line.
const maxSharedLine = 700

// Site is what cards need to know of the installation.
type Site struct {
	Platforms platform.List
	// Review and Artifact give the addresses of web pages. They are nil where the web inbox is withheld.
	Review   func(id string) string
	Artifact func(artifactType, id string) string
}

func (site Site) reviewLink(text, id string) Span {
	if site.Review == nil {
		return Span{}
	}
	return link(text, site.Review(id))
}

// draw turns entries of a review's sheet into blocks.
func (site Site) draw(entries []sheet.Entry) body {
	var drawn body
	var previous sheet.Entry
	for _, e := range entries {
		brief := site.brief(e)
		last := len(drawn) - 1
		switch {
		case e.Form == sheet.File:
			continue
		case brief == nil:
			drawn.long(e, site.linkTo(e.Ref))
			e = sheet.Entry{}
		case previous.Part == e.Part && sharesLine(previous) && sharesLine(e) && drawn[last].Line.Weight()+brief.Weight() <= maxSharedLine:
			drawn[last].Line = dotted(drawn[last].Line, brief)
		case e.Tone == "" && (e.Part == sheet.Reasons || e.Part == sheet.Details):
			drawn.add(smallPrint(brief...))
		default:
			drawn.add(paragraph(brief...))
		}
		previous = e
	}
	return drawn
}

// sharesLine reports whether an entry may stand on one line with others. Only values in a fixed font and
// our own notes may, since an agent's prose could imitate the entry next to it.
func sharesLine(e sheet.Entry) bool {
	return e.Tone == "" && (e.Form == sheet.Fact || e.Part != sheet.Subject && e.Part != sheet.Outcome)
}

// brief is an entry on one line, or nil if it takes a block.
func (site Site) brief(e sheet.Entry) Line {
	text := oneLine(e.Text)
	value, most := Span{Kind: Literal, Text: text}, 2*maxName
	if e.Form == sheet.Note {
		value, most = remark(e.Text), maxRemark
	}
	if e.Form != sheet.Note && e.Form != sheet.Fact || utf8.RuneCountInString(text) > most || text != strings.TrimSpace(text) {
		return nil
	}
	brief := caption(e, e.Tone != "")
	if e.Text != "" {
		// In an outcome, the value names who decided, which is worth the emphasis.
		value.Bold = e.Tone != "" && e.Part == sheet.Outcome
		brief = append(brief, words(" "), value)
	}
	switch {
	case e.At.IsZero():
	case e.Tone == "" && e.Part != sheet.Outcome:
		brief = append(brief, words(" "), when(e.At))
	default:
		brief = dotted(brief, line(when(e.At)))
	}
	return dotted(brief, line(site.linkTo(e.Ref)))
}

func caption(e sheet.Entry, strong bool) Line {
	spans := line(words("%s", e.Label))
	if e.Name != "" {
		spans = line(untrusted(e.Name, maxLabelShown), words(" %s", e.Label))
	}
	for i := range spans {
		spans[i].Bold = strong
	}
	return spans
}

// linkTo names the host that an outside link leads to, since an agent chose it.
func (site Site) linkTo(ref sheet.Ref) Span {
	switch a := ref.Artifact; {
	case ref.Review != "":
		return site.reviewLink("open it", ref.Review)
	case a != nil && site.Artifact != nil && (a.Body != "" || a.URL == ""):
		return link("open it", site.Artifact(a.Type, a.ID))
	case ref.URL != "":
		_, host := safeURL(ref.URL)
		return link("open at "+host, ref.URL)
	}
	return Span{}
}

// long adds an entry as a block of text.
func (s *body) long(e sheet.Entry, link Span) {
	kind, text := Quote, e.Text
	switch e.Form {
	case sheet.Fact:
		kind, text = Code, oneLine(text)
	case sheet.Code:
		kind = Code
	case sheet.Diff:
		kind = Diff
	}
	var above Line
	if !e.Lead {
		above = dotted(caption(e, e.Tone != "" || e.Part == sheet.Subject), line(link))
	}
	s.text(kind, roomFor(e), text, above...)
}

func roomFor(e sheet.Entry) room {
	decided := e.Part == sheet.Subject
	switch {
	case e.Form == sheet.Prose && (decided || e.Part == sheet.Outcome):
		return whole
	case decided && (e.Form == sheet.Markdown || e.Form == sheet.Steps):
		return document
	case decided && (e.Form == sheet.Code || e.Form == sheet.Diff):
		return large
	case e.Form == sheet.Prose || e.Form == sheet.Markdown:
		return small
	}
	return medium
}

// onCard leaves out what is for the full view.
func onCard(entries []sheet.Entry) []sheet.Entry {
	return slices.DeleteFunc(entries, func(e sheet.Entry) bool { return e.Aside })
}

func toneOf(r *review.Review) Tone {
	switch h := r.Held; {
	case r.RanUnapproved():
		return Bad
	case r.Open():
		return Waiting
	case h != nil && h.Void != "", r.Outcome() == review.ChangesRequested:
		return Warning
	case r.Outcome() == review.Approved:
		return Good
	case r.Outcome() == review.Denied:
		return Bad
	}
	return Neutral
}

// headline says who wants what.
func headline(r *review.Review) Line {
	h := sheet.HeadlineOf(r)
	if h.Who == "" {
		return line(words("%s", h.Deed))
	}
	return line(name(h.Who), words(" %s", h.Deed))
}

func titleOf(r *review.Review) Line {
	if r.Open() {
		return headline(r)
	}
	return dotted(line(words("%s", sheet.State(r))), headline(r))
}
