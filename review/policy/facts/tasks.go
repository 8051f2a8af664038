package facts

import (
	"slices"
	"strings"
)

const (
	// A task is ordinary when its name starts with one of these, or with a checker's, and holds none of riskyTasks.
	ordinaryTasks wordSet = `all build compile test tests check checks lint fmt format vet typecheck type types typing generate gen bench cover
		cov coverage verify clean docs assemble package unit help ci validate tidy clippy analyze codegen typegen spec specs precommit e2e`
	riskyTasks wordSet = "deploy publish release push upload install migrate prod production destroy drop reset seed db ship rollout promote provision"
	// A name may also end in one of these, as in web:build. What comes first could then be the verb, so less may stand there.
	closingTasks wordSet = "build compile test tests lint fmt format typecheck check generate codegen"
	actingWords  wordSet = `sync apply launch start run up send post notify mail email charge pay merge
		import export load restore backup copy ssh connect login remote live staging stage infra cloud and then`
	// codeFlags make a runner start something else than its task.
	codeFlags wordSet = "shell exec eval command require import preload loader options config rc userconfig registry global"
)

func areOrdinaryTasks(tasks []string) bool { return every(tasks, isOrdinaryTask) }

func isOrdinaryTask(task string) bool {
	words := nameWords(task)
	if len(words) == 0 || riskyTasks.hasAny(words) || nameBoundary(words) != "" || strings.ContainsAny(task, "=*?[") {
		return false
	}
	if words[0] == "ci" { // It says where the task runs, and the rest says what it does.
		return !slices.ContainsFunc(words, func(word string) bool { return word != "and" && word != "run" && actingWords.has(word) })
	}
	return ordinaryTasks.has(words[0]) || isMadeOf(task, ":-_") && !actingWords.hasAny(words) &&
		(isChecker(words[0]) || closingTasks.has(words[len(words)-1]))
}

// arePlainArguments reports whether what is handed to a task leaves it the work that its name says.
func arePlainArguments(args []string) bool {
	return every(args, func(arg string) bool {
		name, value, _ := strings.Cut(arg, "=")
		// Some runners hand their arguments to a shell.
		isCode := strings.ContainsAny(arg, ";&<>`\n") || strings.Contains(arg, "$(") || strings.Contains(arg, "|") && strings.Contains(arg, " ") || arg == "|"
		if isCode || isURL(arg) || isFlag(arg) && (codeFlags.hasAny(nameWords(name)) || arg == "-g") {
			return false
		}
		return every([]string{name, value}, func(word string) bool {
			// Of a dotted name, the end may pick the settings, as in shop.settings.production.
			words := nameWords(word[strings.LastIndexByte(word, '.')+1:])
			return strings.Contains(word, "/") || !riskyTasks.hasAny(words) && !slices.Contains(words, "staging")
		})
	})
}

// runner describes a program that runs a project's named tasks.
type runner struct {
	programs wordSet
	// verbs are the subcommands that come before a task. With bare, a task may also stand without one.
	verbs wordSet
	bare  bool
	options
	// many says that each operand is a task. Otherwise the first is, and gets the rest.
	many bool
}

var runners = [...]runner{
	{programs: "mise", verbs: "run r", bare: true, options: options{"-q -f -n -c --quiet --silent --force --dry-run --continue-on-error", "-j --jobs"}},
	{programs: "turbo", verbs: "run", bare: true, many: true, options: options{
		"--force --continue --parallel --only --affected --no-cache --no-daemon --dry --dry-run --summarize",
		"-F --filter --concurrency --output-logs --log-order --ui",
	}},
	{programs: "lerna", verbs: "run", many: true, options: options{"--stream --parallel --no-bail --since", "--scope --ignore --concurrency"}},
	{programs: "deno", verbs: "task", options: options{"-q -r --quiet --recursive", "-f --filter"}},
	{programs: "composer", verbs: "run run-script", bare: true, options: options{switches: "-q -n --quiet --no-interaction"}},
	{programs: "pdm pipenv rye hatch pixi devbox", verbs: "run"},
	{programs: "poe", bare: true, options: options{switches: "-q -v"}},
	{programs: "cargo", verbs: "make xtask", many: true},
	{programs: "invoke inv mage sbt lein", bare: true, many: true, options: options{switches: "-v"}},
}

// builders are the tools that build or check under these subcommands, and serve or publish under others.
var builders = map[string]wordSet{
	"vite": "build", "next": "build lint", "nuxt": "build typecheck", "nuxi": "build typecheck", "astro": "build check", "ng": "build test lint",
	"nest": "build", "svelte-kit": "sync", "deno": "test lint fmt check", "dart": "test analyze format", "flutter": "test analyze build",
	"hatch": "test fmt build", "poetry": "check build", "uv": "build", "mkdocs": "build", "rails": "test", "stack": "build test",
	"cabal": "build test", "dune": "build test runtest fmt", "gleam": "build test check format", "meson": "compile test", "cmake": "--build",
	"buf": "lint format build", "sqlc": "generate compile", "swag": "init fmt", "mix": "credo dialyzer", "moon": "check",
}

