package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	// steeringBuiltins change what the later commands of a line mean.
	steeringBuiltins wordSet = `export declare typeset local readonly set unset shopt setopt unsetopt read mapfile readarray getopts let
		umask ulimit unalias bind complete compgen fc emulate autoload zmodload source . exec`
	// blindLaunchers run a command that we can only guess at, or run it as someone or somewhere else.
	blindLaunchers wordSet = `doas pkexec chroot busybox strace ltrace nsenter unshare systemd-run runuser xvfb-run proxychains direnv dotenv
		cross-env nix-shell screen gosu su-exec setpriv runas run0 sg fakeroot systemd-nspawn sandbox-exec firejail bwrap wsl sshpass ssh-agent
		torsocks faketime chronic daemonize dbus-launch at batch entr watchexec concurrently hyperfine gdb lldb valgrind perf expect xterm nu`
)

var languages = map[string]string{
	"python": "Python", "node": "Node.js", "nodejs": "Node.js", "deno": "Deno", "bun": "Bun", "ruby": "Ruby", "perl": "Perl", "php": "PHP",
	"lua": "Lua", "rscript": "R", "osascript": "AppleScript",
}

// work names what a command does.
func (c *call) work(needs []string, with string, settled func(*Part) bool) []Work {
	for _, assign := range c.source.Assigns {
		if name, _, _ := strings.Cut(assign.Text, "="); !harmlessVariables.has(name) {
			with += assign.Text + " "
		}
		if assign.Open || !IsPlainName(assign.Text) {
			return nil
		}
	}
	if c.source.Syntax || c.source.Words == nil || steeringBuiltins.has(c.program) {
		return nil
	}
	// Other redirections to plain files are parts of their own by now.
	if c.source.Writes != nil && !c.downloads() {
		return nil
	}
	if inner := c.passesOn(); inner != nil {
		if c.program == "sudo" {
			with = "sudo " + with
		}
		// Started in another way, even a read is not what the rules allow.
		if open := slices.DeleteFunc(slices.Clone(inner), settled); with == "" && len(open) > 0 {
			inner = open
		}
		return everyWork(inner, func(p *Part) []Work { return c.script.work(p, needs, with, settled) })
	}
	edits := slices.DeleteFunc(c.edits(), settled)
	// The edits answer for the need that they gave the command.
	if at := slices.Index(needs, needHost); at >= 0 && slices.ContainsFunc(edits, func(edit *Part) bool { return edit.Needs != nil }) {
		needs = slices.Delete(slices.Clone(needs), at, at+1)
	}
	works := c.ownWork(needs)
	for i, work := range works {
		if works[i].With = strings.TrimSpace(with); work.Kind == RunsCode && strings.HasPrefix(with, "sudo ") {
			return nil // That is the whole machine, in words that do not say so.
		}
	}
	edited := everyWork(edits, func(edit *Part) []Work { return c.script.editWork(edit.Paths) })
	if works == nil || edited == nil && len(edits) > 0 {
		return nil
	}
	return append(works, edited...)
}

// edits returns each file that the command may write, as an edit of its own.
func (c *call) edits() []*Part {
	if !c.writes && c.source.Writes == nil || c.uploads() {
		return nil
	}
	var edits []*Part
	for _, file := range c.Paths {
		if file.IsFile() {
			edit := &Part{Kind: string(action.Edit), Paths: []place.Path{file}}
			c.script.edits(edit)
			edits = append(edits, edit)
		}
	}
	return edits
}

func (c *call) downloads() bool { return c.program == "curl" || c.program == "wget" }

// uploads reports whether the command copies files to a remote host, and so only reads those of this one.
func (c *call) uploads() bool {
	if c.program != "scp" && c.program != "rsync" || len(c.args) < 2 || c.has("--log-file --write-batch") {
		return false
	}
	host, _, remote := strings.Cut(c.args[len(c.args)-1], ":")
	return remote && isHostName(strings.Replace(host, "@", "", 1)) && !isFlag(c.args[len(c.args)-2])
}

// passesOn returns what the command carries, if it does nothing but run that.
func (c *call) passesOn() []*Part {
	switch {
	case !c.byName() || blindLaunchers.has(c.program) || c.program == "sudo" && len(c.args) > 0 && isFlag(c.args[0]) || c.runsPythonFile():
		return nil
	case c.standsIn, isWrapper(c.program), c.runsPackageManager(),
		shells.has(c.program) && (len(c.args) == 0 || len(c.args) == 2 && wordSet("-c -lc -ec -euc").has(c.args[0])):
		return c.carried
	}
	return nil
}

// runsPackageManager recognises python -m pip.
func (c *call) runsPackageManager() bool {
	return unversioned(c.program) == "python" && len(c.args) > 1 && c.args[0] == "-m" && packageManagers.has(c.args[1])
}

// runsPythonFile recognises uv run FILE.py, which may ask for a version of Python.
func (c *call) runsPythonFile() bool {
	if !c.startsWith("uv run") {
		return false
	}
	rest := c.args[1:]
	if len(rest) > 2 && rest[0] == "--python" && unversioned(rest[1]) == "" {
		rest = rest[2:]
	}
	return len(rest) > 0 && !isFlag(rest[0]) && path.Ext(rest[0]) == ".py"
}

