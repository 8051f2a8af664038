package facts

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const searchers wordSet = "grep egrep fgrep rgrep ggrep rg ag ack ugrep ug"

var ripgrepIgnoreFiles = []string{".gitignore", ".ignore", ".rgignore"}

func (c *call) search() {
	flags, sweepOf := grepFlags, searchLine.grepSweep
	switch c.program {
	case "rg":
		flags, sweepOf = ripgrepFlags, searchLine.ripgrepSweep
	case "ag":
		flags, sweepOf = agFlags, searchLine.agSweep
	}
	c.ReadOnly = wordSet("grep egrep fgrep rgrep ggrep rg ag").has(c.program) && !c.has("--pre --hostname-bin --pager")
	byItself := wordSet("rg ag ack ugrep ug").has(c.program)
	c.deep = byItself || c.program == "rgrep" || c.has("-r -R -d --recursive --dereference-recursive --directories")
	line := flags.parse(c.source.Words[1:])
	c.listing = line.understood && c.program == "rg" && line.has("--files")
	roots := c.dropSearchTexts(line, c.has("-e -f --regexp --file") || line.has("--files"))
	if !c.deep {
		return
	}
	searchesInput := c.source.Piped && byItself && !c.has("-f --file") // grep -r ignores its input.
	if !searchesInput && (len(roots) == 0 || !line.understood) {
		roots = append(roots, shell.Word{Text: "."})
		c.files = append(c.files, shell.Word{Text: "."})
	}
	c.sweeps(roots, line.sweep(sweepOf))
}

// dropSearchTexts says which words name nothing to read: the pattern, and what is left out. It
// returns the operands after the pattern.
func (c *call) dropSearchTexts(line searchLine, patternByFlag bool) []shell.Word {
	for _, option := range line.options {
		text := option.value.Text
		negated := strings.HasPrefix(text, "!") && !strings.Contains(text, "..")
		if !wordSet("-e --regexp --exclude --exclude-dir --ignore --ignore-dir").has(option.name) && (!negated || !wordSet("-g --glob --iglob").has(option.name)) {
			continue
		}
		if at := slices.IndexFunc(c.files, func(w shell.Word) bool { return w.Text == text && (option.joined || !w.Glob) }); at >= 0 {
			c.files = slices.Delete(c.files, at, at+1)
		}
	}
	if patternByFlag || len(line.operands) == 0 {
		return line.operands
	}
	c.dropFile(line.operands[0].Text)
	return line.operands[1:]
}

func (l searchLine) has(names wordSet) bool {
	return slices.ContainsFunc(l.options, func(o searchOption) bool { return names.has(o.name) })
}

// sweep takes a command that is not understood to read all that it can.
func (l searchLine) sweep(of func(searchLine) Sweep) Sweep {
	if !l.understood || slices.ContainsFunc(l.options, func(o searchOption) bool { return o.value.Open }) {
		return Sweep{FollowsLinks: true}
	}
	return of(l)
}

func (l searchLine) grepSweep() Sweep {
	s := Sweep{FollowsLinks: l.has("-R -S --dereference-recursive")}
	first := true
	for _, option := range l.options {
		glob := strings.TrimRight(option.value.Text, "/")
		switch byName := !strings.Contains(glob, "/"); {
		case option.name == "--include":
			s.Filters = append(s.Filters, Filter{Glob: path.Base(glob), FilesOnly: true})
			s.OnlyIncluded, first = s.OnlyIncluded || first, false
		case option.name == "--exclude" && byName:
			s.Filters = append(s.Filters, Filter{Glob: place.PlainBraces(option.value.Text), Exclude: true, FilesOnly: true})
			first = false
		case option.name == "--exclude" || option.name == "--exclude-from":
			first = false
		case option.name == "--exclude-dir" && byName:
			s.Filters = append(s.Filters, Filter{Glob: place.PlainBraces(glob) + "/", Exclude: true})
		}
	}
	return s
}

func (l searchLine) ripgrepSweep() Sweep {
	s := Sweep{SkipsHidden: true, Forces: true, IgnoreFiles: ripgrepIgnoreFiles}
	unrestricted := 0
	for _, option := range l.options {
		switch value := option.value.Text; option.name {
		case "-g", "--glob", "--iglob":
			s.addGlob(value, option.name == "--iglob" || l.has("--glob-case-insensitive"))
		case "-t", "--type":
			s.Types = append(s.Types, typeGlob(value))
		case "--type-add":
			s.Types = append(s.Types, "*")
		case "-d", "--max-depth", "--maxdepth":
			s.Depth, _ = strconv.Atoi(value) // ripgrep refuses what is no number.
		case "-.", "--hidden":
			s.SkipsHidden = false
		case "-L", "--follow":
			s.FollowsLinks = true
		case "-u", "--unrestricted":
			unrestricted++
			s.IgnoreFiles, s.SkipsHidden = nil, s.SkipsHidden && unrestricted < 2
		case "--ignore-file": // It can let hidden files in.
			s.SkipsHidden = false
		default:
			if strings.HasPrefix(option.name, "--no-ignore") {
				s.IgnoreFiles = nil
			}
		}
	}
	return s
}

// addGlob adds a glob as ripgrep reads it.
func (s *Sweep) addGlob(glob string, anyCase bool) {
	glob, exclude := strings.CutPrefix(glob, "!")
	s.Filters = append(s.Filters, Filter{Glob: glob, Exclude: exclude, AnyCase: anyCase})
	s.OnlyIncluded = s.OnlyIncluded || !exclude
}

// agSweep counts on no ignore file: ag reads them in its own way.
func (l searchLine) agSweep() Sweep {
	return Sweep{SkipsHidden: !l.has("-u --hidden --unrestricted"), FollowsLinks: l.has("-f --follow")}
}
