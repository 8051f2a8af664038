package storage

import "encoding/base64"

type attachments struct{ *tx }

func (s attachments) Insert(reviewID string, position int, data []byte) error {
	return s.exec(`INSERT INTO attachments (review_id, position, data) VALUES (?, ?, ?)`, reviewID, position, base64.StdEncoding.EncodeToString(data))
}

func (s attachments) Get(reviewID string, position int) ([]byte, error) {
	encoded, err := one(s.tx, value[string], `SELECT data FROM attachments WHERE review_id = ? AND position = ?`, reviewID, position)
	if err != nil {
		return nil, err
	}
	data, _ := base64.StdEncoding.DecodeString(encoded) // Damaged content fails its hash.
	return data, nil
}
