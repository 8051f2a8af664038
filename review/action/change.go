package action

import "encoding/json"

// Change is one field that a person edited, with its JSON values before and after.
type Change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from"`
	To    json.RawMessage `json:"to"`
}
