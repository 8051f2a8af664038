package facts

import (
	"slices"
	"strings"
)

// wordSet is a list of words separated by white space. Looking one up is a string search, so
// that the tables cost nothing when the program starts.
type wordSet string

func (s wordSet) has(word string) bool {
	if word == "" || strings.ContainsAny(word, " \t\n") {
		return false
	}
	for at := 0; ; at++ {
		i := strings.Index(string(s[at:]), word)
		if i < 0 {
			return false
		}
		at += i
		if end := at + len(word); (at == 0 || s[at-1] <= ' ') && (end == len(s) || s[end] <= ' ') {
			return true
		}
	}
}

func (s wordSet) hasAny(words []string) bool { return slices.ContainsFunc(words, s.has) }

// nameWords splits a name such as deleteBranch or db:drop-all into lower-case words.
func nameWords(name string) []string {
	var b strings.Builder
	for i, r := range name {
		if i > 0 && r >= 'A' && r <= 'Z' && name[i-1] >= 'a' && name[i-1] <= 'z' {
			b.WriteByte('_')
		}
		b.WriteRune(r)
	}
	return strings.FieldsFunc(strings.ToLower(b.String()), func(r rune) bool { return strings.ContainsRune("_-:./ ", r) })
}

// isPlainWord reports whether word looks like a program or subcommand, rather than data.
func isPlainWord(word string) bool {
	return word != "" && len(word) <= 24 && word[0] != '-' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}
