package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

var (
	perlFlagGroup = lazyPattern(`^-(?:0(?:777)?|[pw])*(?:(e)|(i)(\.[\w.~-]+)?)?$`)
	// perlSubstitution matches one s/// in which nothing can be code: no array, no variable but a group's
	// number, no subscript, no (?{…}) and no flag e.
	perlSubstitution = func() string {
		const char = `[^/\\$@(\n]|\\[^cN\n]|\(+[^/\\$@(?*\n]|\(+\\[^cN\n]|\(+\?(?:[:=!]|<[=!]|i\))`
		const group = `(?:\$\d|\$\{\d\})+`
		const text = `(?:` + char + `|` + group + `(?:[ \w.,;=)"]|\\[nt]))*(?:` + group + `|\$|\(+)?`
		return `s/` + text + `/` + text + `/[gimsx]*`
	}()
	plainPerl = lazyPattern(`^\s*` + perlSubstitution + `(?:\s*;\s*` + perlSubstitution + `)*[\s;]*$`)
)

// perlSubstitutes recognises perl -pi -e 's/a/b/' FILE, which is sed -i by another name.
func (c *call) perlSubstitutes() bool {
	if c.program != "perl" || c.Command.Open {
		return false
	}
	inPlace, prints, suffix := false, false, ""
	for i, arg := range c.args {
		flag := perlFlagGroup().FindStringSubmatch(arg)
		if flag == nil || arg == "-" {
			return false
		}
		if flag[2] != "" {
			inPlace, suffix = true, flag[3]
		}
		if prints = prints || strings.Contains(strings.TrimSuffix(arg, flag[3]), "p"); flag[1] == "" {
			continue
		}
		// Without -p, every file would end up empty.
		if !inPlace || !prints || i+2 >= len(c.args) || !plainPerl().MatchString(c.args[i+1]) {
			return false
		}
		files := c.source.Words[i+3:]
		if slices.ContainsFunc(files, func(w shell.Word) bool { return isFlag(w.Text) || strings.ContainsAny(w.Text, "|<> \t\n") }) {
			return false
		}
		c.editsInPlace(files, suffix)
		return true
	}
	return false
}
