package mask

import (
	"slices"
	"strings"
)

// sentences finds the secrets of prose and Markdown: "the API key is …", "**Password:** …", "the password `…`".
// Most words after such a name are no secret, so only one that is clearly a password goes.
func (s *scan) sentences() {
	s.runs(nameByte, func(start, end int) int {
		name := classify(s.text[start:end])
		if name == public || isFlag(s.text[start:end]) || s.at(start-1) == '$' {
			return end
		}
		// To a shell, backticks hold a command.
		markup := func(c byte) bool { return c == ' ' || oneOf(c, ":=*`") && s.kindAt(start) != script }
		value := s.while(end, markup)
		switch between, rest := s.text[end:value], s.text[value:]; {
		case !strings.Contains(between, " "):
			return value
		case strings.HasPrefix(rest, "is "), strings.HasPrefix(rest, "is: "), strings.HasPrefix(rest, "to ") && s.followsVerbOfSetting(start):
			value = s.while(value+len("is "), markup)
			if closer, ok := s.closerOf(value); ok && name == password {
				s.hideWord(name, value+1, closer)
			}
			value = s.while(value, quote)
		case !strings.ContainsAny(between, "*`"):
			return value
		}
		word := strings.TrimSuffix(s.text[value:s.bareEnd(value)], "**")
		if strong(word) && !namesMethod(word) && hideableApart(name, word) && !strings.Contains(word, "/") {
			s.hide(value, value+len(word))
		}
		return value + len(word)
	})
}

// followsVerbOfSetting tells "set the password to …" from "send the password to …".
func (s *scan) followsVerbOfSetting(position int) bool {
	return slices.ContainsFunc(strings.Fields(s.commandBefore(position)), func(word string) bool {
		return among(strings.ToLower(strings.TrimLeft(word, "+-*")), "set reset change changed update updated rotate rotated")
	})
}

// namesMethod reports whether a word says how a secret is kept or sent, as SHA256-hashed and Argon2id do.
func namesMethod(word string) bool {
	return among(strings.ToLower(leading(word, letter)), "sha md argon pbkdf aes rsa base oauth utf rfc")
}
