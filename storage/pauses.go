package storage

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/pause"
)

type pauses struct{ *tx }

// allAgents stands for the empty name among pausedNames.
const allAgents = "*"

// pausedNames is the same lookup for every agent, so it can be read together with any credential.
var pausedNames = lookupOf(`SELECT coalesce(string_agg(coalesce(nullif(agent, ''), '` + allAgents + `'), ' ' ORDER BY agent), '') FROM pauses`)

// pausedNamesLocked also takes a lock on the table that only Exclude conflicts with. PostgreSQL takes it before the
// statement's snapshot, and never runs the clause. So a verdict either commits before a pause does, or sees it.
var pausedNamesLocked = lookupOf(`WITH unchanged AS (SELECT 1 FROM pauses FOR KEY SHARE) ` + pausedNames.query)

func (s pauses) Exclude() error {
	if !s.pool.postgres {
		return nil
	}
	return s.exec(`LOCK TABLE pauses IN EXCLUSIVE MODE`)
}

func (s pauses) All() (pause.List, error) { return s.list(`SELECT doc FROM pauses`) }

func (s pauses) list(query string, args ...any) (list pause.List, err error) {
	found, err := all(s.tx, doc[pause.Pause], query, args...)
	for _, p := range found {
		list = append(list, *p)
	}
	return list.Sorted(), err
}

func (s pauses) Foremost(agent string) (*pause.Pause, error) { return s.foremost(agent, pausedNames) }

func (s pauses) ForemostLocked(agent string) (*pause.Pause, error) {
	return s.foremost(agent, pausedNamesLocked)
}

func (s pauses) foremost(agent string, names lookup) (*pause.Pause, error) {
	if s.pool.postgres {
		if named, err := s.named(agent, names); !named || err != nil {
			return nil, err
		}
	}
	list, err := s.list(`SELECT doc FROM pauses WHERE agent IN ('', ?)`, agent)
	if err == nil && len(list) == 0 && s.draft != nil {
		// It was lifted just now. If it were set again before the commit, the guard would hold all the same.
		return nil, s.draft.abandon()
	}
	return list.Foremost(agent), err
}

// named reports whether a pause stops the agent. A draft goes by what it has loaded, and leaves the lock to its commit.
func (s pauses) named(agent string, names lookup) (bool, error) {
	var text string
	var err error
	if s.draft == nil {
		text, err = s.look(names)
	} else if err = s.load(pausedNames); err == nil {
		loaded := s.draft.facts.find(pausedNames).text
		if text = loaded.String; !s.draft.guardsPauses {
			s.draft.guardsPauses = s.presume(pausedNamesLocked, loaded)
		}
	}
	return slices.ContainsFunc(strings.Fields(text), func(name string) bool { return name == allAgents || name == agent }), err
}

func (s pauses) Save(p pause.Pause) error {
	return save(s.tx, &p, `INSERT INTO pauses (agent, set_as, doc) VALUES (?, ?, ?) ON CONFLICT (agent, set_as) DO UPDATE SET doc = excluded.doc`, p.Agent, string(p.Rank))
}

func (s pauses) Delete(p pause.Pause) error {
	return s.exec(`DELETE FROM pauses WHERE agent = ? AND set_as = ?`, p.Agent, string(p.Rank))
}

func (s pauses) Marked() ([]string, error) {
	return all(s.tx, value[string], `SELECT review_id FROM pause_marks`)
}

func (s pauses) Mark(reviewID string) error {
	return s.holdRow(reviewID, `INSERT INTO pause_marks (review_id) VALUES (?) ON CONFLICT DO NOTHING`, reviewID)
}

func (s pauses) Unmark(reviewID string) error {
	return s.exec(`DELETE FROM pause_marks WHERE review_id = ?`, reviewID)
}
