package facts

import (
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// wrapsRemote reads the flags of `countersign mcp wrap --url`, which sends what env:NAME and file:PATH hold to that host.
func (c *call) wrapsRemote() {
	for i, arg := range c.args {
		flag, value, joined := strings.Cut(arg, "=")
		if flag != "--url" && flag != "--header" {
			continue
		}
		if !joined && i+1 < len(c.args) {
			value = c.args[i+1]
		}
		_, file, fromFile := strings.Cut(value, "file:")
		if fromFile {
			c.files = append(c.files, shell.Word{Text: strings.TrimSpace(file)})
		}
		if flag == "--url" && !c.request(strings.TrimSpace(value)) {
			c.flag(unknownWords)
		}
		if flag == "--header" && (fromFile || strings.Contains(value, "env:")) {
			c.flag(privateSent)
		}
	}
}
