package storage

import (
	"strconv"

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
