package search

import (
	"slices"
	"strings"
	"testing"
)

func FuzzNumbersAreThoseOfThePattern(f *testing.F) {
	for _, seed := range []string{"", "no digits", "1,290.50 and 129", "1,234x 1,234é 12,3456 v1.2.3", "5.", strings.Repeat("1, 2,3 ", maxNumbers)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := numbersIn(text), number.FindAllString(text, maxNumbers); !slices.Equal(got, want) {
			t.Errorf("found %q in %q, want %q", got, text, want)
		}
	})
}
