package survey

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// match is a file that a shell's wildcards come to.
type match struct {
	path string
	// linked says that a link lies on its way, beyond the part that the action spells out.
	linked bool
}

// expand returns what Bash or zsh makes of a path with wildcards.
func (s *surveyor) expand(glob string) []match {
	glob = s.outOfHome(glob)
	fixed := strings.LastIndexByte(glob[:max(0, strings.IndexAny(glob, "*?["))], '/')
	if fixed < 0 {
		return nil
	}
	matches := []match{{path: glob[:fixed]}}
	for segment := range strings.SplitSeq(glob[fixed+1:], "/") {
		var next []match
		for _, m := range matches {
			next = append(next, s.expandIn(m, segment)...)
		}
		matches = next
	}
	return matches
}

func (s *surveyor) expandIn(at match, segment string) []match {
	folder := s.real(at.path + "/")
	if !strings.ContainsAny(segment, "*?[") {
		if !s.spend(1) || !exists(child(folder, segment)) {
			return nil
		}
		return []match{{at.path + "/" + segment, at.linked || s.readLink(child(folder, segment)) != ""}}
	}
	var matches []match
	if segment == "**" { // In zsh, any number of folders.
		matches = append(matches, at)
	}
	entries, glob := s.listOnce(folder), loosened(place.PlainBraces(segment))
	if !s.spend(len(entries)) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		m := match{at.path + "/" + name, at.linked || isLink(entry)}
		switch {
		case name[0] == '.' && segment[0] != '.':
		case segment == "**" && entry.IsDir():
			matches = append(matches, s.expandIn(m, segment)...)
		// The brackets may have been quoted, or belong to the workspace's own name.
		case name == segment || doublestar.MatchUnvalidated(glob, name):
			matches = append(matches, m)
		}
	}
	return matches
}

var namedClass = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[!^]?\]|\[[:=.]`) })

// loosened returns a glob that matches at least what this one does, in brackets that our matcher can read.
func loosened(glob string) string {
	if open := strings.IndexByte(glob, '['); open >= 0 && namedClass().MatchString(glob[open:]) && strings.Count(glob, "]") > 1 {
		return glob[:open] + "*" + glob[strings.LastIndexByte(glob, ']')+1:]
	}
	if !doublestar.ValidatePattern(glob) {
		return "*"
	}
	return glob
}
