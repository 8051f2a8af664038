// Package spool keeps request bodies on disk while they are searched and decided.
//
// Each file is encrypted with a key that only this process's memory holds, and loses its name as soon as
// it is made. So no secret lies on disk in the clear, and a crash leaves nothing behind.
package spool

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
)

// The ways in which a body does not fit. Any other error is the disk's.
var (
	ErrTooLarge = errors.New("the body is over the limit for one request")
	ErrNoRoom   = errors.New("other bodies take up the room")
)

// Limits are in bytes.
type Limits struct{ Request, Agent, Node int64 }

// Store shares out the room in the system's folder for temporary files.
type Store struct {
	limits Limits

	mu      sync.Mutex
	total   int64
	byAgent map[string]int64
}

// NewStore touches no disk yet.
func NewStore(limits Limits) *Store { return &Store{limits: limits, byAgent: map[string]int64{}} }

// Fits says why a body that holds so much could not have more just now. It reserves nothing, so that a slow sender holds only what it has sent.
func (s *Store) Fits(agent string, held, more int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fits(agent, held, more)
}

func (s *Store) fits(agent string, held, more int64) error {
	switch {
	case more > s.limits.Request-held:
		return ErrTooLarge
	case s.byAgent[agent]+more > s.limits.Agent || s.total+more > s.limits.Node:
		return ErrNoRoom
	}
	return nil
}

// resize changes what a file holds by more, which may be negative.
func (s *Store) resize(agent string, held, more int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.fits(agent, held, more); err != nil {
		return err
	}
	s.total += more
	if s.byAgent[agent] += more; s.byAgent[agent] == 0 {
		delete(s.byAgent, agent)
	}
	return nil
}

// File is one body. It is safe for concurrent use.
type File struct {
	store *Store
	agent string

	mu     sync.Mutex
	disk   *os.File
	block  cipher.Block
	writer cipher.Stream
	sealed []byte
	size   int64
	// err is the first failure, after which the file is empty.
	err error
}

// New returns an empty file, which reaches the disk with its first write. Close it.
func (s *Store) New(agent string) *File { return &File{store: s, agent: agent} }

// Write appends. After one failure the content is gone, and every write and read gives that error.
func (f *File) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return 0, f.err
	}
	if err := f.append(p); err != nil {
		f.discard(err)
		return 0, err
	}
	return len(p), nil
}

func (f *File) append(p []byte) error {
	if err := f.store.resize(f.agent, f.size, int64(len(p))); err != nil {
		return err
	}
	if f.size += int64(len(p)); f.disk == nil {
		if err := f.create(); err != nil {
			return err
		}
	}
	f.sealed = slices.Grow(f.sealed[:0], len(p))[:len(p)]
	f.writer.XORKeyStream(f.sealed, p)
	_, err := f.disk.Write(f.sealed)
	return err
}

func (f *File) create() (err error) {
	var key [32]byte
	_, _ = rand.Read(key[:]) // It never fails.
	if f.block, err = aes.NewCipher(key[:]); err != nil {
		return err
	}
	if f.disk, err = os.CreateTemp("", "countersign-body-"); err != nil {
		return err
	}
	f.writer = f.keyStream()
	_ = os.Remove(f.disk.Name()) // Windows refuses while the file is open, so discard tries again.
	return nil
}

// keyStream can start from zero, since a key serves one file.
func (f *File) keyStream() cipher.Stream { return cipher.NewCTR(f.block, make([]byte, aes.BlockSize)) }

// Content reads what has been written so far, from its start, and gives its size.
func (f *File) Content() (io.Reader, int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.err != nil:
		return failed{f.err}, 0
	case f.disk == nil:
		return failed{io.EOF}, 0
	}
	return cipher.StreamReader{S: f.keyStream(), R: io.NewSectionReader(f.disk, 0, f.size)}, f.size
}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// Close gives the room back. It may be called more than once.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.discard(os.ErrClosed)
	}
}

func (f *File) discard(why error) {
	if f.disk != nil {
		_ = f.disk.Close()
		_ = os.Remove(f.disk.Name())
	}
	_ = f.store.resize(f.agent, f.size, -f.size) // Less always fits.
	f.err, f.size, f.sealed = why, 0, nil
}
