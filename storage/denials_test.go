package storage

import (
	"strings"
	"testing"
)

func TestDenialsAreCountedFromAnIndexInOrder(t *testing.T) {
	db, err := Open(t.Context(), Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	for agent, index := range map[string]string{"": "events_by_kind", "a": "events_by_type"} {
		query, args := countDenials(nil, agent, 1, 9)
		steps, err := all(db.reader(t.Context()), func(row scanner) (step string, err error) {
			err = row.Scan(new(int), new(int), new(int), &step)
			return step, err
		}, "EXPLAIN QUERY PLAN "+query, args...)
		if plan := strings.Join(steps, "\n"); err != nil || !strings.Contains(plan, index) || strings.Contains(plan, "FOR ORDER BY") {
			t.Errorf("want %s and no sorting, got %v\n%s", index, err, plan)
		}
	}
}
