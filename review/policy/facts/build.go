package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// projectFolders hold a project's own copies of its build tools.
	projectFolders wordSet = "./node_modules/.bin node_modules/.bin .venv/bin ./.venv/bin venv/bin ./venv/bin vendor/bin ./vendor/bin"

	checkers wordSet = `gofmt goimports gofumpt golangci-lint staticcheck pytest unittest mypy pyright ruff black isort flake8 pylint
		tsc eslint prettier biome jest vitest mocha rspec rubocop phpunit rustfmt shellcheck shfmt clang-format ctest`
	taskRunners wordSet = "make gmake just task gradle gradlew mvn mvnw rake ninja"
	// A task is ordinary when its name starts with one of these and holds none of riskyTasks.
	ordinaryTasks wordSet = `all build compile test tests check lint fmt format vet typecheck type types generate gen bench cover
		coverage verify clean docs assemble package unit`
	riskyTasks wordSet = "deploy publish release push upload install migrate prod production destroy drop reset seed db"
)

// builds recognises building, testing and formatting. These run the project's own code, which is
// the work that the agent was given; flags that make them run something else are not ordinary.
func (c *call) builds() {
	sub := c.operand(0)
	if len(c.args) == 1 && (c.args[0] == "--version" || c.program == "go" && sub == "version" || c.program == "npm" && c.args[0] == "-v") &&
		(checkers.has(c.program) || wordSet("go cargo rustc npm pnpm yarn pip make java gcc clang uv").has(c.program)) {
		c.ReadOnly = true
		return
	}
	switch p := c.program; {
	case checkers.has(p):
		c.Ordinary = true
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
			c.args[0] == sub && !c.has("--config -Z --run_under")
	case wordSet("npm pnpm yarn bun").has(p):
		c.packageScript()
	case p == "npx" || p == "bunx" || p == "uvx":
		c.runsProjectTool(c.source.Words[1:])
	case wordSet("uv poetry pipenv pdm bundle").has(p) && (sub == "run" || sub == "exec"):
		c.runsProjectTool(c.source.Words[2:])
	}
}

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

func areOrdinaryTasks(tasks []string) bool {
	return !slices.ContainsFunc(tasks, func(task string) bool {
		words := nameWords(task)
		return len(words) == 0 || !ordinaryTasks.has(words[0]) || riskyTasks.hasAny(words) || nameBoundary(words) != "" || strings.ContainsAny(task, "=*?[")
	})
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

func (c *call) packageScript() {
	const quiet wordSet = "-s -r --silent --if-present --workspaces --run --coverage"
	words := c.source.Words[1:]
	for len(words) > 0 && strings.HasPrefix(words[0].Text, "-") {
		if flag := words[0].Text; flag == "--filter" && c.program == "pnpm" && len(words) > 1 {
			words = words[1:]
		} else if !quiet.has(flag) && !strings.HasPrefix(flag, "--filter=") {
			if at := slices.IndexFunc(words, func(w shell.Word) bool { return w.Text == "exec" || w.Text == "dlx" }); at >= 0 {
				c.mayRun(words[at+1:])
			}
			return
		}
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	plain := true
	var operands []string
	for _, word := range words[1:] {
		if word.Text == "--" {
			break
		} else if strings.HasPrefix(word.Text, "-") {
			plain = plain && quiet.has(word.Text)
		} else {
			operands = append(operands, word.Text)
		}
	}
	switch sub := words[0].Text; {
	case sub == "run" || sub == "run-script":
		c.Ordinary = plain && operands != nil && areOrdinaryTasks(operands[:1])
	case wordSet("exec dlx x").has(sub):
		c.runsProjectTool(words[1:])
	case wordSet("ls list why").has(sub) || areOrdinaryTasks([]string{sub}):
		c.Ordinary = plain
	case c.program != "npm" && (checkers.has(sub) || operands != nil && sub != "rm" && sub != "store" && !packageVerbs.has(sub)):
		// The others take the name of a project's tool for a subcommand.
		c.runsProjectTool(words)
	}
}

// runsProjectTool handles npx, uv run, python -m and the like, which are as ordinary as their tool.
func (c *call) runsProjectTool(words []shell.Word) {
	if len(words) == 0 || strings.HasPrefix(words[0].Text, "-") {
		c.mayRun(words)
		return
	}
	tool := c.runs(words, c.source.Dirs)
	name := words[0].Text
	// These launchers download a tool that the project lacks, so only well-known names pass.
	c.Ordinary = tool.Ordinary && (checkers.has(name) || name == "playwright" ||
		name == "python" && c.program != "npx" && c.program != "bunx")
}
