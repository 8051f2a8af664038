package storage

import "time"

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
