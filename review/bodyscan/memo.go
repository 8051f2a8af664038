package bodyscan

import (
	"crypto/sha256"
	"sync"
)

// generation is how many windows a Memo takes before it forgets its older half. They stand for over 1 GiB of text.
const generation = 16 << 10

// Memo remembers the windows in which nothing was found. An agent sends its whole conversation with each turn, and
// a held request with each retry, so most of a large body has been searched before. The zero value is ready for use.
type Memo struct {
	mu           sync.Mutex
	newer, older map[entry]bool
}

// entry is one agent's, so that the time that a search takes tells nothing of another's bodies.
type entry struct {
	agent  string
	window [sha256.Size]byte
}

// check is holds(window), unless that is known to be false.
func (m *Memo) check(agent string, window []byte, holds func(string) bool) bool {
	key := entry{agent, sha256.Sum256(window)}
	m.mu.Lock()
	known := m.newer[key] || m.older[key]
	m.mu.Unlock()
	if !known && holds(string(window)) {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.newer == nil || len(m.newer) == generation {
		m.newer, m.older = map[entry]bool{}, m.newer
	}
	m.newer[key] = true
	return false
}
