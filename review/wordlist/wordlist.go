// Package wordlist looks words up in lists that are plain strings, so that large tables cost
// nothing when the program starts.
package wordlist

import "strings"

// Has reports whether a word is one of a list, whose words are separated by white space.
func Has(list, word string) bool {
	if word == "" {
		return false
	}
	for at := 0; ; at++ {
		i := strings.Index(list[at:], word)
		if i < 0 {
			return false
		}
		at += i
		if end := at + len(word); (at == 0 || list[at-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
}