func (c *call) startsWith(command string) bool {
	program, sub, hasSub := strings.Cut(command, " ")
	return c.program == program && (!hasSub || len(c.args) > 0 && c.args[0] == sub)
}

func isWrapper(program string) bool {
	return slices.ContainsFunc(wrappers[:], func(w wrapper) bool { return w.names.has(program) })
}

// byName reports whether the program is the machine's own of that name.
func (c *call) byName() bool {
	dir, base := path.Split(c.Words[0])
	return base == c.program && (dir == "" || systemFolders.has(strings.TrimSuffix(dir, "/")))
}

// ownWork names a command that does more than run another.
func (c *call) ownWork(needs []string) []Work {
	language := languages[unversioned(c.program)]
	switch {
	case c.byName() && c.runsPythonFile():
		return namedWork(RunsCode, languages["python"], needs)
	case c.standsIn || isWrapper(c.program) || blindLaunchers.has(c.program) || c.program == "find" && c.carried != nil:
		return nil
	case shells.has(c.program):
		return c.scriptWork(needs)
	case !c.byName():
	case c.downloads():
		return c.requestWork(needs)
	case c.program == "ssh":
		return c.remoteWork()
	case language != "" && c.handsOver():
		return nil
	case language != "" && c.runsLanguage():
		return namedWork(RunsCode, language, needs)
	}
	words, ok := c.purpose()
	if !ok {
		return nil
	}
	if c.byName() {
		return commandWork(c.program, words, needs)
	}
	return c.fileWork(c.Words[0], words, needs)
}

func commandWork(program string, words, needs []string) []Work {
	words = append([]string{program}, words...)
	if slices.ContainsFunc(words, func(word string) bool { return !IsPlainName(word) }) {
		return nil
	}
	return namedWork(RunsProgram, strings.Join(words, " "), needs)
}

// fileWork names a program by the file that it is, wherever the command starts.
func (c *call) fileWork(file string, words, needs []string) []Work {
	if !strings.Contains(file, "/") {
		return commandWork(file, words, needs)
	}
	// After a link, ".." is not where the text suggests.
	if c.source.Dirs.Lost || strings.Contains(file, "..") {
		return nil
	}
	return everyWork(c.source.Dirs.Known, func(dir string) []Work {
		name := place.Resolve(dir, file)
		if c.script.inside(name) {
			return commandWork("."+name[len(c.script.Workspace):], words, needs)
		} else if !path.IsAbs(name) {
			return nil
		}
		return commandWork(place.Path{Text: name}.String(), words, needs)
	})
}

// scriptWork names a shell by the script that it runs: any shell code would be any command.
func (c *call) scriptWork(needs []string) []Work {
	at := slices.IndexFunc(c.args, func(arg string) bool { return !wordSet("-e -u -x -v -n -eu -ex -eux").has(arg) })
	if at < 0 || !c.byName() || c.args[at] != c.operand(0) || c.args[at] == "-" || strings.HasPrefix(c.args[at], "/dev/") {
		return nil
	}
	script := c.args[at]
	if !strings.Contains(script, "/") {
		script = "./" + script
	}
	return c.fileWork(script, nil, needs)
}

// handsOver reports whether an interpreter runs a package's script or a package manager, however its flags are spelled.
func (c *call) handsOver() bool {
	if unversioned(c.program) != "python" {
		return c.has("--run")
	}
	for i, arg := range c.args {
		_, module, found := strings.Cut(arg, "m")
		if module == "" && i+1 < len(c.args) {
			module = c.args[i+1]
		}
		if found && isFlag(arg) && !strings.HasPrefix(arg, "--") && packageManagers.has(module) {
			return true
		}
	}
	return false
}

// runsLanguage tells an interpreter's code from the other work of one that is a package manager too.
func (c *call) runsLanguage() bool {
	if c.program != "bun" && c.program != "deno" {
		return true
	}
	first := c.operand(0)
	if first == "run" {
		first = c.operand(1)
	}
	return len(c.args) > 0 && wordSet("-e --eval -p --print eval").has(c.args[0]) || wordSet(".ts .tsx .js .jsx .mjs .cjs .mts").has(path.Ext(first))
}

// remoteWork names the host of an ssh command, unless a flag could lead elsewhere, or open a tunnel.
func (c *call) remoteWork() []Work {
	const settings wordSet = "batchmode connecttimeout stricthostkeychecking serveraliveinterval serveralivecountmax loglevel identitiesonly"
	args, port := c.args, ""
	for ; len(args) > 1 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if args[0] == "-p" { // Another port often leads to another machine.
			port += ":" + args[1]
		}
		setting, _, _ := strings.Cut(strings.ToLower(args[1]), "=")
		if args[0] == "-p" || args[0] == "-i" || args[0] == "-o" && settings.has(setting) {
			args = args[1:]
		} else if !wordSet("-t -tt -T -n -q -v -4 -6 -C").has(args[0]) {
			return nil
		}
	}
	// ssh reads flags after the host too.
	if len(args) == 0 || isFlag(args[0]) || len(args) > 1 && isFlag(args[1]) && args[1] != "--" || !isHostName(strings.Replace(args[0], "@", "", 1)) {
		return nil
	}
	// What the remote command needs, it needs on that host.
	return namedWork(RunsRemote, args[0]+port, nil)
}
