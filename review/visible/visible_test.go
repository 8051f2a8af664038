package visible_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/visible"
)

const scotland = "\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"

func TestMisleadingCharactersShowOnEverySurface(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"bidi override":     {"cat \u202Etxt.exe", `cat \u202Etxt.exe`},
		"bidi isolate":      {"a\u2066b\u2069", `a\u2066b\u2069`},
		"zero-width space":  {"r\u200Bm", `r\u200Bm`},
		"joiner in Latin":   {"pay\u200Dpal\u200C", `pay\u200Dpal\u200C`},
		"mark in Latin":     {"100\u200F 200", `100\u200F 200`},
		"terminal escape":   {"\x1b[2K\u009b1A", `\x1B[2K\u009B1A`},
		"carriage return":   {"rm x\rls", `rm x\rls`},
		"NUL and DEL":       {"a\x00\x7f", `a\x00\x7F`},
		"line separator":    {"a\u2028b", `a\u2028b`},
		"soft hyphen, BOM":  {"\uFEFFa\u00ADb", `\uFEFFa\u00ADb`},
		"Hangul filler":     {"a\u3164", `a\u3164`},
		"blank braille":     {"a\u2800", `a\u2800`},
		"smuggled tags":     {"hi\U000E0041", `hi\U000E0041`},
		"tags after a flag": {"\U0001F3F4\U000E0072\U000E006D\U000E007F", "\U0001F3F4" + `\U000E0072\U000E006D\U000E007F`},
		"selector on Latin": {"a\uFE0F\U000E0100", `a\uFE0F\U000E0100`},
		"broken UTF-8":      {"a\xff\xc3", `a\xFF\xC3`},
	} {
		for surface, show := range map[string]func(string) string{"Text": visible.Text, "Line": visible.Line, "Code": visible.Code} {
			if got := show(c.in); got != c.want {
				t.Errorf("%s: %s(%+q) = %+q, want %+q", name, surface, c.in, got, c.want)
			}
		}
	}
}

func TestOrdinaryWritingStaysReadableButNotInCode(t *testing.T) {
	for name, text := range map[string]string{
		"Persian":      "می\u200Cخواهم",
		"Arabic":       "مرحبا\u200F 123 \u0600١٢",
		"Hebrew":       "שלום\u200E!",
		"Hindi":        "क्\u200Dष",
		"family":       "👩🏽\u200D👩\u200D👧",
		"heart ablaze": "❤\uFE0F\u200D🔥",
		"keycap":       "1\uFE0F\u20E3",
		"flag":         scotland,
		"French":       "Prêt\u202F? 10\u00A0€",
		"Japanese":     "葛\U000E0100\u3000城",
	} {
		if got := visible.Text(text); got != text {
			t.Errorf("%s: Text = %+q", name, got)
		}
		if got := visible.Code(text); !strings.Contains(got, `\`) {
			t.Errorf("%s: Code left %+q", name, got)
		}
	}
}

func TestARunOfExemptCharactersCarriesNoHiddenMessage(t *testing.T) {
	for in, want := range map[string]string{
		"ی\u200C\u200D\u200C":   "ی\u200C" + `\u200D\u200C`,
		"😀\uFE0F\uFE0E":         "😀\uFE0F" + `\uFE0E`,
		scotland + "\U000E0041": scotland + `\U000E0041`,
	} {
		if got := visible.Text(in); got != want {
			t.Errorf("Text(%+q) = %+q, want %+q", in, got, want)
		}
	}
}

func TestLineBreaks(t *testing.T) {
	const in = "a\r\nb\n\tc"
	for got, want := range map[string]string{visible.Text(in): "a\nb\n\tc", visible.Line(in): `a\nb\n\tc`, visible.Code(in): "a\\r\nb\n\tc"} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzEscapes(f *testing.F) {
	for _, seed := range []string{"a\r\r\n\u202E", "می\u200Cخ\xff", scotland, "1\uFE0F\u20E3\u200D😀"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		hidden := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) && r != '\n' && r != '\t' }
		if code := visible.Code(s); strings.ContainsFunc(code, hidden) {
			t.Errorf("Code left %+q", code)
		}
		if line := visible.Line(s); strings.ContainsFunc(line, unicode.IsControl) || strings.ContainsAny(line, "\u202A\u202E\u2066\u200B") {
			t.Errorf("Line left %+q", line)
		}
		for _, show := range []func(string) string{visible.Text, visible.Line, visible.Code} {
			if once := show(s); !utf8.ValidString(once) || show(once) != once {
				t.Errorf("%+q became %+q, then %+q", s, once, show(once))
			}
		}
	})
}
