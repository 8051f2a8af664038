package facts

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	shells       wordSet = "sh bash zsh dash ksh ash fish csh tcsh"
	interpreters wordSet = "python node nodejs deno ruby perl php lua rscript osascript pwsh powershell cmd"
)

// interprets handles shells and other languages' interpreters. Their code is always an action.
func (c *call) interprets() bool {
	language := strings.TrimRight(c.program, "0123456789.")
	isShell := shells.has(c.program)
	if !isShell && !interpreters.has(language) {
		return false
	}
	inline := c.has("-c") || !isShell && c.has("-e -E -p -r --eval --print")
	fromInput := !inline && (len(c.operands) == 0 || c.has("-s -i") || wordSet("- /dev/stdin /dev/fd/0").hasAny(c.operands) ||
		len(c.args) > 0 && c.args[0][:min(1, len(c.args[0]))] == "-" && c.source.Piped)
	switch {
	case len(c.args) == 1 && (wordSet("--version -V").has(c.args[0]) || language == "node" && c.args[0] == "-v"):
		c.ReadOnly = true
	case language == "python" && len(c.args) > 1 && c.args[0] == "-m" && wordSet("py_compile json.tool").has(c.args[1]):
		c.Ordinary = true
	case language == "python" && len(c.args) > 1 && c.args[0] == "-m":
		c.runsProjectTool(c.source.Words[2:])
	case language == "node" && len(c.args) > 0 && c.args[0] == "--test" && len(c.flags) == 1:
		c.Ordinary = true
	case wordSet("pwsh powershell cmd").has(language):
		c.unreadable()
	case inline:
		c.runsCode(isShell, c.operands...)
		if c.Command.Open {
			c.unreadable()
		}
	case fromInput && c.source.Input != nil && !c.source.Input.Open:
		c.runsCode(isShell, c.source.Input.Text)
	case fromInput || c.Command.Open && c.source.Words[1].Open:
		c.flag(runsUnseenCode)
		c.unreadable()
	default:
		script := c.operand(0)
		if language == "deno" && script == "run" {
			script = c.operand(1)
		}
		c.runsFile(script)
		c.flagErasure()
	}
	return true
}

func (c *call) runsCode(isShell bool, code ...string) {
	if isShell {
		c.Literal, c.files = false, nil
	}
	for _, text := range code {
		if isShell {
			c.runsScript(text)
			continue
		}
		c.scanCode(text)
		if c.source.Piped && (strings.Contains(text, "exec") || strings.Contains(text, "eval")) {
			c.flag(runsUnseenCode)
		}
	}
}

func (c *call) runsFile(name string) {
	if strings.Contains(name, "://") || slices.Contains(c.script.downloads, path.Base(name)) {
		c.flag(runsUnseenCode)
	}
}

var wholeEnvironment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(os\.environ|process\.env)\s*(\)|$)`) })

// scanCode looks through code that we cannot parse for the files that it names and for plain harm.
func (c *call) scanCode(code string) {
	if destroys(code) {
		c.flag(deletesData)
	}
	if wholeEnvironment().MatchString(code) {
		c.flag(privateOutput)
	}
	for token := range strings.FieldsFuncSeq(code, func(r rune) bool { return strings.ContainsRune("\"'`(),;<>| \t\n", r) }) {
		if strings.Contains(token, "/") || len(token) > 1 && token[0] == '.' {
			c.files = append(c.files, shell.Word{Text: token})
		}
	}
}
