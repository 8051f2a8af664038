package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// matchedWord is a word of a command, with the wildcard that stands for each of its bytes.
type matchedWord struct {
	text string
	wild []int
}

func (w matchedWord) spelled() bool { return slices.Contains(w.wild, fixed) }

// pieces splits a quoted word at its spaces, as a pattern sees it.
func (w matchedWord) pieces() []matchedWord {
	var pieces []matchedWord
	at := 0
	for text := range strings.SplitSeq(w.text, " ") {
		if text != "" {
			pieces = append(pieces, matchedWord{text, w.wild[at : at+len(text)]})
		}
		at += len(text) + 1
	}
	return pieces
}

// spells reports whether the pattern's own words put the command on the boundary, and what its
// wildcards stand for adds nothing: no other target, no destructive flag and no private file.
func (c commandPattern) spells(part *facts.Part) bool {
	if !c.covers(part.Command) || !c.whole.literal() && slices.ContainsFunc(part.Paths, func(p place.Path) bool { return p.Ambiguous }) {
		return false
	}
	words := c.align(part)
	for _, filler := range fillers {
		own, origins := ownWords(words, filler)
		if boundaryOfWords(own) != part.Boundary {
			continue
		}
		harmless := 0
		for boundaryOfWords(own[:harmless+1]) == "" {
			harmless++
		}
		return c.keepsToTargets(words, origins[harmless]) && addsNoHarm(own[:harmless], words)
	}
	return false
}

func (c commandPattern) align(part *facts.Part) []matchedWord {
	wild := c.whole.wildcardsIn(part.Command.Text)
	if wild == nil {
		wild = c.whole.wildcardsIn(part.Command.Text + " ")
	}
	words, at := make([]matchedWord, len(part.Words)), 0
	for i, text := range part.Words {
		words[i] = matchedWord{text, wild[at : at+len(text)]}
		at += len(text) + 1
	}
	return words
}

// ownWords is the command as the pattern spells it, and where in words each of its own came from.
func ownWords(words []matchedWord, filler string) (own []string, origins []int) {
	for i, w := range words {
		if w.spelled() || filler != "" && (i == 0 || words[i-1].spelled()) {
			own, origins = append(own, fill(w.text, w.wild, filler)), append(origins, i)
		}
	}
	return own, origins
}

// keepsToTargets holds a wildcard in a target, such as build/* after rm -rf, to words of that shape.
// In the word that does the harm, as in destroy* or --force*, it also stands for any further words.
func (c commandPattern) keepsToTargets(words []matchedWord, harmful int) bool {
	var shapes []string // for each wildcard, its word in the pattern
	for _, word := range strings.Fields(strings.Join(c.whole, "*")) {
		shapes = append(shapes, slices.Repeat([]string{word}, strings.Count(word, "*"))...)
	}
	for i, w := range words {
		for _, piece := range w.pieces() {
			k := slices.Max(piece.wild)
			if k == fixed || shapes[k] == "*" {
				continue
			}
			shape, further := shapes[k], !w.spelled()
			endsHarmfulWord := i > harmful && !strings.Contains(shape, "/") && newGlob(shape).matches(words[harmful].text)
			if further && (endsHarmfulWord || strings.HasPrefix(w.text, "-")) {
				continue
			}
			// With these, a word of the right shape names another folder or branch.
			strays := func(mark string) bool { return strings.Count(piece.text, mark) > strings.Count(shape, mark) }
			if !newGlob(shape).matches(piece.text) || strays("..") || strays(":") {
				return false
			}
		}
	}
	return true
}

// addsNoHarm tries the words that the pattern does not spell: as files, and as flags of the harmless start of the command.
func addsNoHarm(start []string, words []matchedWord) bool {
	var added []string
	for _, w := range words {
		if !w.spelled() && w.text != "" {
			added = append(added, w.text)
		}
	}
	if boundaryOfWords(append([]string{"cat"}, slices.DeleteFunc(slices.Clone(added), isMarked)...)) != "" {
		return false
	}
	first := slices.IndexFunc(added, isMarked)
	return first < 0 || len(start) == 0 || boundaryOfWords(slices.Concat(start, added[first:])) == ""
}

// isMarked reports whether a word is a flag, or a refspec such as +main or :main.
func isMarked(word string) bool { return strings.ContainsAny(word[:1], "-+:") }

func boundaryOfWords(words []string) string {
	if len(words) == 0 {
		return ""
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.ContainsAny(word, " \t\r\n|&;<>()$`\\\"'{}#!") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return boundaryOf(action.Action{Kind: action.Shell, Command: strings.Join(quoted, " ")})
}
