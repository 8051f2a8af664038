package search_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/search"
)

func TestDetailsAreBounded(t *testing.T) {
	var text search.Text
	text.JSON([]byte(`["` + strings.Repeat("x", 1<<20) + `", "after"]`))
	text.Detail(strings.Repeat("ä1 2 ", 1<<20), "beyond")
	got := text.String()
	if len(got) > search.MaxDetails+100 || !utf8.ValidString(got) || !strings.Contains(got, "after") || strings.Contains(got, "beyond") {
		t.Errorf("%d bytes: %.400s", len(got), got)
	}
}
