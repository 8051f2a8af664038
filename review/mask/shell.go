package mask

import "strings"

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

// runsNext reports whether a name ends an assignment or a redirection, so that the word after it is what runs, as in `A=token: sh`.
func (s *scan) runsNext(b binding) bool {
	kind := s.kindAt(b.start)
	if b.form < spaced || kind > script || !blank(s.at(b.value-1)) {
		return false
	}
	before := s.commandBefore(b.start)
	word := before[strings.LastIndexAny(before, " \t\"'")+1:]
	before = strings.TrimRight(strings.TrimSuffix(before, word), " \t")
	redirected := strings.ContainsAny(word, "<>") || strings.HasSuffix(before, "<") || strings.HasSuffix(before, ">")
	return (strings.Contains(word, "=") && !isFlag(word) || redirected && kind == script) && !s.inert(b.start)
}
