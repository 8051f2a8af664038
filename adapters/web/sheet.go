package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

// block is an entry of a review's sheet, ready to draw. Facts that follow each other make one block.
type block struct {
	sheet.Entry
	Href  string
	Facts []block
	Diff  *diffView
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

func blocksOf(r *review.Review, entries []sheet.Entry) []block {
	var blocks []block
	for _, e := range entries {
		b, last := block{Entry: e, Href: hrefOf(r, e.Ref)}, len(blocks)-1
		switch {
		case e.Form == sheet.Fact && last >= 0 && blocks[last].Facts != nil:
			blocks[last].Facts = append(blocks[last].Facts, b)
			continue
		case e.Form == sheet.Fact:
			b.Facts = []block{b}
		case e.Form == sheet.Diff:
			b.Diff = newDiffView(e.Text)
			b.Diff.Title, b.Diff.Fullscreen = e.Label, reviewPath(r.ID)+"/diff"
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func hrefOf(r *review.Review, ref sheet.Ref) string {
	switch {
	case ref.Review != "" && ref.Review != r.ID:
		return reviewPath(ref.Review)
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
	// The question is the page's heading.
	entries := slices.DeleteFunc(s.In(sheet.Subject, sheet.Background), func(e sheet.Entry) bool { return e.Lead && e.Form == sheet.Prose })
	return subjectView{Review: r, Blocks: blocksOf(r, entries)}
}

type diffPage struct {
	*review.Review
	Diff *diffView
}

func showDiff(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := diffPage{Review: r, Diff: &diffView{}}
	if !v.live() {
		blocks := subjectOf(r, sheet.Of(r, v.platforms())).Blocks
		i := slices.IndexFunc(blocks, func(b block) bool { return b.Diff != nil })
		if i < 0 {
			return refusal(refuse.CodeNotFound, "This review has no diff.")
		}
		page.Diff = blocks[i].Diff
	}
	return v.show("diff", frame{Title: "Diff · " + clip.Runes(r.Question, 60), Interest: interest{subject: []topic{topicReview(r.ID)}}, Page: page})
}
