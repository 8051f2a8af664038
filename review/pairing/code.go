package pairing

import (
	"crypto/rand"
	"strings"
	"unicode"
)

// A code has no vowels, so that it spells no word, and no digits that look like letters.
const (
	codeLetters = "BCDFGHJKLMNPQRSTVWXZ"
	codeLength  = 8
)

func newCode() string {
	var code string
	for len(code) < codeLength {
		code += lettersIn(rand.Text())
	}
	return normalCode(code[:codeLength])
}

func lettersIn(text string) string {
	return strings.Map(func(r rune) rune {
		if r = unicode.ToUpper(r); strings.ContainsRune(codeLetters, r) {
			return r
		}
		return -1
	}, text)
}

// normalCode is a code as it is shown, such as BCDF-GHJK. It is empty for text that holds none.
func normalCode(typed string) string {
	code := lettersIn(typed)
	if len(code) != codeLength {
		return ""
	}
	return code[:codeLength/2] + "-" + code[codeLength/2:]
}
