package storage

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/review"
)

// maxRowDocument is the size of the largest document that a review's row holds. A larger one goes to
// review_documents and leaves its Brief in the row, so that lists cost the same whatever agents send.
const maxRowDocument = 8 << 10

// filing is how a review is laid out for lists: the values of the columns doc, brief, size, audience, voters and readers.
type filing struct {
	doc, brief                string
	size                      int
	audience, voters, readers string
	// apart is the document of a large review.
	apart string
}

func (f filing) values() []any { return []any{f.doc, f.brief, f.size, f.audience, f.voters, f.readers} }

func file(r *review.Review) (filing, error) {
	if r.Omitted > 0 {
		return filing{}, errors.New("the brief of a review can't be stored in its place")
	}
	doc, err := json.Marshal(r)
	if err != nil {
		return filing{}, err
	}
	return fileAs(r, string(doc))
}

// fileAs is file for a review whose document is at hand.
func fileAs(r *review.Review, doc string) (f filing, err error) {
	if f.readers = readersColumn(r.Readers()); r.Open() {
		f.audience = r.AudienceKey()
	}
	if r.Held != nil && (r.Open() || r.Spendable()) {
		for _, vote := range r.Votes {
			f.voters += "\n" + vote.By.ID + "\n"
		}
	}
	if len(doc) <= maxRowDocument {
		f.doc = doc
		return f, nil
	}
	brief, err := json.Marshal(r.Brief())
	f.brief, f.size, f.apart = string(brief), len(doc), doc
	return f, err
}

// keepApart writes a large review's document. If the review shrinks into its row again, nothing reads what stays here.
func (s reviews) keepApart(id string, f filing) error {
	if f.size == 0 {
		return nil
	}
	return s.hold(`INSERT INTO review_documents (id, doc) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc`, id, f.apart)
}

const (
	// wholeDocument selects a review's document, wherever it is. Don't lock a row with it: after waiting for
	// the lock, PostgreSQL would pair the new row with the old document.
	wholeDocument = `CASE WHEN size = 0 THEN doc ELSE (SELECT d.doc FROM review_documents d WHERE d.id = reviews.id) END`
	// listedColumns are the size and the document of a review or an artifact, or its brief if it has one.
	listedColumns = `size, CASE WHEN size = 0 THEN doc ELSE brief END`
)

func scanListed(row scanner) (*review.Review, error) {
	r, size := &review.Review{}, 0
	err := row.Scan(&size, document[review.Review]{r})
	r.Omitted = size
	return r, err
}

// rulesColumn has each rule between line breaks.
func rulesColumn(r *review.Review) string {
	if r.Held == nil {
		return ""
	}
	return "\n" + strings.Join(r.Held.Rules, "\n") + "\n"
}

func targetColumn(r *review.Review) string {
	if r.Held != nil && (r.Open() || r.Spendable()) {
		return r.Held.Target
	}
	return ""
}

func linkColumn(r *review.Review) string {
	if r.Link == nil {
		return ""
	}
	return linkName(r.Link.Type, r.Link.ID)
}
