package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage"
)

func TestWithTheDiskFull(t *testing.T) {
	t.Parallel()
	const size = 16 << 20
	dir := t.TempDir()
	full := forbidWrites(t)
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
		t.Logf("a file size limit stands in for a full disk, since none can be mounted: %v", err)
	} else {
		t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
		full = func(*harness.Node) func() {
			filler := filepath.Join(dir, "filler")
			if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, unix.ENOSPC) {
				t.Fatalf("filling the disk gave %v", err)
			}
			return func() { must(t, os.Remove(filler)) }
		}
	}
	rideOut(t, harness.On(t, storage.Config{Dir: dir}), http.StatusOK, full)
}

// forbidWrites fails each of the node's writes to a file, and needs no privilege.
func forbidWrites(t *testing.T) outage {
	return func(node *harness.Node) func() {
		var usual unix.Rlimit
		must(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, nil, &usual))
		must(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: usual.Max}, nil))
		return func() { must(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &usual, nil)) }
	}
}