// runsOrdinaryTask reports whether a task runner only builds, tests or formats. It is asked after the command's
// words were read as an unknown program's, so that rules and the boundary see all that is handed to the task.
func (c *call) runsOrdinaryTask() bool {
	if c.mayGainFlags() || cleansPath(c.args) {
		return false
	}
	if len(c.args) > 0 && builders[c.program].has(c.args[0]) {
		return c.buildsProject(c.args[1:])
	}
	switch p := c.program; {
	case c.listsTasks():
		return true
	case p == "node":
		return len(c.args) > 1 && c.args[0] == "--run" && isOrdinaryTask(c.args[1]) && (len(c.args) == 2 || c.args[2] == "--") && arePlainArguments(c.args[2:])
	case p == "php" || unversioned(p) == "python":
		return len(c.args) > 1 && wordSet("artisan manage.py").has(c.args[0]) && wordSet("test check").has(c.args[1]) && arePlainArguments(c.args[2:])
	case p == "nx" || p == "moon":
		return runsTargets(c.args)
	case p == "tox" || p == "nox":
		return runsSessions(c.args, p == "tox")
	case wordSet("pre-commit prek lefthook").has(p):
		return c.runsCommitHooks()
	case p == "just" || p == "task" || p == "make":
		return c.handsArgumentsToTask()
	}
	return slices.ContainsFunc(runners[:], func(r runner) bool { return r.programs.has(c.program) && r.runsOrdinary(c.args) })
}

// cleansPath reports whether a task that deletes is told what, as in "just clean src/".
func cleansPath(args []string) bool {
	at := slices.IndexFunc(args, func(arg string) bool { return isMadeOf(arg, ":-_") && slices.Contains(nameWords(arg), "clean") })
	return at >= 0 && !isFlag(args[at]) && !every(args[at+1:], func(arg string) bool { return arg == ":::" || isFlag(arg) || isOrdinaryTask(arg) })
}

// builderOptions are the flags of builders that neither pick a program to run, nor a folder to empty or install into.
var builderOptions = options{
	`-q -v -A --quiet --verbose --strict --check --fix --watch --no-watch --coverage --parallel --release --debug --profile --fast --all --no-lint
	--allow-all --allow-read --allow-write --allow-env --allow-net --allow-run --no-check --doc --fail-fast --fatal-infos --fatal-warnings --no-pub
	--set-exit-if-changed --wheel --sdist --diff --exit-code --print-errorlogs --cover --sourcemap`,
	"-j -k -n --jobs --filter --name --plain-name --reporter --mode --config --target",
}

// buildsProject reads what follows a builder's subcommand.
func (c *call) buildsProject(args []string) bool {
	p, ok := builderOptions.parse(args)
	isOwnFile := func(operand string) bool {
		// These also take the name of a package or of a remote repository, and fetch it.
		if wordSet("buf stack cabal").has(c.program) {
			return operand == "all" || operand == "." || strings.HasPrefix(operand, "./")
		}
		return !strings.Contains(operand, "@") && !strings.Contains(strings.TrimRight(operand, ":0123456789"), ":")
	}
	return ok && !slices.Contains(args, "--") && every(p.operands, isOwnFile) && areOrdinaryTasks(p.values("--target")) &&
		(c.program == "cmake" || !p.has("--config")) && arePlainArguments(p.operands) && arePlainArguments(p.values("--mode"))
}

func hasTasks(program string) bool {
	return wordSet("nx moon tox nox").has(program) || slices.ContainsFunc(runners[:], func(r runner) bool { return r.programs.has(program) })
}

func (r runner) runsOrdinary(args []string) bool {
	p, ok := r.leading(args)
	switch first := p.operand(0); {
	case ok && r.verbs.has(first):
		args = p.operands[1:]
	case !ok || !r.bare || r.verbs != "" && wordSet("gen generate test-tool").has(first): // That is the runner's own command.
		return false
	}
	if r.many {
		own, handed := cutAt(args, "--")
		p, ok = r.parse(own)
		return ok && p.operands != nil && areOrdinaryTasks(p.operands) && every(p.operands, isOneWord) && arePlainArguments(handed)
	}
	// mise starts another task after ":::".
	for p, ok = r.leading(args); ok && len(p.operands) > 0; {
		var task []string
		if task, p.operands = cutAt(p.operands, ":::"); len(task) == 0 || !isOneWord(task[0]) || !isOrdinaryTask(task[0]) || !arePlainArguments(task[1:]) {
			return false
		}
		if len(p.operands) == 0 {
			return true
		}
	}
	return false
}

