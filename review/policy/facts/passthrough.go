package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// environment describes a program that runs a command with the project's own tools, and fetches none by name.
type environment struct {
	programs, verbs wordSet
	options
	// hasTasks says that the command may also be the name of a task.
	hasTasks bool
	// usesShell says that it puts the words into a script. Those that have tasks may do so too.
	usesShell bool
}

var environments = [...]environment{
	{programs: "uv", verbs: "run", options: options{
		"-q --quiet --frozen --locked --no-sync --offline --dev --no-dev --all-extras --all-groups --all-packages --active",
		"--extra --group --package",
	}},
	{programs: "poetry", verbs: "run"},
	{programs: "pdm pipenv rye hatch", verbs: "run", hasTasks: true},
	{programs: "pixi", verbs: "run", hasTasks: true, options: options{"--frozen --locked", "-e --environment"}},
	{programs: "devbox", verbs: "run", hasTasks: true, options: options{switches: "-q --quiet"}},
	{programs: "conda mamba micromamba", verbs: "run", usesShell: true, options: options{"--no-capture-output --live-stream", "-n --name"}},
	{programs: "bundle asdf rbenv pyenv nodenv opam", verbs: "exec"},
	{programs: "fnm", verbs: "exec", options: options{valued: "--using"}},
}

// runsAsGiven handles the programs that are as ordinary as the command that they run.
func (c *call) runsAsGiven() bool {
	words := c.source.Words[1:]
	switch p, form := c.program, strings.Join(c.args[:min(3, len(c.args))], " ")+" "; {
	case len(words) == 0:
		return false
	case p == "rtk":
		return c.condenses(words)
	case p == "corepack" && wordSet("npm npx pnpm yarn").has(c.args[0]), p == "fvm" && wordSet("flutter dart").has(c.args[0]),
		(p == "pnpm" || p == "yarn") && strings.HasPrefix(form, "node --run "):
		return c.standsFor(words, false)
	case p == "mise" && (strings.HasPrefix(form, "exec -- ") || strings.HasPrefix(form, "x -- ")),
		p == "nix" && (strings.HasPrefix(form, "develop -c ") || strings.HasPrefix(form, "develop --command ")):
		return c.standsFor(words[2:], false)
	case p == "direnv" && strings.HasPrefix(form, "exec . "):
		return c.standsFor(words[2:], false)
	}
	at := slices.IndexFunc(environments[:], func(e environment) bool { return e.programs.has(c.program) && e.verbs.has(c.args[0]) })
	if at < 0 {
		return false
	}
	p, ok := environments[at].leading(c.args[1:])
	command := p.operands
	if p.operand(0) == "--" {
		command = command[1:]
	}
	if !ok || len(command) == 0 {
		return false
	}
	isTask := isOrdinaryTask(command[0]) && !isChecker(command[0]) || riskyTasks.hasAny(nameWords(command[0]))
	if e := environments[at]; e.hasTasks && isTask || (e.hasTasks || e.usesShell) && !every(command, survivesShell) {
		return false
	}
	return c.standsFor(c.lastWords(len(command)), false)
}

func survivesShell(word string) bool { return isMadeOf(word, "-_./:=,@+") }

// standsFor takes on what is known of the command in words, which deny and ask rules still see by itself.
// Unless it is unchanged, the project's settings pick the program, so that it is at best ordinary.
func (c *call) standsFor(words []shell.Word, unchanged bool) bool {
	if len(words) == 0 || isFlag(words[0].Text) || strings.Contains(words[0].Text, "=") {
		return false
	}
	first := len(c.script.Parts)
	c.script.command(shell.Command{Words: words, Dirs: c.source.Dirs, Piped: c.source.Piped, Input: c.source.Input}, c.depth+1)
	inner := c.script.Parts[first:]
	ordinary, reads, status, listing := true, unchanged, unchanged, true
	for _, p := range inner {
		if p.Carried {
			continue
		}
		ordinary, reads, listing = ordinary && p.Ordinary, reads && p.ReadOnly, listing && p.listing
		status = status && (p.StatusRead || p.ReadOnly && p.Needs == nil)
		c.Literal = c.Literal && p.Literal
		c.Paths = append(c.Paths, p.Paths...)
	}
	c.Ordinary, c.ReadOnly, c.StatusRead, c.listing, c.files = ordinary, reads, status && !reads, listing && unchanged, nil
	c.carry(inner)
	c.standsIn = true
	return true
}

// condenses reads rtk, which runs a command and shortens its output.
func (c *call) condenses(words []shell.Word) bool {
	named := func(program ...string) []shell.Word {
		var command []shell.Word
		for _, text := range program {
			command = append(command, shell.Word{Text: text})
		}
		return append(command, words[1:]...)
	}
	switch verb, rest := c.args[0], c.args[1:]; {
	case verb == "proxy":
		return c.standsFor(words[1:], true)
	case wordSet("test err summary").has(verb) && !every(rest, survivesShell):
		c.runsCode(true, strings.Join(rest, " ")) // It joins them for a shell.
		return true
	case wordSet("test err summary").has(verb):
		return c.standsFor(words[1:], true)
	case verb == "read":
		return c.standsFor(named("cat"), true)
	case verb == "grep":
		// It falls back on grep -r, and has flags of its own.
		return !slices.ContainsFunc(rest, isFlag) && c.standsFor(named("grep", "-r"), true)
	case verb == "lint" && len(rest) > 0 && isMadeOf(rest[0], "-_") && !isFlag(rest[0]):
		return (isNodeTool(rest[0]) || wordSet("npm pnpm yarn bun").has(rest[0])) && c.standsFor(words[1:], false)
	case verb == "lint":
		return c.standsFor(named("eslint"), false)
	case isChecker(verb) || wordSet("git gh glab ls tree find diff wc cargo go npm npx pnpm bun pip docker kubectl next playwright").has(verb):
		return c.standsFor(words, true)
	}
	return false
}
