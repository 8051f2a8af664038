package web

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/sheet"
)

// rowView is a review in a list.
type rowView struct {
	Review *review.Review
	Href   string
	Marks  []mark
}

func rowOf(r queue.Row, href string) rowView {
	row := rowView{Review: r.Review, Href: href}
	tones := map[sheet.Tone]string{sheet.Good: toneGood, sheet.Bad: toneBad, sheet.Warning: toneWarn, "": toneAccent}
	for _, m := range sheet.Marks(r.Review, r.Together) {
		row.Marks = append(row.Marks, mark{Label: m.Label, Tone: tones[m.Tone]})
	}
	return row
}

func plainRow(r *review.Review) rowView { return rowOf(queue.Row{Review: r}, reviewPath(r.ID)) }

// listQueue gives a page of the inbox's rows, each of which starts a walk.
func (v *visit) listQueue(filter review.Filter) (views []rowView, next string, err error) {
	found, err := v.engine.List(v.ctx, v.actor, filter)
	if err != nil {
		return nil, "", err
	}
	rows, err := queue.Rows(v.ctx, v.engine, v.actor, found.Items)
	w := v.walk().started()
	for _, r := range rows {
		views = append(views, rowOf(r, w.At(reviewPath(r.ID))))
	}
	return views, found.Next, err
}
