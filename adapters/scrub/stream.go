package scrub

import (
	"errors"
	"io"
)

// chunkSize is the most that is read at a time.
const chunkSize = 32 << 10

// stream scrubs a text that comes in pieces.
type stream struct {
	secrets *Secrets
	// raw is as it came and clean is scrubbed. The first given bytes of both have been returned.
	raw, clean []byte
	given      int
}

// next takes a piece, and returns what is safe to pass on. That is valid until the next call.
func (s *stream) next(piece []byte, last bool) []byte {
	s.raw = append(append(s.raw[:0], s.raw[s.given:]...), piece...)
	s.clean = append(append(s.clean[:0], s.clean[s.given:]...), piece...)
	f := s.secrets.current()
	f.overwrite(s.clean, s.raw)
	if s.given = len(s.raw); !last {
		s.given -= f.unfinished(s.raw)
	}
	return s.clean[:s.given]
}

// pieces reads from a function that makes a piece at a time.
type pieces struct {
	produce func() ([]byte, error)
	ready   []byte
	err     error
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.ready) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.ready, p.err = p.produce()
	}
	n := copy(into, p.ready)
	p.ready = p.ready[n:]
	return n, nil
}

// Reader scrubs in constant memory. It holds back only an unfinished word, so a line or an event passes as soon as it has ended.
// If from breaks off, that word is dropped.
func (s *Secrets) Reader(from io.Reader) io.Reader {
	text, chunk := stream{secrets: s}, make([]byte, chunkSize)
	return &pieces{produce: func() ([]byte, error) {
		n, err := from.Read(chunk)
		return text.next(chunk[:n], errors.Is(err, io.EOF)), err
	}}
}
