package facts

import (
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const maxOperandStarts = 64

// split fills in the forms that command patterns see.
func (c *call) split() {
	words, command := c.source.Words, c.Command
	c.program = ProgramName(words[0].Text)
	var starts []int  // where in the joined operands each could begin
	var bare []string // the operands that cannot be a flag's value
	length, known := 0, -1
	leading, afterFlag, flagsEnded, mayGoOn := true, false, false, false
	for _, word := range words[1:] {
		c.args = append(c.args, word.Text)
		if word.Glob {
			command.Globs = append(command.Globs, word.Text)
		}
		if word.Open && known < 0 {
			command.Open, known = true, length
		}
		if len(word.Text) > 1 && (word.Text[0] == '-' || word.Text[0] == '+' && leading && takesPlusFlags(c.program)) && !flagsEnded {
			flagsEnded, mayGoOn, afterFlag = word.Text == "--", afterFlag, !strings.Contains(word.Text, "=")
			c.addFlag(word)
			continue
		}
		// A "--" that follows a flag may be its value, as in rg -e --, so later words count both ways.
		if mayGoOn && len(word.Text) > 1 && word.Text[0] == '-' {
			c.addFlag(word)
		}
		if leading {
			starts = append(starts, length)
		}
		if !afterFlag {
			bare = append(bare, word.Text)
		}
		leading, afterFlag = leading && afterFlag, false
		length += len(word.Text) + 1
		c.operands, c.files = append(c.operands, word.Text), append(c.files, word)
	}
	if leading {
		starts = append(starts, length)
	}
	if len(starts) > maxOperandStarts {
		starts = starts[:maxOperandStarts]
		c.unreadable()
	}
	joined := strings.Join(c.operands, " ")
	for _, start := range starts {
		start = min(start, len(joined))
		command.Operands = append(command.Operands, joined[start:])
		if command.Open {
			command.KnownOperands = append(command.KnownOperands, joined[start:max(start, min(known, len(joined)))])
		}
	}
	if len(bare) > 0 && len(bare) < len(c.operands) {
		command.Operands = append(command.Operands, strings.Join(bare, " "))
	}
	c.Words = append([]string{words[0].Text}, c.args...)
	command.Text = strings.Join(c.Words, " ")
	command.Program, command.Flags = c.program, c.flags
}

// takesPlusFlags reports whether a program reads a leading +word as a flag, as in cargo +nightly or bash +x.
func takesPlusFlags(program string) bool {
	return shells.has(program) || wordSet("cargo rustc rustdoc rustfmt rustup set declare typeset date dig delv lsof less more vi vim nvim view ex").has(program)
}

// sameFlags are the spellings of one flag, for the programs that rules most often name with flags.
var sameFlags = [...]struct {
	programs  wordSet
	spellings wordSet
}{
	{"rm cp", "-r -R --recursive"},
	{"chmod chown chgrp", "-R --recursive"},
	{"rm cp mv git docker", "-f --force"},
}

func (c *call) addFlag(word shell.Word) {
	name, value, hasValue := strings.Cut(word.Text, "=")
	flags := SplitFlag(word.Text)
	switch {
	case hasValue:
		flags = append(flags, name)
		word.Text = value
		c.files = append(c.files, word)
	case word.Text[1] != '-' && strings.ContainsAny(word.Text, "/.~"):
		// The value may be joined to the flag, as in -o/etc/x, or to a group of flags.
		letters := strings.IndexFunc(word.Text[1:], func(r rune) bool { return !isAlphanumeric(r) }) + 1
		flags = append(flags, SplitFlag(word.Text[:max(2, letters)])...)
		c.files = append(c.files, shell.Word{Text: word.Text[2:], Glob: word.Glob})
		if letters > 2 {
			c.files = append(c.files, shell.Word{Text: word.Text[letters:], Glob: word.Glob})
		}
	}
	for _, same := range sameFlags {
		shortened := len(name) > 2 && strings.HasPrefix(name, "--") && strings.Contains(string(same.spellings), name)
		if same.programs.has(c.program) && (shortened || same.spellings.hasAny(flags)) {
			flags = append(flags, strings.Fields(string(same.spellings))...)
		}
	}
	c.flags = append(c.flags, flags...)
}

// has reports whether the command may carry one of the flags. Many programs accept the start of a
// long flag for the whole, and a one-letter flag may have its value joined to it.
func (c *call) has(flags wordSet) bool {
	for _, flag := range c.flags {
		switch {
		case flags.has(flag):
			return true
		case strings.HasPrefix(flag, "--"):
			if len(flag) > 2 && strings.Contains(string(flags), flag) {
				return true
			}
		case len(flag) > 2:
			for i := 1; i < len(flag) && isAlphanumeric(rune(flag[i])); i++ {
				if flags.has("-" + flag[i:i+1]) {
					return true
				}
			}
		}
	}
	return false
}

func (c *call) operand(i int) string {
	if i < len(c.operands) {
		return c.operands[i]
	}
	return ""
}
