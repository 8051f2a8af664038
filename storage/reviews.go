package storage

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

type reviews struct{ *tx }

// isOpen is spelt out in queries, so that the partial indexes apply.
const isOpen = `status = 'open'`

func linkName(artifactType, id string) string {
	if artifactType == "" && id == "" {
		return ""
	}
	return artifactType + "/" + id
}

// changing gives the values of the columns from status to approval.
func changing(r *review.Review) []any {
	return []any{string(r.Status), string(r.Outcome()), rulesColumn(r), targetColumn(r), r.IdempotencyKey, r.ClosedAt, r.NextDue(), int64(r.Warned), searchColumn(r), approvalColumn(r)}
}

func (s reviews) Insert(r *review.Review) error { return s.save(r, "") }

func (s reviews) Update(r *review.Review) error {
	return s.save(r, ` ON CONFLICT (id) DO UPDATE SET status = excluded.status, outcome = excluded.outcome, rules = excluded.rules,
		target = excluded.target, idempotency_key = excluded.idempotency_key, closed_at = excluded.closed_at, remind_at = excluded.remind_at,
		warned = excluded.warned, search = excluded.search, approval = excluded.approval, doc = excluded.doc, brief = excluded.brief, size = excluded.size,
		audience = excluded.audience, voters = excluded.voters, readers = excluded.readers`)
}

func (s reviews) save(r *review.Review, onConflict string) error {
	var digest, targetVersion string
	if r.Held != nil {
		digest, targetVersion = r.Held.Digest, r.Held.TargetVersion
	}
	f, err := file(r)
	if err != nil {
		return err
	}
	if err := s.keepApart(r.ID, f); err != nil {
		return err
	}
	fixed := []any{r.ID, string(r.Kind), r.Agent, r.Session.ID, linkColumn(r), r.Revises, digest, targetVersion, r.CreatedAt, r.ExpiresAt}
	return s.hold(`INSERT INTO reviews (id, kind, agent, session_id, link, revises, digest, target_version, created_at, expires_at,
		status, outcome, rules, target, idempotency_key, closed_at, remind_at, warned, search, approval, doc, brief, size, audience, voters, readers)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`+onConflict, slices.Concat(fixed, changing(r), f.values())...)
}

// reviewDoc is empty for a large review.
func reviewDoc(id string) lookup { return lookupOf(`SELECT doc FROM reviews WHERE id = ?`, id) }

func (s reviews) Get(id string) (*review.Review, error) {
	if loaded := s.request().take().find(reviewDoc(id)); loaded != nil && loaded.text.String != "" {
		return decoded[review.Review](loaded.result())
	}
	return one(s.tx, doc[review.Review], `SELECT `+wholeDocument+` FROM reviews WHERE id = ?`, id)
}

func (s reviews) GetLocked(id string) (*review.Review, error) {
	text, err := s.lockReview(id)
	if err == nil && text == "" {
		return s.Get(id)
	}
	return decoded[review.Review](text, err)
}

func (s reviews) ByIdempotencyKey(agent, key string) (*review.Review, error) {
	// Until it has statistics, PostgreSQL would walk the agent's index instead, which the || rules out.
	const withKey = ` FROM reviews WHERE idempotency_key = ? AND idempotency_key <> '' AND agent || '' = ?`
	if s.presumeNone(`SELECT 1`+withKey, key, agent) {
		return nil, refuse.ErrNoRow
	}
	return one(s.tx, doc[review.Review], `SELECT `+wholeDocument+withKey, key, agent)
}

func (s reviews) List(q review.Query) ([]*review.Review, error) {
	query, args := s.selecting(listedColumns, q)
	return all(s.tx, scanListed, query, args...)
}

func (s reviews) Count(q review.Query) (int, error) {
	query, args := s.selecting("1", q)
	var n int
	err := s.each(func(row scanner) error { return row.Scan(&n) }, `SELECT count(*) FROM (`+query+`) AS counted`, args...)
	return n, err
}

func (s reviews) Audiences(firstWords []string) ([]string, error) {
	return all(s.tx, value[string], s.audiencesQuery(), asList(firstWords))
}

// audiencesQuery hops through the index from each key to the next, so it costs the same however many reviews share one.
// The keys that start with a word lie between the word and the word with "!", which follows the space.
func (s reviews) audiencesQuery() string {
	bytewise := ""
	if s.pool.postgres {
		bytewise = ` COLLATE "C"`
	}
	return `WITH RECURSIVE found (word, audience) AS (
			SELECT value` + bytewise + `, value` + bytewise + ` FROM ` + s.textList() + `
			UNION ALL
			SELECT word, (SELECT r.audience FROM reviews r WHERE r.audience <> '' AND r.audience > found.audience AND r.audience < found.word || '!'
				ORDER BY r.audience LIMIT 1) FROM found WHERE audience IS NOT NULL)
		SELECT audience FROM found WHERE audience <> word`
}

const votedOnQuery = `SELECT id FROM reviews WHERE voters <> '' AND closed_at BETWEEN ? AND ? AND voters LIKE ? ESCAPE '\' AND (? = '' OR agent || '' = ?)`

func (s reviews) VotedOn(agent, voterID string, approvedSince time.Time) ([]string, error) {
	voter := containing(voterID + "\n")
	return all(s.tx, value[string], votedOnQuery+` UNION ALL `+votedOnQuery,
		0, 0, voter, agent, agent, approvedSince, int64(math.MaxInt64), voter, agent, agent)
}

