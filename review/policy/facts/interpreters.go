package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	shells       wordSet = "sh bash zsh dash ksh ash mksh yash fish csh tcsh"
	interpreters wordSet = "python node nodejs deno ruby perl php lua rscript osascript pwsh powershell cmd"
)

// unversioned turns python3.12 into python.
func unversioned(program string) string { return strings.TrimRight(program, "0123456789.") }

// interprets handles shells and other languages' interpreters. Their code is always an action.
func (c *call) interprets() bool {
	language := unversioned(c.program)
	isShell := shells.has(c.program)
	if !isShell && !interpreters.has(language) {
		return false
	}
	// The flags after a script are the script's own.
	scriptFirst := len(c.args) > 0 && path.Ext(c.args[0]) != "" && c.args[0] == c.operand(0) && !c.source.Words[1].Glob
	inline := !scriptFirst && (c.has("-c") || !isShell && c.has("-e -E -p -r --eval --print")) || language == "deno" && c.operand(0) == "eval"
	fromInput := !inline && (len(c.operands) == 0 || !scriptFirst && c.has("-s -i") || wordSet("- /dev/stdin /dev/fd/0").hasAny(c.operands) ||
		len(c.args) > 0 && c.args[0][:min(1, len(c.args[0]))] == "-" && c.source.Piped)
	module, plain := c.pythonModule()
	switch {
	case len(c.args) == 1 && (wordSet("--version -V").has(c.args[0]) || language == "node" && c.args[0] == "-v"):
		c.ReadOnly = true
	case module != nil && wordSet("py_compile json.tool").has(module[0].Text):
		c.Ordinary = plain
	case module != nil:
		c.runsProjectTool(module)
		c.Ordinary = c.Ordinary && plain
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
		c.runsScriptFile = true
		c.runsFile(script)
		c.runsWritten(script, isShell)
		if at := slices.Index(c.args, script); at >= 0 {
			c.readsByMeaning(script, c.source.Words[at+2:])
		}
	}
	return true
}

// pythonFlags matches a group of switches, and the flag with a value that may end it.
var pythonFlags = lazyPattern(`^-[bBdEIOPqRsSuvx]*(?:([mWX])(.*))?$`)

// pythonModule returns the module that python -m runs, with its arguments. plain is false after -W or -X, which can load code.
func (c *call) pythonModule() (module []shell.Word, plain bool) {
	plain = true
	for words := c.source.Words[1:]; unversioned(c.program) == "python" && len(words) > 0; words = words[1:] {
		flag := pythonFlags().FindStringSubmatch(words[0].Text)
		if flag == nil || flag[0] == "-" {
			break
		}
		if flag[1] == "" {
			continue
		}
		value := words[0]
		if value.Text = flag[2]; value.Text == "" && len(words) > 1 {
			words = words[1:]
			value = words[0]
		}
		if flag[1] == "m" && value.Text != "" {
			return append([]shell.Word{value}, words[1:]...), plain
		}
		plain = false
	}
	return nil, false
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

// runsWritten reads a script that an earlier command of the same line wrote.
func (c *call) runsWritten(name string, isShell bool) {
	name = path.Base(name)
	code := strings.Join(c.script.written[name], "\n")
	delete(c.script.written, name)
	switch {
	case code == "":
	case isShell:
		c.runsScript(code)
	default:
		c.scanCode(code)
	}
}

// shellingOut matches a call that starts a command, with its arguments.
var shellingOut = lazyPattern(`\b(?:system|[pP]open|exec|execSync|execFile|execFileSync|shell_exec|spawn|spawnSync|subprocess\.\w+)\s*\(?\s*\[?\s*f?\\?["'\x60]([^)\n]*)`)

var wholeEnvironment = lazyPattern(`\b(os\.environ|process\.env)\s*(\)|$)`)

// scanCode looks through code that we cannot parse for the files that it names and for plain harm.
func (c *call) scanCode(code string) {
	if destroys(code) {
		c.flag(deletesData)
	}
	for _, call := range shellingOut().FindAllStringSubmatch(code, maxGuesses) {
		words := strings.FieldsFunc(call[1], func(r rune) bool { return strings.ContainsRune("\"'`\\,[]( ", r) })
		c.mayRunText(strings.Join(words, " "))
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
