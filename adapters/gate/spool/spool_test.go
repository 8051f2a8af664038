package spool

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestABodyIsNeitherNamedNorInTheClearOnDisk(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	f, want := NewStore(Limits{1 << 20, 1 << 20, 1 << 20}).New("hermes"), bytes.Repeat([]byte("hunter2"), 1000)
	defer f.Close()
	for _, piece := range [][]byte{want[:5], want[5:]} {
		if _, err := f.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		content, size := f.Content()
		if got, err := io.ReadAll(content); err != nil || !bytes.Equal(got, want) || size != int64(len(want)) {
			t.Fatalf("read %d of %d bytes (%v)", len(got), size, err)
		}
	}
	if stored, _ := io.ReadAll(io.NewSectionReader(f.disk, 0, f.size)); len(stored) != len(want) || bytes.Contains(stored, []byte("hunter2")) {
		t.Errorf("the disk holds %.40q", stored)
	}
	if names, err := os.ReadDir(folder); runtime.GOOS != "windows" && (err != nil || len(names) > 0) {
		t.Errorf("a crash would leave %v (%v)", names, err)
	}
}

func TestRoomIsBoundedAndGivenBack(t *testing.T) {
	s := NewStore(Limits{Request: 10, Agent: 15, Node: 20})
	write := func(agent string, size int, want error) *File {
		t.Helper()
		f := s.New(agent)
		t.Cleanup(f.Close)
		fits := s.Fits(agent, 0, int64(size))
		if _, err := f.Write(make([]byte, size)); !errors.Is(err, want) || !errors.Is(fits, want) {
			t.Fatalf("%d bytes of %s: got %v and %v, want %v", size, agent, fits, err, want)
		}
		return f
	}
	write("hermes", 11, ErrTooLarge)
	first := write("hermes", 10, nil)
	write("hermes", 6, ErrNoRoom)
	write("athena", 10, nil)
	write("apollo", 1, ErrNoRoom)
	if _, err := first.Write([]byte{0}); !errors.Is(err, ErrTooLarge) {
		t.Fatal(err)
	}
	content, _ := first.Content()
	if _, err := io.ReadAll(content); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a body that was cut short reads as whole: %v", err)
	}
	write("apollo", 10, nil).Close()
	write("hermes", 10, nil)
}

func TestAFailingDiskHoldsNoRoom(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	s := NewStore(Limits{10, 10, 10})
	if _, err := s.New("hermes").Write([]byte("a")); !errors.Is(err, os.ErrNotExist) || s.total != 0 || len(s.byAgent) != 0 {
		t.Errorf("got %v, with %d bytes held", err, s.total)
	}
}
