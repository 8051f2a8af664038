package mask

import (
	"iter"
	"path"
	"sort"
	"strings"
)

// kind is what a stretch of text is, which decides how far a value reaches and whether a bare word is one.
type kind int

const (
	// unknown text may be prose or a command.
	unknown kind = iota
	// script is known to be a command, so nothing in it is taken for settings by its looks.
	script
	// source is a program, where a bare word is a name and not a password.
	source
	// settings are read by no shell, so a value may run to the end of its line.
	settings
)

func kindOfFile(name string) kind {
	name = strings.ToLower(path.Base(strings.ReplaceAll(strings.Trim(name, " \t\r\"'"), `\`, "/")))
	if strings.HasPrefix(name, ".env.") {
		return settings
	}
	return kindOfLanguage(strings.TrimPrefix(path.Ext(name), "."))
}

// kindOfLanguage takes a file's extension, a language's name or its interpreter's.
func kindOfLanguage(name string) kind {
	switch strings.ToLower(name) {
	case "go", "py", "pyi", "ipynb", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "rb", "rs", "java", "kt", "kts",
		"scala", "groovy", "gradle", "swift", "m", "mm", "c", "h", "cc", "cpp", "cxx", "hpp", "cs", "fs", "vb", "php", "dart", "ex", "exs", "erl",
		"lua", "pl", "pm", "r", "jl", "hs", "clj", "zig", "tf", "bicep", "python", "python3", "node", "deno", "bun", "javascript", "typescript",
		"ruby", "rust", "perl", "kotlin", "csharp":
		return source
	case "yaml", "yml", "toml", "ini", "cfg", "cnf", "conf", "config", "properties", "env", "json", "xml", "plist", "csv":
		return settings
	}
	return unknown
}

type region struct {
	span
	kind kind
}

type hereDocument struct {
	body span
	// after is where the text goes on, and exact says that a shell surely ends the body there.
	after int
	exact bool
}

// layout is where a text holds files of another kind: in patches, here-documents and fenced blocks.
type layout struct {
	regions []region
	// arguments are the parts of commands that are of another kind, such as the program of `python -c`.
	arguments []region
	// documents are the here-documents, by the position of their "<<".
	documents map[int]hereDocument
	// terminators are the lines that could end one.
	terminators map[string][]span
	// diff says that a line's first character may be a + or a - that is no part of it.
	diff bool
}

func (s *scan) regionAt(i int) region {
	for _, regions := range [...][]region{s.arguments, s.regions} {
		if n := sort.Search(len(regions), func(n int) bool { return regions[n].end > i }); n < len(regions) && regions[n].start <= i {
			return regions[n]
		}
	}
	return region{span{0, len(s.text)}, s.kind}
}

func (s *scan) kindAt(i int) kind { return s.regionAt(i).kind }

// lines yields each line between two positions, without its line end.
func (s *scan) lines(start, end int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for line := range strings.Lines(s.text[start:end]) {
			if !yield(start, strings.TrimRight(line, "\r\n")) {
				return
			}
			start += len(line)
		}
	}
}

// afterDiffMark skips the + or - that a line of a diff starts with.
func (s *scan) afterDiffMark(i int) int {
	if s.diff && s.at(i-1) == '\n' && oneOf(s.at(i), "+-") {
		return i + 1
	}
	return i
}

func (s *scan) lineEnd(i int) int { return s.while(i, func(c byte) bool { return c != '\n' }) }

func (s *scan) findLayout() {
	s.diff = isDiff(s.text)
	if s.kind == script && strings.HasPrefix(s.text, "*** Begin Patch") {
		s.kind = unknown
	}
	if s.kind == unknown && looksLikeYAML(s.text) {
		s.kind = settings
	}
	if s.kind == source || !strings.Contains(s.text, "\n") {
		return
	}
	var document region
	patched, fenced := unknown, unknown
	for start, line := range s.lines(0, len(s.text)) {
		inDocument := start >= document.start && start < document.end
		if name, ok := patchedFile(line); ok && name != "/dev/null" {
			patched = kindOfFile(name)
		} else if !ok && line != "" && !oneOf(line[0], ` +-@\*`) {
			patched = unknown
		}
		if language, ok := strings.CutPrefix(strings.TrimSpace(line), "```"); ok && s.kind != script {
			fenced = kindOfLanguage(language)
		}
		here := max(patched, fenced)
		if inDocument && document.kind != unknown {
			here = document.kind
		} else if here == settings && s.kind == script && !inDocument {
			here = unknown
		}
		if here != source {
			if opened, ok := s.openDocument(start, line); ok && (!inDocument || opened.kind != unknown) {
				document = opened
			}
		}
		end := min(len(s.text), s.lineEnd(start)+1)
		if last := len(s.regions) - 1; last >= 0 && s.regions[last].kind == here && s.regions[last].end == start {
			s.regions[last].end = end
		} else if here != unknown {
			s.regions = append(s.regions, region{span{start, end}, here})
		}
	}
}

func isDiff(text string) bool {
	return strings.Contains(text, "\n+") && (strings.Contains(text, "\n-") || text[0] == '-' || strings.Contains(text, "@@")) ||
		strings.Contains(text, "*** Begin Patch") || strings.Contains(text, "\n@@ -")
}

func patchedFile(line string) (string, bool) {
	for _, header := range [...]string{"*** Update File: ", "*** Add File: ", "*** Move to: ", "*** Delete File: ", "+++ ", "--- "} {
		if name, ok := strings.CutPrefix(line, header); ok {
			name, _, _ = strings.Cut(name, "\t")
			return name, true
		}
	}
	return "", false
}

// looksLikeYAML goes by the first two lines that say anything.
func looksLikeYAML(text string) bool {
	keys := 0
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(strings.TrimSpace(line), "- \ufeff")
		if line == "" || line[0] == '#' {
			continue
		}
		key, value, ok := strings.Cut(line+" ", ": ")
		if !ok || key == "" || !every(key, nameByte) || upper(key[0]) && some(key, lower) {
			return false
		}
		if keys++; keys == 2 || blockIndicator(strings.TrimSpace(value)) {
			return true
		}
	}
	return false
}

