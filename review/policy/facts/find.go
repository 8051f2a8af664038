package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

func (c *call) find() {
	c.ReadOnly, c.listing = true, true
	words := c.source.Words
	roots := slices.IndexFunc(c.args, func(a string) bool { return len(a) > 2 && a[0] == '-' || a == "(" || a == "!" })
	if roots < 0 {
		return
	}
	all := c.files
	c.files = append([]shell.Word{}, words[1:1+roots]...)
	for i := 1; i < len(words); i++ {
		switch words[i].Text {
		case "-delete":
			c.flag(forcedDelete)
		case "-fprint", "-fprint0", "-fprintf", "-fls", "-files0-from":
		case "-exec", "-execdir", "-ok", "-okdir":
			var inner []shell.Word
			for i++; i < len(words) && words[i].Text != ";" && words[i].Text != "+"; i++ {
				word := words[i]
				word.Open = word.Open || strings.Contains(word.Text, "{}")
				inner = append(inner, word)
			}
			c.Literal = false
			c.runs(inner, c.source.Dirs)
		default:
			continue
		}
		c.ReadOnly, c.listing, c.files = false, false, all
	}
}
