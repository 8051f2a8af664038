package clip

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestResultsStayAsTheyAreStored(t *testing.T) {
	bytes := func(text string, limit int) string { return To(text, limit, InBytes) }
	for _, c := range []struct {
		clip  func(string, int) string
		text  string
		limit int
		want  string
	}{
		{Runes, "", 1, ""},
		{Runes, "héllo", 5, "héllo"},
		{Runes, "héllo!", 5, "héll…"},
		{Runes, "😀😀😀", 2, "😀…"},
		{bytes, "語語語", 9, "語語語"},
		{bytes, "語語語", 8, "語…"},
		{Line, " a\n\tb  c ", 5, "a b c"},
		{Line, "a\xff\xfeb cd", 5, "a\uFFFD\uFFFDb…"},
		{Words, "use sk-secret", 13, "use sk-secret"},
		{Words, "use sk-secret", 12, "use …"},
		{Words, "sk-secret", 8, "…"},
		{Words, "one two three", 8, "one …"},
		{Prose, "now please use sk-secret", 20, "now please use…"},
		{Prose, "a 語語語語語語", 6, "a 語語語…"},
	} {
		if got := c.clip(c.text, c.limit); got != c.want {
			t.Errorf("%q to %d: got %q, want %q", c.text, c.limit, got, c.want)
		}
	}
}

func FuzzLimitsHold(f *testing.F) {
	f.Add("one two 語語 three", uint8(6))
	f.Add("abc d", uint8(1))
	f.Fuzz(func(t *testing.T, text string, extra uint8) {
		text, limit := valid(text), len(Mark)+int(extra)
		check := func(got string, size Measure) {
			whole := size(text) <= limit
			if size(got) > limit || !utf8.ValidString(got) || whole != (got == text) || !strings.HasPrefix(text, strings.TrimSuffix(got, Mark)) {
				t.Errorf("%q to %d: got %q", text, limit, got)
			}
		}
		check(Runes(text, limit), InRunes)
		check(Prose(text, limit), InRunes)
		check(Words(text, limit), InBytes)
		check(To(text, limit, InBytes), InBytes)
	})
}
