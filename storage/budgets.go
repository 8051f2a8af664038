package storage

import (
	"cmp"
	"time"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/refuse"
)

type budgets struct{ *tx }

func (t *tx) Budgets() budget.Store       { return budgets{t} }
func (v view) Budgets() budget.Reader     { return budgets{v.tx} }
func (v feedView) Budgets() budget.Reader { return budgets{v.tx} }

// Load needs no guard in a draft: only a change under the agent's lock writes what it reads.
func (s budgets) Load(windows []budget.Window, receiptNames []string) ([]budget.Ends, []*budget.Receipt, error) {
	var wanted facts
	for _, w := range windows {
		wanted = append(wanted,
			fact{lookup: lookupOf(`SELECT doc FROM budget_entries WHERE account = ? AND charged_at > ? ORDER BY charged_at LIMIT 1`, w.Account, w.Since)},
			fact{lookup: lookupOf(`SELECT doc FROM budget_entries WHERE account = ? ORDER BY charged_at DESC LIMIT 1`, w.Account)})
	}
	for _, name := range receiptNames {
		wanted = append(wanted, fact{lookup: lookupOf(`SELECT doc FROM budget_receipts WHERE name = ?`, name)})
	}
	columns := wanted.columns()
	if _, err := shared(s.tx, func(row scanner) (facts, error) { return wanted, row.Scan(wanted.cells()...) }, `SELECT `+columns.query, columns.args...); err != nil {
		return nil, nil, err
	}
	ends, receipts := make([]budget.Ends, len(windows)), make([]*budget.Receipt, len(receiptNames))
	for i, w := range windows {
		first, firstErr := refuse.OrNil(decoded[budget.Entry](wanted[2*i].result()))
		last, lastErr := refuse.OrNil(decoded[budget.Entry](wanted[2*i+1].result()))
		if err := cmp.Or(firstErr, lastErr); err != nil {
			return nil, nil, err
		}
		if ends[i] = (budget.Ends{First: first, Last: last}); last != nil {
			last.Account = w.Account
		}
	}
	for i, f := range wanted[2*len(windows):] {
		var err error
		if receipts[i], err = refuse.OrNil(decoded[budget.Receipt](f.result())); err != nil {
			return nil, nil, err
		}
	}
	return ends, receipts, nil
}

func (s budgets) Latest(agent string, since time.Time, limit int) ([]*budget.Entry, error) {
	var w where
	w.add(true, `charged_at > ?`, since)
	w.add(agent != "", `agent = ?`, agent)
	w.add(true, `charged_at = (SELECT max(charged_at) FROM budget_entries WHERE account = e.account)`)
	return all(s.tx, func(row scanner) (*budget.Entry, error) {
		entry := &budget.Entry{}
		return entry, row.Scan(document[budget.Entry]{entry}, &entry.Account)
	}, `SELECT doc, account FROM budget_entries e`+w.String()+` ORDER BY charged_at DESC LIMIT ?`, append(w.args, limit)...)
}

func (s budgets) Add(e *budget.Entry) error {
	return holdDoc(s.tx, e.Account, e,
		`INSERT INTO budget_entries (account, charged_at, agent, doc) VALUES (?, ?, ?, ?)`, e.Account, e.At, e.Agent)
}

func (s budgets) Rename(account, to string) error {
	return s.exec(`UPDATE budget_entries SET account = ? WHERE account = ?`, to, account)
}

func (s budgets) SaveReceipt(r *budget.Receipt) error {
	return holdDoc(s.tx, r.Name, r, `INSERT INTO budget_receipts (name, paid_at, doc) VALUES (?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET paid_at = excluded.paid_at, doc = excluded.doc`, r.Name, r.At)
}

func (s budgets) DeleteBefore(entries, receipts time.Time) error {
	if err := s.exec(`DELETE FROM budget_entries WHERE charged_at < ?`, entries); err != nil {
		return err
	}
	return s.exec(`DELETE FROM budget_receipts WHERE paid_at < ?`, receipts)
}
