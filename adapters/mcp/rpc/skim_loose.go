package rpc

import (
	"bytes"
	"strings"
)

// skimWide reads a body as UTF-16 and as UTF-32, in both byte orders. Python's parser takes these whatever the headers say.
func skimWide(body []byte) bool {
	if bytes.IndexByte(body[:min(len(body), 4)], 0) < 0 {
		return false
	}
	for _, form := range []struct{ width, low int }{{2, 0}, {2, 1}, {4, 0}, {4, 3}} {
		narrow := make([]byte, 0, len(body)/form.width)
		for rest := body; len(rest) >= form.width; rest = rest[form.width:] {
			c := rest[form.low]
			if c > '~' || bytes.Count(rest[:form.width], []byte{0}) != form.width-1 {
				c = ' ' // One byte of a wider character could pass for a quote.
			}
			narrow = append(narrow, c)
		}
		if skimLoose(narrow) {
			return true
		}
	}
	return false
}

// skimLoose reads what only some parsers take for JSON: NaN, comments, trailing commas, single quotes and bare keys.
func skimLoose(text []byte) bool {
	var objects, lists int
	var previous string
	for token, rest := nextToken(text); len(token) > 0; token, rest = nextToken(rest) {
		switch c := token[0]; {
		case c == '{':
			objects++
		case c == '[':
			lists++
		case objects+lists <= 0:
			return false // It is some other text.
		case c == '}':
			objects--
		case c == ']':
			if lists--; objects+lists <= 0 {
				return false // A line of a log may start with a time in brackets.
			}
		case objects == 1:
			word := unquoted(token)
			if NamesCall(previous, word) {
				return true
			}
			previous = word
		}
	}
	return false
}

// nextToken finds a bracket, a string or a bare word. The token is empty at the end of the text.
func nextToken(text []byte) (token, rest []byte) {
	const between = " \t\r\n\f\v,:"
	for len(text) > 0 {
		switch c := text[0]; {
		case strings.IndexByte(between, c) >= 0:
			text = text[1:]
		case bytes.HasPrefix(text, []byte("/*")):
			_, text, _ = bytes.Cut(text[2:], []byte("*/"))
		case c == '#' || bytes.HasPrefix(text, []byte("//")):
			text = text[indexOrEnd(text, "\r\n"):]
		case c == '"' || c == '\'':
			end := 1
			for ; end < len(text) && text[end] != c; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			end = min(end+1, len(text))
			return text[:end], text[end:]
		default:
			end := max(1, indexOrEnd(text, between+`{}[]"'/#`))
			return text[:end], text[end:]
		}
	}
	return nil, nil
}

func indexOrEnd(text []byte, chars string) int {
	if at := bytes.IndexAny(text, chars); at >= 0 {
		return at
	}
	return len(text)
}

func unquoted(token []byte) string {
	word := string(bytes.Trim(token, `"'`))
	if strings.Contains(word, `\`) {
		_ = Loose([]byte(`"`+word+`"`), &word) // What is no string stays as it is.
	}
	return word
}
