package card

import (
	"slices"
	"strings"
	"unicode/utf8"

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
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		brief := site.brief(e)
		last := len(drawn) - 1
		switch {
		case e.Form == sheet.File:
			continue
		case e.Form == sheet.Field:
			first := i
			for i+1 < len(entries) && entries[i+1].Form == sheet.Field && entries[i+1].Label == e.Label {
				i++
			}
			drawn.values(entries[first : i+1])
			e = sheet.Entry{}
		case brief == nil:
			drawn.long(e, site.linkTo(e.Ref))
			e = sheet.Entry{}
		case previous.Part == e.Part && sharesLine(previous) && sharesLine(e) && drawn[last].Line.Weight()+brief.Weight() <= maxSharedLine:
			drawn[last].Line = following(drawn[last].Line, brief)
		case e.Tone == "" && (e.Part == sheet.Reasons || e.Part == sheet.Details):
			drawn.add(smallPrint(brief...))
		default:
			drawn.add(paragraph(brief...))
		}
		previous = e
	}
	return drawn
}

// sift parts what a card has to show beside its subject: what is notable, and the everyday lines for its small print.
func (site Site) sift(entries []sheet.Entry) (notable body, terse []Line) {
	var rest []sheet.Entry
	for _, e := range entries {
		if brief := site.brief(e); brief != nil && e.Tone == "" && e.Part != sheet.Background {
			terse = append(terse, brief)
		} else {
			rest = append(rest, e)
		}
	}
	return site.draw(rest), terse
}

// smallLines puts lines into as few blocks of small print as will hold them.
func smallLines(lines []Line) []Block {
	var blocks []Block
	for _, l := range lines {
		switch last := len(blocks) - 1; {
		case len(l) == 0:
		case last >= 0 && blocks[last].Line.Weight()+l.Weight()+2*spanMarkup <= MaxLineWeight:
			blocks[last].Line = following(blocks[last].Line, l)
		default:
			blocks = append(blocks, smallPrint(l...))
		}
	}
	return blocks
}

// following joins two entries on a line. A sentence needs no dot after it.
func following(first, second Line) Line {
	if end := first[len(first)-1]; end.Kind != Literal && strings.HasSuffix(end.Text, ".") {
		return slices.Concat(first, Line{words(" ")}, second)
	}
	return dotted(first, second)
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
		if brief = append(brief, words(" "), value); e.Lead {
			brief = line(value)
		}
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
	if !e.Lead || e.Form == sheet.Note {
		above = dotted(caption(e, e.Tone != "" || e.Part == sheet.Subject), line(link))
	}
	switch e.Form {
	case sheet.Markdown:
		s.markdown(roomFor(e), text, above...)
	case sheet.Steps:
		var w rowWriter
		w.steps(e.Items)
		*s = append(*s, w.sections(roomFor(e), above)...)
	default:
		s.text(kind, roomFor(e), text, above...)
	}
}

func roomFor(e sheet.Entry) room {
	decided := e.Part == sheet.Subject
	switch {
	case e.Form == sheet.Prose && (decided || e.Part == sheet.Outcome):
		return whole
	case decided && (e.Form == sheet.Markdown || e.Form == sheet.Steps):
		return ample
	case decided && (e.Form == sheet.Code || e.Form == sheet.Diff):
		return large
	case e.Form == sheet.Prose || e.Form == sheet.Markdown:
		return small
	}
	return medium
}

// onCard leaves out what is for the full view. That includes the values of an answer, which can be longer than a message.
func onCard(entries []sheet.Entry) []sheet.Entry {
	return slices.DeleteFunc(entries, func(e sheet.Entry) bool { return e.Aside || e.Form == sheet.Field })
}
