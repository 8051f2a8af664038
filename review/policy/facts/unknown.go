package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// everydayWords name programs that we know, but are more often a subcommand or its object.
	everydayWords wordSet = `at service mount install patch link host http https ping go op vault security pass fly make just task
		snap bundle gem kill stripe serverless cdk zip script watch source eval`
	commandFlags wordSet = "c command commands cmd exec execute run script scripts shell sh hook entrypoint eval"

	// maxTails bounds the places at which rules look for a program that only they know.
	maxTails = 8
)

// readsByMeaning judges a program that we have no model of: by what its words mean, and by the
// commands among them. name is the program or the script that gets the words.
func (c *call) readsByMeaning(name string, words []shell.Word) {
	args := wordTexts(words)
	role := roles(ProgramName(name), args)
	own := c.carriesCommands(words, role)
	if own == len(args) && !slices.Contains(role, roleData) && !slices.Contains(role, roleName) && !slices.Contains(role, roleNoun) {
		c.mayRunText(c.inputText())
	}
	p := readPhrase(args[:own], role)
	p.remote = cloudTools.has(c.program) || serviceManagers.has(c.program)
	if playbook := programWords(c.operand(0)); c.program == "ansible-playbook" && playbook != nil {
		p.names = append(p.names, playbook)
	}
	program := programWords(name)
	if program != nil && !c.knowsSubcommands() {
		p.names = slices.Insert(p.names, 0, program)
	}
	if databaseTools.has(c.program) && !p.destroys() {
		return // Its other words name databases.
	}
	// A script or a task may well ignore the flags that would make a program harmless.
	heedsFlags := !strings.Contains(name, ".") && (!packageManagers.has(c.program) || !wordSet("run run-script").hasAny(args) && !strings.Contains(c.operand(0), ":"))
	switch boundary := p.boundary(); {
	case heedsFlags && asksForHelp(args):
	case heedsFlags && boundary == deletesData && (isDryRun(args) || c.program == "make" && hasSwitch(args, wordSet("-n").has)):
	case boundary == deletesData && (p.remote || containerTools.has(c.program)):
		c.flag(tearsDown)
	default:
		c.flag(boundary)
	}
}

// knowsSubcommands reports whether the program's bare words are its own, as rm is in "docker rm".
func (c *call) knowsSubcommands() bool {
	p := c.program
	return p == "git" || cloudTools.has(p) || containerTools.has(p) || packageManagers.has(p) || serviceManagers.has(p) || databaseTools.has(p)
}

// carriesCommands adds the commands in the arguments: as words, after "--", or in one string.
// It returns how many of the words are the program's own.
func (c *call) carriesCommands(words []shell.Word, role []role) int {
	args := wordTexts(words)
	bare, tails, own := !c.knowsSubcommands(), 0, len(words)
	for i, arg := range args {
		bare = bare || arg == "--"
		// Where a name is expected, it takes more than a program's name to make a command.
		mayStart := role[i] == roleWord || role[i] != roleData && role[i] != roleFlag && i+1 < len(args) && isKnownProgram(ProgramName(arg)) &&
			(isFlag(args[i+1]) || arg == "git" || cloudTools.has(arg) || containerTools.has(arg))
		if !mayStart || !bare || strings.ContainsAny(arg, " \t\n=;|&\"") {
			if i < own {
				c.carriesString(args, role, i)
			}
			continue
		}
		if tails++; tails <= maxTails || isKnownProgram(ProgramName(arg)) && tails <= maxGuesses {
			c.script.tails = append(c.script.tails, tail{c.Part, words[i:]})
		}
		// A bare env prints the environment, but it is also what people call a virtual one.
		printsEnv := arg == "env" && i == len(args)-1 && (i > 0 && args[i-1] == "--" || i == 0 && !strings.Contains(c.program, "env"))
		if i < own && (printsEnv || c.startsKnownCommand(args[i:])) {
			c.runs(words[i:], c.source.Dirs)
			// From here on they are that command's words, unless its name is a flag's value, a verb or a noun.
			if !mayBeValue(args, i) && !removingVerbs.has(arg) && (i+1 == len(args) || !destroyingVerbs.has(args[i+1])) {
				own = i
			}
		}
	}
	return own
}

// carriesString looks into an argument that has spaces in it.
func (c *call) carriesString(args []string, role []role, i int) {
	text, flag := args[i], ""
	if name, value, ok := strings.Cut(text, "="); ok && !strings.ContainsAny(name, " \t\n") {
		if text, flag = value, name; takesText("-"+name) || takesText(name) || name == "q" {
			return
		}
	} else if i > 0 && isFlag(args[i-1]) {
		flag = args[i-1]
	}
	isData := role[i] == roleValue || role[i] == roleData && !wordSet("--exec --execute --command --cmd").has(flag)
	if isData || c.structured(text) || !strings.ContainsAny(text, " \t\n;|&") || strings.Contains(text, "://") && !strings.Contains(text, " ") {
		return
	}
	isTitle, verbs := role[i] == roleName || role[i] == roleNoun, args[:min(i, 2)]
	if !isTitle || commandFlags.has(lastWord(flag)) || wordSet("start build test deploy up").hasAny(verbs) ||
		wordSet("add new send").hasAny(verbs) && c.looksLikeCommand(text) {
		c.mayRunText(strings.Trim(text, "[]"))
	}
}

