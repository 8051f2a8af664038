package facts

import (
	"slices"
	"strings"
)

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
