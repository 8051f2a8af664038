package webhook

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Whatever comes is either valid JSON that is taken, or refused as the caller's own fault.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"action": {"kind": "tool", "tool": "t", "input": {"a": [1e400]}}, "session": {"forked_from": null}}`,
		`{"action": {"headers": {"a": []}, "needs": {}, "exact_body": 1}}`, `{"a": 1, "a": 2}`, `[[`, `1 2`, "\"\xff\"",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		valid := json.Valid(body) && utf8.Valid(body)
		switch code := refuse.CodeOf(decode(body, &client.ActionRequest{})); code {
		case "", refuse.CodeInvalidRequest:
			if !valid && len(body) <= maxDepth {
				t.Errorf("%q passed as JSON", body)
			}
		case refuse.CodeInvalidJSON:
		default:
			t.Errorf("%q got %s", body, code)
		}
	})
}