// openDocument notes the here-document that a line opens, and works out its kind from where it goes.
func (s *scan) openDocument(start int, line string) (region, bool) {
	at := strings.Index(line, "<<")
	if at < 0 || strings.HasPrefix(line[at:], "<<<") {
		return region{}, false
	}
	nameStart := s.while(start+at+2, func(c byte) bool { return oneOf(c, "- \t'\"\\") })
	name, bodyStart := s.text[nameStart:s.while(nameStart, nameByte)], s.lineEnd(start)+1
	ends := s.terminatorsOf(name)
	n := sort.Search(len(ends), func(n int) bool { return ends[n].start >= bodyStart })
	if name == "" || n == len(ends) {
		return region{}, false
	}
	last, body := s.text[ends[n].start:ends[n].end], span{bodyStart, ends[n].start}
	if s.at(start+at+2) == '-' {
		last = strings.TrimLeft(last, "\t")
	}
	if s.documents == nil {
		s.documents = map[int]hereDocument{}
	}
	s.documents[start+at] = hereDocument{body, ends[n].end, last == name && strings.Count(line, "<<") == 1}
	return region{body, kindOfInput(line, s.text[body.start:min(body.end, body.start+maxCommandBytes)])}, true
}

func (s *scan) terminatorsOf(name string) []span {
	if s.terminators == nil {
		s.terminators = map[string][]span{}
		for start, line := range s.lines(0, len(s.text)) {
			if word := strings.Trim(line, " \t+\"')"); word != "" && every(word, nameByte) {
				s.terminators[word] = append(s.terminators[word], span{start, start + len(line)})
			}
		}
	}
	return s.terminators[name]
}

// kindOfInput tells what a command line is fed, by the file that it writes or the program that reads it.
func kindOfInput(line, opening string) kind {
	words := strings.FieldsFunc(strings.ReplaceAll(line, ">", " > "), func(r rune) bool { return strings.ContainsRune(" \t|;&(<\"'", r) })
	found, writes := unknown, false
	for _, word := range words {
		switch program := path.Base(word); {
		case isShell(program):
			return unknown
		case word == ">" || program == "tee":
			writes = true
		case writes && word[0] != '-':
			found, writes = max(found, kindOfFile(word)), false
		case interprets(program):
			return source
		}
	}
	if found == unknown && looksLikeYAML(opening) {
		return settings
	}
	return found
}

func isShell(program string) bool {
	return among(program, "sh bash zsh dash ksh fish pwsh powershell eval")
}

func interprets(program string) bool {
	return among(strings.TrimRight(program, "0123456789."), "python node deno bun ruby perl php lua")
}
