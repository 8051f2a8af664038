package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	launchers wordSet = "aws-vault op doppler infisical railway heroku vagrant mise asdf conda mamba micromamba pixi devbox nix pipx"

	maxGuesses = 24
)

// wrapper describes a program that runs the command in its arguments.
type wrapper struct {
	names    wordSet
	valued   wordSet // flags that take the next word
	plain    wordSet // flags that do not; any other flag makes the command unreadable
	operands int     // that come before the command
}

var wrappers = [...]wrapper{
	{"sudo doas pkexec", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", "-E -H -n -S -b -k -A -P -i -s --preserve-env --non-interactive --login --shell", 0},
	{"env", "-u -C --unset --chdir", "- -i -0 -v --ignore-environment", 0},
	{"xargs", "-I -n -P -L -d -E -s -a", "-0 -r -t -p -x -i --null --no-run-if-empty --max-args --max-procs --delimiter --replace", 0},
	{"timeout gtimeout", "-s -k --signal --kill-after", "-v --foreground --preserve-status", 1},
	{"nice ionice", "-n -c --adjustment", "", 0},
	{"time", "", "-p -v", 0},
	{"command builtin exec nohup setsid busybox caffeinate unbuffer noglob", "-a", "-p -c -l -f -w -i", 0},
	{"stdbuf", "-i -o -e", "", 0},
	{"chroot flock taskset chrt", "-w", "-n -x -s", 1},
}

// wraps handles the programs whose job is to run another.
func (c *call) wraps() bool {
	switch c.program {
	case "command":
		if len(c.flags) == 1 && (c.args[0] == "-v" || c.args[0] == "-V") {
			c.ReadOnly, c.files = true, nil
			return true
		}
	case "eval", "alias", "trap", "source", ".", "hash", "enable", "parallel", "watch", "script", "su":
		if c.sourcesProjectFile() {
			c.Ordinary = true
			return true
		}
		c.unreadable()
		for _, operand := range c.operands {
			c.runsScript(operand[strings.IndexByte(operand, '=')+1:])
		}
		c.runsScript(strings.Join(c.args, " "))
		if c.program == "watch" || c.program == "parallel" {
			c.mayRun(c.source.Words[1:])
		}
		return true
	case "strace", "ltrace", "nsenter", "unshare", "systemd-run", "runuser", "xvfb-run", "proxychains", "direnv", "dotenv",
		"cross-env", "nix-shell", "screen":
		c.Literal = false
		c.mayRun(c.source.Words[1:])
		return true
	}
	for _, w := range wrappers {
		if w.names.has(c.program) {
			c.unwrap(w)
			return true
		}
	}
	return false
}

// launches handles the programs that run a command under one of their subcommands.
func (c *call) launches() {
	verbs := wordSet("run exec x ssh develop shell")
	switch {
	case c.program == "tmux":
		verbs = "new new-session new-window split-window send send-keys"
	case c.program == "gcloud":
		verbs = "ssh"
	case !launchers.has(c.program):
		return
	}
	if at := slices.IndexFunc(c.args, verbs.has); at >= 0 {
		c.mayRun(c.source.Words[at+2:])
		c.Operations = nil
	}
}

// sourcesProjectFile recognises `source .venv/bin/activate`, which only adjusts PATH.
func (c *call) sourcesProjectFile() bool {
	return (c.program == "source" || c.program == ".") && len(c.args) == 1 && !c.Command.Open &&
		len(c.Command.Globs) == 0 && strings.HasSuffix(c.args[0], "/bin/activate")
}

func (c *call) unwrap(w wrapper) {
	inner, ok := w.command(c.source)
	if !ok {
		c.unreadable()
		c.mayRun(c.source.Words[1:])
		return
	}
	if len(inner.Words) == 0 {
		if c.Literal = false; c.program == "env" {
			c.flag(privateOutput)
		} else if c.program != "exec" && c.program != "xargs" {
			c.unreadable() // such as sudo -s, which reads its commands from its input
		}
		return
	}
	if c.program == "xargs" {
		inner.Words = append(slices.Clone(inner.Words), shell.Word{Text: shell.Unknown, Open: true})
	}
	c.files = c.files[:0]
	for _, word := range c.source.Words[1 : len(c.source.Words)-min(len(inner.Words), len(c.source.Words)-1)] {
		if strings.ContainsAny(word.Text, "/.") && word.Text[0] != '-' {
			c.files = append(c.files, word)
		}
	}
	first := len(c.script.Parts)
	p := c.script.command(inner, c.depth+1)
	if wordSet("timeout time nice").has(c.program) && c.trusted() {
		// These change nothing about what runs, so the command meets the allow rules by itself.
		c.ReadOnly, c.harmless = true, true
		return
	}
	c.Literal = false
	c.carry(c.script.Parts[first:])
	c.Paths = append(c.Paths, p.Paths...)
}

// command returns what the wrapper runs, and whether all of its own flags were understood.
func (w wrapper) command(outer shell.Command) (shell.Command, bool) {
	inner := shell.Command{Dirs: outer.Dirs, Piped: outer.Piped, Input: outer.Input}
	words, operands := outer.Words[1:], w.operands
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		name, value, hasValue := strings.Cut(word.Text, "=")
		switch {
		case word.Text == "--":
		case strings.HasPrefix(word.Text, "-"):
			if !hasValue && len(name) > 2 && w.valued.has(name[:2]) {
				name, value, hasValue = name[:2], name[2:], true
			}
			if w.valued.has(name) && !hasValue && len(words) > 1 {
				words = words[1:]
				value = words[0].Text
			} else if !w.valued.has(name) && !w.plain.has(name) {
				return inner, false
			}
			if name == "--chdir" || name == "-D" || name == "-C" && w.names == "env" {
				inner.Dirs = inner.Dirs.Enter(shell.Word{Text: value, Open: words[0].Open})
			}
		case hasValue && !strings.Contains(name, "/"):
			inner.Assigns = append(inner.Assigns, word)
			continue
		case operands > 0:
			operands--
		default:
			inner.Words = words
			return inner, true
		}
		if words[0].Open {
			return inner, false
		}
	}
	return inner, true
}

