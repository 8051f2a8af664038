package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

// maxExcludes bounds the paths that git is believed to leave out.
const maxExcludes = 64

// gitGrep reads git grep. rest is the command from after the subcommand.
func (c *call) gitGrep(rest *call) {
	line := gitGrepFlags.parse(rest.source.Words[1:])
	specs := c.dropSearchTexts(line, rest.has("-e -f --regexp --file"))
	s := line.sweep(searchLine.gitSweep)
	if line.beforeDashes >= 0 && line.understood {
		specs = specs[max(0, line.beforeDashes-(len(line.operands)-len(specs))):]
	} else {
		s.OrRevision = true
	}
	if !line.understood {
		specs = append(specs, shell.Word{Text: "."})
	}
	c.sweepsPathspecs(specs, s)
}

// gitDiff sweeps the changes that are not staged yet, such as real keys in a tracked .env.
func (c *call) gitDiff(rest *call) {
	namesOnly := wordSet("--stat --shortstat --numstat --name-only --name-status --quiet").hasAny(rest.flags) && !rest.has("-p -u -U --patch --unified")
	committed := wordSet("--cached --staged").hasAny(rest.flags) || strings.Contains(rest.operand(0), "..") && !strings.Contains(rest.operand(0), "../")
	if namesOnly || committed || rest.has("--no-index") {
		return
	}
	specs, s := rest.files, Sweep{Unstaged: true, Tracked: true, OrRevision: true}
	if at := slices.Index(rest.args, "--"); at >= 0 {
		specs, s.OrRevision = rest.source.Words[at+2:], false
	}
	s.WholeCheckout = len(specs) == 0
	c.sweepsPathspecs(specs, s)
}

// gitAdd sweeps what git add takes in, as the next diff or push would show it.
func (c *call) gitAdd(rest *call) {
	s := takenByGit(!rest.has("-u --update"), rest.has("-f --force"))
	if s.WholeCheckout = len(rest.files) == 0; !s.WholeCheckout || rest.has("-A --all -u --update") {
		c.sweepsPathspecs(rest.files, s)
	}
}

// gitTakesAll sweeps for git commit -a and git stash, after which git show prints what they took.
func (c *call) gitTakesAll(untracked, ignored bool) {
	s := takenByGit(untracked, ignored)
	s.WholeCheckout = true
	c.sweepsPathspecs(nil, s)
}

// takenByGit is the changed private files that git tracks, and perhaps the untracked and the ignored ones.
func takenByGit(untracked, ignored bool) Sweep {
	switch {
	case !untracked:
		return Sweep{Unstaged: true, Tracked: true}
	case ignored:
		return Sweep{Unstaged: true}
	}
	return Sweep{Unstaged: true, Tracked: true, IgnoreFiles: []string{".gitignore"}}
}

// sweepsPathspecs sweeps what git's pathspecs pick, or else the folder that it runs in.
func (c *call) sweepsPathspecs(specs []shell.Word, s Sweep) {
	var roots []shell.Word
	var excludes []Filter
	for _, spec := range specs {
		if glob, ok := excludedPathspec(spec.Text); ok && len(excludes) < maxExcludes {
			c.dropFile(spec.Text)
			excludes = append(excludes, Filter{Glob: glob, Exclude: true})
		} else {
			roots = append(roots, spec)
		}
	}
	if len(roots) == 0 {
		roots = append(roots, shell.Word{Text: "."})
	}
	for _, root := range roots {
		own := s
		// git's own wildcards match across folders, so only a plain ending narrows the search.
		if at := strings.IndexAny(root.Text, `*?[\`); strings.HasPrefix(root.Text, ":") {
			root, own.WholeCheckout = shell.Word{Text: "."}, true
		} else if at >= 0 {
			if ending := root.Text[strings.LastIndexAny(root.Text, `*?]\`)+1:]; strings.HasPrefix(ending, ".") && !strings.Contains(ending, "/") {
				own.Filters, own.OnlyIncluded = []Filter{{Glob: "*" + place.PlainBraces(ending), FilesOnly: true}}, true
			}
			root = shell.Word{Text: path.Dir(root.Text[:at] + "x")}
		}
		own.Filters = append(own.Filters, excludes...)
		c.sweeps([]shell.Word{root}, own)
	}
}

func (l searchLine) gitSweep() Sweep {
	switch {
	case l.has("--no-exclude-standard --recurse-submodules") || l.has("--no-index") && !l.has("--exclude-standard"):
		return Sweep{}
	case l.has("--untracked --no-index"):
		return Sweep{Tracked: true, IgnoreFiles: []string{".gitignore"}}
	}
	return Sweep{Tracked: true}
}

// excludedPathspec turns :!PATH into a filter's glob.
func excludedPathspec(spec string) (string, bool) {
	for _, magic := range []string{":!", ":^", ":(exclude)"} {
		if glob, ok := strings.CutPrefix(spec, magic); ok {
			if !strings.HasPrefix(glob, "*") {
				glob = "/" + glob
			}
			return place.PlainBraces(glob), true
		}
	}
	return "", false
}
