package storage

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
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

// changing gives the values of the columns from status to search.
func changing(r *review.Review) []any {
	var rules, target, comment string
	if h := r.Held; h != nil {
		rules = "\n" + strings.Join(h.Rules, "\n") + "\n"
		if r.Open() || r.Spendable() {
			target = h.Target
		}
	}
	if r.Answer != nil {
		comment = r.Answer.Comment
	}
	search := strings.ToLower(r.Agent + "\n" + r.Question + "\n" + r.Context + "\n" + comment)
	return []any{string(r.Status), string(r.Outcome()), rules, target, r.IdempotencyKey, r.ClosedAt, r.RemindAt, int64(r.Warned), search}
}

func (s reviews) Insert(r *review.Review) error {
	var link, digest, targetVersion string
	if r.Link != nil {
		link = linkName(r.Link.Type, r.Link.ID)
	}
	if r.Held != nil {
		digest, targetVersion = r.Held.Digest, r.Held.TargetVersion
	}
	doc, err := json.Marshal(r)
	if err != nil {
		return err
	}
	fixed := []any{r.ID, string(r.Kind), r.Agent, r.Session.ID, link, r.Revises, digest, targetVersion, r.CreatedAt, r.ExpiresAt}
	return s.hold(`INSERT INTO reviews (id, kind, agent, session_id, link, revises, digest, target_version, created_at, expires_at,
		status, outcome, rules, target, idempotency_key, closed_at, remind_at, warned, search, doc)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, append(append(fixed, changing(r)...), string(doc))...)
}

func (s reviews) Update(r *review.Review) error {
	doc, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.hold(`UPDATE reviews SET status = ?, outcome = ?, rules = ?, target = ?, idempotency_key = ?, closed_at = ?,
		remind_at = ?, warned = ?, search = ?, doc = ? WHERE id = ?`, append(changing(r), string(doc), r.ID)...)
}

func (s reviews) Get(id string) (*review.Review, error) {
	return one(s.tx, doc[review.Review], `SELECT doc FROM reviews WHERE id = ?`, id)
}

func (s reviews) GetLocked(id string) (*review.Review, error) {
	return one(s.tx, doc[review.Review], `SELECT doc FROM reviews WHERE id = ?`+s.locking("FOR UPDATE"), id)
}

func (s reviews) ByIdempotencyKey(agent, key string) (*review.Review, error) {
	// Until it has statistics, PostgreSQL would walk the agent's index instead, which the || rules out.
	return one(s.tx, doc[review.Review], `SELECT doc FROM reviews WHERE idempotency_key = ? AND idempotency_key <> '' AND agent || '' = ?`, key, agent)
}

func containing(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text) + "%"
}

func (s reviews) List(q review.Query) ([]*review.Review, error) {
	query, args := listReviews(q)
	return all(s.tx, doc[review.Review], query, args...)
}

func (s reviews) IDs(q review.Query) ([]string, error) {
	q.Limit = cmp.Or(q.Limit, math.MaxInt32)
	query, args := selectReviews("id", q)
	return all(s.tx, value[string], query, args...)
}

func listReviews(q review.Query) (string, []any) { return selectReviews("doc", q) }

func selectReviews(column string, q review.Query) (string, []any) {
	var w where
	w.add(q.Status == review.StatusOpen, isOpen)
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
	w.add(q.Text != "", `search LIKE ? ESCAPE '\'`, containing(strings.ToLower(q.Text)))
	w.add(!q.Since.IsZero(), `created_at >= ?`, q.Since)
	w.add(!q.ClosedSince.IsZero(), `closed_at >= ?`, q.ClosedSince)
	// Votes have no column: they are looked for only when someone's standing changes.
	w.add(q.Voted, `doc LIKE ? ESCAPE '\'`, containing(`{"by":{"id":"`+q.VoterID))
	order := "created_at"
	if q.Closed {
		order = "closed_at"
	}
	query := `SELECT ` + column + ` FROM reviews` + w.newestFirst(order, q.Before, q.Limit)
	return query, w.args
}

func (s reviews) CountOpen(agent string) (int, error) {
	return one(s.tx, value[int], `SELECT count(*) FROM reviews WHERE agent = ? AND `+isOpen, agent)
}

func (s reviews) Due(now time.Time, thresholds []time.Duration, limit int) ([]string, error) {
	due, args := `expires_at BETWEEN 1 AND ? OR remind_at BETWEEN 1 AND ?`, []any{now, now}
	for _, threshold := range thresholds {
		due, args = due+` OR (created_at <= ? AND warned < ?)`, append(args, now.Add(-threshold), int64(threshold))
	}
	return all(s.tx, value[string], `SELECT id FROM reviews WHERE `+isOpen+` AND (`+due+`) ORDER BY created_at, id LIMIT ?`, append(args, limit)...)
}

func (s reviews) Queue() ([]review.QueueCount, error) {
	return all(s.tx, func(row scanner) (q review.QueueCount, err error) {
		err = row.Scan(&q.Kind, &q.Count, instant{&q.Oldest})
		return q, err
	}, `SELECT kind, count(*), min(created_at) FROM reviews WHERE `+isOpen+` GROUP BY kind ORDER BY kind`)
}

func (s reviews) Latest(digest string) (string, error) {
	return one(s.tx, value[string], `SELECT id FROM reviews WHERE digest = ? AND digest <> '' ORDER BY created_at DESC, id DESC LIMIT 1`, digest)
}

func (s reviews) Outdated(target, version string) ([]string, error) {
	return all(s.tx, value[string], `SELECT id FROM reviews WHERE target = ? AND target <> '' AND target_version <> ?`, target, version)
}
