package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

func (c *call) changesFiles() {
	c.writes = true
	c.deep = c.program == "mv" || c.program == "ln" || c.has("-r -R -a --recursive --archive") && c.program != "tee"
	if c.deep && c.program != "cp" && c.program != "mv" || c.program == "rm" || c.program == "unlink" {
		c.sweeps(c.files, Sweep{Unopened: true})
	}
	switch c.program {
	case "rm":
		if c.has("-r -R -f --recursive --force") || c.mayGainFlags() {
			c.flag(forcedDelete)
		}
		c.Ordinary = len(c.Command.Globs) == 0
	case "cp", "mv":
		// A link could lead a later edit out of the workspace.
		c.Ordinary = !c.has("-s -l --symbolic-link --link") && !c.takesTemporaryFolder() && !c.discardsFolder()
		c.transfers(c, Sweep{Unopened: c.program == "mv", FollowsLinks: c.has("-L --dereference")})
	case "mkdir", "touch", "rmdir":
		c.Ordinary = true
	case "tee":
		c.Ordinary, c.mayEdit = !c.mayGainFlags(), len(c.files) > 0
	case "chmod":
		c.Ordinary = len(c.args) > 1 && (c.args[0] == "+x" || c.args[0] == "u+x") && !c.deep
	}
}

// transfers reads the operands of cp, mv or git mv. It adds what the sources would be called if the
// last one is a folder.
func (c *call) transfers(line *call, how Sweep) {
	operands := line.operands
	whole := slices.Clone(line.files)
	if len(whole) > 0 && !line.has("-t -T --target-directory --no-target-directory") {
		whole = whole[:len(whole)-1] // What else lies in that folder is left alone.
	}
	for i := 0; i < len(operands)-1; i++ {
		from, to := operands[i], operands[len(operands)-1]
		word := shell.Word{Text: to + "/" + path.Base(from), Glob: line.Command.Globs != nil && hasWildcard(from)}
		c.files, whole = append(c.files, word), append(whole, word)
		switch {
		case !c.deep:
		case word.Glob:
			c.moves = append(c.moves, move{path.Dir(from), to})
		case len(operands) == 2: // It is renamed, or goes into a folder.
			c.moves = append(c.moves, move{from, to}, move{from, word.Text})
		default:
			c.moves = append(c.moves, move{from, word.Text})
		}
	}
	if c.deep {
		c.sweeps(whole, how)
	}
}

// appliesPatch names the files of a patch that Codex sends through the shell.
func (c *call) appliesPatch() {
	patch := strings.Join(c.args, "\n")
	if c.source.Input != nil {
		patch += "\n" + c.source.Input.Text
	}
	c.writes, c.files = true, nil
	for _, file := range patchFiles(patch) {
		c.files = append(c.files, shell.Word{Text: file})
	}
}
