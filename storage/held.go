package storage

// heldWrite is a write that has not been sent yet. Round trips are most of what a change costs on
// PostgreSQL, and nearly every change is one write and its event, which can go as one statement.
type heldWrite struct {
	query string
	args  []any
}

// hold is exec for a write whose result nobody needs. It runs before any later statement, and before the commit.
func (t *tx) hold(query string, args ...any) error {
	if !t.pool.postgres {
		return t.exec(query, args...)
	}
	err := t.flush()
	t.held = heldWrite{query, args}
	return err
}

func (t *tx) flush() error {
	held := t.held
	if held.query == "" {
		return nil
	}
	t.held = heldWrite{}
	return t.exec(held.query, held.args...)
}

// execWithHeld is execOne that takes the held write along. The two must not touch the same table.
func (t *tx) execWithHeld(query string, args ...any) error {
	if held := t.held; held.query != "" {
		query, args, t.held = "WITH held AS ("+held.query+") "+query, append(held.args, args...), heldWrite{}
	}
	return t.execOne(query, args...)
}
