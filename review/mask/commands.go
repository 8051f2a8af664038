package mask

import (
	"path"
	"slices"
	"strings"
)

// commands finds secrets by their place in a command line.
func (s *scan) commands() {
	s.pipelines(0, len(s.text), 0)
	slices.SortFunc(s.embedded, func(a, b region) int { return a.start - b.start })
	s.arguments = s.embedded
}

func (s *scan) pipeline(commands []command) {
	for _, c := range commands {
		s.hideArguments(c, secretArguments(c.words))
		s.noteEmbedded(c)
	}
	s.pipedValues(commands)
}

func (s *scan) hideArguments(c command, found []argument) {
	for _, a := range found {
		if value := c.span(a.index); a.name == "" || s.useOf(a.name) != executed {
			s.hideWord(a.secrecy, value.start+a.offset, value.end)
		}
	}
}

// hideWord masks an argument, or the end of one.
func (s *scan) hideWord(name secrecy, start, end int) {
	if end-start > 2 && quote(s.text[start]) && s.text[end-1] == s.text[start] {
		start, end = start+1, end-1
	}
	around, quoted := s.enclosing(start)
	if !quoted || s.text[around.start] != '\'' {
		for i := start; i < end; i++ {
			if expansion(s.text[i:end]) {
				end = i
			}
		}
	}
	if !quoted && s.at(start) == '#' && start < end { // It may open a comment.
		start++
	}
	value := s.text[start:end]
	switch {
	case !hideableApart(name, value):
	case !strings.ContainsAny(value, " \t\n;&|<>(){}\"'`\\"), s.between(start, end), quoted && end <= around.end && s.inert(start):
		s.hide(start, end)
	default:
		s.pieces(name, start, start+len(strings.TrimRight(value, `\`)))
	}
}

// noteEmbedded finds source and settings in a command's arguments, and the two sides of sed's s/old/new/.
func (s *scan) noteEmbedded(c command) {
	program := slices.IndexFunc(c.words, func(word string) bool { return among(word, "sed gsed echo printf") || interprets(path.Base(word)) })
	if program < 0 {
		return
	}
	edits := among(c.words[program], "sed gsed perl")
	toSource := kindOfFile(c.output) == source || edits && kindOfFile(c.words[len(c.words)-1]) == source
	for i := program + 1; i < len(c.words); i++ {
		word := c.words[i]
		if edits && len(word) > 4 && word[0] == 's' && oneOf(word[1], "/#@:!") {
			for at := range len(word) {
				if word[at] == word[1] && word[at-1] != '\\' {
					s.noteDelimiter(c.starts[i] + at)
				}
			}
		}
		if toSource || !edits && interprets(path.Base(c.words[program])) && among(c.words[i-1], "-c -e -r --eval") {
			s.embedded = append(s.embedded, region{c.span(i), source})
		} else if !edits && kindOfFile(c.output) == settings && among(c.words[program], "echo printf") && s.between(c.span(i).start, c.span(i).end) && s.inert(c.starts[i]) {
			s.embedded = append(s.embedded, region{c.span(i), settings})
		}
	}
}

func (s *scan) noteDelimiter(at int) {
	if s.delimiters == nil {
		s.delimiters = map[int]bool{}
	}
	s.delimiters[at] = true
}
