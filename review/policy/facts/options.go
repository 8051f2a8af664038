package facts

import (
	"slices"
	"strings"
)

// options are the flags of a command that are known to be harmless. Any other makes it unknown work.
type options struct {
	// switches take a value only after "=", and valued ones take the next word too.
	switches, valued wordSet
}

// parsed is a command's arguments, as its options take them apart.
type parsed struct {
	operands []string
	flags    []flagValue
}

type flagValue struct{ name, value string }

// parse reads flags wherever they stand, and reports whether it knew them all.
func (o options) parse(args []string) (parsed, bool) {
	var all parsed
	for {
		some, ok := o.leading(args)
		all.flags = append(all.flags, some.flags...)
		if !ok || len(some.operands) == 0 {
			return all, ok
		}
		if some.operands[0] == "--" {
			all.operands = append(all.operands, some.operands[1:]...)
			return all, true
		}
		all.operands, args = append(all.operands, some.operands[0]), some.operands[1:]
	}
}

// leading reads the flags before the first operand or "--", and leaves all the rest as operands.
func (o options) leading(args []string) (parsed, bool) {
	var p parsed
	for ; len(args) > 0 && isFlag(args[0]) && args[0] != "--"; args = args[1:] {
		name, value, joined := strings.Cut(args[0], "=")
		if name != "-" && !strings.HasPrefix(name, "--") && !o.switches.has(name) && !o.valued.has(name) {
			letters := args[0][1:]
			for ; len(letters) > 1 && o.switches.has("-"+letters[:1]); letters = letters[1:] {
				p.flags = append(p.flags, flagValue{name: "-" + letters[:1]})
			}
			name, value, joined = "-"+letters[:1], letters[1:], len(letters) > 1
		}
		switch {
		case o.valued.has(name) && !joined && len(args) > 1:
			args = args[1:]
			value = args[0]
		case !o.switches.has(name) && (!o.valued.has(name) || !joined):
			return p, false
		}
		p.flags = append(p.flags, flagValue{name, value})
	}
	p.operands = args
	return p, true
}

func (o options) accepts(args []string) bool {
	_, ok := o.parse(args)
	return ok
}

func (p parsed) has(names wordSet) bool { return p.values(names) != nil }

func (p parsed) values(names wordSet) []string {
	var values []string
	for _, flag := range p.flags {
		if names.has(flag.name) {
			values = append(values, flag.value)
		}
	}
	return values
}

func (p parsed) operand(i int) string {
	if i < len(p.operands) {
		return p.operands[i]
	}
	return ""
}

func every(words []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !holds(word) })
}

// isMadeOf reports whether a word has only letters, digits and the given marks.
func isMadeOf(word, marks string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(marks, r) })
}

// mayGainFlags reports whether a wildcard could turn into a file that is named like a flag.
func (c *call) mayGainFlags() bool { return slices.ContainsFunc(c.Command.Globs, mayBecomeFlag) }