func isOneWord(task string) bool { return isMadeOf(task, ":-_./") }

func cutAt(args []string, separator string) (before, after []string) {
	if at := slices.Index(args, separator); at >= 0 {
		return args[:at], args[at+1:]
	}
	return args, nil
}

// taskListings are the arguments with which a runner prints its tasks or tools.
var taskListings = map[string]wordSet{
	"just": "-l --list --summary", "mise": "tasks tasks:ls ls list current", "nx": "show:projects", "tox": "-l list", "nox": "-l --list",
	"invoke": "-l --list", "mage": "-l", "rake": "-T --tasks", "deno": "task", "npm": "run", "pnpm": "run", "fnm": "list ls current",
	"asdf": "list current", "pyenv": "versions version", "rbenv": "versions version", "rustup": "toolchain:list", "uv": "pip:list pip:freeze tree python:list",
}

func (c *call) listsTasks() bool { return taskListings[c.program].has(strings.Join(c.args, ":")) }

// handsArgumentsToTask reads just, task and make, where an operand that can't be a task is an argument.
func (c *call) handsArgumentsToTask() bool {
	own, handed := c.args, []string(nil)
	if c.program == "task" {
		own, handed = cutAt(own, "--")
	}
	return len(own) > 0 && isOrdinaryTask(own[0]) && !isFlag(own[0]) && arePlainArguments(slices.Concat(own[1:], handed)) && every(own[1:], func(arg string) bool {
		name, value, assigns := strings.Cut(arg, "=")
		if assigns {
			return wordSet("V VERBOSE TEST TESTS PKG PKGS PACKAGE RUN FILTER").has(name) && isMadeOf(value, "-_./")
		}
		return !isFlag(arg) && isOrdinaryTask(arg) || c.program == "just" && isMadeOf(arg, "-_./") && strings.ContainsAny(arg, "./")
	})
}

var targetOptions = options{
	"--all --parallel --verbose --skip-nx-cache --skipNxCache --affected --force --watch --coverage --fix --run",
	"-t -p --target --targets --projects --exclude --base --head --output-style --testFile --testPathPattern --testNamePattern",
}

// runsTargets reads nx and moon, whose tasks belong to a project, as in web:test.
func runsTargets(args []string) bool {
	p, ok := targetOptions.parse(args)
	if !ok || p.operands == nil {
		return false
	}
	flagged := strings.FieldsFunc(strings.Join(p.values("-t --target --targets"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	switch verb, rest := p.operands[0], p.operands[1:]; {
	case !areOrdinaryTasks(flagged):
		return false
	case verb == "run":
		return len(rest) > 0 && every(rest, func(target string) bool {
			_, task, _ := strings.Cut(target, ":")
			return isOrdinaryTask(task)
		})
	case verb == "run-many" || verb == "affected":
		return len(flagged) > 0 && areOrdinaryTasks(rest) // -t takes several words.
	default:
		return len(rest) <= 1 && !wordSet("gen generate ci").has(verb) && isOrdinaryTask(verb)
	}
}

var pythonVersion = lazyPattern(`^(py|pypy)?[\d.]*$`)

// runsSessions reads tox and nox. Given none, tox runs a list of defaults, while nox may run them all.
func runsSessions(args []string, hasDefaults bool) bool {
	own, handed := cutAt(args, "--")
	p, ok := options{"-q -v -r -R --quiet --verbose --parallel", "-e -s --session --sessions"}.parse(own)
	sessions := slices.DeleteFunc(p.operands, wordSet("run r run-parallel p").has)
	for _, list := range p.values("-e -s --session --sessions") {
		sessions = append(sessions, strings.Split(list, ",")...)
	}
	return ok && (hasDefaults || len(sessions) > 0) && arePlainArguments(handed) && every(sessions, func(session string) bool {
		version, rest, _ := strings.Cut(session, "-")
		return isOrdinaryTask(session) || pythonVersion().MatchString(version) && (rest == "" || isOrdinaryTask(rest))
	})
}

// runsCommitHooks reads the hook managers. They run what git commit would.
func (c *call) runsCommitHooks() bool {
	p, ok := options{"-a -v --all-files --verbose --show-diff-on-failure --files --force --no-tty", "--from-ref --to-ref --color --file --commands"}.parse(c.args)
	return ok && p.operand(0) == "run" && arePlainArguments(p.operands) && (c.program != "lefthook" || p.operand(1) == "pre-commit" || isOrdinaryTask(p.operand(1)))
}
