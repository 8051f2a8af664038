package storage

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Reviews and artifacts that were stored before migration 4 lack its columns, which only Go can work out.

const (
	// settingUnfiled is left by that migration, until every row has been seen to.
	settingUnfiled = "rows_unfiled"
	refileBatch    = 500
)

// refileAfterMigration can be cut short at any point, and run by several nodes at once.
func refileAfterMigration(reader *tx, write func(func(*tx) error) error) error {
	if err := indexOldReviews(reader, write); err != nil {
		return fmt.Errorf("make the older reviews searchable: %w", err)
	}
	unfiled, err := all(reader, value[int], `SELECT 1 FROM settings WHERE name = ?`, settingUnfiled)
	if len(unfiled) == 0 || err != nil {
		return err
	}
	if err := refileAll(reader, write); err != nil {
		return fmt.Errorf("bring the reviews and artifacts up to the new schema: %w", err)
	}
	return write(func(t *tx) error { return t.exec(`DELETE FROM settings WHERE name = ?`, settingUnfiled) })
}

func refileAll(reader *tx, write func(func(*tx) error) error) error {
	if err := refileReviews(reader, write); err != nil {
		return err
	}
	long, err := all(reader, value[string], `SELECT id FROM artifacts WHERE size = 0 AND octet_length(doc) > ?`, maxRowDocument)
	for _, id := range long {
		if err == nil {
			err = write(func(t *tx) error { return artifacts{t}.refile(id) })
		}
	}
	return err
}

func (s artifacts) refile(id string) error {
	doc, err := one(s.tx, value[string], `SELECT doc FROM artifacts WHERE id = ?`, id)
	var a review.Artifact
	if err != nil || json.Unmarshal([]byte(doc), &a) != nil {
		return err // A damaged one stays as it is.
	}
	brief, size, err := artifactBrief(&a, len(doc))
	if err != nil {
		return err
	}
	return s.exec(`UPDATE artifacts SET brief = ?, size = ? WHERE id = ? AND doc = ?`, brief, size, id, doc)
}

// refileReviews gives a large review a write of its own, and the small ones of a batch one between them.
func refileReviews(reader *tx, write func(func(*tx) error) error) error {
	for after, more := "", true; more; {
		var writes [][]string
		var small []string
		more = false
		err := reader.each(func(row scanner) error {
			var bytes int
			var live bool
			err := row.Scan(&after, &bytes, &live)
			if more = true; bytes > maxRowDocument {
				writes = append(writes, []string{after})
			} else if live {
				small = append(small, after)
			}
			return err
		}, `SELECT id, octet_length(doc), `+isOpen+` OR kind = 'action' AND outcome = 'approved' FROM reviews WHERE id > ? ORDER BY id LIMIT ?`, after, refileBatch)
		if err != nil {
			return err
		}
		if len(small) > 0 {
			writes = append(writes, small)
		}
		for _, ids := range writes {
			if err := write(func(t *tx) error { return reviews{t}.refile(ids) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// refile keeps each document's bytes and the older columns as they are, so that it hides nothing from `audit verify`.
func (s reviews) refile(ids []string) error {
	for _, id := range ids {
		doc, err := s.lockReview(id)
		if err != nil && !errors.Is(err, refuse.ErrNoRow) {
			return err
		}
		var r review.Review
		if json.Unmarshal([]byte(doc), &r) != nil {
			continue // Another node came first, or the row is damaged.
		}
		f, err := fileAs(&r, doc)
		if err == nil && f != (filing{doc: doc}) {
			err = s.exec(`UPDATE reviews SET doc = ?, brief = ?, size = ?, audience = ?, voters = ?, readers = ? WHERE id = ?`, append(f.values(), id)...)
		}
		if err == nil {
			err = s.keepApart(id, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
