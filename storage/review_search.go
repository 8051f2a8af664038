package storage

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/search"
)

// searchColumn is what people may remember a review by. The shortest fields come first, in case there is no room for all.
func searchColumn(r *review.Review) string {
	var text search.Text
	text.Whole(r.Agent, r.Question)
	if r.Change != nil {
		text.Whole(r.Starter.Name)
	}
	if a := r.Answer; a != nil {
		text.Whole(a.By, a.Choice, a.Comment)
	}
	for _, vote := range r.Votes {
		text.Value(vote.By.Name)
	}
	// Other kinds all have the same choices.
	if r.Kind == review.KindQuestion {
		text.Detail(r.Labels()...)
	}
	for _, vote := range r.Votes {
		text.Value(vote.Comment)
		for _, name := range slices.Sorted(maps.Keys(vote.Values)) {
			text.JSON(vote.Values[name])
		}
	}
	if r.Held != nil {
		addAction(&text, r.Held)
	}
	if p := r.Plan; p != nil {
		text.Detail(slices.Concat(p.Steps, p.Targets, []string{p.Validation, p.Rollout, p.Rollback, p.Markdown})...)
	}
	text.Whole(r.Context)
	return text.String()
}

func addAction(text *search.Text, h *review.Held) {
	var title strings.Builder
	for _, part := range h.Title {
		title.WriteString(part.Text)
	}
	if text.Whole(title.String()); h.Edit != nil {
		text.Whole(h.Edit.Summary, h.Edit.By.Name)
	}
	a := h.Action
	text.Detail(a.Command, a.URL, a.Path)
	if text.JSON(a.Input); a.BodyEncoding == "" {
		text.JSON([]byte(a.Body))
	}
}

// The values of the column approval, which is empty unless an approval went unused or may yet.
const (
	approvalUnspent = "unspent"
	approvalVoid    = string(review.ApprovalVoid)
	approvalLapsed  = string(review.ApprovalLapsed)
	// isUnindexed marks a review that was stored before migration 8, whose search and approval are yet to be worked out.
	isUnindexed = `approval = 'unindexed'`
)

func approvalColumn(r *review.Review) string {
	switch {
	case r.CanLapse():
		return approvalUnspent
	case r.Held == nil || r.Held.Void == "":
		return ""
	case r.Held.VoidByLapse:
		return approvalLapsed
	}
	return approvalVoid
}

func (w *where) matching(q review.Query) {
	words, amount := search.Patterns(q.Text)
	w.add(words != "" && words == amount, `search LIKE ? ESCAPE '\'`, containing(words))
	w.add(words != amount, `(search LIKE ? ESCAPE '\' OR search LIKE ? ESCAPE '\')`, containing(words), containing(amount))
	w.add(q.Approval == review.ApprovalVoid, `approval = ?`, approvalVoid)
	w.add(q.Approval == review.ApprovalLapsed, `(approval = ? OR approval = ? AND closed_at <= ?)`, approvalLapsed, approvalUnspent, q.LapsedUntil)
}

// indexOldReviews can be cut short at any point, and run beside nodes that serve: each write of a review clears its mark.
func indexOldReviews(reader *tx, write func(func(*tx) error) error) error {
	type indexed struct {
		id, search, approval string
		// openAgent is the agent of a review that is open.
		openAgent string
		createdAt time.Time
	}
	for {
		var batch []indexed
		var large []string
		index := func(id, doc string) {
			var r review.Review
			_ = json.Unmarshal([]byte(doc), &r) // `audit verify` reports a damaged one.
			row := indexed{id: id, search: searchColumn(&r), approval: approvalColumn(&r), createdAt: r.CreatedAt}
			if r.Open() {
				row.openAgent = r.Agent
			}
			batch = append(batch, row)
		}
		err := reader.each(func(row scanner) error {
			var id, doc string
			err := row.Scan(&id, &doc)
			if doc == "" {
				large = append(large, id)
			} else {
				index(id, doc)
			}
			return err
		}, `SELECT id, doc FROM reviews WHERE `+isUnindexed+` ORDER BY id LIMIT ?`, refileBatch)
		for _, id := range large {
			var docs []string
			if err == nil {
				docs, err = all(reader, value[string], `SELECT doc FROM review_documents WHERE id = ?`, id)
			}
			index(id, strings.Join(docs, ""))
		}
		if err != nil || len(batch) == 0 {
			return err
		}
		err = write(func(t *tx) error {
			for _, r := range batch {
				if err := t.exec(`UPDATE reviews SET search = ?, approval = ? WHERE id = ? AND `+isUnindexed, r.search, r.approval, r.id); err != nil {
					return err
				}
				if r.openAgent == "" {
					continue
				}
				// It may yet become private, and its reminders have to follow it then.
				if err := t.exec(`UPDATE notifications SET review_id = ? WHERE agent = ? AND created_at >= ? AND review_id = '' AND doc LIKE ? ESCAPE '\'`,
					r.id, r.openAgent, r.createdAt, containing(`"review_id":"`+r.id+`"`)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
