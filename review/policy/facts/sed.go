package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// sedLine is the arguments of a sed whose flags are all understood.
type sedLine struct {
	scripts        []shell.Word
	files          []shell.Word
	inPlace, quiet bool
	// suffix ends the names of the backups.
	suffix string
	// bareFlag says that the script follows -i at once.
	bareFlag bool
}

var (
	sedFlagGroup = lazyPattern(`^-[nErsuz]*(?:(e)|(i)([\w.~-]*))?$|^--(?:quiet|silent|regexp-extended|(in-place)(?:=([\w.~-]+))?)$`)
	sedQuietFlag = lazyPattern(`^-[Ersuz]*n|^--(quiet|silent)`)
	backupSuffix = lazyPattern(`^(\.[\w.~-]+)?$`)
)

// sed is a read, or with -i an edit, if its script only works on the text.
func (c *call) sed() {
	line, understood := readSedLine(c.source.Words[1:])
	plain, _ := readSedScript(strings.Join(wordTexts(line.scripts), "\n"))
	if !understood || !plain {
		c.mayEdit = c.has("-i --in-place")
		c.scanCode(strings.Join(c.args, " "))
		return
	}
	c.files = line.files
	if c.ReadOnly = !line.inPlace; c.ReadOnly {
		return
	}
	c.editsInPlace(line.files, line.suffix)
	c.Ordinary = c.Ordinary && !line.quiet // That drops every line that is not printed.
	// On macOS, -i takes the script for its suffix, and the first file's name becomes the script.
	if line.bareFlag && len(line.files) > 0 {
		name := line.files[0].Text
		c.Ordinary = c.Ordinary && !strings.ContainsAny(name, ";\n\\")
		if _, opened := readSedScript(name); opened != "" {
			c.files = append(c.files, shell.Word{Text: opened})
		}
	}
}

func (c *call) editsInPlace(files []shell.Word, backupSuffix string) {
	c.mayEdit, c.writes, c.files = true, true, slices.Clone(files)
	c.Ordinary = len(files) > 0 && !c.mayGainFlags()
	for _, file := range files {
		if file.Text += backupSuffix; backupSuffix != "" {
			c.files = append(c.files, file)
		}
	}
}

func readSedLine(words []shell.Word) (line sedLine, understood bool) {
	operands := false
	for i := 0; i < len(words); i++ {
		word, more := words[i], i+1 < len(words)
		flag := sedFlagGroup().FindStringSubmatch(word.Text)
		line.quiet = line.quiet || flag != nil && sedQuietFlag().MatchString(word.Text)
		switch {
		case !isFlag(word.Text):
			if operands = true; line.scripts == nil {
				line.scripts = []shell.Word{word}
			} else {
				line.files = append(line.files, word)
			}
		case flag == nil:
			return line, false
		case flag[1] != "":
			// After an operand, GNU's sed and BSD's differ on which word is the script.
			if operands || !more {
				return line, false
			}
			i++
			line.scripts = append(line.scripts, words[i])
		case flag[2] != "" || flag[4] != "":
			if operands || line.scripts != nil || line.inPlace || !more {
				return line, false
			}
			line.inPlace, line.suffix = true, flag[3]+flag[5]
			if next := words[i+1]; flag[2] != "" && line.suffix == "" {
				if line.bareFlag = !isFlag(next.Text); backupSuffix().MatchString(next.Text) {
					line.suffix, line.bareFlag = next.Text, false
					i++
					// GNU's sed has no such suffix. With -e, it edits a file of that name.
					if next.Text != "" {
						line.files = append(line.files, next)
					}
				}
			}
		}
	}
	return line, line.scripts != nil && !slices.ContainsFunc(line.scripts, func(w shell.Word) bool { return w.Glob })
}

// sedScript is what is left to read of a script.
type sedScript struct{ rest string }

var sedLineAddress = lazyPattern(`^(\$|[+~]?\d+(~\d+)?)`)

// readSedScript reports whether a script only selects, prints and changes text. If it stops at a
// command that opens a file, it returns that file.
func readSedScript(text string) (plain bool, opened string) {
	s := sedScript{text}
	for s.skip(" \t\n;"); s.rest != ""; s.skip(" \t\n;") {
		if !s.address() || s.take(",") != 0 && !s.address() {
			return false, ""
		}
		s.skip(" \t!")
		switch command := s.take("{}pPdDqQ=nNgGhHxlzsyaic"); command {
		case 0:
			return false, s.file()
		case '{':
			continue
		case 'a', 'i', 'c':
			s.text()
		case 's', 'y':
			delimiter := s.take(s.rest[:min(1, len(s.rest))])
			if delimiter <= ' ' || delimiter > '~' || strings.IndexByte(`\[]`, delimiter) >= 0 || !s.until(delimiter, command == 's') || !s.until(delimiter, false) {
				return false, ""
			}
			s.skip("gpiImM0123456789")
		}
		if s.skip(" \t"); s.rest != "" && !strings.ContainsAny(s.rest[:1], ";\n}") {
			return false, s.file()
		}
	}
	return true, ""
}

func (s *sedScript) skip(set string) { s.rest = strings.TrimLeft(s.rest, set) }

// take returns the next byte if it is in the set, and else 0.
func (s *sedScript) take(set string) (b byte) {
	if s.rest != "" && strings.IndexByte(set, s.rest[0]) >= 0 {
		b, s.rest = s.rest[0], s.rest[1:]
	}
	return b
}

func (s *sedScript) address() bool {
	if s.take("/") == 0 {
		s.rest = s.rest[len(sedLineAddress().FindString(s.rest)):]
		return true
	}
	closed := s.until('/', true)
	s.skip("I")
	return closed
}

func (s *sedScript) file() string {
	if s.take("rw") == 0 {
		return ""
	}
	return strings.TrimSpace(s.rest)
}

var sedBrackets = lazyPattern(`^\[\^?\]?(\[:[a-z]+:\]|[^\]\[\n]|\[+[^\]\[\n:.=])*\[*\]`)

// until reads up to and including a delimiter.
func (s *sedScript) until(delimiter byte, pattern bool) bool {
	for i := 0; i < len(s.rest) && s.rest[i] != '\n'; i++ {
		switch c := s.rest[i]; {
		case c == delimiter:
			s.rest = s.rest[i+1:]
			return true
		case c == '\\':
			i++
		case c == '[' && pattern:
			// Brackets hide the delimiter from only some versions of sed.
			brackets := sedBrackets().FindString(s.rest[i:])
			if brackets == "" || brackets == "[]" || brackets == "[^]" || strings.IndexByte(brackets, delimiter) >= 0 {
				return false
			}
			i += len(brackets) - 1
		}
	}
	return false
}

// text reads the lines that a, i or c puts in.
func (s *sedScript) text() {
	i := 0
	for ; i < len(s.rest) && s.rest[i] != '\n'; i++ {
		if s.rest[i] == '\\' {
			i++
		}
	}
	s.rest = s.rest[min(i, len(s.rest)):]
}
