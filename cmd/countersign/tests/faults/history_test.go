package faults_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// never is when a step with an unknown result ends.
const never = math.MaxInt64

// A measure is something that a run counts.
type measure string

const (
	nodeKills    measure = "kills"
	restarts     measure = "database crashes"
	chatFaults   measure = "chat faults"
	cutOff       measure = "requests cut off or refused with 503"
	reviewsAsked measure = "reviews"
	decisions    measure = "decisions"
	permitsSpent measure = "permits spent"
	lateVotes    measure = "votes refused as late"
	stepsChecked measure = "steps checked"
	cardsChecked measure = "cards checked"
	headsChecked measure = "heads checked"
	inThreads    measure = "cards in threads"

	sprees         measure = "agents paused and resumed"
	refundsAllowed measure = "refunds allowed within a budget"
	refundsHeld    measure = "refunds held past a budget"
	refundsPaused  measure = "refunds refused by a pause"
)

func votesVia(surface string) measure { return measure("votes confirmed via " + surface) }

// A promise is what a breach breaks.
type promise string

const (
	promiseOrder    promise = "linearizable"
	promiseControls promise = "pauses and budgets"
	promiseKept     promise = "nothing lost"
	promisePermits  promise = "permits"
	promiseCards    promise = "cards"
	promiseThreads  promise = "threads"
	promiseRecord   promise = "record"
	promiseReplies  promise = "expected replies"
	promiseWork     promise = "enough work"
)

// history is what callers did and were told. It is safe for concurrent use until the checks begin.
type history struct {
	start time.Time

	mu sync.Mutex
	// of holds the steps of each review, and moves those of each spree.
	of, moves map[string][]porcupine.Operation
	counts    map[measure]int
	breaches  map[promise][]string
}

func newHistory() *history {
	return &history{
		start: time.Now(), of: map[string][]porcupine.Operation{}, moves: map[string][]porcupine.Operation{},
		counts: map[measure]int{}, breaches: map[promise][]string{},
	}
}

func (h *history) now() int64 { return int64(time.Since(h.start)) }

// add notes a step that has just ended.
func (h *history) add(reviewID string, s step, began int64) { h.put(reviewID, s, began, h.now()) }

func (h *history) put(reviewID string, s step, began, ended int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.of[reviewID] = noted(h.of[reviewID], s, s.result, began, ended)
}

// addMove notes a move that has just ended.
func (h *history) addMove(agent string, m move, began int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moves[agent] = noted(h.moves[agent], m, m.result, began, h.now())
}

func noted(operations []porcupine.Operation, input fmt.Stringer, r result, began, ended int64) []porcupine.Operation {
	if r == unknown {
		// It can take effect only once, so the first of its repeats stands for all. That keeps the search small.
		if i := slices.IndexFunc(operations, func(op porcupine.Operation) bool { return op.Input == input }); i >= 0 {
			operations[i].Call = min(operations[i].Call, began)
			return operations
		}
		ended = never
	}
	return append(operations, porcupine.Operation{Input: input, Call: began, Return: ended})
}

func (h *history) count(m measure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts[m]++
}

func (h *history) counted(m measure) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts[m]
}

func (h *history) breach(p promise, format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.breaches[p] = append(h.breaches[p], fmt.Sprintf(format, args...))
}

func (h *history) figures() string {
	var text strings.Builder
	for _, m := range slices.Sorted(maps.Keys(h.counts)) {
		fmt.Fprintf(&text, "\n%7d %s", h.counts[m], m)
	}
	return text.String()
}
