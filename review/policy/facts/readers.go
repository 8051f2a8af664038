package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// These take no file, and nothing in their arguments makes them change anything.
	printers wordSet = "echo true false : pwd whoami id uname sleep seq basename dirname nproc uptime which type tr expr free pgrep arch sw_vers vm_stat lscpu groups"
	// These see the names and sizes of files.
	listers wordSet = "ls stat du df realpath readlink cd pushd popd"
	// These read files, and have no flag that writes or runs anything.
	readers wordSet = `cat head tail wc nl tac rev cut paste column comm cmp fold fmt od hexdump strings
		md5sum sha1sum sha256sum sha512sum shasum cksum`
)

// reads handles the programs that only read, unless a flag or a script says otherwise.
func (c *call) reads() bool {
	c.checkScript()
	switch p := c.program; {
	case printers.has(p):
		c.ReadOnly, c.harmless, c.files = true, true, nil
		if c.Command.Open && c.script.mentions(secretVariable()) {
			c.flag(privateOutput)
		}
		return true
	case listers.has(p):
		c.ReadOnly, c.listing = true, !c.has("--files0-from") // Its errors show that file's text.
		// After cd -P through a link, ".." is no longer the folder that the text suggests.
		if p == "cd" && c.has("-P") && strings.Contains(c.script.action.Command, "..") {
			c.Literal = false
			c.flag(unknownWords)
		}
		return true
	case p == "printf" || p == "test" || p == "[":
		// With -v, Bash evaluates an array subscript, and any substitution in it.
		if c.ReadOnly, c.listing = true, true; c.has("-v") {
			c.unreadable()
		}
		if p == "printf" {
			c.files = nil
		}
	case p == "date":
		c.ReadOnly = !c.has("-s --set") && len(c.operands) <= strings.Count(" "+strings.Join(c.flags, " "), " -d")
	case p == "hostname":
		c.ReadOnly = len(c.args) == 0
	case p == "ps":
		if c.ReadOnly = true; showsEnvironments(c.args) {
			c.flag(privateOutput)
		}
	case p == "lsof" || p == "ss" || p == "netstat":
		c.ReadOnly, c.listing = c.listsSockets(), true
	case p == "printenv" || (p == "set" && len(c.args) == 0) || (p == "export" || p == "declare") && len(c.operands) == 0:
		c.flag(privateOutput)
	case readers.has(p):
		c.ReadOnly = !c.has("--files0-from")
		return true
	case p == "diff":
		c.ReadOnly, c.deep = true, true
		c.sweeps(c.files, Sweep{FollowsLinks: true})
	case searchers.has(p):
		c.search()
	case p == "find":
		c.find()
	case p == "sed":
		c.sed()
	case p == "awk" || p == "gawk":
		c.awk()
	case p == "jq":
		c.jq()
	case p == "yq":
		// Its script stays among its files, since yq reads it as one if there is a file of that name.
		c.ReadOnly = yqOptions.accepts(c.args) && !strings.Contains(c.Command.Text, "system") && !strings.Contains(c.Command.Text, "eval(")
	case p == "sort":
		c.ReadOnly = !c.has("-o --output --compress-program -T --temporary-directory --files0-from")
	case p == "uniq" || p == "xxd":
		c.ReadOnly = len(c.operands) <= 1 && len(c.Command.Globs) == 0
	case p == "base64":
		c.ReadOnly = !c.has("-o --output")
	case p == "file":
		c.ReadOnly = !c.has("-C --compile")
	case p == "tree":
		c.ReadOnly, c.listing = !c.has("-o -R"), !c.has("--fromfile --fromtabfile --infofile --hintro --houtro")
		if at := slices.Index(c.args, "-I"); at >= 0 && at+1 < len(c.args) && !slices.Contains(c.args, "--") {
			c.dropFile(c.args[at+1]) // What it leaves out.
		}
	case p == "fd":
		if c.ReadOnly, c.listing = true, true; c.has("-x -X --exec --exec-batch") {
			c.unreadable()
		}
	default:
		return false
	}
	// A file named like a flag could come out of a wildcard, and these programs have flags that act.
	if c.mayGainFlags() && !strings.HasSuffix(c.program, "grep") {
		c.ReadOnly = false
	}
	c.writes = !c.ReadOnly && c.Boundary == ""
	return true
}

// showsEnvironments reads ps, where a word without a dash is a group of flags unless it is a flag's value.
func showsEnvironments(args []string) bool {
	isValue := false
	for _, arg := range args {
		if strings.Contains(strings.ToLower(arg), "environ") {
			return true
		}
		if isValue || arg == "" || strings.HasPrefix(arg, "--") {
			isValue = !isValue && wordSet("--sort --format --user --group").has(arg)
			continue
		}
		flags, valued := arg, strings.IndexAny(arg, "oOkU")
		if isFlag(arg) {
			valued = strings.IndexAny(arg, "oOCuUG")
		}
		if valued >= 0 {
			flags, isValue = arg[:valued], valued == len(arg)-1
		}
		if strings.Contains(flags, "E") || !isFlag(arg) && strings.Contains(flags, "e") {
			return true
		}
	}
	return false
}

func mayBecomeFlag(glob string) bool { return strings.ContainsAny(glob[:1], "*?[") }

var secretVariable = lazyPattern(`(?i)\$\{?(!|\w*(key|token|secret|passw|credential|database_url))`)

// dropFile says that the first word with this text is a pattern or a script, not a file.
func (c *call) dropFile(text string) {
	if i := slices.IndexFunc(c.files, func(w shell.Word) bool { return w.Text == text }); i >= 0 && !c.files[i].Glob {
		c.files = slices.Delete(c.files, i, i+1)
	}
}

// listsArchive reports whether tar or unzip only prints the names in a file. With a colon, tar takes it from another host.
func (c *call) listsArchive() bool {
	lists := len(c.args) == 2 && (c.program == "tar" && tarListing().MatchString(c.args[0]) || c.program == "unzip" && c.args[0] == "-l")
	return lists && !isFlag(c.args[1]) && !strings.Contains(c.args[1], ":") && c.Command.Globs == nil
}

var tarListing = lazyPattern(`^-?[vzjJ]*t[vzjJ]*f$`)

var yqOptions = options{"-r -e -P -N -M --raw-output --exit-status --no-doc", "-o -p -I --output-format --input-format --indent"}
