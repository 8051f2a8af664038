package mask

import "strings"

// quoting follows a shell's quotes through a text. In `echo "token="; reboot; echo ""`, what looks
// like a quoted value is a command, so a value is masked whole only behind a quote that surely opens.
type quoting struct {
	read    int
	open    byte
	comment bool
	// lost is set by syntax with quoting rules of its own, such as a here-document.
	lost bool
}

// opensQuote must be asked about rising positions.
func (s *scan) opensQuote(position int) bool {
	q := &s.quotes
	for ; q.read < position && !q.lost; q.read++ {
		c, next := s.text[q.read], s.at(q.read+1)
		switch {
		case q.comment:
			q.comment = c != '\n'
		case c == q.open:
			q.open = 0
		case q.open == '\'':
		case c == '\\':
			q.read++
		case c == '`', q.open == '"' && c == '$' && oneOf(next, "({["), q.open == 0 && (c == '<' && next == '<' || c == '$' && next == '\''):
			q.lost = true
		case q.open == 0 && quote(c):
			q.open = c
		case q.open == 0 && c == '#':
			q.comment = oneOf(s.at(q.read-1), " \t\n")
			q.lost = oneOf(s.at(q.read-1), ";|&()") || q.comment && s.at(q.read-2) == '\\'
		}
	}
	return !q.lost && !q.comment && q.open == 0 && q.read == position
}

// use is what a text does with a variable.
type use int

const (
	unused use = iota
	expanded
	executed
)

// useOf finds out whether a value comes back later in the text, as in `TOKEN=reboot; $TOKEN`.
func (s *scan) useOf(name string) use {
	if s.variables == nil {
		s.variables = map[string]use{}
		for i := range len(s.text) {
			if s.text[i] != '$' {
				continue
			}
			start := i + 1
			if s.at(start) == '{' {
				start++
			}
			variable, how := s.text[start:s.while(start, identifier)], expanded
			if commandPosition(s.text[max(0, i-32):i], i <= 32) {
				how = executed
			}
			s.variables[variable] = max(s.variables[variable], how)
		}
	}
	return s.variables[name]
}

func commandPosition(before string, first bool) bool {
	before = strings.TrimRight(before, " \t\"'")
	if before == "" {
		return first
	}
	switch before[strings.LastIndexAny(before, " \t\n;|&(`/")+1:] {
	case "":
		return !strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "\\\n")
	case "eval", "exec", "source", ".", "sudo", "doas", "env", "xargs", "nohup", "time", "command", "sh", "bash", "zsh",
		"-c", "-lc", "-exec", "if", "then", "else", "elif", "while", "until", "do", "!", "{":
		return true
	}
	return false
}

// wrappers run the command in their arguments. Each has the letters of its flags that take a value.
var wrappers = map[string]string{"env": "uC", "sudo": "CDghpRrTtUu", "exec": "a", "xargs": "adEILnPs"}

// precedesCommand reports whether the word at position is the value of a wrapper's flag, so that the
// next one is what runs, as in `env -uGITHUB_TOKEN gh`.
func (s *scan) precedesCommand(position int) bool {
	valued, isValue := "", false
	for word := range strings.FieldsSeq(s.commandBefore(position)) {
		switch word = strings.TrimLeft(word, `"'(`+"`"); {
		case isValue:
			isValue = false
		case strings.HasPrefix(word, "-"):
			isValue = word == "--unset" || word == "--prompt" || len(word) == 2 && oneOf(word[1], valued)
		case !strings.Contains(word, "="):
			valued = wrappers[word[strings.LastIndexByte(word, '/')+1:]]
		}
	}
	return valued != "" && (isValue || s.at(position) == '-' && oneOf(s.at(position+1), valued))
}

// definesAlias reports whether a value is the command behind an alias of a shell, or of git.
func (s *scan) definesAlias(b binding) bool {
	return strings.HasPrefix(b.name, "alias.") || strings.HasSuffix(s.text[:b.start], "alias ")
}
