package storage

import (
	"context"
	"strings"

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
