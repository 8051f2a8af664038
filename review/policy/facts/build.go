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
	ordinaryTasks wordSet = `all build compile test tests check lint fmt format vet typecheck types generate gen bench cover
		coverage verify clean docs assemble package unit`
	riskyTasks wordSet = "deploy publish release push upload install migrate prod production destroy drop reset seed db"
)

// builds recognises building, testing and formatting. These run the project's own code, which is
// the work that the agent was given; flags that make them run something else are not ordinary.
func (c *call) builds() {
	sub := c.operand(0)
	if len(c.args) == 1 && (c.args[0] == "--version" || c.program == "go" && sub == "version") &&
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
	case p == "go":
		c.goTool(sub)
	case wordSet("cargo dotnet swift mix bazel zig").has(p):
		c.Ordinary = wordSet("build test check clippy fmt format doc bench tree compile nextest metadata").has(sub) &&
			c.args[0] == sub && !c.has("--config -Z --run_under")
	case wordSet("npm pnpm yarn bun").has(p):
		c.packageScript(sub)
	case p == "npx" || p == "bunx" || p == "uvx":
		c.runsProjectTool(c.source.Words[1:])
	case wordSet("uv poetry pipenv pdm bundle").has(p) && (sub == "run" || sub == "exec"):
		c.runsProjectTool(c.source.Words[2:])
	}
}

// tasks returns the operands, but for the values of -j and -C.
func (c *call) tasks() []string {
	var tasks []string
	for i, arg := range c.args {
		isValue := i > 0 && (c.args[i-1] == "-C" || c.args[i-1] == "-j" && strings.Trim(arg, "0123456789") == "")
		if !strings.HasPrefix(arg, "-") && !isValue {
			tasks = append(tasks, arg)
		}
	}
	return tasks
}

func areOrdinaryTasks(tasks []string) bool {
	return !slices.ContainsFunc(tasks, func(task string) bool {
		words := nameWords(task)
		return len(words) == 0 || !ordinaryTasks.has(words[0]) || riskyTasks.hasAny(words) || strings.ContainsAny(task, "=*?[")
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

func (c *call) packageScript(sub string) {
	ownFlags := c.args
	if i := slices.Index(c.args, "--"); i >= 0 {
		ownFlags = c.args[:i]
	}
	if slices.ContainsFunc(ownFlags, func(a string) bool {
		return strings.HasPrefix(a, "-") && !wordSet("-s -r --silent --if-present --workspaces --run --coverage").has(a)
	}) && sub != "exec" && sub != "dlx" {
		return
	}
	switch sub {
	case "run", "run-script":
		c.Ordinary = len(c.operands) > 1 && areOrdinaryTasks(c.operands[1:2])
	case "exec", "dlx", "x":
		c.runsProjectTool(c.source.Words[2:])
	case "ls", "list", "why":
		c.Ordinary = true
	default:
		c.Ordinary = sub != "" && areOrdinaryTasks(c.operands[:1])
	}
}

// runsProjectTool handles npx, uv run, python -m and the like, which are as ordinary as their tool.
func (c *call) runsProjectTool(words []shell.Word) {
	if len(words) == 0 || strings.HasPrefix(words[0].Text, "-") {
		c.mayRun(words)
		return
	}
	tool := c.runs(words, c.source.Dirs)
	// These launchers download a tool that the project lacks, so only well-known names pass.
	c.Ordinary = tool.Ordinary && (checkers.has(words[0].Text) || words[0].Text == "python" && c.program != "npx" && c.program != "bunx")
}
