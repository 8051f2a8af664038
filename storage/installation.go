package storage

import (
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/review"
)

type policies struct{ *tx }

func (s policies) Insert(v *review.PolicyVersion) error {
	return save(s.tx, v, `INSERT INTO policies (version, doc) VALUES (?, ?)`, v.Version)
}

var newestPolicy = lookupOf(`SELECT CAST(coalesce(max(version), 0) AS text) FROM policies`)

func (s policies) Newest() (int, error) {
	version, err := s.recall(newestPolicy)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(version)
}

func (s policies) Get(version int) (*review.PolicyVersion, error) {
	return one(s.tx, doc[review.PolicyVersion], `SELECT doc FROM policies WHERE version = ?`, version)
}

func (s policies) List(limit int) ([]*review.PolicyVersion, error) {
	return all(s.tx, doc[review.PolicyVersion], `SELECT doc FROM policies ORDER BY version DESC LIMIT ?`, limit)
}

type settings struct{ *tx }

func (s settings) Get(name string) (string, error) {
	return one(s.tx, value[string], `SELECT value FROM settings WHERE name = ?`, name)
}

func (s settings) Set(name, text string) error {
	return s.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, text)
}

type claims struct{ *tx }

func (s claims) Claim(name string, until time.Time) (bool, error) {
	n, err := s.changed(`INSERT INTO claims (name, expires_at) VALUES (?, ?) ON CONFLICT (name) DO NOTHING`, name, until)
	return n == 1, err
}

func (s claims) Claimed(name string) (bool, error) {
	return one(s.tx, value[bool], `SELECT count(*) > 0 FROM claims WHERE name = ?`, name)
}

func (s claims) DeleteExpired(now time.Time) error {
	return s.exec(`DELETE FROM claims WHERE expires_at <= ?`, now)
}
