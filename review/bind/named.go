package bind

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const maxPathBytes = 4096

var (
	// folderFlags move a program to another folder, from which its other paths start.
	folderFlags = []string{"-C", "-chdir", "--chdir", "--directory", "--cwd", "--project-directory"}
	// inputFlags take a file, or a folder of them.
	inputFlags = []string{"-f", "-k", "--file", "--filename", "--kustomize"}
	// outputFlags take a file that is written. A short one goes with its program, since `unzip -o` reads its file.
	outputFlags = []string{"-out", "--out", "--output", "--log-file", "--logfile", "curl -o", "wget -O", "go -o", "psql -o"}
	// nonReaders never look at what their files hold.
	nonReaders = []string{"cd", "pushd", "ls", "du", "stat", "mkdir", "rm", "rmdir", "chmod", "chown", "tee", "touch", "truncate"}
)

// name is a path that may or may not exist.
type name struct {
	// path is absolute, and keeps any "..", which after a link is not the folder that the text suggests.
	path, shown string
	// folder says that a folder there is bound too.
	folder, required bool
}

// namer lists what a command line names.
type namer struct {
	Command
	names []name
}

func namesOf(c Command) []name {
	n := &namer{Command: c}
	for _, path := range c.Bind {
		required := c.name(c.Dir, path)
		required.folder, required.required = true, true
		n.names = append(n.names, required)
	}
	var steps []facts.Step
	// The server refuses a line that can't be read here.
	if f, err := facts.Of(action.Action{Kind: action.Shell, Command: c.Line, Cwd: c.Dir}, ""); err == nil {
		steps = f.Steps()
	}
	for i, step := range steps {
		n.step(step, unreadWords(steps[i:]))
	}
	if c.Args != nil {
		words := make([]shell.Word, len(c.Args))
		for i, arg := range c.Args {
			words[i].Text = arg
		}
		n.step(facts.Step{Command: shell.Command{Words: words, Dirs: shell.Dirs{Known: []string{c.Dir}}}}, unreadWords(steps))
	}
	return n.names
}

// unreadWords counts the last words of the first step that belong to a program that reads no file, as in `sudo tee log`.
func unreadWords(steps []facts.Step) int {
	for _, step := range steps {
		outer := steps[0].Words
		switch start := len(outer) - len(step.Words); {
		case len(step.Words) == 0 || start < 0 || !slices.Equal(outer[start:], step.Words):
			return 0
		case slices.Contains(nonReaders, step.Words[0].Text):
			return len(step.Words)
		case !step.Wraps:
			return 0
		}
	}
	return 0
}

func (n *namer) step(step facts.Step, unread int) {
	for _, dir := range step.Dirs.Known {
		dir = expandHome(place.Path{Text: dir}.String())
		if len(step.Words) > 0 {
			n.program(dir, step.Words[0].Text)
		}
		if step.RunsScript {
			n.script(dir, step.Words[1:])
		}
		if n.ScriptsOnly {
			continue
		}
		if end := len(step.Words) - unread; end > 0 {
			n.arguments(dir, step.Words[0].Text, step.Words[1:end])
		}
		for _, word := range slices.Concat(step.Assigns, step.Reads) {
			n.word(dir, word, false)
		}
	}
}

// program names a script, or a compiled program that was not installed on the PATH.
func (n *namer) program(dir, program string) {
	if !strings.Contains(program, "/") {
		if path, err := exec.LookPath(program); err == nil && !n.ScriptsOnly && isScript(path) {
			n.names = append(n.names, n.name(dir, path))
		}
		return
	}
	file := n.name(dir, expandHome(program))
	installed := filepath.IsAbs(program) && slices.Contains(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(program))
	if isScript(file.path) || !installed && !n.ScriptsOnly {
		n.names = append(n.names, file)
	}
}

