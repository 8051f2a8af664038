package storage

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// maxBatch and maxBatchedBytes bound the requests in one statement, and the text that each brings.
	maxBatch        = 32
	maxBatchedBytes = 64 << 10
	// batchPatience is how long a request waits for the statement ahead of it, before it sends its own.
	batchPatience = 50 * time.Millisecond
)

// errSendAlone tells a request that its statement has not run.
var errSendAlone = errors.New("the statement was not sent with others")

// batches lets the requests that want the same statement while it is under way send it once, together. To start a
// statement costs PostgreSQL more than to run it for one more row. Nobody waits unless a statement is under way,
// and nobody gets the result of one that began before they asked.
type batches struct {
	mu sync.Mutex
	// waiting has an entry for each query that is under way.
	waiting map[string][]*member
	// patience is batchPatience unless it is set.
	patience time.Duration
}

// member is one request's part in a batch.
type member struct {
	args []any
	// rows are the reviews and grants that it locks. No two members of a batch share one.
	rows []string
	scan func(scanner) error

	// Before called is closed, a member gets either the batch that it leads, or its result.
	called chan struct{}
	leads  []*member
	err    error
}

// join has a statement sent, by alone or as a part of together. together sets each member's err.
func (b *batches) join(query string, m *member, alone func() error, together func([]*member)) error {
	if textSize(m.args) > maxBatchedBytes {
		return alone()
	}
	if b.await(query, m); m.leads != nil {
		b.lead(query, m, alone, together)
		if len(m.leads) == 1 {
			return m.err
		}
	}
	if errors.Is(m.err, errSendAlone) {
		return alone()
	}
	return m.err
}

func (b *batches) await(query string, m *member) {
	b.mu.Lock()
	line, underWay := b.waiting[query]
	if !underWay {
		if b.waiting == nil {
			b.waiting = map[string][]*member{}
		}
		b.waiting[query], m.leads = nil, []*member{m}
		b.mu.Unlock()
		return
	}
	m.called, m.err = make(chan struct{}), errSendAlone
	b.waiting[query] = append(line, m)
	b.mu.Unlock()

	patience := time.NewTimer(cmp.Or(b.patience, batchPatience))
	defer patience.Stop()
	select {
	case <-m.called:
	case <-patience.C:
		if !b.leave(query, m) {
			<-m.called
		}
	}
}

// leave reports false for a member that is in a batch already.
func (b *batches) leave(query string, m *member) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.waiting[query], m)
	if i >= 0 {
		b.waiting[query] = slices.Delete(b.waiting[query], i, i+1)
	}
	return i >= 0
}

func (b *batches) lead(query string, m *member, alone func() error, together func([]*member)) {
	defer b.callNext(query)
	if len(m.leads) == 1 {
		m.err = alone()
		return
	}
	defer func() {
		for _, other := range m.leads[1:] {
			close(other.called)
		}
	}()
	// This stands if together panics, when it may have been sent.
	fail(m.leads, errors.New("the statement ended without a result"))
	together(m.leads)
}

func (b *batches) callNext(query string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var batch, rest []*member
	for _, m := range b.waiting[query] {
		if len(batch) < maxBatch && !slices.ContainsFunc(batch, m.sharesRow) {
			batch = append(batch, m)
		} else {
			rest = append(rest, m)
		}
	}
	if batch == nil {
		delete(b.waiting, query)
		return
	}
	b.waiting[query], batch[0].leads = rest, batch
	close(batch[0].called)
}

func (m *member) sharesRow(other *member) bool {
	return slices.ContainsFunc(m.rows, func(id string) bool { return slices.Contains(other.rows, id) })
}

func fail(batch []*member, err error) {
	for _, m := range batch {
		m.err = err
	}
}

func textSize(args []any) (bytes int) {
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			bytes += len(text)
		}
	}
	return bytes
}
