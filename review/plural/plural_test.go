package plural

import "testing"

func TestCount(t *testing.T) {
	for n, want := range map[int]string{0: "0 days", 1: "1 day", 999: "999 days", 1200: "1,200 days", 1234567: "1,234,567 days", -100: "-100 days"} {
		if got := Count(n, "day"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
