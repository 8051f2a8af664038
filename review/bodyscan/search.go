// Package bodyscan finds, in constant memory, what the rules would find in a request's body if it were small
// enough to be part of its action. What counts as a risk is decided in policy/facts and mask, for both.
package bodyscan

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// windows are where secrets are looked for. Each starts between minStep and maxStep after the last, and shares
// overlap bytes with it, so that a secret lies whole in one of them, with the name that gives it away.
type windows struct {
	minStep, maxStep, overlap int
	// leeway is how far a window's edge moves to avoid the middle of a word, a key or an escape.
	leeway int
}

var usualWindows = windows{minStep: 64 << 10, maxStep: 128 << 10, overlap: 8 << 10, leeway: 1 << 10}

// Search reads a whole body for all that its action needs.
type Search struct {
	// Fields has read the whole body once Result has returned.
	Fields Fields

	windows
	request action.Action
	// read says that the request only reads, so that tokens are looked for beneath encodings too.
	read  bool
	agent string
	clean *Memo

	size   int64
	hash   hash.Hash
	binary bool
	start  string
	risks  []action.Risk

	// pending starts where the next window does, and Fields has read so much of it.
	pending []byte
	lexed   int
	// opening leads into pending, so that a window of JSON is JSON too.
	opening string
	window  []byte
}

// NewSearch starts on the body of an agent's request.
func NewSearch(agent string, request action.Action, clean *Memo) *Search {
	known, err := facts.Of(request, "")
	return &Search{windows: usualWindows, request: request, read: err != nil || known.Parts[0].ReadOnly, agent: agent, clean: clean, hash: sha256.New()}
}

// Write reads the next bytes of the body. It never fails, and how the body is split makes no difference.
func (s *Search) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	s.hash.Write(p)
	for piece := range slices.Chunk(p, s.minStep) {
		for s.pending = append(s.pending, piece...); len(s.pending) > s.maxStep+s.overlap+5*s.leeway; {
			s.nextWindow()
		}
	}
	return len(p), nil
}

// Result ends the search. Call it once.
func (s *Search) Result() *action.LargeBody {
	s.lexTo(len(s.pending))
	s.inspect(s.pending, "")
	b := &action.LargeBody{Size: s.size, SHA256: hex.EncodeToString(s.hash.Sum(nil)), Risks: s.Fields.Risks()}
	for _, risk := range s.risks {
		b.Risks = with(b.Risks, risk)
	}
	if !s.binary {
		b.Start = s.start
	}
	return b
}

func (s *Search) nextWindow() {
	next := s.edgeAfter(s.landmark(s.pending))
	_, opening := s.Fields.ends()
	end := s.edgeAfter(next + s.overlap)
	closing, _ := s.Fields.ends()
	s.inspect(s.pending[:end], closing)
	s.pending, s.lexed, s.opening = slices.Delete(s.pending, 0, next), end-next, opening
}

// landmark picks the next window's start by the bytes there, and not by their offset. After a change early
// in a conversation, its later windows are then still the ones that the Memo knows.
func (w windows) landmark(text []byte) (at int) {
	const scatter = 0x9e3779b97f4a7c15
	least := uint64(math.MaxUint64)
	for i := w.minStep; i < w.maxStep; i++ {
		if rank := binary.LittleEndian.Uint64(text[i:]) * scatter; rank <= least {
			least, at = rank, i
		}
	}
	return at
}

// edgeAfter has Fields read up to a good place for a window to start or end, and returns that place.
func (s *Search) edgeAfter(at int) int {
	at += max(0, bytes.IndexAny(s.pending[at:at+s.leeway], " \n,&"))
	inPercentEscape := func() bool { return s.pending[at-1] == '%' || s.pending[at-2] == '%' }
	limit := at + s.leeway
	for s.lexTo(at); at < limit+utf8.UTFMax; s.lexTo(at) {
		if utf8.RuneStart(s.pending[at]) && (at >= limit || s.Fields.resumable() && !inPercentEscape()) {
			break
		}
		at++
	}
	return at
}

func (s *Search) lexTo(end int) {
	_, _ = s.Fields.Write(s.pending[s.lexed:end])
	s.lexed = end
}

func (s *Search) inspect(raw []byte, closing string) {
	s.binary = s.binary || action.IsBinary(raw)
	s.window = append(append(append(s.window[:0], s.opening...), raw...), closing...)
	if s.start == "" && !s.binary {
		s.start = s.masked(string(s.window))
	}
	// A binary body is searched for tokens alone, like a small one.
	tokensOnly := s.binary || slices.Contains(s.risks, action.RiskPrivateData)
	switch {
	case slices.Contains(s.risks, action.RiskToken):
	case s.read && !s.binary && facts.HoldsEncodedToken(string(s.window)), tokensOnly && mask.BytesHoldToken(raw):
		s.risks = with(s.risks, action.RiskToken)
	case !tokensOnly && s.clean.check(s.agent, s.window, facts.HoldsPrivateData):
		s.risks = with(s.risks, action.RiskPrivateData)
	}
}

// masked cuts after masking, since half a secret is not recognised. It stays clear of the window's end for that reason too.
func (s *Search) masked(window string) string {
	a := s.request
	a.Body, a.LargeBody = window, nil
	text := mask.Action(a).Body
	return strings.Clone(strings.ToValidUTF8(text[:min((len(text)+1)/2, action.MaxStartBytes)], ""))
}
