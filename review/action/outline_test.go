package action_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestAnOutlineKeepsTheHostOfALongURL(t *testing.T) {
	long := action.Action{Kind: action.HTTP, Method: "GET", URL: "https://good.example" + strings.Repeat(".", 100) + "@other.example/" + strings.Repeat("a", 100)}
	if got, want := long.Outline(6).URL, "https://other.example/aa…"; got != want {
		t.Errorf("the outline's URL is %q, want %q", got, want)
	}
}
