package storage

import (
	"strings"

	"github.com/countersign-bot/countersign/review/privacy"
)

// readersColumn has each group of a circle between spaces. It is empty for a public record.
func readersColumn(c privacy.Circle) string {
	if len(c) == 0 {
		return ""
	}
	return " " + strings.Join(c, " ") + " "
}

// sees is privacy.Viewer.Sees as a condition on a table's row. It finds a group with replace, the one exact search that both databases have.
func sees(v *privacy.Viewer, table string) statement {
	var args []any
	column := table + ".readers"
	without := column
	for _, group := range v.Groups {
		without, args = `replace(`+without+`, ?, '')`, append(args, " "+group+" ")
	}
	return statement{`(` + column + ` = '' OR ` + without + ` <> ` + column + `)`, args}
}

// seesThroughReview is sees for a row that may name a review. If that is private, its present readers decide,
// since it may have become private, or gained readers, after the row was written.
func seesThroughReview(v *privacy.Viewer, table string) statement {
	review, own := sees(v, "r"), sees(v, table)
	return statement{
		`coalesce((SELECT ` + review.query + ` FROM reviews r WHERE r.id = ` + table + `.review_id AND r.readers <> ''), ` + own.query + `)`,
		append(review.args, own.args...),
	}
}

// seesDelivery is sees for a delivery, which is as private as the review or the notification that it carries.
func seesDelivery(v *privacy.Viewer, table string) statement {
	review, notification := sees(v, "r"), sees(v, "n")
	return statement{
		`coalesce((SELECT ` + review.query + ` FROM reviews r WHERE r.id = ` + table + `.review_id AND r.readers <> ''),
			(SELECT ` + notification.query + ` FROM notifications n WHERE n.id = ` + table + `.notification_id), 1 = 1)`,
		append(review.args, notification.args...),
	}
}

func restricts(v *privacy.Viewer) bool { return v != nil && !v.All }

// seenBy keeps the rows of a table that a viewer may read. Without a viewer, it keeps all.
func (w *where) seenBy(v *privacy.Viewer, test func(*privacy.Viewer, string) statement, table string) {
	if restricts(v) {
		seen := test(v, table)
		w.add(true, seen.query, seen.args...)
	}
}
