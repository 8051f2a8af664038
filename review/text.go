package review

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/plural"
)

// The limits on text, in Unicode code points.
const (
	MaxQuestion = 2000
	MaxContext  = 2000
	MaxLabel    = 120
	MaxNote     = 200
	MaxPreview  = 20000
	MaxComment  = 2000
	MaxIntent   = 32000
	maxID       = 200
	maxURL      = 2000
	maxTitle    = 200
)

// field is a named piece of input with its limit.
type field struct {
	name, text string
	max        int
}

// fit refuses the first field that is not text, or is too long.
func fit(fields ...field) error {
	for _, f := range fields {
		if !utf8.ValidString(f.text) {
			return invalid("%s is not valid UTF-8. Send it as UTF-8 text.", f.name)
		}
		if n := utf8.RuneCountInString(f.text); n > f.max {
			return invalid("%s has %d characters, and the limit is %d. Shorten it.", f.name, n, f.max)
		}
	}
	return nil
}

// required is fit for a field that can't be blank.
func required(f field) error {
	if blank(f.text) {
		return invalid("%s is empty. Give it 1 to %d characters.", f.name, f.max)
	}
	return fit(f)
}

// blank reports whether text shows nothing.
func blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsSpace(r) && !unicode.In(r, unicode.C, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	})
}

// identifier checks an optional ID that the caller chose.
func identifier(name, id string) error {
	if strings.ContainsFunc(id, unicode.IsControl) {
		return invalid("%s holds a control character. Use printable characters only.", name)
	}
	return fit(field{name, id, maxID})
}

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

var slugPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`) })

// slug checks the folded name of an agent or a team.
func slug(what, name string) error {
	if !slugPattern().MatchString(name) {
		return invalid("%q can't name %s. Use 1 to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit.", excerpt(name, 70), what)
	}
	return nil
}

func excerpt(text string, limit int) string { return clip.Line(text, limit) }

func quoted(items []string) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = strconv.Quote(excerpt(item, MaxLabel))
	}
	return strings.Join(all, ", ")
}

// inWords joins items as "a, b and c".
func inWords(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func counted[N int | int64](n N, noun string) string { return plural.Count(n, noun) }

// span words a duration in its largest whole unit. Up to three days, it counts hours.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d > 3*day && d%day == 0:
		return counted(int(d/day), "day")
	case d%time.Hour == 0:
		return counted(int(d/time.Hour), "hour")
	case d%time.Minute == 0:
		return counted(int(d/time.Minute), "minute")
	}
	return d.String()
}