// runs adds a command that this one carries.
func (c *call) runs(words []shell.Word, dirs shell.Dirs) *Part {
	return c.readInner(words, dirs, false)
}

func (c *call) readInner(words []shell.Word, dirs shell.Dirs, guess bool) *Part {
	first := len(c.script.Parts)
	p := c.script.read(shell.Command{Words: words, Dirs: dirs, Piped: c.source.Piped, Input: c.source.Input}, c.depth+1, guess)
	c.carry(c.script.Parts[first:])
	return p
}

func (c *call) runsScript(source string) {
	first := len(c.script.Parts)
	c.script.parse(source, c.source.Dirs, c.source.Piped, c.depth+1)
	c.carry(c.script.Parts[first:])
}

// mayRun is for a program whose flags we don't know: the command could start at any word.
func (c *call) mayRun(words []shell.Word) {
	args := wordTexts(words)
	role := roles("", args)
	if !asksForHelp(args) && !isDryRun(args) {
		c.flag(readPhrase(args, role).boundary())
	}
	for i := range args {
		c.carriesString(args, role, i)
	}
	guesses := 0
	for i, word := range words {
		if strings.HasPrefix(word.Text, "-") || word.Open || word.Glob || strings.ContainsAny(word.Text, "=:") || word.Text == "." {
			continue
		}
		if guesses++; guesses > maxGuesses {
			c.unreadable()
			return
		}
		if strings.Contains(word.Text, " ") && databaseTools.hasAny(args[:i]) {
			continue // It is a query, which that program's own part reads.
		}
		if strings.Contains(word.Text, " ") && (c.program == "tmux" || i > 0 && wordSet("-c -S --command --run --split-string").has(words[i-1].Text)) {
			c.runsScript(word.Text)
			continue
		}
		if i > 0 && words[i-1].Text == "--" {
			c.runs(words[i:], c.source.Dirs)
			return
		}
		c.readInner(words[i:], c.source.Dirs, true)
	}
}
