package httpstatus_test

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/countersign-bot/countersign/adapters/httpstatus"
	"github.com/countersign-bot/countersign/review/refuse"
)

// The codes are read from their source, so that a new one can't be left without a status.
func TestOnlyAFailureOfTheServerIsA5xx(t *testing.T) {
	source, err := os.ReadFile("../../review/refuse/refuse.go")
	declared := regexp.MustCompile(`Code = "(\w+)"`).FindAllSubmatch(source, -1)
	if err != nil || len(declared) == 0 {
		t.Fatalf("found no codes: %v", err)
	}
	for _, match := range declared {
		code := refuse.Code(match[1])
		if status := httpstatus.Of(code); (status >= http.StatusInternalServerError) != (code == refuse.CodeUnavailable) {
			t.Errorf("%s gives %d", code, status)
		}
	}
}
