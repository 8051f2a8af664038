package facts

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// printingSed matches the scripts that only select, print and substitute: no w, e or r.
var printingSed = sync.OnceValue(func() *regexp.Regexp {
	// Brackets may hide the delimiter from some versions of sed, so none with one in it is accepted.
	const text = `(?:[^/\\\n\[]|\\[^\n]|\[\^?[^/\\\n\[\]^][^/\\\n\[\]]*\])*`
	const address = `(?:\d+|\$|/` + text + `/)`
	const slashed = `s/` + text + `/` + text + `/`
	substitution := `(?:` + slashed + `|` + strings.ReplaceAll(slashed, "/", `\|`) + `|` + strings.ReplaceAll(slashed, "/", "#") + `)[gpiI\d]*`
	command := `\s*(?:` + address + `(?:,\+?` + address + `)?)?!?\s*(?:[pdq=]|` + substitution + `)\s*`
	return regexp.MustCompile(`^` + command + `(?:;` + command + `)*;?$`)
})

func (c *call) sed() {
	const quiet wordSet = "-n -E -r -s -u -z --quiet --silent --regexp-extended"
	script := c.operand(0)
	safe := printingSed().MatchString(script) && !c.has("-e -f --expression --file")
	c.ReadOnly = safe && !slices.ContainsFunc(c.flags, func(flag string) bool { return !quiet.has(flag) })
	if safe {
		c.dropFile(script)
	} else {
		c.scanCode(strings.Join(c.args, " "))
	}
}

func (c *call) awk() {
	args := c.args
	if len(args) > 2 && args[0] == "-F" {
		args = args[2:]
	} else if len(args) > 1 && len(args[0]) > 2 && strings.HasPrefix(args[0], "-F") {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	script := args[0]
	// gawk opens a connection for a file under /inet.
	plain := !slices.ContainsFunc(args, func(a string) bool { return strings.HasPrefix(a, "-") || strings.HasPrefix(a, "/inet") })
	// Before any print, ">" compares and "|" is part of a condition.
	_, printing, _ := strings.Cut(script, "print")
	acts := strings.ContainsAny(printing, "|>") || slices.ContainsFunc([]string{"@", "\\\n", "system", "getline", "ENVIRON", "ARGV", "SYMTAB"},
		func(text string) bool { return strings.Contains(script, text) })
	if c.ReadOnly = plain && !acts; c.ReadOnly {
		c.dropFile(script)
	} else {
		c.scanCode(strings.Join(c.args, " "))
	}
}

func (c *call) jq() {
	c.ReadOnly = !c.has("-f --from-file") // A script that we can't see could print the environment.
	if len(c.operands) > 0 && !c.has("-f --from-file --rawfile --slurpfile") && !strings.Contains(c.operands[0], "/") {
		c.dropFile(c.operands[0])
	}
}
