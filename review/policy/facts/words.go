package facts

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/wordlist"
)

// wordSet is a list of words separated by white space.
type wordSet string

func (s wordSet) has(word string) bool { return wordlist.Has(string(s), word) }

func (s wordSet) hasAny(words []string) bool { return slices.ContainsFunc(words, s.has) }

// lazyPattern compiles a regular expression at its first use, to keep the start of the program quick.
func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// nameWords splits a name such as deleteBranch or db:drop-all into lower-case words.
func nameWords(name string) []string {
	var b strings.Builder
	for i, r := range name {
		// A word also starts after a digit or an acronym: S3Delete, DBDrop.
		if i > 0 && r >= 'A' && r <= 'Z' && (isLower(name, i-1) || isLower(name, i+1) && isLower(name, i+2)) {
			b.WriteByte('_')
		}
		b.WriteRune(r)
	}
	return strings.FieldsFunc(strings.ToLower(b.String()), func(r rune) bool { return strings.ContainsRune("_-:./ ", r) })
}

func isLower(text string, i int) bool { return i < len(text) && text[i] >= 'a' && text[i] <= 'z' }

// isPlainWord reports whether word looks like a program or subcommand, rather than data.
func isPlainWord(word string) bool {
	return word != "" && len(word) <= 24 && word[0] != '-' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}