// looksLikeCommand tells a job for a queue from a note about one: it starts with a known program, and has a flag.
func (c *call) looksLikeCommand(text string) bool {
	words := strings.Fields(text)
	return slices.ContainsFunc(words, isFlag) && !isProse(words) && c.startsKnownCommand(words)
}

// mayRunText reads a string that may be a command line, a query or mere prose.
func (c *call) mayRunText(text string) {
	if len(text) > 1 && strings.ContainsAny(text[:1], `"'`) && strings.IndexByte(text[1:], text[0]) == len(text)-2 {
		text = text[1 : len(text)-1]
	}
	if c.script.guessedBytes += len(text); text != "" && (c.script.guessedBytes > 4*shell.MaxBytes || c.depth > maxWrappers) {
		c.unreadable()
		return
	}
	fields := strings.Fields(text)
	if len(fields) == 0 {
		return
	}
	prose := isProse(fields)
	if textVerbs.has(fields[0]) && !strings.ContainsAny(text, ";|&>\n`$") {
		return
	}
	if destroysUnlessProse(text) {
		c.flag(deletesData)
	}
	commands, err := shell.Parse(text, c.source.Dirs, false)
	if err != nil {
		c.unreadable()
	}
	if slices.ContainsFunc(commands, c.isKnownCommand) {
		c.runsScript(text)
		return
	}
	c.depth++
	defer func() { c.depth-- }()
	for _, command := range commands {
		args := wordTexts(command.Words)
		if prose || command.Unreadable || len(args) < 2 || !isPlainWord(ProgramName(args[0])) || args[0] != strings.ToLower(args[0]) ||
			namingVerbs.has(args[0]) || nounVerbs.has(args[0]) || isLossVerb(args[0]) {
			continue
		}
		c.script.tails = append(c.script.tails, tail{c.Part, command.Words})
		role := roles(args[0], args[1:])
		p := readPhrase(args[1:c.carriesCommands(command.Words[1:], role)+1], role)
		if p.destroys() || mintingVerbs.hasAny(p.words()) || showingVerbs.hasAny(p.words()) || slices.Contains(args, "auth") {
			c.flag(p.boundary())
		}
	}
}

func (c *call) isKnownCommand(command shell.Command) bool {
	args := wordTexts(command.Words)
	return len(args) > 0 && (c.startsKnownCommand(args) || command.Piped && shells.has(args[0]) ||
		wordSet("cat head tail").has(args[0]) && len(args) <= 4)
}

// startsKnownCommand reports whether the words are surely a command that we can classify.
func (c *call) startsKnownCommand(args []string) bool {
	program, fed := ProgramName(args[0]), c.source.Piped || c.source.Input != nil
	switch {
	case strings.Contains(args[0], "/") && !strings.Contains(args[0], "bin/") && (len(args) == 1 || program != "git" && !isFlag(args[1])):
		return false
	case shells.has(program) || interpreters.has(unversioned(program)):
		// Else it may be a mere name, as in "acme use node".
		return len(args) == 1 && fed || len(args) > 2 && isFlag(args[1]) || len(args) > 1 && (strings.ContainsAny(args[1], "/") || args[1] == "-")
	case program == "env":
		return len(args) > 1 && strings.Contains(args[1], "=")
	case wordSet("find kill chmod chown").has(program):
		return slices.ContainsFunc(args[:min(len(args), maxGuesses)], isFlag)
	case program == "vault" || program == "op" || passwordStores.has(program):
		return showingVerbs.hasAny(args[1:min(len(args), 3)]) || len(args) > 1 && strings.HasPrefix(args[1], "find-")
	case program == "ssh" || program == "sudo":
		return len(args) > 1
	}
	return isKnownProgram(program) && !everydayWords.has(program)
}

func isKnownProgram(name string) bool {
	return wordSet("git curl wget ssh countersign printenv truncate dd xargs npx bunx uvx").has(name) || strings.HasPrefix(name, "mkfs") ||
		slices.ContainsFunc([]wordSet{fileWriters, archivers, hostTools, wipers, cloudTools, databaseTools, socketTools, packageManagers, containerTools},
			func(set wordSet) bool { return set.has(name) })
}

// inputText returns what a here-document, or an echo before the pipe, feeds to the command.
func (c *call) inputText() string {
	switch {
	case c.source.Input != nil:
		return c.source.Input.Text
	case c.source.Piped:
		return c.script.takePrinted()
	}
	return ""
}

// tail is the end of an unknown program's words, which may be a command that only a rule knows of.
type tail struct {
	carrier *Part
	words   []shell.Word
}

// part returns the carrier once more, under the tail's words, for deny and ask rules to look at.
func (t tail) part() *Part {
	seen := &call{Part: &Part{Command: &Command{Tail: true}}, source: shell.Command{Words: t.words}}
	seen.split()
	p := *t.carrier
	p.Kind, p.Command, p.Words, p.Carried, p.Needs = string(action.Shell), seen.Command, seen.Words, true, nil
	p.carrier = t.carrier
	return &p
}

func wordTexts(words []shell.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return texts
}
