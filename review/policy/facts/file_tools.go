package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// The coding hosts' own tools for files, in lower case.
const (
	readTools   wordSet = "read notebookread read_file view_image readlints read_lints lsp"
	searchTools wordSet = "grep grep_files grep_search search_file_content read_many_files codebase_search semanticsearch"
	listTools   wordSet = "glob ls list list_dir list_directory file_search glob_file_search"
	editTools   wordSet = "write edit multiedit notebookedit write_file replace edit_file search_replace strreplace"

	pathKeys wordSet = `path paths file files filename filepath dir directory directories folder source destination
		src dest dst target cwd workdir root include glob`
)

func isPathKey(key string) bool {
	words := nameWords(key)
	return len(words) > 0 && pathKeys.has(words[len(words)-1])
}

func (f *Facts) readingTool(p *Part) {
	name, dir := p.Tool.Name, f.startDir()
	deep := searchTools.has(name)
	p.ReadOnly, p.PathsKnown, p.NamesOnly = true, true, listTools.has(name)
	var roots, filters []string
	eachString("", f.document.value, func(key, text string) {
		switch {
		case text == "":
		case wordSet("glob include glob_pattern include_pattern").has(key) || key == "pattern" && listTools.has(name):
			filters = append(filters, text)
		case isPathKey(key):
			roots = append(roots, text)
		}
	})
	folders := roots
	if folders == nil {
		folders = []string{"."}
	}
	for i, folder := range folders {
		f.name(p, dir, folder, deep && hasWildcard(folder), deep)
		for _, filter := range filters {
			if i < 16 && !strings.HasPrefix(filter, "!") {
				f.name(p, place.Resolve(dir, folder), filter, deep && hasWildcard(filter), false)
			}
		}
	}
	switch {
	case name == "read_many_files":
		f.sweepsPatterns(p, slices.Concat(roots, filters))
	case deep:
		f.searches(p, folders, filters)
	}
	p.InWorkspace = allInside(p.Paths)
	if !listTools.has(name) && anyPrivate(p.Paths) {
		p.flag(privateFiles)
	}
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[") }

// searches adds the sweeps of a host's search tool. Each of them runs ripgrep on hidden files too,
// but for those that search an index.
func (f *Facts) searches(p *Part, folders, globs []string) {
	s := Sweep{Forces: true, IgnoreFiles: ripgrepIgnoreFiles, SkipsHidden: wordSet("codebase_search semanticsearch").has(p.Tool.Name)}
	for _, glob := range globs {
		for _, one := range splitGlobs(glob) {
			s.addGlob(one, false)
		}
	}
	input, _ := f.document.value.(map[string]any)
	if kind, _ := input["type"].(string); kind != "" {
		s.Types = []string{typeGlob(kind)}
	}
	if off, given := input["no_ignore"]; given && off != false {
		s.IgnoreFiles = nil
	}
	for _, folder := range folders {
		f.sweep(p, f.startDir(), folder, false, s)
	}
}

// searchesIfNamedSo takes an unknown tool whose name says that it searches text to read all beneath its paths.
func (f *Facts) searchesIfNamedSo(p *Part, name []string) {
	if wordSet("grep ripgrep rg").hasAny(name) || slices.Contains(name, "search") && wordSet("in content contents code text pattern regex").hasAny(name) {
		for _, folder := range slices.Clone(p.Paths) {
			if folder.IsFile() {
				f.sweep(p, "", folder.Text, false, Sweep{})
			}
		}
	}
}

// splitGlobs reads a list of globs as Claude Code does: at spaces, and at commas where there are no braces.
func splitGlobs(list string) []string {
	var globs []string
	for _, glob := range strings.Fields(list) {
		if strings.Contains(glob, "{") {
			globs = append(globs, glob)
		} else {
			globs = append(globs, strings.FieldsFunc(glob, func(r rune) bool { return r == ',' })...)
		}
	}
	return globs
}

// sweepsPatterns adds what Gemini CLI's read_many_files reads: all that its patterns match in any
// letter case, unless git ignores it.
func (f *Facts) sweepsPatterns(p *Part, patterns []string) {
	input, _ := f.document.value.(map[string]any)
	var excludes []Filter
	eachString("", input["exclude"], func(_, glob string) {
		excludes = append(excludes, Filter{Glob: "/" + glob, Exclude: true, FilesOnly: true})
	})
	for _, pattern := range patterns {
		s := Sweep{FollowsLinks: true, IgnoreFiles: []string{".gitignore"}}
		if input["file_filtering_options"] != nil || input["respect_git_ignore"] != nil {
			s.IgnoreFiles = nil
		}
		folder := strings.ReplaceAll(pattern, `\`, "/")
		if at := strings.IndexAny(folder, "*?[{("); at >= 0 {
			if !strings.ContainsAny(folder[:1], "/~") && !strings.ContainsAny(folder, ":(") && !strings.Contains(folder, "..") {
				s.Filters, s.OnlyIncluded = []Filter{{Glob: path.Join("/", folder), AnyCase: true, FilesOnly: true}}, true
			}
			folder = path.Dir(folder[:at] + "x")
		}
		s.Filters = append(s.Filters, excludes...)
		f.sweep(p, f.startDir(), folder, false, s)
	}
}

func (f *Facts) editingTool(p *Part) {
	dir := f.startDir()
	eachString("", f.document.value, func(key, text string) {
		if key == "cwd" {
			dir = place.Resolve(f.startDir(), text)
		}
	})
	eachString("", f.document.value, func(key, text string) {
		if isPathKey(key) && key != "cwd" && text != "" {
			f.name(p, dir, text, false, false)
		} else if p.Tool.Name == "apply_patch" {
			for _, file := range patchFiles(text) {
				f.name(p, dir, file, false, false)
			}
		}
	})
	p.Edits = true
	f.edits(p)
	if p.Paths == nil {
		p.Literal, p.Vague = false, true
		p.flag(unknownWords)
	}
}

// patchFiles returns the files that a patch in Codex's format adds, changes, moves or deletes.
// Codex trims its header lines, so an indented one counts.
func patchFiles(patch string) []string {
	var files []string
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "***")
		verb, file, _ := strings.Cut(header, ":")
		if ok && slices.Contains([]string{"add file", "update file", "delete file", "move to"}, strings.ToLower(strings.TrimSpace(verb))) {
			files = append(files, strings.TrimSpace(file))
		}
	}
	return files
}
