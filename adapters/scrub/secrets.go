// Package scrub keeps secrets out of what an upstream server sends back.
//
// It overwrites each echo with as many asterisks as the echo has bytes. So every length and offset stays
// right: Content-Length, git's packet lines, and those of formats that it knows nothing about.
package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	filler = '*'
	// maxRemembered is how many of a credential's values are looked for. A replaced one may still be valid.
	maxRemembered = 8
)

// Secrets are the values to look for. The zero value has none. It is safe for concurrent use.
type Secrets struct {
	mu     sync.Mutex
	values map[string][]string
	finder atomic.Pointer[finder]
}

// Add notes the present value of the credential with this name. Streams that are under way look for it too.
func (s *Secrets) Add(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.values[name]
	if len(known) > 0 && known[0] == value {
		return
	}
	if s.values == nil {
		s.values = map[string][]string{}
	}
	s.values[name] = append([]string{value}, known[:min(len(known), maxRemembered-1)]...)
	next := newFinder()
	for _, values := range s.values {
		for _, value := range values {
			next.add(value)
		}
	}
	s.finder.Store(next)
}

func (s *Secrets) current() *finder {
	if f := s.finder.Load(); f != nil {
		return f
	}
	return newFinder()
}

// Text returns a text with each echo overwritten.
func (s *Secrets) Text(text string) string {
	clean := []byte(text)
	s.current().overwrite(clean, []byte(text))
	return string(clean)
}

// finder never changes once it is stored.
type finder struct {
	// forms holds the spellings of the secrets, in lower case, by each byte that an echo of one can start with.
	forms [256][][]byte
	// inWord marks the bytes that an echo can be made of.
	inWord [256]bool
	// shortest and longest bound the length of an echo.
	shortest, longest int
}

func newFinder() *finder {
	f := &finder{shortest: math.MaxInt32}
	f.allow([]byte("abcdefghijklmnopqrstuvwxyz0123456789-_.~+/=#;\r\n" + escapeStarts))
	return f
}

func (f *finder) allow(text []byte) {
	for _, c := range slices.Concat(text, bytes.ToUpper(text)) {
		f.inWord[c] = true
	}
}

func (f *finder) add(value string) {
	for _, form := range formsOf(value) {
		f.allow(form)
		f.shortest, f.longest = min(f.shortest, len(form)), max(f.longest, len(form)*maxEscape)
		for _, first := range slices.Concat(form[:1], bytes.ToUpper(form[:1]), []byte(escapeStarts)) {
			if !slices.ContainsFunc(f.forms[first], func(known []byte) bool { return bytes.Equal(known, form) }) {
				f.forms[first] = append(f.forms[first], form)
			}
		}
	}
}

// formsOf is a value as it is, in hex and in UTF-16 of either byte order, which an agent can ask some servers for.
// In base64, it is the characters that the value alone decides within a longer text, wherever it starts there.
func formsOf(value string) [][]byte {
	plain := bytes.ToLower([]byte(value))
	forms := [][]byte{plain, hex.AppendEncode(nil, []byte(value)), bytes.Join(bytes.Split(plain, nil), []byte{0})}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			encoded := encoding.AppendEncode(nil, append(make([]byte, before), value...))
			forms = append(forms, bytes.ToLower(encoded[(before*8+5)/6:(before+len(value))*8/6]))
		}
	}
	return slices.DeleteFunc(forms, func(form []byte) bool { return len(form) == 0 })
}

// overwrite fills clean wherever raw holds an echo. Both have the same length.
func (f *finder) overwrite(clean, raw []byte) {
	for start := 0; start+f.shortest <= len(raw); {
		// Most text has few words that are long enough, and a look at their last byte skips the others.
		if !f.inWord[raw[start+f.shortest-1]] {
			start += f.shortest
			continue
		}
		end := start
		for end < len(raw) && f.inWord[raw[end]] {
			end++
		}
		f.overwriteInWord(clean[start:end], raw[start:end])
		start = end + 1
	}
}

func (f *finder) overwriteInWord(clean, word []byte) {
	for at := 0; at+f.shortest <= len(word); at++ {
		for _, form := range f.forms[word[at]] {
			length, _ := echoLength(word[at:], form)
			for i := range length {
				clean[at+i] = filler
			}
		}
	}
}

// unfinished counts the bytes at the end of raw that more bytes could make into an echo.
//
// That is the last word, whatever it says. To hold back only the true start of a secret would let an
// agent that steers a stream guess the secret byte by byte, from what arrives late.
// A line that has ended is never held back, since its reader may be waiting for it.
func (f *finder) unfinished(raw []byte) int {
	raw = raw[max(0, len(raw)-f.longest):]
	raw = raw[bytes.LastIndexAny(raw, "\r\n")+1:]
	n := 0
	for n < len(raw) && f.inWord[raw[len(raw)-1-n]] {
		n++
	}
	return n
}
