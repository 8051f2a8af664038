package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// projectFolders hold a project's own copies of its build tools.
	projectFolders wordSet = "./node_modules/.bin node_modules/.bin .venv/bin ./.venv/bin venv/bin ./venv/bin vendor/bin ./vendor/bin"
	// projectLaunchers are the scripts by which a project starts its build tool.
	projectLaunchers wordSet = "./gradlew ./mvnw bin/rails ./bin/rails bin/rspec ./bin/rspec bin/rubocop ./bin/rubocop"

	// checkers are ordinary with any arguments.
	checkers = commonNodeCheckers + " " + commonPythonCheckers +
		" gofmt goimports gofumpt golangci-lint staticcheck unittest rspec rubocop phpunit rustfmt shellcheck shfmt clang-format ctest"
	commonNodeCheckers   wordSet = "tsc eslint prettier biome jest vitest mocha pyright"
	commonPythonCheckers wordSet = "pytest mypy pyright ruff black isort flake8 pylint"

	taskRunners wordSet = "make gmake just task gradle gradlew mvn mvnw rake ninja"
	// A launcher downloads a tool that the project lacks, so each of these counts only in its own registry.
	nodeCheckers   wordSet = `oxlint oxfmt stylelint markdownlint markdownlint-cli2 svelte-check vue-tsc knip ava cspell dprint publint`
	nodeBuilders   wordSet = "playwright nx turbo lerna vite next nuxt nuxi astro"
	pythonCheckers wordSet = "ty basedpyright pyrefly yamllint codespell bandit pycodestyle pydocstyle vulture"
	pythonRunners  wordSet = "tox nox pre-commit"
	otherCheckers  wordSet = `actionlint hadolint golines revive errcheck phpstan psalm pest pint php-cs-fixer phpcs phpcbf swiftlint swiftformat
		swift-format ktlint detekt standardrb stylua luacheck bats clang-tidy cppcheck typos`
)

func isChecker(name string) bool {
	return checkers.has(name) || nodeCheckers.has(name) || pythonCheckers.has(name) || otherCheckers.has(name)
}

func isNodeTool(name string) bool {
	return commonNodeCheckers.has(name) || nodeCheckers.has(name) || nodeBuilders.has(name)
}

// builds recognises building, testing and formatting. These run the project's own code, which is
// the work that the agent was given; flags that make them run something else are not ordinary.
func (c *call) builds() {
	sub := c.operand(0)
	switch p := c.program; {
	case checkers.has(p):
		c.Ordinary = true
	case isChecker(p):
		c.Ordinary = arePlainArguments(c.args)
		c.readsByMeaning(p, c.source.Words[1:])
	case taskRunners.has(p):
		c.Ordinary = areOrdinaryTasks(c.tasks()) && !c.has("-f -E -I --file --makefile --eval --command --shell --init-script --execute") &&
			(p != "just" && p != "rake" || len(c.flags) == 0)
	case p == "playwright":
		c.Ordinary = len(c.args) > 0 && c.args[0] == "test"
	case p == "pip" || p == "pip3":
		c.ReadOnly = wordSet("list show freeze").has(sub) && len(c.flags) == 0
	case p == "go":
		c.goTool(sub)
	case wordSet("cargo dotnet swift mix bazel zig").has(p):
		c.Ordinary = wordSet("build test check clippy fmt format doc bench tree compile nextest metadata").has(sub) &&
			(c.args[0] == sub || wordSet("+stable +nightly").has(c.args[0]) && c.args[1] == sub) && !c.has("--config -Z --run_under")
		if p == "bazel" {
			c.files = slices.DeleteFunc(c.files, func(w shell.Word) bool {
				return bazelLabel().MatchString(w.Text) && slices.Contains(c.operands, w.Text)
			})
		}
	case wordSet("npm pnpm yarn bun").has(p):
		c.packageScript()
	case p == "npx" || p == "bunx" || p == "uvx":
		c.runsProjectTool(c.source.Words[1:])
	case wordSet("uv poetry pipenv pdm bundle").has(p) && (sub == "run" || sub == "exec"):
		c.runsProjectTool(c.source.Words[2:])
	}
}

// bazelLabel matches targets of the workspace, which only look like absolute paths.
var bazelLabel = lazyPattern(`^//([\w/-]*\.\.\.(:all)?|[\w/-]*:[\w-]+)$`)

// tasks returns the operands, but for the values of flags, and without a Gradle project's name.
func (c *call) tasks() []string {
	valued := wordSet("-C")
	if strings.HasPrefix(c.program, "gradle") {
		valued = "--tests"
	} else if strings.HasPrefix(c.program, "mvn") {
		valued = "-pl"
	}
	var tasks []string
	for i, arg := range c.args {
		isValue := i > 0 && (valued.has(c.args[i-1]) || c.args[i-1] == "-j" && strings.Trim(arg, "0123456789") == "")
		if strings.HasPrefix(c.program, "gradle") && strings.HasPrefix(arg, ":") {
			arg = arg[strings.LastIndexByte(arg, ':')+1:]
		}
		if !strings.HasPrefix(arg, "-") && !isValue {
			tasks = append(tasks, arg)
		}
	}
	return tasks
}