func (s reviews) selecting(columns string, q review.Query) (string, []any) {
	var w where
	// An audience implies it, and without it no index of everybody's open reviews applies.
	w.add(q.Status == review.StatusOpen && len(q.Audiences) == 0, isOpen)
	w.add(q.Status != "" && q.Status != review.StatusOpen, `status = ?`, string(q.Status))
	w.add(q.Closed, `status <> 'open'`)
	if kinds := slices.Compact(slices.Sorted(slices.Values(q.Kinds))); len(kinds) > 0 {
		w.add(true, `kind IN (?`+strings.Repeat(", ?", len(kinds)-1)+`)`)
		for _, kind := range kinds {
			w.args = append(w.args, string(kind))
		}
		// Among open reviews, the index of those is the better one.
		w.add(q.Status != review.StatusOpen && q.Session == "" && !slices.Contains(kinds, review.KindQuestion), `kind <> 'question'`)
	}
	link := linkName(q.LinkType, q.LinkID)
	w.add(q.Outcome != "", `outcome = ?`, string(q.Outcome))
	w.add(q.Agent != "", `agent = ?`, q.Agent)
	w.add(q.Session != "", `session_id = ? AND session_id <> ''`, q.Session)
	w.add(link != "", `link = ? AND link <> ''`, link)
	w.add(q.Revises != "", `revises = ? AND revises <> ''`, q.Revises)
	w.add(q.Rule != "", `rules LIKE ? ESCAPE '\'`, containing("\n"+q.Rule+"\n"))
	w.matching(q)
	w.add(!q.Since.IsZero(), `created_at >= ?`, q.Since)
	w.add(!q.ClosedSince.IsZero(), `closed_at >= ?`, q.ClosedSince)
	w.add(len(q.IDs) > 0, `id IN (SELECT value FROM `+s.textList()+`)`, asList(q.IDs))
	w.add(q.OnlyPrivate, `readers <> ''`)
	w.seenBy(q.For, sees, "reviews")
	order := "created_at"
	switch {
	case len(q.Audiences) > 0:
		return s.selectingByAudience(columns, w, q)
	case q.Closed:
		order = "closed_at"
	case len(q.IDs) > 0:
		order += " + 0" // Else the database might walk all reviews in order, looking for those few.
	}
	query := `SELECT ` + columns + ` FROM reviews` + w.newestFirst(order, q.Before, q.Limit)
	return query, w.args
}

// selectingByAudience takes the newest reviews of each audience from its index, whatever the statistics say of the others.
func (s reviews) selectingByAudience(columns string, w where, q review.Query) (string, []any) {
	if !s.pool.postgres {
		w.add(true, `audience <> '' AND audience IN (SELECT value FROM `+s.textList()+`)`, asList(q.Audiences))
		query := `SELECT ` + columns + ` FROM reviews INDEXED BY reviews_by_audience` + w.newestFirst("created_at", q.Before, q.Limit)
		return query, w.args
	}
	// With = in place of BETWEEN, PostgreSQL would drop the audience from the order, which another index could then give.
	w.add(true, `audience <> '' AND audience BETWEEN list.value AND list.value`)
	if q.Before != nil {
		w.add(true, `(created_at, id) < (?, ?)`, q.Before.At, q.Before.ID)
	}
	return `SELECT ` + columns + ` FROM ` + s.textList() + `, LATERAL (SELECT id, created_at, size, doc, brief FROM reviews` + w.String() + `
		ORDER BY audience DESC, created_at DESC, id DESC LIMIT ?) AS reviews ORDER BY created_at DESC, id DESC LIMIT ?`,
		slices.Concat([]any{asList(q.Audiences)}, w.args, []any{q.Limit, q.Limit})
}

func (s reviews) HasOpen(agent string, n int) (bool, error) {
	const nth = `SELECT 1 FROM reviews WHERE agent = ? AND ` + isOpen + ` LIMIT 1 OFFSET ?`
	if s.presumeNone(nth, agent, n-1) {
		return false, nil
	}
	found, err := all(s.tx, value[int], nth, agent, n-1)
	return len(found) > 0, err
}

func (s reviews) Due(now time.Time, thresholds []time.Duration, limit int) ([]string, error) {
	due, args := `expires_at BETWEEN 1 AND ? OR remind_at BETWEEN 1 AND ?`, []any{now, now}
	for _, threshold := range thresholds {
		due, args = due+` OR (created_at <= ? AND warned < ?)`, append(args, now.Add(-threshold), int64(threshold))
	}
	return all(s.tx, value[string], `SELECT id FROM reviews WHERE `+isOpen+` AND (`+due+`) ORDER BY created_at, id LIMIT ?`, append(args, limit)...)
}

func (s reviews) Queue(viewer privacy.Viewer) ([]feed.QueueCount, error) {
	var w where
	w.add(true, isOpen)
	w.seenBy(&viewer, sees, "reviews")
	return all(s.tx, func(row scanner) (q feed.QueueCount, err error) {
		err = row.Scan(&q.Kind, &q.Count, instant{&q.Oldest})
		return q, err
	}, `SELECT kind, count(*), min(created_at) FROM reviews`+w.String()+` GROUP BY kind ORDER BY kind`, w.args...)
}

func latestReview(digest string) lookup {
	return lookupOf(`SELECT id FROM reviews WHERE digest = ? AND digest <> '' ORDER BY created_at DESC, id DESC LIMIT 1`, digest)
}

func (s reviews) Latest(digest string) (string, error) { return s.look(latestReview(digest)) }

func (s reviews) Outdated(target, version string) ([]string, error) {
	const outdated = `SELECT id FROM reviews WHERE target = ? AND target <> '' AND target_version <> ?`
	if s.presumeNone(outdated, target, version) {
		return nil, nil
	}
	return all(s.tx, value[string], outdated, target, version)
}
