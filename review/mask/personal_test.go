package mask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAPatternsHabitatHoldsAllItsMatches(t *testing.T) {
	pieces := []string{
		"a@b.cd", "jörg.x+y%40ex-ample.org", "DE89 3704 0044 0532 0130 00", "AB12CDEFGHIJ", "4111 1111 1111 1111", "378282246310005",
		"123-45-6789", "+12345678", "+44 (20) 7946-0958", "(415) 555.0123", "012 345678", "é", "→", "\xff",
		" ", "\n", "a", "Z", "7", "_", "-", ".", "+", "(", "@", "\"",
	}
	random, matched := rand.New(rand.NewPCG(1, 2)), map[int]bool{}
	for range 3000 {
		var text strings.Builder
		for range 1 + random.IntN(5) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		for i, d := range details() {
			var want []span
			for _, at := range d.pattern.FindAllStringIndex(text.String(), -1) {
				want, matched[i] = append(want, span{at[0], at[1]}), true
			}
			if got := d.matches(text.String()); !slices.Equal(got, want) {
				t.Fatalf("%s in %q: got %v, want %v", d.mark, text.String(), got, want)
			}
		}
	}
	if len(matched) != len(details()) {
		t.Errorf("only the patterns %v were tried", matched)
	}
}
