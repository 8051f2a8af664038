package mask

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// minTokenBytes is the length of the shortest well-known token. Most prose has no word so long.
const minTokenBytes = 18

// shape is one kind of well-known token.
type shape struct {
	keywords []string
	pattern  func() *regexp.Regexp
	entropy  float64
}

// shapes indexes the rules by the first two bytes of their keywords.
//
// The rules are those of gitleaks. Its detector is not used: that compiles every rule at once,
// takes quadratic time on many findings, and lets the text itself switch rules off.
var shapes = sync.OnceValue(func() map[string][]*shape {
	var set struct{ Rules []rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &set); err != nil {
		panic("mask: the embedded gitleaks rules are unreadable: " + err.Error())
	}
	index := map[string][]*shape{}
	for _, r := range append(set.Rules, ownRules()...) {
		if !r.describesToken() {
			continue
		}
		// Gitleaks misses a token that a comma, a bracket or a full stop follows.
		source := strings.ReplaceAll(r.Regex, `(?:[\x60'"\s;]|\\[nr]|$)`, `(?:[^\w-]|$)`)
		pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
		s := &shape{pattern: pattern, entropy: r.Entropy}
		for _, keyword := range r.Keywords {
			keyword = strings.ToLower(keyword)
			s.keywords = append(s.keywords, keyword)
			if start := keyword[:2]; !slices.Contains(index[start], s) {
				index[start] = append(index[start], s)
			}
		}
	}
	return index
})

type rule struct {
	ID, Regex, Path string
	Entropy         float64
	Keywords        []string
}

// describesToken leaves out the rules that go by a nearby name or take in a host or a command.
// This package does that part itself, so as to hide less.
func (r rule) describesToken() bool {
	switch r.ID {
	case "private-key", "kubernetes-secret-yaml", "curl-auth-header", "curl-auth-user", "jwt-base64":
		return false
	}
	return r.Regex != "" && r.Path == "" && !strings.Contains(r.Regex, "{0,50}?") && !strings.Contains(r.Regex, "://")
}

// ownRules add Countersign's own credentials, and other lengths of the commonest tokens.
func ownRules() []rule {
	return []rule{
		{Regex: `(cs[klps]_[a-z0-9]{32,})`, Keywords: []string{"csk_", "csl_", "csp_", "css_"}},
		{Regex: `\b((?:gh[pousr]_|github_pat_|[sr]k_(?:live|test)_)[A-Za-z0-9]{10}\w*)`, Keywords: []string{"gh", "github_pat_", "k_live_", "k_test_"}},
		{Regex: `\b((?:xox[abeprs]|xapp)-\d[\w-]{10,}|sk-(?:ant|proj|or)-[\w-]{16,}|sk-[A-Za-z0-9]{20,})`, Keywords: []string{"xox", "xapp-", "sk-"}},
		{Regex: `\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`, Keywords: []string{"akia", "asia"}},
		{Regex: `\b(whsec_[A-Za-z0-9+/]{20,}={0,2})`, Keywords: []string{"whsec_"}},
		{Regex: `\b(ZXlKaGJHY2lPaU[A-Za-z0-9+/_-]{40,}={0,2})`, Keywords: []string{"zxlk"}},
		{Regex: `\b([MNO][TjzD][\w-]{22,26}\.[\w-]{6}\.[\w-]{27,})`, Keywords: []string{"mt", "mj", "mz", "nt", "nj", "nz", "nd", "ot", "od"}, Entropy: 4.2},
	}
}

// HoldsToken reports whether text has a well-known token in it, going by shape alone.
func HoldsToken(text string) bool {
	found := scan{text: text}
	found.tokens()
	return len(found.secrets) > 0
}

// BytesHoldToken is HoldsToken without a copy of what is no text.
func BytesHoldToken(data []byte) bool {
	for end := 0; end < len(data); end++ {
		start := end
		for end < len(data) && data[end] > ' ' && data[end] <= '~' {
			end++
		}
		if end-start >= minTokenBytes && HoldsToken(string(data[start:end])) {
			return true
		}
	}
	return false
}

// tokens finds secrets by their shape. A word holds no space or operator, so none can hide a command.
func (s *scan) tokens() {
	s.runs(func(c byte) bool { return nameByte(c) || oneOf(c, "+/=~") }, func(start, end int) int {
		if word := s.text[start:end]; len(word) >= minTokenBytes {
			for _, candidate := range candidates(strings.ToLower(word)) {
				s.match(candidate, start, word)
			}
		}
		return end
	})
}

func candidates(word string) []*shape {
	var found []*shape
	index := shapes()
	for i := range len(word) - 1 {
		for _, candidate := range index[word[i:i+2]] {
			here := slices.ContainsFunc(candidate.keywords, func(keyword string) bool { return strings.HasPrefix(word[i:], keyword) })
			if here && !slices.Contains(found, candidate) {
				found = append(found, candidate)
			}
		}
	}
	return found
}

func (s *scan) match(candidate *shape, offset int, word string) {
	for _, at := range candidate.pattern().FindAllStringSubmatchIndex(word, -1) {
		if len(at) > 2 && at[2] >= 0 {
			at = at[2:]
		}
		// A snake_case name can have a token's prefix and length, but not its mix of characters.
		token := word[at[0]:at[1]]
		name := strings.Count(token, "_") > 3 && !some(token, upper)
		// So can a method of s, such as s.notifySubscribedSessions, which has the shape of Vault's old tokens.
		name = name || strings.HasPrefix(token, "s.") && camelCase(token[len("s."):])
		if !name && entropy(token) >= candidate.entropy && !strings.Contains(token, markPrefix) {
			s.hide(offset+at[0], offset+at[1])
		}
	}
}

// camelCase reports whether a text is made of words: its runs of small letters are too long for chance.
func camelCase(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLower(r) })
	letters := len(strings.Join(words, ""))
	return letters >= 3*len(words) && 3*letters >= 2*len(text)
}

// entropy is Shannon's, in bits per byte.
func entropy(token string) float64 {
	var counts [256]int
	for i := range len(token) {
		counts[token[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(token))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// privateKeys masks the base64 lines of a PEM block one by one, so that commands
// between its first line and its last stay in sight.
func (s *scan) privateKeys() {
	if !strings.Contains(s.text, "PRIVATE KEY") {
		return
	}
	inside, afterLine := false, false
	s.runs(func(c byte) bool { return alphanumeric(c) || oneOf(c, "+/=") }, func(start, end int) int {
		run := s.text[start:end]
		switch {
		case run == "PRIVATE" && strings.HasPrefix(s.text[end:], " KEY"):
			inside = strings.Contains(s.text[max(0, start-24):start], "-----BEGIN")
		case !inside:
		case run == "END" && s.at(start-1) == '-':
			inside = false
		case keyLine(run, afterLine) && (!nameByte(s.at(end)) || strings.HasPrefix(s.text[end:], "-----END")):
			s.hide(start, end)
			afterLine = true
			return end
		}
		afterLine = false
		return end
	})
}

func keyLine(run string, afterLine bool) bool {
	if !some(run, upper) || strings.Contains(run, "bin/") || strings.Contains(strings.TrimRight(run, "="), "=") {
		return false
	}
	// A short run is the last line, unless it reads like a path.
	padded := len(run)%4 == 0 && (run[0] != '/' || strings.HasSuffix(run, "="))
	return len(run) >= 60 || len(run) >= 12 && some(run, lower) && !strings.Contains(run, "/") || afterLine && padded
}