func (c *call) goTool(sub string) {
	for _, arg := range c.args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if strings.HasPrefix(arg, "-") && (wordSet("exec toolexec vettool fixtool overlay compiler gccgoflags w u").has(name) || strings.Contains(arg, "extld")) ||
			strings.Contains(arg, " -extld") {
			return
		}
	}
	c.ReadOnly = wordSet("env doc list").has(sub) && !strings.Contains(c.Command.Text, "-mod") && !strings.Contains(c.Command.Text, "-http")
	c.Ordinary = wordSet("build test vet fmt generate").has(sub) ||
		sub == "mod" && wordSet("tidy verify why graph").has(c.operand(1)) || sub == "tool" && c.operand(1) == "cover"
}

const quietScripts wordSet = "-s -r --silent --if-present --workspaces --run --coverage"

// scriptOptions pick the packages whose script runs.
var scriptOptions = map[string]options{
	"npm":  {quietScripts + " -ws --json --all --depth --include-workspace-root", "-w --workspace --prefix"},
	"pnpm": {quietScripts + " -w --recursive --workspace-root --parallel --stream --no-bail", "-F -C --filter --dir"},
	"yarn": {quietScripts, "--cwd"},
	"bun":  {quietScripts + " --bun", "-F --filter --cwd"},
}

func (c *call) packageScript() {
	known, args := scriptOptions[c.program], c.args
	if c.program == "yarn" && len(args) > 2 && args[0] == "workspace" {
		args = args[2:]
	}
	p, ok := known.leading(args)
	if !ok || p.operand(0) == "--" {
		if at := slices.IndexFunc(args, wordSet("exec dlx").has); at >= 0 {
			c.mayRun(c.lastWords(len(args) - at - 1))
		}
		return
	}
	if len(p.operands) == 0 {
		return
	}
	for _, dir := range p.values("-C --dir --cwd --prefix") {
		c.movesTo(shell.Word{Text: dir, Open: c.Command.Open, Glob: slices.Contains(c.Command.Globs, dir)})
	}
	words, rest := c.lastWords(len(p.operands)), p.operands[1:]
	switch sub := p.operands[0]; {
	case sub == "run" || sub == "run-script":
		script, ok := known.leading(rest)
		c.Ordinary = ok && isOrdinaryTask(script.operand(0)) && c.handsOnPlainly(script.operands[1:])
	case wordSet("exec dlx x").has(sub):
		c.runsProjectTool(words[1:])
	case c.program != "npm" && (isChecker(sub) || nodeBuilders.has(sub)):
		// The others take the name of a project's tool for a subcommand.
		c.runsProjectTool(words)
	case wordSet("ls list why").has(sub) || isOrdinaryTask(sub) && !packageVerbs.has(sub):
		c.Ordinary = c.handsOnPlainly(rest)
	case c.program != "npm" && sub != "rm" && sub != "store" && !packageVerbs.has(sub) && !every(beforeDashes(rest), isFlag):
		c.runsProjectTool(words)
	}
}

func (c *call) lastWords(n int) []shell.Word { return c.source.Words[len(c.source.Words)-n:] }

func beforeDashes(args []string) []string {
	before, _ := cutAt(args, "--")
	return before
}

// movesTo notes a flag that makes the program work in another folder.
func (c *call) movesTo(dir shell.Word) {
	c.dropFile(dir.Text)
	c.files = append(c.files, shell.Word{Text: "."})
	c.source.Dirs = c.source.Dirs.Enter(dir)
}

// handsOnPlainly reads the words after a script's name. npm takes their flags for its own, and the others hand them on.
func (c *call) handsOnPlainly(args []string) bool {
	own := beforeDashes(args)
	if scriptOptions[c.program].accepts(own) {
		return true
	}
	if c.program == "npm" || !arePlainArguments(own) {
		return false
	}
	c.readsByMeaning(c.program, c.source.Words[1:])
	return true
}

// runsProjectTool handles npx, uv run, python -m and the like, which are as ordinary as their tool.
func (c *call) runsProjectTool(words []shell.Word) {
	for len(words) > 1 && wordSet("--no-install --offline -y --yes --").has(words[0].Text) && wordSet("npx bunx npm pnpm").has(c.program) && isNodeTool(words[1].Text) {
		words = words[1:]
	}
	if len(words) == 0 || strings.HasPrefix(words[0].Text, "-") {
		c.mayRun(words)
		return
	}
	tool := c.runs(words, c.source.Dirs)
	name := words[0].Text
	// These launchers download a tool that the project lacks, so only well-known names pass.
	switch {
	case wordSet("npx bunx npm pnpm yarn bun").has(c.program):
		c.Ordinary = tool.Ordinary && isNodeTool(name)
	default:
		known := checkers
		if c.program == "uvx" {
			known = commonPythonCheckers
		}
		c.Ordinary = tool.Ordinary && (known.has(name) || pythonCheckers.has(name) || pythonRunners.has(name) || name == "playwright" || name == "python")
	}
}
