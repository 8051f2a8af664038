package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

// block is an entry of a review's sheet, ready to draw. Facts that follow each other make one block, and so do the fields of a group.
type block struct {
	sheet.Entry
	Href    string
	Facts   []block
	Fields  []block
	Diff    *diffView
	Excerpt *excerpt
}

// Mark is the icon and colour of an entry that has a tone.
func (b block) Mark() mark {
	switch b.Tone {
	case sheet.Good:
		return mark{Icon: "check", Tone: toneGood}
	case sheet.Bad:
		return mark{Icon: "alert", Tone: toneBad}
	}
	return mark{Icon: "alert", Tone: toneWarn}
}

// Caption is a label without the colon that it takes within a line.
func (b block) Caption() string { return strings.TrimSuffix(b.Label, ":") }

// Marked reports whether drawing the steps changes any, so that their source is worth offering.
func (b block) Marked() bool { return slices.ContainsFunc(b.Items, marked) }

func blocksOf(r *review.Review, entries []sheet.Entry) []block {
	var blocks []block
	diffs := 0
	for _, e := range entries {
		b, last := block{Entry: e, Href: hrefOf(r, e.Ref)}, len(blocks)-1
		switch {
		case e.Ref.Attachment != nil:
		case e.Form == sheet.Field && last >= 0 && blocks[last].Fields != nil && blocks[last].Label == e.Label:
			blocks[last].Fields = append(blocks[last].Fields, b)
			continue
		case e.Form == sheet.Field:
			b.Fields = []block{b}
		case e.Form == sheet.Fact && last >= 0 && blocks[last].Facts != nil:
			blocks[last].Facts = append(blocks[last].Facts, b)
			continue
		case e.Form == sheet.Fact:
			b.Facts = []block{b}
		case e.Form == sheet.Diff:
			b.Diff = newDiffView(e.Text)
			diffs++
			b.Diff.Title, b.Diff.Fullscreen = strings.TrimSpace(e.Name+" "+e.Label), diffPath(r.ID, strconv.Itoa(diffs))
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// diffPath is the page of a review's nth diff, counted from 1.
func diffPath(id, nth string) string {
	if nth == "" || nth == "1" {
		return reviewPath(id) + "/diff"
	}
	return reviewPath(id) + "/diff?nth=" + nth
}

func hrefOf(r *review.Review, ref sheet.Ref) string {
	switch {
	case ref.Review != "" && ref.Review != r.ID:
		return reviewPath(ref.Review)
	case ref.Attachment != nil:
		return attachmentPath(r.ID, ref.Attachment.Position)
	case ref.Artifact != nil:
		return artifactPath(ref.Artifact.Type, ref.Artifact.ID)
	case ref.Agent != "":
		return "/activity?agent=" + url.QueryEscape(ref.Agent)
	case ref.Session != "":
		return sessionPath(r.Agent, ref.Session)
	case ref.Rule != "":
		return "/decided?rule=" + url.QueryEscape(ref.Rule)
	}
	return ref.URL
}

// subjectView is what a review asks people to decide, and the reading that goes with it.
type subjectView struct {
	Review *review.Review
	Blocks []block
}

func subjectOf(r *review.Review, s sheet.Sheet) subjectView {
	entries := s.In(sheet.Subject, sheet.Background)
	i := slices.IndexFunc(entries, func(e sheet.Entry) bool {
		return e.Lead && e.Text == r.Question && (e.Form == sheet.Prose || e.Form == sheet.Markdown)
	})
	// The page's heading holds the question. Only its source is left to offer, if that differs.
	if i >= 0 && (r.Change != nil || headingOf(r) != "") {
		if entries = slices.Delete(entries, i, i+1); r.Change == nil && marked(r.Question) {
			entries = append(entries, sheet.Entry{Form: sheet.File, Label: "Source of the heading", Text: r.Question})
		}
	}
	return subjectView{Review: r, Blocks: blocksOf(r, entries)}
}

type diffPage struct {
	*review.Review
	Diff *diffView
	Back string
}

func showDiff(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := diffPage{Review: r, Diff: &diffView{}, Back: v.here(r.ID)}
	if !v.live() {
		blocks := subjectOf(r, sheet.Of(r, v.platforms())).Blocks
		i := slices.IndexFunc(blocks, func(b block) bool { return b.Diff != nil && b.Diff.Fullscreen == diffPath(r.ID, v.query("nth")) })
		if i < 0 {
			return refusal(refuse.CodeNotFound, "This review has no diff.")
		}
		page.Diff = blocks[i].Diff
	}
	return v.show("diff", frame{Title: "Diff · " + clip.Runes(gist(r), 60), Interest: interest{subject: []topic{topicReview(r.ID)}}, Page: page})
}
