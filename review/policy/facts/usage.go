package facts

import "strings"

const (
	// wellKnownTools print their version or usage when asked to.
	wellKnownTools wordSet = `go cargo rustc rustup npm npx pnpm yarn bun deno corepack pip pip3 pipx uv uvx poetry pdm hatch pixi conda tox nox gem
		bundle composer java javac kotlinc mvn gradle dotnet swift zig dart flutter gcc g++ cc clang cmake make ninja bazel just task mise nx turbo
		pre-commit lefthook rg fd jq yq tmux curl wget sqlite3 psql mysql redis-cli protoc buf ffmpeg playwright brew fnm rtk claude codex gemini
		gh glab docker podman docker-compose kubectl helm terraform tofu aws gcloud az wrangler vercel`
	// projectLoaders run the project's plugins or wrappers even then, so that their usage is ordinary work and no read.
	projectLoaders wordSet = "pytest tox nox gradle mvn bazel nx turbo playwright"
)

// guidedTools also explain these subcommands, and don't run them. Another may be an alias or a plugin, which gets the flag.
var guidedTools = map[string]wordSet{
	"gh":      "pr issue repo release workflow run api auth search label project config",
	"glab":    "mr ci issue repo release api auth label config",
	"docker":  "compose image container volume network build logs",
	"podman":  "image container volume network build logs",
	"kubectl": "get describe logs apply rollout config auth label",
	"helm":    "get install list repo search test",
	"cargo":   "add build check install search test",
	"uv":      "add build sync lock",
	"pip":     "install list config check",
	"pip3":    "install list config check",
	"claude":  "mcp auth install",
	"codex":   "mcp",
}

// describesItself reports whether a well-known program only prints its version or usage.
func (c *call) describesItself() bool {
	last := len(c.args) - 1
	switch {
	case last < 0 || !wellKnownTools.has(c.program) && !isChecker(c.program):
		return false
	case last == 0:
		return wordSet("--version --help").has(c.args[0]) || c.args[0] == "-v" && wordSet("npm pnpm yarn bun").has(c.program) ||
			c.args[0] == "-version" && wordSet("java javac ffmpeg").has(c.program) ||
			c.args[0] == "version" && wordSet("go gh glab terraform tofu golangci-lint zig").has(c.program)
	}
	subcommands, guided := guidedTools[c.program]
	return c.args[last] == "--help" && last <= 2 && guided && every(c.args[:last], isPlainWord) &&
		(subcommands.has(c.args[0]) || last == 1 && wordSet("run exec").has(c.args[0]) && c.program != "cargo")
}

// checksSyntax reports whether an interpreter only parses files.
func (c *call) checksSyntax() bool {
	const checks wordSet = "sh:-n bash:-n dash:-n zsh:-n node:--check node:-c ruby:-c php:-l"
	return len(c.args) > 1 && checks.has(c.program+":"+c.args[0]) && !c.mayGainFlags() &&
		every(c.args[1:], func(file string) bool { return !strings.HasPrefix(file, "-") && !strings.HasPrefix(file, "+") })
}

// helpIgnorers act although --help is given. Most fetch, run or reach what their first operand names, and hand it the flag.
const helpIgnorers wordSet = `pnpx pkgx dnx jbang tea cs coursier java scala groovy julia elixir tsx ts-node nodemon expect
	mosh rsh autossh sendmail open pbpaste history fc logout`

// asksUnknownForUsage reports whether an installed program that we don't know is asked for its usage or version.
// It may ignore the flag, so this is never a read, and the words must look harmless without the flag too.
func (c *call) asksUnknownForUsage() bool {
	last := len(c.args) - 1
	if last < 0 || last > 3 || c.args[last] != "--help" && (last > 0 || c.args[0] != "--version") ||
		taskRunners.has(c.program) || hasTasks(c.program) || launchers.has(c.program) || helpIgnorers.has(c.program) && c.args[0] != "--version" {
		return false
	}
	names := c.Words[:last+1]
	words := nameWords(strings.Join(names, " "))
	return every(names, func(name string) bool { return isMadeOf(name, "-_") && !isFlag(name) }) && !isKnownProgram(c.program) && c.carried == nil &&
		!riskyTasks.hasAny(words) && !actingWords.hasAny(words) && !wordSet("exec x dlx shell").hasAny(words) &&
		readPhrase(names, roles("", names)).boundary() == ""
}
