// Package input checks the text that agents and people send, and words the refusal when it is unfit.
package input

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/refuse"
)

// MaxID is the limit on an ID that the caller chooses, in Unicode code points.
const MaxID = 200

// Field is a named piece of input with its limit.
type Field struct {
	name, text string
	limit      int
}

// Text makes a Field. The name is the one that the caller knows, and the limit is in Unicode code points.
func Text(name, text string, limit int) Field { return Field{name, text, limit} }

// Fit refuses the first field that is not UTF-8, or is too long.
func Fit(fields ...Field) error {
	for _, f := range fields {
		if !utf8.ValidString(f.text) {
			return refuse.Invalid("%s is not valid UTF-8. Send it as UTF-8 text.", f.name)
		}
		if n := utf8.RuneCountInString(f.text); n > f.limit {
			return refuse.Invalid("%s has %d characters, and the limit is %d. Shorten it.", f.name, n, f.limit)
		}
	}
	return nil
}

// Required is Fit for a field that can't be blank.
func Required(f Field) error {
	if Blank(f.text) {
		return refuse.Invalid("%s is empty. Give it 1 to %d characters.", f.name, f.limit)
	}
	return Fit(f)
}

// Identifier checks an optional ID that the caller chose.
func Identifier(name, id string) error {
	if strings.ContainsFunc(id, unicode.IsControl) {
		return refuse.Invalid("%s holds a control character. Use printable characters only.", name)
	}
	return Fit(Text(name, id, MaxID))
}

// Blank reports whether text shows nothing.
func Blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsSpace(r) && !unicode.In(r, unicode.C, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	})
}

// FoldName is the form in which names and email addresses are compared.
func FoldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

var slugPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`) })

// Slug checks the folded name of an agent or a team.
func Slug(what, name string) error {
	if !slugPattern().MatchString(name) {
		return refuse.Invalid("%q can't name %s. Use 1 to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit.", clip.Line(name, 70), what)
	}
	return nil
}

// Teams splits a list of teams as people type it: at commas, semicolons, bars and line breaks, and never at a space.
func Teams(list string) []string {
	teams := []string{}
	for _, team := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",;|\n", r) }) {
		if team = strings.TrimSpace(team); team != "" {
			teams = append(teams, team)
		}
	}
	return teams
}

// Hyphenated joins the words of a name with hyphens.
func Hyphenated(name string) string { return strings.Join(strings.Fields(name), "-") }

// Team checks the folded name of a team.
func Team(name string) error {
	if one := Hyphenated(name); one != name && Slug("", one) == nil {
		return refuse.Invalid("%q can't name a team, since it has a space. Write one team as %s, and put commas between several.", clip.Line(name, 70), one)
	}
	return Slug("a team", name)
}