// script names the first file among an interpreter's arguments. One after a flag such as --import may be
// that flag's value, so the next is named too. If there is none, a shell looks on the PATH.
func (n *namer) script(dir string, args []shell.Word) {
	before := len(n.names)
	for i, arg := range args {
		if file := n.name(dir, expandHome(arg.Text)); isFile(file.path) {
			n.names = append(n.names, file)
			if flag, _ := flagAt(args, i); !strings.HasPrefix(flag, "--") || flag == "--" || strings.Contains(flag, "=") {
				break
			}
		}
	}
	if len(n.names) > before || n.ScriptsOnly {
		return
	}
	if i := slices.IndexFunc(args, func(arg shell.Word) bool { return !strings.HasPrefix(arg.Text, "-") }); i >= 0 {
		for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
			if file := n.name(dir, filepath.Join(folder, args[i].Text)); isScript(file.path) {
				n.names = append(n.names, file)
				return
			}
		}
	}
}

// arguments names each word, as seen from dir and from any folder that a flag such as -chdir moves to.
func (n *namer) arguments(dir, program string, args []shell.Word) {
	const maxMoves = 4
	dirs := []string{dir}
	var rest []int
	for i := range args {
		if flag, value := flagAt(args, i); slices.Contains(folderFlags, flag) && len(dirs) <= maxMoves {
			if moved := n.name(dirs[len(dirs)-1], expandHome(value)).path; isFolder(moved) {
				dirs = append(dirs, moved)
				continue
			}
		}
		rest = append(rest, i)
	}
	for _, dir := range dirs {
		for _, i := range rest {
			if flag, _ := flagAt(args, i); !slices.Contains(outputFlags, flag) && !slices.Contains(outputFlags, program+" "+flag) {
				n.word(dir, args[i], slices.Contains(inputFlags, flag))
			}
		}
	}
}

// flagAt reads a word as a flag's value: that of --flag=value, of -fvalue, or of the flag before it.
func flagAt(args []shell.Word, i int) (flag, value string) {
	text := args[i].Text
	switch flag, value, found := strings.Cut(text, "="); {
	case !strings.HasPrefix(text, "-") && i > 0:
		return args[i-1].Text, text
	case found:
		return flag, value
	case len(text) > 2:
		return text[:2], text[2:]
	}
	return "", text
}

// word names each path that a word may hold. A folder counts if it is an input, or is written as a path below dir.
func (n *namer) word(dir string, word shell.Word, input bool) {
	for _, text := range readings(word.Text) {
		paths := []string{text}
		if word.Glob {
			paths = matches(dir, text)
		}
		for _, path := range paths {
			file := n.name(dir, path)
			file.folder = input || strings.Contains(text, "/") && filepath.IsLocal(text) && filepath.Clean(text) != "."
			n.names = append(n.names, file)
		}
	}
}

// readings are the word itself, and its part in --file=x, -fx, @x, key=@x, file://x and x,y.
func readings(word string) []string {
	if len(word) > maxPathBytes {
		return nil
	}
	_, value, _ := strings.Cut(word, "=")
	all := append([]string{word, value}, strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune("=@,", r) })...)
	if len(word) > 2 && word[0] == '-' && word[1] != '-' {
		all = append(all, word[2:])
	}
	for _, text := range all {
		if scheme, path, _ := strings.Cut(text, "://"); scheme == "file" || scheme == "fileb" {
			all = append(all, path)
		}
		all = append(all, expandHome(text))
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(text string) bool { return text == "" })
}

// matches expands wildcards as a shell does, which passes over hidden files.
func matches(dir, pattern string) []string {
	prefix := ""
	if !filepath.IsAbs(pattern) {
		prefix = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir) + "/"
	}
	found, _ := filepath.Glob(prefix + strings.ReplaceAll(pattern, "[!", "[^")) // A malformed pattern is plain text to a shell.
	found = slices.DeleteFunc(found, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
	})
	return append(found, pattern)
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// name places a path that starts from dir. It is shown from the command's own folder if it lies there.
func (c Command) name(dir, path string) name {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if !climbs(path) {
		path = filepath.Clean(path)
	}
	return name{path: path, shown: shownFrom(c.Dir, path)}
}

func climbs(path string) bool { return slices.Contains(strings.Split(path, "/"), "..") }

func shownFrom(dir, path string) string {
	if rest, below := strings.CutPrefix(path, dir+"/"); below {
		path = rest
	} else if path == dir {
		path = "."
	}
	if !utf8.ValidString(path) {
		return strconv.Quote(path)
	}
	return path
}
