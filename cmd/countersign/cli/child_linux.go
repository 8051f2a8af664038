package cli

import "golang.org/x/sys/unix"

// hideFromChildren closes our environment and memory, under /proc, to other programs of this account.
func hideFromChildren() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // It fails only for a value that is not 0 or 1.
}
