package storage

import (
	"context"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
)

// ExplainInbox runs the two queries behind an inbox on PostgreSQL, and gives their plans with the rows that each step met.
func (db *DB) ExplainInbox(ctx context.Context, q review.Query) (string, error) {
	s := reviews{db.reader(ctx)}
	keys, err := all(s.tx, value[string], "EXPLAIN ANALYZE "+s.audiencesQuery(), asList([]string{"anyone"}))
	if err != nil {
		return "", err
	}
	query, args := s.selecting(listedColumns, q)
	list, err := all(s.tx, value[string], "EXPLAIN ANALYZE "+query, args...)
	return strings.Join(append(keys, list...), "\n"), err
}

// KeepBatching has requests wait for the statement ahead of them, however long it takes.
func (db *DB) KeepBatching() { db.readers.batches.patience = time.Hour }

// Batching counts the requests that wait for a statement ahead of them.
func (db *DB) Batching() (n int) {
	b := &db.readers.batches
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, line := range b.waiting {
		n += len(line)
	}
	return n
}

// Writers counts the PostgreSQL transactions that last wrote the rows of a table.
func (db *DB) Writers(ctx context.Context, table string) (int, error) {
	return one(db.reader(ctx), value[int], `SELECT count(DISTINCT xmin::text) FROM `+table)
}
