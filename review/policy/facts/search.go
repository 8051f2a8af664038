package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

func (c *call) search() {
	c.ReadOnly = !c.has("--pre --hostname-bin")
	c.deep = c.program == "rg" || c.has("-r -R -d --recursive --dereference-recursive --directories")
	for _, text := range c.searchTexts() {
		c.dropFile(text)
	}
	// Which operands are values of flags is not known, so the folder counts unless a path is plain.
	mayTakeValue := func(arg string) bool {
		return strings.HasPrefix(arg, "-") && arg != "--" && !c.isSearchSwitch(arg) && !strings.Contains(arg, "=")
	}
	searchesInput := c.source.Piped && c.program == "rg" && !c.has("-f --file") // grep -r ignores its input.
	if c.deep && !searchesInput && (len(c.operands) < 2 || slices.ContainsFunc(c.args, mayTakeValue)) {
		c.files = append(c.files, shell.Word{Text: "."})
	}
}

// isSearchSwitch reports whether a flag is known to take no value.
func (c *call) isSearchSwitch(flag string) bool {
	letters := "acFHhIiLlnoPqSsuvw0123456789"
	if c.program != "rg" {
		letters += "ERr"
	}
	return strings.Trim(flag[1:], letters) == "" || flag == "--hidden" || flag == "--files"
}

// searchTexts returns the words that name nothing to read: the pattern, and what is left out.
// After a flag that it does not know, it takes no word for a flag's value.
func (c *call) searchTexts() []string {
	valued := wordSet("-A -B -C -m -e --max-count --max-depth")
	if c.program != "git" { // To git, --exclude is short for --exclude-standard.
		valued += " -t -g --type --glob --include --exclude --exclude-dir"
	}
	var texts []string
	understood, needsPattern := true, !c.has("-e -f --regexp --file") && !slices.Contains(c.args, "--files")
	for args := c.args; len(args) > 0; args = args[1:] {
		flag, value, joined := strings.Cut(args[0], "=")
		switch {
		case args[0] == "--":
			if needsPattern && len(args) > 1 {
				texts = append(texts, args[1])
			}
			return texts
		case len(args[0]) < 2 || args[0][0] != '-':
			if needsPattern {
				texts, needsPattern = append(texts, args[0]), false
			}
			continue
		case understood && valued.has(args[0]) && len(args) > 1:
			args = args[1:]
			value = args[0]
		case !joined || !strings.HasPrefix(flag, "--"):
			understood = understood && c.isSearchSwitch(args[0])
			continue
		}
		negated := strings.HasPrefix(value, "!") && !strings.Contains(value, "..")
		if wordSet("-e --regexp --exclude --exclude-dir").has(flag) || negated && wordSet("-g --glob").has(flag) {
			texts = append(texts, value)
		}
	}
	return texts
}

func (c *call) find() {
	c.ReadOnly, c.listing = true, true
	words := c.source.Words
	roots := slices.IndexFunc(c.args, func(a string) bool { return len(a) > 2 && a[0] == '-' || a == "(" || a == "!" })
	if roots < 0 {
		return
	}
	all := c.files
	c.files = append([]shell.Word{}, words[1:1+roots]...)
	for i := 1; i < len(words); i++ {
		switch words[i].Text {
		case "-delete":
			c.flag(forcedDelete)
		case "-fprint", "-fprint0", "-fprintf", "-fls":
		case "-exec", "-execdir", "-ok", "-okdir":
			var inner []shell.Word
			for i++; i < len(words) && words[i].Text != ";" && words[i].Text != "+"; i++ {
				word := words[i]
				word.Open = word.Open || strings.Contains(word.Text, "{}")
				inner = append(inner, word)
			}
			c.Literal = false
			c.runs(inner, c.source.Dirs)
		default:
			continue
		}
		c.ReadOnly, c.listing, c.files = false, false, all
	}
}
